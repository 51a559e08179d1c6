"""What the figures of chases share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from l2atlas.experiments.chase_results import MIB
from l2atlas.experiments.findings import Result
from l2atlas.experiments.plotting import panels, share_scales

_MARKERS = "os^vD"
_HOME_COLOURS = {"near": "C5", "far": "C4"}


def draw_curve(panel: Axes, curve: Mapping[str, Any], label: str, scale: float = 1) -> None:
    """Against MiB, with the range over reps shaded."""
    sizes = scale * np.array(curve["bytes"]) / MIB
    marker = _MARKERS[len(panel.lines) % len(_MARKERS)]
    (line,) = panel.plot(sizes, curve["cycles"], marker=marker, ms=2.5, mew=0, lw=0.8, label=label)
    panel.fill_between(sizes, curve["low"], curve["high"], color=line.get_color(), alpha=0.25, lw=0)
    panel.set_ylabel("Latency (cycles)")


def size_axis(panel: Axes, label: str) -> None:
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter(
        FuncFormatter(lambda mib, _: f"{mib:g}" if mib >= 1 else f"1/{1 / mib:g}")
    )
    panel.xaxis.set_minor_locator(NullLocator())
    panel.set_xlabel(f"{label} (MiB)")


def die_rows(dies: Sequence[Result], columns: int = 2) -> tuple[Figure, list[list[Axes]]]:
    """A row of titled panels for each die. Each column has one horizontal scale."""
    figure, axes = panels(columns * len(dies), columns, height=2.1 if len(dies) < 3 else 1.9)
    for column in range(columns):
        share_scales(axes[column::columns], "x")
    rows = [axes[first : first + columns] for first in range(0, len(axes), columns)]
    for die, row in zip(dies, rows, strict=True):
        row[0].set_title(die.label, loc="left")
    return figure, rows


def legend_below(figure: Figure, columns: int = 5, **style: Any) -> None:
    """With each label of any panel once."""
    entries = {
        label: handle
        for panel in figure.axes
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, **style)


def draw_homes(panel: Axes, histograms: Mapping[str, Mapping[str, Any]]) -> None:
    """One ridge of single-load latencies for each label, coloured by the line's home."""
    for row, saved in enumerate(reversed(list(histograms.values()))):
        near, far = np.array(saved["near"]), np.array(saved["far"])
        scale = 0.85 / (near + far).max()
        levels = np.full(len(near), row), row + scale * near, row + scale * (near + far)
        for index, (home, colour) in enumerate(_HOME_COLOURS.items()):
            panel.stairs(
                levels[index + 1],
                saved["edges"],
                baseline=levels[index],
                fill=True,
                color=colour,
                label=None if row else f"Home is {home}",
            )
    panel.set_yticks(np.arange(len(histograms)) + 0.4, list(histograms)[::-1])
    panel.grid(visible=False, axis="y")
    panel.set_xlabel("Latency of one load (cycles)")
