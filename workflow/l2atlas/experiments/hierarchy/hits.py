"""Telling a hit from a miss in the scripts' trials."""

import numpy as np

from l2atlas.arrays import Floats, Mask
from l2atlas.experiments.hierarchy.readings import Readings

# An atomic costs about as much as a load in the near partition, and 1.7 times that in the far one.
_FAR_ATOMIC_OVER_HIT = 1.35
_LEAST_MISS_OVER_HIT = 1.25
_HIT_AND_MISS = {"l1": ("l1", "l1_miss"), "l2": ("l2", "cold")}  # Cases of the reference script.


class Hits:
    """Judges trials against the reference script, which ran on the same lines.

    Only lines homed in the SM's own partition count: a hit in the other one takes almost as long
    as a miss in this one.
    """

    def __init__(self, readings: Readings, decisive_share: float) -> None:
        self._readings, self._decisive_share = readings, decisive_share
        hit, atomic = (readings.values("reference", case) for case in ("l2", "atomic"))
        self.near: Mask = atomic < _FAR_ATOMIC_OVER_HIT * hit

    def median(self, test: str, case: str, setting: int | None = None) -> float:
        return float(np.median(self._cycles(test, case, setting))) if self.near.any() else np.nan

    def share(self, cache: str, test: str, case: str, setting: int | None = None) -> float:
        """Of the trials that hit in this cache. NaN if its hits and misses take about as long."""
        hit, miss = (self.median("reference", name) for name in _HIT_AND_MISS[cache])
        if not miss > _LEAST_MISS_OVER_HIT * hit:
            return np.nan
        return float(np.mean(self._cycles(test, case, setting) < (hit + miss) / 2))

    def verdict(self, share: float) -> bool | None:
        """True if nearly all trials hit, False if nearly all missed, and otherwise None."""
        return share > 0.5 if max(share, 1 - share) >= self._decisive_share else None

    def _cycles(self, test: str, case: str, setting: int | None) -> Floats:
        return self._readings.values(test, case, setting)[self.near]
