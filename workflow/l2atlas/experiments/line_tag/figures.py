"""The curves at each stride, against bytes spanned and against lines touched."""

from collections.abc import Iterator

from l2atlas.experiments.shared.curve_plots import draw_curve, size_axis
from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_rows, leave_blank, legend_below


def draw(job: FigureJob) -> Iterator[Plot]:
    dies = job.dies()
    figure, rows = die_rows(dies)
    for die, (spanned, touched) in zip(dies, rows, strict=True):
        line = die.findings.value("line_bytes")
        for stride, curve in die.findings.model["curves"].items():
            draw_curve(spanned, curve, f"Stride {stride} B")
            if line:
                draw_curve(touched, curve, "", scale=min(1, line / int(stride)))
        size_axis(spanned, "Bytes spanned")
        if line:
            size_axis(touched, f"{line:g} B lines touched")
        else:
            leave_blank(touched, "No line size fits")
    legend_below(figure)
    yield Plot(
        "strides",
        "Left: latency against the bytes that a chain spans, at each stride. Right: the same "
        "curves against the lines that it touches. Shading is the range over repeats.",
        figure,
    )
