"""The maps of one soak, each compared with the cold one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.stability.spec import AFTER, BEFORE
from l2atlas.latency_map import mean_of_known
from l2atlas.models.slices.clock_scaling import rescale
from l2atlas.models.statistics import Estimate, correlation, mean_interval, rms
from l2atlas.observations.maps import to_clock_map, to_latency_map
from l2atlas.observations.store import Observation

# What a difference from the cold map is put down to.
NOTHING, CLOCK, MAP, UNKNOWN = "none", "clock", "map", "unknown"

# Two maps are the same within either limit. Wire delays differ by whole cycles.
_SAME_CYCLES = 0.5
_SAME_OVER_NOISE = 4
# While the clock moves, a turn's mean clock describes its loads only roughly. A map that then
# correlates this well with the cold one may differ by this share of its standard deviation.
_MOVING_R, _MOVING_SHARE_OF_SPREAD = 0.99, 0.1
_MOST_TURNS = 0.9  # A map is at the cold clock if this share of its turns is.
_ENOUGH_SMS = 0.5  # A comparison needs this share of the SMs.


@dataclass(frozen=True)
class Snapshots:
    cycles: Floats  # [map, sm, slice]; NaN where a turn was bad.
    mhz: Floats  # Likewise.
    phases: Any  # Whether each map was taken before, during or after the soak.
    seconds: Floats  # The time under load before each map.
    tolerance: float  # Clocks that differ by less than this share are equal.

    @classmethod
    def read(cls, observation: Observation) -> Self:
        rows = observation.columns
        latency, clocks = to_latency_map(rows), to_clock_map(rows)
        first = np.unique(rows["rep"], return_index=True)[1]
        return cls(
            latency.cycles["load"],
            clocks.cycles["load"],
            rows["phase"][first],
            rows["soak_ms"][first] / 1e3,
            observation.provenance.settings["timing"]["clock_tolerance"],
        )

    @cached_property
    def cold(self) -> Floats:
        return mean_of_known(self.cycles[self.phases == BEFORE], axis=0)

    @cached_property
    def cold_mhz(self) -> Floats:
        """For each cell, since each GPC may run at a different clock."""
        return mean_of_known(self.mhz[self.phases == BEFORE], axis=0)

    @cached_property
    def noise(self) -> float:
        """Rms between two cold maps."""
        return rms(np.diff(self.cycles[self.phases == BEFORE], axis=0))

    def at_cold_clock(self, index: int) -> bool:
        near = np.abs(self.mhz[index] / self.cold_mhz - 1) <= self.tolerance
        return bool(near.mean() >= _MOST_TURNS)

    def rescaled(self, index: int) -> Floats:
        return rescale(self.cycles[index], self.mhz[index] / self.cold_mhz, self.cold)

    def across_soak(self) -> tuple[Estimate, Estimate]:
        """Per-SM r and rms over cells, between maps before and after, at equal clocks."""
        before, after = (np.flatnonzero(self.phases == phase).tolist() for phase in (BEFORE, AFTER))
        pairs = []
        for first, second in zip(before, after, strict=False):
            equal = np.abs(self.mhz[first] / self.mhz[second] - 1) <= self.tolerance
            if equal.all(axis=1).mean() >= _ENOUGH_SMS:
                pairs.append((self.cycles[first], np.where(equal, self.cycles[second], np.nan)))
        return (
            mean_interval([_per_sm_r(*pair) for pair in pairs], -1, 1),
            mean_interval([rms(first - second) for first, second in pairs], lowest=0),
        )

    def compare(self, index: int) -> dict[str, Any]:
        head = {"phase": self.phases[index], "soak_seconds": self.seconds[index]}
        cycles, rescaled, mhz = self.cycles[index], self.rescaled(index), self.mhz[index]
        if np.isfinite(rescaled).all(axis=1).mean() < _ENOUGH_SMS:
            return head | {"change": UNKNOWN}
        row = head | {
            "mhz_min": np.nanmin(mhz),
            "mhz_max": np.nanmax(mhz),
            "r": _per_sm_r(cycles, self.cold),
            "r_rescaled": _per_sm_r(rescaled, self.cold),
            "rms_cycles": rms(cycles - self.cold),
            "rms_rescaled": rms(rescaled - self.cold),
        }
        return row | {"change": self._cause(row, self.at_cold_clock(index))}

    def _cause(self, row: dict[str, Any], at_cold_clock: bool) -> str:
        limit = max(_SAME_CYCLES, _SAME_OVER_NOISE * self.noise)
        if row["rms_cycles"] <= limit:
            return NOTHING
        if not at_cold_clock and row["r_rescaled"] >= _MOVING_R:
            limit = max(limit, _MOVING_SHARE_OF_SPREAD * float(np.nanstd(self.cold)))
        return CLOCK if row["rms_rescaled"] <= limit else MAP


def _per_sm_r(first: Floats, second: Floats) -> float:
    """An SM that lacks a slice is left out, since its mean would weight the others more."""
    return correlation(first.mean(axis=1), second.mean(axis=1))
