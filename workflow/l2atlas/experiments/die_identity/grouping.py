"""Sorting many maps by floor plan without comparing every pair."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.models.identity.comparison import Comparison, Thresholds, compare
from l2atlas.models.identity.fingerprint import Fingerprint, without_clock
from l2atlas.models.statistics import rms_distances


class Fleet:
    """Fingerprints, known by their position, and the comparisons made so far."""

    def __init__(self, fingerprints: list[Fingerprint], thresholds: Thresholds) -> None:
        self._fingerprints, self._thresholds = fingerprints, thresholds
        self._sm_means = [without_clock(die.sm_means()) for die in fingerprints]
        self.compared: dict[tuple[int, int], Comparison] = {}

    def compare(self, first: int, second: int) -> Comparison:
        if (first, second) not in self.compared:
            pair = self._fingerprints[first], self._fingerprints[second]
            self.compared[first, second] = compare(*pair, self._thresholds)
        return self.compared[first, second]

    def compare_all(self) -> None:
        for pair in combinations(range(len(self._fingerprints)), 2):
            self.compare(*pair)

    def floor_plans(self, candidates: int) -> Ints:
        """A label for each fingerprint, shared by those of one floor plan."""
        labels, _ = self._sort(range(len(self._fingerprints)), candidates)
        return np.array(list(labels.values()), np.int64)

    def close_pairs(
        self, members: Sequence[int], all_pairs_up_to: int, candidates: int
    ) -> dict[tuple[int, int], Comparison]:
        """Every pair of a few members; of many, the likely twins."""
        if len(members) > all_pairs_up_to:
            return {pair: self.compared[pair] for pair in self._sort(members, candidates)[1]}
        return {pair: self.compare(*pair) for pair in combinations(members, 2)}

    def _sort(
        self, members: Sequence[int], candidates: int
    ) -> tuple[dict[int, int], list[tuple[int, int]]]:
        """Each member's floor plan, and the pairs that were compared to find it."""
        labels: dict[int, int] = {}
        first_members: dict[bytes, list[int]] = {}  # Of each floor plan, by their SMs.
        tried, plans = [], 0
        for index in members:
            known = first_members.setdefault(self._fingerprints[index].sms.tobytes(), [])
            for other in self._likeliest(index, known)[:candidates]:
                tried.append((other, index))
                if self.compare(other, index).floor_plan == "same":
                    labels[index] = labels[other]
                    break
            else:
                known.append(index)
                labels[index], plans = plans, plans + 1
        return labels, tried

    def _likeliest(self, index: int, others: list[int]) -> list[int]:
        if not others:
            return []
        sm_means = np.array([self._sm_means[other] for other in others])
        return [
            others[k] for k in np.argsort(rms_distances(self._sm_means[index][None], sm_means)[0])
        ]
