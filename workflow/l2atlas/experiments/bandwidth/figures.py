"""Rate against the number of readers, and latency against offered load."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from l2atlas.experiments.bandwidth.under_load import TRAFFIC
from l2atlas.experiments.findings import Findings, Result
from l2atlas.experiments.shared.plotting import (
    FigureJob,
    Plot,
    die_panels,
    die_rows,
    leave_blank,
    legend_below,
    share_scales,
)
from l2atlas.latency_map import OPERATIONS

_RAMPS = {
    "l2": ("SMs from all over the die", "o"),
    "gpc": ("SMs of one GPC", "s"),
    "slice": ("All on one slice", "^"),
}
_HOMES = {"near": "-", "far": "--"}


def draw(job: FigureJob) -> Iterator[Plot]:
    yield _paths(job.dies())
    yield _latency_under_load(job.dies())


def _paths(dies: list[Result]) -> Plot:
    figure, panels = die_panels(dies, share="xy")
    for die, panel in panels:
        for colour, (name, (label, marker)) in enumerate(_RAMPS.items()):
            if ramp := die.findings.model["ramps"].get(name):
                panel.plot(ramp["sms"], ramp["gb_per_s"], f"C{colour}", marker=marker, label=label)
        if link := die.findings.value("bandwidth_between_partitions"):
            panel.axhline(link, color="C7", ls=":", label="Link between the partitions, both ways")
        panel.set_xscale("log", base=2)
        panel.set_yscale("log")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        panel.xaxis.set_minor_locator(NullLocator())
        panel.set(xlabel="SMs that read", ylabel="Rate (GB/s)")
    legend_below(figure)
    return Plot(
        "paths",
        "The read rate grows with the number of SMs until one slice, one GPC or the whole L2 is "
        "saturated. It can exceed the link's rate, since far lines are read from a near copy.",
        figure,
    )


def _latency_under_load(dies: list[Result]) -> Plot:
    figure, rows = die_rows(dies)
    share_scales(figure.axes, "y")
    for die, row in zip(dies, rows, strict=True):
        for traffic, panel in zip(TRAFFIC, row, strict=True):
            _draw_curves(panel, die.findings, traffic)
    legend_below(figure)
    return Plot(
        "latency_under_load",
        "The latency of L2 hits while all SMs also read from L2 (left) or DRAM (right). Near and "
        "far say in which partition a line lives. Past the dotted line, the map of an idle GPU no "
        "longer predicts the latency of loads.",
        figure,
    )


def _draw_curves(panel: Axes, findings: Findings, traffic: str) -> None:
    points = [point for point in findings.model["curves"] if point["traffic"] == traffic]
    if not points:
        leave_blank(panel, f"Not measured under {TRAFFIC[traffic]}")
        return
    for colour, op in enumerate(OPERATIONS):
        for home, line in _HOMES.items():
            known = [p for p in points if p["op"] == op and p[f"{home}_cycles"] is not None]
            shares, cycles = (
                [p[key] for p in known] for key in ("share_of_peak", f"{home}_cycles")
            )
            if known:
                panel.plot(shares, cycles, f"C{colour}o{line}", label=f"{op.title()}, {home}")
    if (limit := findings.value(f"idle_map_limit_load_under_{traffic}")) is not None:
        panel.axvline(limit, color="C7", ls=":", label="Limit of the idle map")
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.set(xlabel=f"Other {TRAFFIC[traffic]} (share of their peak)", ylabel="Latency (cycles)")
