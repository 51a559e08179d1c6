"""The cost of translation against the memory spanned, at each stride."""

from collections.abc import Iterator

import numpy as np

from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_panels, legend_below
from l2atlas.sizes import format_size


def draw(job: FigureJob) -> Iterator[Plot]:
    figure, panels = die_panels(job.dies(), share="xy")
    for die, panel in panels:
        for stride, curve in die.findings.model["curves"].items():
            cycles = np.maximum(curve["cycles"], 0)
            panel.plot(curve["lines"], cycles, lw=0.9, label=format_size(int(stride)))
        panel.set_xscale("log", base=2)
        panel.set_yscale("symlog", linthresh=16)
        panel.set(xlabel="Lines in the cycle", ylabel="Cost of translation (cycles)")
    legend_below(figure, columns=8, title="Stride")
    yield Plot(
        "steps",
        "What a load pays for translation, against the number of lines that one SM cycles through. "
        "Strides of at least one TLB entry all step at the number of entries.",
        figure,
    )
