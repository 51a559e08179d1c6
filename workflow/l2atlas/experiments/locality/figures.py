"""Each op's speed-up by table size, and the times behind it."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from l2atlas.arrays import Floats
from l2atlas.experiments.findings import Result, Rows
from l2atlas.experiments.locality.spec import CASES, HEADLINE_BATCH
from l2atlas.experiments.shared.naming import die_title
from l2atlas.experiments.shared.plotting import FigureJob, Plot, legend_below, panels, share_scales

_CONTENDERS = {
    "ops": ("l2atlas.ops", "o-"),
    "plain": ("Best without a map", "s-"),
    "partitioned": ("Always partitioned", "^:"),
    "swapped": ("Partitions swapped", "v:"),
    "library": ("PyTorch or CuPy", "x--"),
}
_TICKS = (0.01, 0.1, 0.3, 0.5, 1, 2, 4, 16, 64)


def draw(job: FigureJob) -> Iterator[Plot]:
    yield _speedups(job.dies())
    yield _times(job.dies())


def _op_panels(dies: list[Result]) -> tuple[Figure, list[tuple[Axes, Rows]]]:
    """A row for each die and a column for each op, with its rows of the sweep."""
    figure, axes = panels(len(CASES) * len(dies), len(CASES), height=2.3)
    cells = []
    for number, panel in enumerate(axes):
        die, case = dies[number // len(CASES)], CASES[number % len(CASES)]
        rows = [row for row in die.findings.exports["sweep"] if row["op"] == case.op]
        panel.set_title(f"{die_title(die) if case is CASES[0] else ''}\n{case.op}", loc="left")
        panel.set(xscale="log", xlabel="Table size (x L2)")
        panel.set_xticks(_TICKS, [f"{tick:g}" for tick in _TICKS])
        panel.xaxis.set_minor_locator(NullLocator())
        sizes = _column(rows, "table_over_l2")
        panel.set_xlim(sizes.min() / 1.15, sizes.max() * 1.15)
        panel.axvspan(*case.band, color="0.92", zorder=0)
        cells.append((panel, rows))
    return figure, cells


def _column(rows: Rows, name: str) -> Floats:
    return np.array([row[name] for row in rows], float)


def _speedups(dies: list[Result]) -> Plot:
    figure, cells = _op_panels(dies)
    share_scales(figure.axes, "y")
    batches = sorted({row["indices"] for _, rows in cells for row in rows})
    for panel, rows in cells:
        panel.axhline(1, color="0.4", lw=0.8)
        for number, batch in enumerate(batches):
            if of_batch := [row for row in rows if row["indices"] == batch]:
                sizes, colour = _column(of_batch, "table_over_l2"), f"C{number}"
                label, speedups = f"{batch:,} indices", _column(of_batch, "speedup")
                panel.plot(sizes, speedups, "o-", ms=3, color=colour, label=label)
                low, high = _column(of_batch, "low"), _column(of_batch, "high")
                panel.fill_between(sizes, low, high, color=colour, alpha=0.25, lw=0)
        panel.set(ylabel="Speed-up")
    legend_below(figure)
    return Plot(
        "speedup",
        "The speed of l2atlas.ops over that of the best kernel without a map, which was tuned at "
        "each point, with 95% intervals. The summaries give the median over the grey band, at "
        f"{HEADLINE_BATCH:,} indices.",
        figure,
    )


def _times(dies: list[Result]) -> Plot:
    figure, cells = _op_panels(dies)
    batches = {row["indices"] for _, rows in cells for row in rows}
    batch = min(batches, key=lambda size: abs(np.log(size / HEADLINE_BATCH)))
    for panel, rows in cells:
        of_batch = [row for row in rows if row["indices"] == batch]
        for number, (name, (label, style)) in enumerate(_CONTENDERS.items()):
            sizes, times = _column(of_batch, "table_over_l2"), _column(of_batch, f"{name}_us")
            panel.plot(sizes, times, style, ms=3, label=label, zorder=9 - number)
        panel.set(ylabel="Time of a call (µs)", ylim=(0, None))
    legend_below(figure)
    return Plot(
        "times",
        f"The GPU's time for a call with {batch:,} indices. Partitions swapped is a control, in "
        "which each SM serves only far addresses.",
        figure,
    )
