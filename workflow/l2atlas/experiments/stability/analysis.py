"""Whether the map survived the soak, and how heavy the load was."""

from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.stability.snapshots import UNKNOWN, Snapshots
from l2atlas.experiments.stability.spec import AFTER, BEFORE, DURING
from l2atlas.latency_map import mean_of_known
from l2atlas.models.statistics import Estimate, mean_interval
from l2atlas.observations.store import Observation

# Quantity -> sensor, its scale, and the unit.
_SENSORS = {
    "soak_utilisation": ("sm_percent", 0.01, "fraction"),
    "soak_memory_utilisation": ("memory_percent", 0.01, "fraction"),
    "soak_power": ("milliwatts", 0.001, "W"),
    "soak_temperature": ("celsius", 1, "C"),
    "soak_sm_clock": ("sm_mhz", 1, "MHz"),
}


def analyse(job: AnalysisJob) -> Findings:
    """Each process is a soak of its own, and the least stable one is reported."""
    soaks = [_analyse_soak(observation) for observation in job.observations]
    r = np.array([soak.value("stability_r") for soak in soaks], float)
    return soaks[int(np.argmin(np.nan_to_num(r, nan=np.inf)))]


def _analyse_soak(observation: Observation) -> Findings:
    maps, provenance = Snapshots.read(observation), observation.provenance
    facts = provenance.facts
    seconds = float(maps.seconds.max())
    rows = [maps.compare(index) for index in np.flatnonzero(maps.phases != BEFORE).tolist()]
    during = [row for row in rows if row["phase"] == DURING and row["change"] != UNKNOWN]
    r, cell_rms = maps.across_soak()
    r_during = mean_interval([row["r"] for row in during], -1, 1)
    r_rescaled = mean_interval([row["r_rescaled"] for row in during], -1, 1)
    quantities = [
        Quantity("stability_r", "r", *r),
        Quantity("stability_rms", "cycles", *cell_rms),
        Quantity("stability_r_during", "r", *r_during),
        Quantity("stability_r_rescaled_during", "r", *r_rescaled),
        Quantity("soak_seconds", "s", seconds),
        Quantity("soak_bandwidth", "GB/s", facts["bytes_moved"] / max(seconds, 1e-3) / 1e9),
    ]
    for name, (sensor, scale, unit) in _SENSORS.items():
        quantities.append(Quantity(name, unit, *_under_load(facts["sensors"], sensor, scale)))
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
            "soak_seconds": seconds,
            "planned_seconds": provenance.settings["seconds"],
            "interrupted": not provenance.final,
            "sensors": facts["sensors"],
            "profiles": {name: grid.mean(axis=1).round(3) for name, grid in profiles.items()},
        },
    )


def _under_load(sensors: dict[str, list[Any]], name: str, scale: float) -> Estimate:
    """The median reading, and the range of the middle 95%: readings are not independent."""
    readings: Floats = scale * np.array(sensors[name], float)[np.array(sensors["phase"]) == DURING]
    readings = readings[np.isfinite(readings)]
    if not len(readings):
        return Estimate(np.nan)
    return Estimate(*np.percentile(readings, [50, 2.5, 97.5]))
