"""Whether the map survived the soak, and how heavy the load was."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.stability.spec import AFTER, BEFORE, DURING
from l2atlas.latency_map import mean_of_known
from l2atlas.models.slices.clock_scaling import rescale
from l2atlas.models.statistics import correlation, mean_interval, rms
from l2atlas.observations.maps import to_clock_map, to_latency_map
from l2atlas.observations.store import Observation

# Two maps are the same within either limit. Wire delays differ by whole cycles.
_SAME_CYCLES = 0.5
_SAME_OVER_NOISE = 4
# While the clock moves, a turn's mean clock describes its loads only roughly. A map that then
# correlates this well with the cold one may differ by this share of its standard deviation.
_MOVING_R, _MOVING_SHARE_OF_SPREAD = 0.99, 0.1
_MOST_TURNS = 0.9  # A map is at the cold clock if this share of its turns is.
_ENOUGH_SMS = 0.5  # A comparison needs this share of the SMs.

# Quantity -> sensor, its scale, and the unit.
_SENSORS = {
    "soak_utilisation": ("sm_percent", 0.01, "fraction"),
    "soak_memory_utilisation": ("memory_percent", 0.01, "fraction"),
    "soak_power": ("milliwatts", 0.001, "W"),
    "soak_temperature": ("celsius", 1, "C"),
    "soak_sm_clock": ("sm_mhz", 1, "MHz"),
}


class _Maps:
    """The maps of one soak. `cycles` and `mhz` are [map, sm, slice], with NaN for a bad turn."""

    def __init__(self, observation: Observation) -> None:
        rows = observation.columns
        first_rows = np.unique(rows["rep"], return_index=True)[1]
        self.phases, self.seconds = rows["phase"][first_rows], rows["soak_ms"][first_rows] / 1e3
        self.cycles = to_latency_map(rows).cycles["load"]
        self.mhz = to_clock_map(rows).cycles["load"]
        self.tolerance = observation.provenance.settings["timing"]["clock_tolerance"]
        before = self.phases == BEFORE
        self.cold = mean_of_known(self.cycles[before], axis=0)
        self.noise = rms(np.diff(self.cycles[before], axis=0))
        # For each cell, since each GPC may run at a different clock.
        self.clock_ratio = self.mhz / mean_of_known(self.mhz[before], axis=0)

    def rescaled(self, index: int) -> Floats:
        return rescale(self.cycles[index], self.clock_ratio[index], self.cold)

    def across_soak(self) -> Iterator[tuple[Floats, Floats]]:
        """Pairs of a map before and one after, without the cells whose clocks differ."""
        before, after = (np.flatnonzero(self.phases == phase) for phase in (BEFORE, AFTER))
        for first, second in zip(before, after, strict=False):
            equal = np.abs(self.mhz[first] / self.mhz[second] - 1) <= self.tolerance
            if equal.all(axis=1).mean() >= _ENOUGH_SMS:
                yield self.cycles[first], np.where(equal, self.cycles[second], np.nan)

    def against_cold(self, index: int) -> dict[str, Any]:
        """A row of maps.csv."""
        row = {"phase": self.phases[index], "soak_seconds": self.seconds[index]}
        cycles, rescaled = self.cycles[index], self.rescaled(index)
        if np.isfinite(rescaled).all(axis=1).mean() < _ENOUGH_SMS:
            return row | {"change": "unknown"}
        row |= {
            "mhz_min": np.nanmin(self.mhz[index]),
            "mhz_max": np.nanmax(self.mhz[index]),
            "r": _per_sm_r(cycles, self.cold),
            "r_rescaled": _per_sm_r(rescaled, self.cold),
            "rms_cycles": rms(cycles - self.cold),
            "rms_rescaled": rms(rescaled - self.cold),
        }
        limit = max(_SAME_CYCLES, _SAME_OVER_NOISE * self.noise)
        if row["rms_cycles"] <= limit:
            return row | {"change": "none"}
        at_cold_clock = np.abs(self.clock_ratio[index] - 1) <= self.tolerance
        if at_cold_clock.mean() < _MOST_TURNS and row["r_rescaled"] >= _MOVING_R:
            limit = max(limit, _MOVING_SHARE_OF_SPREAD * float(np.nanstd(self.cold)))
        return row | {"change": "clock" if row["rms_rescaled"] <= limit else "map"}


def analyse(job: AnalysisJob) -> Findings:
    """Each process is a soak of its own, and the least stable one is reported."""
    soaks = [_analyse_soak(observation) for observation in job.observations]
    r = np.array([soak.value("stability_r") for soak in soaks], float)
    return soaks[int(np.argmin(np.nan_to_num(r, nan=np.inf)))]


def _analyse_soak(observation: Observation) -> Findings:
    maps, provenance = _Maps(observation), observation.provenance
    facts, seconds, pairs = provenance.facts, float(maps.seconds.max()), list(maps.across_soak())
    rows = [maps.against_cold(index) for index in np.flatnonzero(maps.phases != BEFORE).tolist()]
    during = [row for row in rows if row["phase"] == DURING and row["change"] != "unknown"]
    r_during = mean_interval([row["r"] for row in during], -1, 1)
    r_rescaled = mean_interval([row["r_rescaled"] for row in during], -1, 1)
    quantities = [
        Quantity("stability_r", "r", *mean_interval([_per_sm_r(a, b) for a, b in pairs], -1, 1)),
        Quantity("stability_rms", "cycles", *mean_interval([rms(a - b) for a, b in pairs], 0)),
        Quantity("stability_r_during", "r", *r_during),
        Quantity("stability_r_rescaled_during", "r", *r_rescaled),
        Quantity("soak_seconds", "s", seconds),
        Quantity("soak_bandwidth", "GB/s", facts["bytes_moved"] / max(seconds, 1e-3) / 1e9),
        *_under_load(facts["sensors"]),
    ]
    last = int(np.flatnonzero(maps.phases == DURING)[-1])
    profiles = {
        "Before": maps.cold,
        "During": maps.cycles[last],
        "During, rescaled": maps.rescaled(last),
        "After": mean_of_known(maps.cycles[maps.phases == AFTER], axis=0),
    }
    return Findings(
        quantities=quantities,
        tables={"maps": rows},
        model={
            "planned_seconds": provenance.settings["seconds"],
            "interrupted": not provenance.final,
            "sensors": facts["sensors"],
            "profiles": {name: grid.mean(axis=1).round(3) for name, grid in profiles.items()},
        },
    )


def _per_sm_r(first: Floats, second: Floats) -> float:
    """An SM that lacks a slice is left out, since its mean would weight the others more."""
    return correlation(first.mean(axis=1), second.mean(axis=1))


def _under_load(sensors: dict[str, list[Any]]) -> Iterator[Quantity]:
    """The median reading, and the range of the middle 95%: readings are not independent."""
    for name, (sensor, scale, unit) in _SENSORS.items():
        readings = scale * np.array(sensors[sensor], float)
        known = readings[np.isfinite(readings) & (np.array(sensors["phase"]) == DURING)]
        yield Quantity(name, unit, *np.percentile(known, [50, 2.5, 97.5]) if len(known) else [None])
