"""One page: the evidence for every answer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from l2atlas.experiments.shared.naming import die_title
from l2atlas.experiments.shared.plotting import FigureJob, Plot, panels
from l2atlas.models.curves import replacement

Model = dict[str, Any]

_ROUTES = {"l1": "L2 to L1", "l2": "DRAM to L2"}
_STORES = {
    "store_writes_through": "Seen by another SM",
    "store_allocates_l1": "In L1 after a store",
    "store_allocates_l2": "In L2 after a store",
    "partial_store_fetches": "Rest of sector in L2",
    "l1_outlives_l2": "In L1 after L2 sweep",
}
_LAYOUTS = {
    "one_bank": "Lines, in one bank",
    "own_banks": "Lines, in their own banks",
    "one_line": "Control: words of one line",
}
_LEGENDS: list[Model] = [  # Of the panels after the first.
    *[{"loc": "upper center", "ncols": 2}] * 2,
    {"loc": "center"},
    *[{"loc": "upper right"}] * 2,
    *[{"loc": "upper left"}] * 2,
]


def draw(job: FigureJob) -> Iterator[Plot]:
    dies = job.dies()
    figure, axes = panels(8, height=2.15)
    first, *others = (die.findings.model for die in dies)
    for model in (*others, first):
        for panel, plot in zip(axes, _PANELS, strict=True):
            plot(panel, model, {} if model is first else {"alpha": 0.3, "label": None})
    spacing: Model = {"fontsize": 6, "handlelength": 1.8, "labelspacing": 0.25, "columnspacing": 1}
    for panel, place in zip(axes[1:], _LEGENDS, strict=True):
        panel.legend(**place, **spacing)
    names = [Line2D([], [], color="k", label=die_title(dies[0]))]
    if others:
        faint = "\n".join(map(die_title, dies[1:]))
        names.append(Line2D([], [], color="k", alpha=0.3, label=faint))
    figure.legend(handles=names, loc="outside lower center", ncols=2)
    yield Plot(
        "answers",
        "The evidence for each answer, beside its control. The times of second loads include the "
        "timer's overhead. The capacity of L2 is what one SM can keep in its own partition. "
        "The latencies written beside the levels are the first die's.",
        figure,
        labels_every_panel=True,
    )


def _line(panel: Axes, x: Any, y: Any, form: str, label: str, style: Model) -> None:
    options: Model = {"label": label} | style
    panel.plot(np.array(x, float), np.array(y, float), form, **options)


def _ladder(panel: Axes, model: Model, style: Model) -> None:
    levels, cycles = ([row[key] for row in model["ladder"]] for key in ("level", "cycles"))
    panel.plot(cycles, levels, "C0o", markersize=4, **style)
    if not style:
        for row in model["ladder"]:
            text = f"{row['cycles']:.0f} cycles, {row['ns']:.0f} ns"
            right = row["cycles"] < max(cycles) / 4
            panel.annotate(
                text,
                (row["cycles"], row["level"]),
                xytext=(7 if right else -7, 0),
                textcoords="offset points",
                ha="left" if right else "right",
                va="center",
                fontsize=6.5,
            )
    panel.set(title="What each level costs", xlabel="Latency (cycles)", xscale="log")
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.xaxis.set_major_formatter("{x:g}")
    panel.minorticks_off()


def _routes(panel: Axes, curves: Model, x: str, test: str, control: str, style: Model) -> None:
    label = f"Control: {control.replace('_', ' ')}"
    for colour, (cache, route) in enumerate(_ROUTES.items()):
        _line(panel, curves[cache][x], curves[cache][test], f"C{colour}o-", route, style)
        _line(panel, curves[cache][x], curves[cache][control], f"C{colour}:", label, style)


def _fills(panel: Axes, model: Model, style: Model) -> None:
    _routes(panel, model["fills"], "offsets", "one_word", "whole_line", style)
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter("{x:g}")
    panel.set(title="What a miss fetches", xlabel="Offset from the miss (B)", ylabel="Hit rate")
    panel.set_ylim(-0.05, 1.45)  # Room for the legend.
    panel.set_yticks([0, 0.5, 1])


def _overlaps(panel: Axes, model: Model, style: Model) -> None:
    _routes(panel, model["overlaps"], "delays", "same_sector", "other_line", style)
    panel.set(
        title="A second load of a sector on its way",
        xlabel="Pause after the first load (cycles)",
        ylabel="Second load (cycles)",
    )
    from_dram = np.array(model["overlaps"]["l2"]["other_line"], float)
    panel.set_ylim(0, 1.4 * np.nanmax(from_dram, initial=1))


def _stores(panel: Axes, model: Model, style: Model) -> None:
    shares = np.array([model["stores"][name] for name in _STORES], float)
    rows = np.arange(len(_STORES))
    kinds = (("Test", "C0o"), ("Control for yes", "C2^"), ("Control for no", "C1v"))
    for column, (label, form) in enumerate(kinds):
        shift = (0, -0.22, 0.22)[column]
        _line(panel, shares[:, column], rows + shift, form, label, style | {"markersize": 4})
    panel.set_yticks(rows, list(_STORES.values()))
    panel.set(title="What a store does", xlabel="Share of trials", ylim=(len(rows) - 0.5, -0.5))


def _eviction(panel: Axes, model: Model, style: Model, cache: str) -> None:
    walks = model["walks"][cache]
    if not style:
        load = np.linspace(0.4, 3, 400)
        panel.plot(load, replacement.cyclic_lru(load), "k-", lw=0.6, label="Cyclic, ideal LRU")
        panel.plot(
            load, replacement.cyclic_random(load), "k--", lw=0.6, label="Cyclic, random victim"
        )
        panel.plot(load, replacement.random_access(load), "k:", lw=0.6, label="Random, any policy")
    for pattern, form in (("hot_set", "C2x"), ("cyclic", "C0o"), ("random", "C1s")):
        label = pattern.replace("_", " ").capitalize()
        _line(panel, walks["load"], walks[pattern], form, label, style)
    panel.set(
        title=f"What {cache.upper()} evicts",
        xlabel="Footprint / capacity",
        ylabel="Hit rate",
        xlim=(0.4, 3),
        ylim=(-0.05, 1.3),
        yticks=[0, 0.5, 1],
    )


def _spread(panel: Axes, model: Model, style: Model) -> None:
    spread = model["spread"]
    for colour, (layout, label) in enumerate(_LAYOUTS.items()):
        _line(panel, spread["counts"], spread[layout], f"C{colour}o-", label, style)
    panel.set(
        title="A warp's load that hits in L1",
        xlabel="Distinct addresses in the warp",
        ylabel="Time in L1 (cycles)",
    )


def _sums(panel: Axes, model: Model, style: Model) -> None:
    for colour, (threads, curve) in enumerate(model["sums"].items()):
        rows = np.array(curve["rows"]) / 1e3
        for kind, form in (("row", "-"), ("column", ":")):
            label = f"{kind.capitalize()}s, blocks of {threads}"
            _line(
                panel, rows, np.array(curve[f"{kind}_ns"]) / 1e3, f"C{colour}{form}", label, style
            )
    panel.set(
        title="One thread for each sum",
        xlabel="Rows or columns (thousands)",
        ylabel="Kernel time (µs)",
    )


_PANELS: tuple[Callable[[Axes, Model, Model], None], ...] = (
    _ladder,
    _fills,
    _overlaps,
    _stores,
    partial(_eviction, cache="l1"),
    partial(_eviction, cache="l2"),
    _spread,
    _sums,
)
