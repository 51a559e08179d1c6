"""Telling a hit from a miss in the scripts' trials."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Mask
from l2atlas.experiments.hierarchy.readings import Readings

# Atomics cost about as much as a load within a partition, and over half as much again across.
_FAR_OVER_HIT = 1.35
_DISTINCT = 1.25  # The least ratio of a miss to a hit.


@dataclass(frozen=True)
class Share:
    """The share of trials that hit, and what that amounts to."""

    value: float
    decisive: float

    @property
    def verdict(self) -> bool | None:
        if self.value >= self.decisive:
            return True
        return False if 1 - self.value >= self.decisive else None

    def __str__(self) -> str:
        return "no trials" if np.isnan(self.value) else f"{self.value:.0%}"


def controlled(test: Share, *, yes: Share, no: Share) -> bool | None:
    """The test's verdict, provided that its controls showed that it could go either way."""
    return test.verdict if yes.verdict is True and no.verdict is False else None


class Hits:
    """Judges trials against the reference script, which ran on the same lines.

    Only lines homed in the SM's own partition count: a hit in the other one takes almost as long
    as a miss in this one.
    """

    def __init__(self, readings: Readings, decisive: float) -> None:
        self._readings, self.decisive = readings, decisive
        hit, atomic = (readings.values("reference", case) for case in ("l2", "atomic"))
        self.near: Mask = atomic < _FAR_OVER_HIT * hit
        self._limits = {
            cache: self._limit(*(self.median("reference", case) for case in cases))
            for cache, cases in (("l1", ("l1", "l1_miss")), ("l2", ("l2", "cold")))
        }

    def cycles(self, test: str, case: str, setting: int | None = None) -> Floats:
        return self._readings.values(test, case, setting)[self.near]

    def median(self, test: str, case: str, setting: int | None = None) -> float:
        return float(np.median(self.cycles(test, case, setting))) if self.near.any() else np.nan

    def share(self, cache: str, test: str, case: str, setting: int | None = None) -> Share:
        limit = self._limits[cache]
        if np.isnan(limit):
            return Share(np.nan, self.decisive)
        return Share(float(np.mean(self.cycles(test, case, setting) < limit)), self.decisive)

    @staticmethod
    def _limit(hit: float, miss: float) -> float:
        return (hit + miss) / 2 if miss > _DISTINCT * hit else np.nan
