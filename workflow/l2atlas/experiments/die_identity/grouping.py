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
        self._outlines = [without_clock(own.sm_means()) for own in fingerprints]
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
        """A label for each."""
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
        """Each member's plan, and the pairs tried: it and the first maps of its likeliest plans."""
        labels: dict[int, int] = {}
        founders: dict[bytes, list[int]] = {}  # By the SMs that they have.
        tried, plans = [], 0
        for index in members:
            known = founders.setdefault(self._fingerprints[index].sms.tobytes(), [])
            for founder in self._likeliest(index, known)[:candidates]:
                tried.append((founder, index))
                if self.compare(founder, index).floor_plan == "same":
                    labels[index] = labels[founder]
                    break
            else:
                known.append(index)
                labels[index], plans = plans, plans + 1
        return labels, tried

    def _likeliest(self, index: int, others: list[int]) -> list[int]:
        if not others:
            return []
        outlines = np.array([self._outlines[other] for other in others])
        return [
            others[k] for k in np.argsort(rms_distances(self._outlines[index][None], outlines)[0])
        ]
