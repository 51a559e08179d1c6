"""The two sweeps, and where the surviving lines are."""

from collections.abc import Iterator

from l2atlas.experiments.findings import Result
from l2atlas.experiments.shared.curve_plots import draw_curve, draw_homes
from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_panels, die_rows, legend_below
from l2atlas.sizes import MIB


def draw(job: FigureJob) -> Iterator[Plot]:
    yield _sweeps(job.dies())
    yield _homes(job.dies())


def _sweeps(dies: list[Result]) -> Plot:
    figure, rows = die_rows(dies)
    for die, (hot, stream) in zip(dies, rows, strict=True):
        for sweep, panel in (("hot_sweep", hot), ("stream_sweep", stream)):
            for policy, curve in die.findings.model[sweep].items():
                draw_curve(panel, curve, policy.capitalize())
        set_aside = (die.findings.value("set_aside_bytes") or 0) / MIB
        hot.axvline(set_aside, color="0.5", ls=":", label="Set-aside")
        hot.set_xlabel("Hot set (MiB)")
        stream.set_xscale("symlog", base=2, linthresh=8)
        stream.xaxis.set_major_formatter("{x:g}")
        stream.set_xlabel("Cold stream (MiB)")
    stream.set_xlim(left=-1)  # This comes last, since it fixes the scale that all dies share.
    legend_below(figure)
    return Plot(
        "sweeps",
        "Latency of the hot set after the stream. Left: the hot set grows. Right: the stream "
        "grows. Shading is the range over repeats.",
        figure,
    )


def _homes(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, share="x")
    for die, panel in axes:
        draw_homes(panel, die.findings.model["single_loads"])
    legend_below(figure)
    return Plot(
        "homes",
        "Latencies of single loads of the hot set, coloured by the partition that is the line's "
        "home. The other SM did not warm the hot set, and lies in the other partition if there is "
        "one. The slowest 3% are left out.",
        figure,
    )
