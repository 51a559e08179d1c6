"""The maps against the cold one, and the sensors through the soak."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from l2atlas.experiments.findings import Result, in_reading_order
from l2atlas.experiments.shared.naming import die_title
from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_panels, legend_below, panels
from l2atlas.experiments.stability.spec import DURING

_SENSORS = (
    ("sm_percent", 1, "Utilisation (%)"),
    ("milliwatts", 1e-3, "Power (W)"),
    ("celsius", 1, "Temperature (°C)"),
    ("sm_mhz", 1, "SM clock (MHz)"),
)


def draw(job: FigureJob) -> Iterator[Plot]:
    by_length = sorted(job.results, key=_seconds, reverse=True)
    # Sorting first makes `dies` choose each die's longest soak.
    dies = in_reading_order(replace(job, results=by_length).dies())
    yield _maps(dies)
    yield _sensors(dies)


def _seconds(die: Result) -> float:
    return die.findings.value("soak_seconds") or 0


def _maps(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, share="y")
    for die, panel in axes:
        profiles = dict(die.findings.model["profiles"])
        before = np.array(profiles.pop("Before"), float)
        for (name, profile), marker in zip(profiles.items(), "x+.", strict=True):
            change = np.array(profile, float) - before
            panel.plot(before, change, marker, markersize=3, mew=0.6, label=name)
        panel.set_title(f"{die_title(die)}\n{_seconds(die):.0f} s of load")
        panel.set(xlabel="SM's mean before (cycles)", ylabel="Change (cycles)")
    legend_below(figure)
    return Plot(
        "maps",
        "The change in each SM's mean latency during and after the die's longest soak. The "
        "rescaled points are corrected for the change of clock.",
        figure,
    )


def _sensors(dies: list[Result]) -> Plot:
    figure, axes = panels(len(_SENSORS), height=1.6)
    for index, die in enumerate(dies):
        sensors, label = die.findings.model["sensors"], f"{die_title(die)}, {_seconds(die):.0f} s"
        progress = 100 * np.array(sensors["soak_ms"]) / max(*sensors["soak_ms"], 1)
        loaded = np.array(sensors["phase"]) == DURING
        for (name, scale, axis_label), panel in zip(_SENSORS, axes, strict=True):
            readings = scale * np.array(sensors[name], float)
            panel.plot(progress[loaded], readings[loaded], f"C{index}", lw=0.8, label=label)
            panel.plot(progress[~loaded], readings[~loaded], f"C{index}o", fillstyle="none")
            panel.set(xlabel="Time under load (% of the soak)", ylabel=axis_label)
    axes[0].set_ylim(-5, 105)
    legend_below(figure, columns=2)
    return Plot(
        "sensors",
        "The GPU's sensors through the soak. Rings are the readings before and after it. The "
        "regular dips follow the pauses for a map, since NVML averages over up to a second.",
        figure,
    )
