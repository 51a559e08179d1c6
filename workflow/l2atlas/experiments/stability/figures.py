"""The maps against the cold one, and the sensors through the soak."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from l2atlas.experiments.curve_plots import legend_below
from l2atlas.experiments.findings import Result
from l2atlas.experiments.plotting import FigureJob, Plot, die_panels, panels
from l2atlas.experiments.stability.schema import DURING

_SENSORS = (
    ("sm_percent", 1, "Utilisation (%)"),
    ("milliwatts", 1e-3, "Power (W)"),
    ("celsius", 1, "Temperature (°C)"),
    ("sm_mhz", 1, "SM clock (MHz)"),
)
_SHORTEST_PAUSE_MS = 100  # Below a map and its checkpoint, and above the gaps between launches.
_RING: dict[str, Any] = {"fillstyle": "none", "markersize": 4}


def draw(job: FigureJob) -> Iterator[Plot]:
    yield _maps(job.dies())
    yield _sensors(job.dies())


def _label(die: Result) -> str:
    return f"{die.label}, {die.findings.model['soak_seconds']:.0f} s soak"


def _maps(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies)
    for die, panel in axes:
        profiles = {
            name: np.array(own, float) for name, own in die.findings.model["profiles"].items()
        }
        before = profiles.pop("Before")
        for (name, own), marker in zip(profiles.items(), "x+.", strict=True):
            panel.plot(before, own - before, marker, markersize=3, mew=0.6, label=name)
        panel.set(title=_label(die), xlabel="SM's mean before (cycles)", ylabel="Change (cycles)")
    legend_below(figure)
    return Plot(
        "maps",
        "How each SM's mean latency moved: in the last pause of the soak, the same with the "
        "change of clock taken out, and after the soak.",
        figure,
    )


def _sensors(dies: list[Result]) -> Plot:
    figure, axes = panels(len(_SENSORS), height=1.8)
    for index, die in enumerate(dies):
        sensors, colour = die.findings.model["sensors"], f"C{index}"
        seconds = np.array(sensors["wall_ms"]) / 1e3
        loaded = np.array(sensors["phase"]) == DURING
        idle_ms = np.diff(np.subtract(sensors["wall_ms"], sensors["soak_ms"])[loaded])
        pauses = np.flatnonzero(idle_ms > _SHORTEST_PAUSE_MS) + 1
        for (name, scale, _), panel in zip(_SENSORS, axes, strict=True):
            readings = scale * np.array(sensors[name], float)
            broken = (np.insert(values[loaded], pauses, np.nan) for values in (seconds, readings))
            panel.plot(*broken, ".-", color=colour, lw=0.8, markersize=1, label=_label(die))
            panel.plot(seconds[~loaded], readings[~loaded], "o", color=colour, **_RING)
    for (_, _, label), panel in zip(_SENSORS, axes, strict=True):
        panel.set(xlabel="Time (s)", ylabel=label)
    axes[0].set_ylim(-5, 105)
    axes[0].plot([], [], "o", color="0.3", label="Before and after the soak", **_RING)
    legend_below(figure, columns=2)
    return Plot(
        "sensors",
        "NVML's readings. A line breaks where the soak paused for a map; NVML averages over up "
        "to a second, so the pause shows in the readings that follow.",
        figure,
    )
