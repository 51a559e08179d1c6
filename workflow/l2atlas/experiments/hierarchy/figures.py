"""One page: the evidence for every answer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from l2atlas.experiments.shared.naming import die_title
from l2atlas.experiments.shared.plotting import FigureJob, Plot, panels
from l2atlas.models.curves.replacement import cyclic_lru, cyclic_random, random_access

# Each panel's title and axis labels.
_PANELS = (
    ("(a) What each level costs", "Latency (cycles)", ""),
    ("(b) What a miss fetches", "Offset from the miss (B)", "Hit rate"),
    ("(c) Two loads of one sector", "Pause after the first load (cycles)", "Second load (cycles)"),
    ("(d) What a store does", "Share of trials", ""),
    ("(e) What L1 evicts", "Footprint / capacity", "Hit rate"),
    ("(f) What L2 evicts", "Footprint / capacity", "Hit rate"),
    ("(g) A warp's load that hits in L1", "Distinct addresses in the warp", "Time in L1 (cycles)"),
    ("(h) One thread for each sum", "Rows or columns (thousands)", "Kernel time (µs)"),
)
_CAPTION = (
    "(a) The latency of one dependent load. (b) After one miss, nearby words hit up to the size "
    "that was fetched. (c) A load that joins a miss in flight is faster than the control. (d) A "
    "test that lands on the yes control means yes. (e, f) Under LRU, a cyclic walk stops hitting "
    "once it exceeds the capacity. (g) Cycles in L1, by how the warp's addresses are spread. (h) "
    "If L1 limits row sums, each extra block on an SM adds a step."
)
_ROUTES = {"l1": "L2 to L1", "l2": "DRAM to L2"}
_STORES = {
    "store_writes_through": "Seen by another SM",
    "store_allocates_l1": "In L1 after a store",
    "store_allocates_l2": "In L2 after a store",
    "partial_store_fetches": "Rest of sector in L2",
    "l1_outlives_l2": "In L1 after L2 sweep",
}
_LAYOUTS = {
    "one_bank": "Lines in one bank",
    "own_banks": "Lines in different banks",
    "one_line": "Control: words of one line",
}
_WALKS = {"hot_set": ("C2x", "Hot set"), "cyclic": ("C0o", "Cyclic"), "random": ("C1s", "Random")}


def draw(job: FigureJob) -> Iterator[Plot]:
    first, *others = job.dies()
    figure, axes = panels(len(_PANELS), height=2.15)
    for die in others:
        _draw_die(axes, die.findings.model)
    for line in (line for panel in axes for line in panel.lines):
        line.set(alpha=0.3, label="_hidden")
    _draw_die(axes, first.findings.model)
    _label(axes, first.findings.model["ladder"])
    names = [die_title(first), *(f"Faint: {die_title(die)}" for die in others)]
    figure.supxlabel("\n".join(names), size=7)
    yield Plot("answers", _CAPTION, figure, labels_every_panel=True)


def _draw_die(axes: list[Axes], model: dict[str, Any]) -> None:
    ladder, fills, overlaps, stores, l1_walks, l2_walks, spread, sums = axes
    levels = model["ladder"]
    ladder.plot([row["cycles"] for row in levels], [row["level"] for row in levels], "C0o")
    for colour, (cache, route) in enumerate(_ROUTES.items()):
        test, control = f"C{colour}o-", f"C{colour}:"
        fill, overlap = model["fills"][cache], model["overlaps"][cache]
        fills.plot("offsets", "one_word", test, data=fill, label=route)
        fills.plot("offsets", "whole_line", control, data=fill, label="Control: whole line")
        overlaps.plot("delays", "same_sector", test, data=overlap, label=route)
        overlaps.plot("delays", "other_line", control, data=overlap, label="Control: other line")

    tests, yes, no = np.array([model["stores"][name] for name in _STORES], float).T
    rows = np.arange(len(_STORES))
    stores.plot(tests, rows, "C0o", label="Test")
    stores.plot(yes, rows - 0.22, "C2^", label="Control for yes")
    stores.plot(no, rows + 0.22, "C1v", label="Control for no")
    for panel, cache in ((l1_walks, "l1"), (l2_walks, "l2")):
        for pattern, (style, label) in _WALKS.items():
            panel.plot("footprint", pattern, style, data=model["walks"][cache], label=label)
    for colour, (layout, label) in enumerate(_LAYOUTS.items()):
        spread.plot("counts", layout, f"C{colour}o-", data=model["spread"], label=label)
    for colour, (threads, curve) in enumerate(model["sums"].items()):
        count = np.array(curve["rows"]) / 1e3
        for key, style, label in (("row_ns", "-", "Rows"), ("column_ns", ":", "Columns")):
            us = np.array(curve[key]) / 1e3
            sums.plot(count, us, f"C{colour}{style}", label=f"{label}, blocks of {threads}")


def _label(axes: list[Axes], levels: list[dict[str, Any]]) -> None:
    ladder, fills, overlaps, stores, *walks, _, _ = axes
    for row in levels:
        ladder.text(1.15 * row["cycles"], row["level"], f"{row['cycles']:.0f}", va="center", size=7)
    ladder.margins(x=0.15)
    for panel, base in ((ladder, 10), (fills, 2)):
        panel.set_xscale("log", base=base)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter("")
    fills.set(yticks=[0, 0.5, 1], ylim=(-0.05, 1.45))  # The room above is for the legend.
    overlaps.set_ylim(0, 1.35 * overlaps.get_ylim()[1])
    stores.set_yticks(range(len(_STORES)), list(_STORES.values()))
    stores.invert_yaxis()
    sizes = np.linspace(0.4, 3, 400)
    for panel in walks:
        panel.plot(sizes, cyclic_lru(sizes), "k-", lw=0.6, label="Cyclic, ideal LRU")
        panel.plot(sizes, cyclic_random(sizes), "k--", lw=0.6, label="Cyclic, random victim")
        panel.plot(sizes, random_access(sizes), "k:", lw=0.6, label="Random, any policy")
        panel.set(xlim=(0.4, 3), ylim=(-0.05, 1.3), yticks=[0, 0.5, 1])
    for panel, (title, x, y) in zip(axes, _PANELS, strict=True):
        panel.set(title=title, xlabel=x, ylabel=y)
    for panel in axes[1:]:
        panel.legend(ncols=2 if panel in (fills, overlaps) else 1, fontsize=6, labelspacing=0.25)
