"""The maps against the cold one, and the sensors through the soak."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from l2atlas.experiments.findings import Result, in_reading_order
from l2atlas.experiments.shared.longest_runs import longest_runs
from l2atlas.experiments.shared.naming import die_title
from l2atlas.experiments.shared.plotting import (
    FigureJob,
    Plot,
    die_panels,
    legend_below,
    panels,
    share_scales,
)
from l2atlas.experiments.stability.spec import DURING

_SENSORS = (
    ("sm_percent", 1, "Utilisation (%)"),
    ("milliwatts", 1e-3, "Power (W)"),
    ("celsius", 1, "Temperature (°C)"),
    ("sm_mhz", 1, "SM clock (MHz)"),
)
_SHORTEST_PAUSE_MS = 100  # A pause for a map is longer, and the wait between launches shorter.
_RING: dict[str, Any] = {"fillstyle": "none", "markersize": 4}


def draw(job: FigureJob) -> Iterator[Plot]:
    by_length = sorted(job.results, key=_seconds, reverse=True)
    # Sorting first makes `dies` choose each die's longest soak.
    dies = in_reading_order(replace(job, results=by_length).dies())
    yield _maps(dies)
    long = longest_runs(dies, _seconds)
    short = [die for die in dies if die not in long]
    yield _sensors([group for group in (long, short) if group])


def _seconds(die: Result) -> float:
    return float(die.findings.model["soak_seconds"])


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


def _sensors(groups: list[list[Result]]) -> Plot:
    """Soaks of very different lengths get a column each, since they cannot share a time axis."""
    figure, axes = panels(len(_SENSORS) * len(groups), height=1.6 if len(groups) == 1 else 1.4)
    names = [die.name for dies in groups for die in dies]
    for column, dies in enumerate(groups):
        column_axes = axes[column :: len(groups)]
        share_scales(column_axes, "x")
        for die in dies:
            _draw_sensors(column_axes, die, f"C{names.index(die.name)}")
        if len(groups) > 1:
            column_axes[0].set_title(f"Soaks of up to {max(map(_seconds, dies)):.0f} s")
        for (_, _, label), panel in zip(_SENSORS, column_axes, strict=True):
            panel.set(xlabel="Time (s)", ylabel=label)
        column_axes[0].set_ylim(-5, 105)
    axes[-1].plot([], [], "o", color="0.3", label="Before and after the soak", **_RING)
    legend_below(figure, columns=3)
    return Plot(
        "sensors",
        "The GPU's sensors through the soak. A line breaks where the soak paused for a map. NVML "
        "averages over up to a second, so a pause also lowers the next readings.",
        figure,
    )


def _draw_sensors(axes: list[Axes], die: Result, colour: str) -> None:
    sensors = die.findings.model["sensors"]
    seconds = np.array(sensors["wall_ms"]) / 1e3
    loaded = np.array(sensors["phase"]) == DURING
    idle_ms = np.diff(np.subtract(sensors["wall_ms"], sensors["soak_ms"])[loaded])
    # The gaps between launches add up, and a long soak has many between two readings.
    pauses = np.flatnonzero(idle_ms > np.median([*idle_ms, 0]) + _SHORTEST_PAUSE_MS) + 1
    label = die_title(die)
    for (name, scale, _), panel in zip(_SENSORS, axes, strict=True):
        readings = scale * np.array(sensors[name], float)
        broken = (np.insert(values[loaded], pauses, np.nan) for values in (seconds, readings))
        panel.plot(*broken, ".-", color=colour, lw=0.8, markersize=1, label=label)
        panel.plot(seconds[~loaded], readings[~loaded], "o", color=colour, **_RING)
