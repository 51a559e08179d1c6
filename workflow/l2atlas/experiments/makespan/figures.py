"""The policies side by side, and where the gain ends."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, ScalarFormatter

from l2atlas.experiments.findings import Result, Rows
from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_panels, die_rows, legend_below
from l2atlas.sizes import MIB

_COLOURS = {"load": "C0", "atomic": "C1"}
_STYLES = {"near": "o-", "spread": "^:", "queue": "s--"}
_SAVED = "Time saved (%)"


def draw(job: FigureJob) -> Iterator[Plot]:
    yield _policies(job.dies())
    yield _sweeps(job.dies())


def _percent(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The savings, and the lengths of their error bars."""
    saving, low, high = 100 * np.array([[r["cut"], r["low"], r["high"]] for r in rows], float).T
    return saving, np.abs([saving - low, high - saving])


def _policies(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, share="y")
    for die, panel in axes:
        for shift, (op, colour) in zip((-0.2, 0.2), _COLOURS.items(), strict=True):
            rows = [row for row in die.findings.tables["policies"] if row["op"] == op]
            places, (saving, bars) = np.arange(len(rows)) + shift, _percent(rows)
            panel.bar(places, saving, 0.38, yerr=bars, color=colour, label=f"{op.capitalize()}s")
            predicted = [100 * row["predicted_cut"] for row in rows]
            label = "Predicted" if shift > 0 else None
            panel.plot(places, predicted, "kD", markerfacecolor="white", markersize=3, label=label)
        panel.set_xticks(range(len(rows)), [row["policy"].capitalize() for row in rows])
        panel.set(ylabel=_SAVED)
    legend_below(figure, columns=3)
    return Plot(
        "policies",
        "Time saved against an equal split of the tasks, with one thread per SM on lines that are "
        "in L2. Weighted is the paper's policy as we read it: faster SMs get more tasks. Queue "
        "needs no map. Near sends each task to an SM near its data, and Spread to any SM of its "
        "data's partition. Moved copies the data near the SM. Shuffled is Near with a wrong map. "
        "A diamond is what the map predicts.",
        figure,
    )


def _sweeps(dies: list[Result]) -> Plot:
    figure, axes = die_rows(dies, height=2.3, share="")
    for die, (by_threads, by_size) in zip(dies, axes, strict=True):
        rows = die.findings.exports["sweeps"]
        _sweep(by_threads, [row for row in rows if row["part"] != "size"], "threads_per_sm")
        _sweep(by_size, [row for row in rows if row["part"] == "size"], "working_set_mib")
        by_threads.set_xlabel(f"Threads per SM (on {rows[0]['working_set_mib']:.1f} MiB)")
        by_size.set_xlabel("Working set (MiB; one thread per SM)")
        by_size.axvline(die.gpu["l2_bytes"] / MIB, color="grey")
    legend_below(figure, columns=6, columnspacing=1, handletextpad=0.4)
    return Plot(
        "sweeps",
        "Time saved against an equal split, as occupancy (left) and the working set (right) grow; "
        "below zero is a loss. Tasks are sent near their data, spread over its partition, or taken "
        "from a queue with no map. The grey line is the size of L2.",
        figure,
    )


def _sweep(panel: Axes, rows: Rows, along: str) -> None:
    panel.axhline(0, color="black", linewidth=0.6)
    panel.set(ylabel=_SAVED)
    if not rows:
        panel.text(0.5, 0.6, "Not in this preset", ha="center", transform=panel.transAxes)
        return
    for (op, colour), (policy, style) in product(_COLOURS.items(), _STYLES.items()):
        series = [row for row in rows if (row["op"], row["policy"]) == (op, policy)]
        places, label = [row[along] for row in series], f"{op.capitalize()}s, {policy}"
        panel.errorbar(places, *_percent(series), fmt=style, color=colour, label=label)
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter(ScalarFormatter())
    panel.xaxis.set_minor_formatter(NullFormatter())
