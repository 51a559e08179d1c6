"""Sorting many maps by floor plan without comparing every pair."""

from itertools import combinations

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.comparison import Comparison, Thresholds, compare
from l2atlas.models.fingerprint import Fingerprint
from l2atlas.models.statistics import rms_distances


class Fleet:
    """Fingerprints, known by their position, and the comparisons made so far."""

    def __init__(self, fingerprints: list[Fingerprint], thresholds: Thresholds) -> None:
        self._fingerprints, self._thresholds = fingerprints, thresholds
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
        """A label for each. A map is compared with the first maps of the likeliest plans so far."""
        labels = np.zeros(len(self._fingerprints), np.int64)
        outlines = [_outline(fingerprint) for fingerprint in self._fingerprints]
        founders: dict[bytes, list[int]] = {}  # By the SMs that they have.
        plans = 0
        for index, fingerprint in enumerate(self._fingerprints):
            known = founders.setdefault(fingerprint.sms.tobytes(), [])
            likeliest = []
            if known:
                apart = rms_distances(outlines[index][None], np.array([outlines[k] for k in known]))
                likeliest = [known[k] for k in np.argsort(apart[0])[:candidates]]
            twin = next((k for k in likeliest if self.compare(k, index).floor_plan == "same"), None)
            if twin is None:
                known.append(index)
                labels[index], plans = plans, plans + 1
            else:
                labels[index] = labels[twin]
        return labels


def _outline(fingerprint: Fingerprint) -> Floats:
    """Each SM's mean, free of the clock's scale and offset."""
    means = fingerprint.sm_means()
    return np.asarray((means - means.mean()) / (means.std() or 1))
