"""The floor plan, and the two symmetries."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from l2atlas.experiments.findings import Result
from l2atlas.experiments.shared.naming import die_title
from l2atlas.experiments.shared.plotting import (
    FigureJob,
    Plot,
    die_panels,
    legend_below,
    panels,
    share_scales,
)

_CLEARANCE = 3.0  # Cycles between the drawn crossbar and the nearest SM or slice.
_MARKERS = "o^vD<>PX"


def draw(job: FigureJob) -> Iterator[Plot]:
    yield _floor_plan(job.dies())
    yield _symmetry(job.dies())


def _floor_plan(dies: list[Result]) -> Plot:
    views = [
        (die, partition) for die in dies for partition in range(len(die.findings.model["layouts"]))
    ]
    figure, axes = panels(len(views), height=2.4)
    share_scales(axes, "xy")
    for (die, partition), panel in zip(views, axes, strict=True):
        _draw_partition(panel, die.findings.exports, partition)
        panel.set_title("" if partition else die_title(die), loc="left")
        panel.set(
            xlabel=f"Position along the crossbar of partition {partition} (cycles)",
            ylabel="Depth (cycles)",
        )
    legend_below(figure, 10, lambda text: (len(text), text), columnspacing=0.8, handletextpad=0.1)
    return Plot(
        "floor_plan",
        "Positions of TPCs (above the line) and slices (below), fitted so that a load takes a "
        "constant plus their Manhattan distance. This is one layout that fits the timing, not a "
        "picture of the die: its mirror image fits as well.",
        figure,
    )


def _draw_partition(panel: Axes, exports: dict[str, Any], partition: int) -> None:
    def places(rows: list[dict[str, Any]], sign: int) -> tuple[list[float], list[float]]:
        depths = [sign * (_CLEARANCE + row["depth_cycles"]) for row in rows]
        return [row["x_cycles"] for row in rows], depths

    tpcs = list(
        {row["tpc"]: row for row in exports["sms"] if row["partition"] == partition}.values()
    )
    for gpc in dict.fromkeys(row["gpc"] for row in tpcs):
        panel.plot(
            *places([row for row in tpcs if row["gpc"] == gpc], 1),
            "*" if gpc is None else _MARKERS[gpc % len(_MARKERS)],
            color="0.5" if gpc is None else f"C{gpc}",
            fillstyle="none",
            markersize=5,
            markeredgewidth=0.7,
            label="GPC unknown" if gpc is None else f"GPC {gpc}",
        )
    slices = [row for row in exports["slices"] if row["partition"] == partition]
    panel.plot(*places(slices, -1), "s", color="0.3", markersize=2.5, label="Slices")
    panel.axhline(0, color="0.5", linewidth=0.8)


def _symmetry(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, height=2.7)
    for die, panel in axes:
        model = die.findings.model
        for name, style, label in (
            ("halves", "C1x", "First and second half of the SM numbers (the paper)"),
            ("mirror", "C0o", "TPCs paired across partitions"),
        ):
            if name in model:
                panel.plot(*model[name], style, markersize=3, label=label)
        middle = float(np.mean(model["halves"]))
        panel.axline((middle, middle), slope=1, color="0.5", linewidth=0.8)
        panel.set(xlabel="Mean load latency (cycles)", ylabel="Its counterpart's (cycles)")
    legend_below(figure)
    return Plot(
        "symmetry",
        "Each SM's mean load latency against that of its counterpart under two symmetries. A "
        "perfect symmetry would lie on the diagonal.",
        figure,
    )
