"""The capacity curve with its plateaus, and what each plateau is made of."""

from collections.abc import Iterator

from l2atlas.experiments.shared.curve_plots import draw_curve, draw_homes, size_axis
from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_rows, legend_below
from l2atlas.sizes import MIB


def draw(job: FigureJob) -> Iterator[Plot]:
    dies = job.dies()
    figure, rows = die_rows(dies)
    for die, (panel, loads) in zip(dies, rows, strict=True):
        draw_curve(panel, die.findings.model["curve"], "Random chase")
        knees = [row for row in die.findings.tables["plateaus"] if row["up_to_bytes"]]
        sizes, cycles = ([row[key] for row in knees] for key in ("up_to_bytes", "cycles"))
        panel.plot([size / MIB for size in sizes], cycles, "o", ms=5, mfc="none", label="Knee")
        panel.axvline(die.gpu["l2_bytes"] / MIB, color="0.5", ls=":", label="Reported L2")
        size_axis(panel, "Working set")
        draw_homes(loads, die.findings.model["single_loads"])
    legend_below(figure)
    yield Plot(
        "curve",
        "Left: latency against the size of the working set. Shading is the range over repeats. "
        "Right: the latencies of single loads on each plateau, coloured by the partition that is "
        "the line's home. The slowest 3% are left out.",
        figure,
    )
