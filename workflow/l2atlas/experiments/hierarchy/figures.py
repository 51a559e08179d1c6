"""One page: the evidence for every answer."""

from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from l2atlas.experiments.shared.naming import die_title
from l2atlas.experiments.shared.plotting import FigureJob, Plot, panels
from l2atlas.models.curves import replacement

Model = dict[str, Any]

# Each panel's title, and what it shows.
_PANELS = {
    "What each level costs": "The latency of one dependent load.",
    "What a miss fetches": "After one miss, nearby words hit up to the size that was fetched.",
    "Two loads of one sector": "A load that joins a miss in flight is faster than the control.",
    "What a store does": "A test that lands on the yes control means yes.",
    "What L1 evicts": "Under LRU, a cyclic walk stops hitting once it exceeds the capacity.",
    "What L2 evicts": "The same for the SM's own partition of L2.",
    "A warp's load that hits in L1": "Cycles in L1, by how the warp's addresses are spread.",
    "One thread for each sum": "If L1 limits row sums, each extra block on an SM adds a step.",
}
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
_FAINT = 0.3


def draw(job: FigureJob) -> Iterator[Plot]:
    first, *others = job.dies()
    figure, axes = panels(len(_PANELS), height=2.15)
    for die in others:
        _draw_die(axes, die.findings.model)
    for line in (line for panel in axes for line in panel.lines):
        line.set(alpha=_FAINT, label="_hidden")
    _draw_die(axes, first.findings.model)
    _label(axes, first.findings.model)

    names = [Line2D([], [], color="k", label=die_title(first))]
    if others:
        names.append(
            Line2D([], [], color="k", alpha=_FAINT, label="\n".join(map(die_title, others)))
        )
    figure.legend(handles=names, loc="outside lower center", ncols=2)
    sentences = []
    for letter, panel, (title, meaning) in zip(
        ascii_lowercase, axes, _PANELS.items(), strict=False
    ):
        panel.set_title(f"({letter}) {title}")
        sentences.append(f"({letter}) {meaning}")
    yield Plot("answers", " ".join(sentences), figure, labels_every_panel=True)


def _plot(panel: Axes, x: Any, y: Any, style: str, label: str) -> None:
    panel.plot(np.array(x, float), np.array(y, float), style, label=label)


def _draw_die(axes: list[Axes], model: Model) -> None:
    ladder, fills, overlaps, stores, l1_walks, l2_walks, spread, sums = axes
    levels = model["ladder"]
    ladder.plot([row["cycles"] for row in levels], [row["level"] for row in levels], "C0o")
    for colour, (cache, route) in enumerate(_ROUTES.items()):
        fill, overlap = model["fills"][cache], model["overlaps"][cache]
        test, control = f"C{colour}o-", f"C{colour}:"
        _plot(fills, fill["offsets"], fill["one_word"], test, route)
        _plot(fills, fill["offsets"], fill["whole_line"], control, "Control: whole line")
        _plot(overlaps, overlap["delays"], overlap["same_sector"], test, route)
        _plot(overlaps, overlap["delays"], overlap["other_line"], control, "Control: other line")

    tests, yes, no = np.array([model["stores"][name] for name in _STORES], float).T
    rows = np.arange(len(_STORES))
    _plot(stores, tests, rows, "C0o", "Test")
    _plot(stores, yes, rows - 0.22, "C2^", "Control for yes")
    _plot(stores, no, rows + 0.22, "C1v", "Control for no")

    for panel, walks in ((l1_walks, model["walks"]["l1"]), (l2_walks, model["walks"]["l2"])):
        for pattern, style in (("hot_set", "C2x"), ("cyclic", "C0o"), ("random", "C1s")):
            _plot(
                panel, walks["load"], walks[pattern], style, pattern.replace("_", " ").capitalize()
            )
    for colour, (layout, label) in enumerate(_LAYOUTS.items()):
        _plot(spread, model["spread"]["counts"], model["spread"][layout], f"C{colour}o-", label)
    for colour, (threads, curve) in enumerate(model["sums"].items()):
        count, row_us, column_us = (
            np.divide(curve[k], 1e3) for k in ("rows", "row_ns", "column_ns")
        )
        _plot(sums, count, row_us, f"C{colour}-", f"Rows, blocks of {threads}")
        _plot(sums, count, column_us, f"C{colour}:", f"Columns, blocks of {threads}")


def _label(axes: list[Axes], model: Model) -> None:
    ladder, fills, overlaps, stores, l1_walks, l2_walks, spread, sums = axes
    for row in model["ladder"]:
        ladder.text(1.15 * row["cycles"], row["level"], f"{row['cycles']:.0f}", va="center", size=7)
    ladder.set(xlabel="Latency (cycles)", xscale="log")
    ladder.margins(x=0.15)
    fills.set_xscale("log", base=2)
    fills.set(xlabel="Offset from the miss (B)", ylabel="Hit rate", yticks=[0, 0.5, 1])
    fills.set_ylim(-0.05, 1.45)  # Room for the legend.
    for panel in (ladder, fills):
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter("")
    overlaps.set(xlabel="Pause after the first load (cycles)", ylabel="Second load (cycles)")
    overlaps.set_ylim(0, 1.35 * overlaps.get_ylim()[1])
    stores.set_yticks(range(len(_STORES)), list(_STORES.values()))
    stores.set(xlabel="Share of trials", ylim=(len(_STORES) - 0.5, -0.5))

    load = np.linspace(0.4, 3, 400)
    for panel in (l1_walks, l2_walks):
        panel.plot(load, replacement.cyclic_lru(load), "k-", lw=0.6, label="Cyclic, ideal LRU")
        panel.plot(
            load, replacement.cyclic_random(load), "k--", lw=0.6, label="Cyclic, random victim"
        )
        panel.plot(load, replacement.random_access(load), "k:", lw=0.6, label="Random, any policy")
        panel.set(xlabel="Footprint / capacity", ylabel="Hit rate", yticks=[0, 0.5, 1])
        panel.set(xlim=(0.4, 3), ylim=(-0.05, 1.3))
    spread.set(xlabel="Distinct addresses in the warp", ylabel="Time in L1 (cycles)")
    sums.set(xlabel="Rows or columns (thousands)", ylabel="Kernel time (µs)")
    for panel in axes[1:]:
        columns = 2 if panel in (fills, overlaps) else 1
        panel.legend(
            ncols=columns, fontsize=6, handlelength=1.8, labelspacing=0.25, columnspacing=1
        )
