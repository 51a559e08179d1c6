"""The maps against the cold one, and the sensors through the soak."""

from collections.abc import Iterator

import numpy as np

from l2atlas.experiments.curve_plots import legend_below
from l2atlas.experiments.findings import Result
from l2atlas.experiments.plotting import FigureJob, Plot, die_panels, panels

_SENSORS = (
    ("sm_percent", 1, "Utilisation (%)"),
    ("milliwatts", 1e-3, "Power (W)"),
    ("celsius", 1, "Temperature (°C)"),
    ("sm_mhz", 1, "SM clock (MHz)"),
)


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
    for (name, scale, label), panel in zip(_SENSORS, axes, strict=True):
        for die in dies:
            sensors = die.findings.model["sensors"]
            readings = scale * np.array(sensors[name], float)
            panel.plot(np.array(sensors["wall_ms"]) / 1e3, readings, lw=0.8, label=_label(die))
        panel.set(xlabel="Time (s)", ylabel=label)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return Plot(
        "sensors",
        "NVML's readings, from before the soak to after it. Dips follow the pauses for a map.",
        figure,
    )
