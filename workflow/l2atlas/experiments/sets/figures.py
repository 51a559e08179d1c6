"""The predicted capacity curve over the measured one, and the model beside its rivals."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from l2atlas.experiments.findings import Rows
from l2atlas.experiments.shared.plotting import (
    FigureJob,
    Plot,
    die_panels,
    die_rows,
    leave_blank,
    legend_below,
)
from l2atlas.sizes import MIB

_OUTCOMES = {
    "near_hit": "Near line hits",
    "copy_hit": "Far line's copy hits",
    "far_hit": "Far line hits at home",
    "near_dram": "Near line from DRAM",
    "far_dram": "Far line from DRAM",
}
_MODELS = {
    "model": ("Model", "o"),
    "fully_associative": ("Fully associative LRU", "s"),
    "shuffled_sets": ("Shuffled sets", "^"),
}
_NO_MODEL = "No set hash fits"


def draw(job: FigureJob) -> Iterator[Plot]:
    dies = job.dies()
    figure, rows = die_rows(dies)
    for die, (latency, shares) in zip(dies, rows, strict=True):
        if not (curve := die.findings.model.get("capacity")):
            leave_blank(latency, "No predicted curve")
            leave_blank(shares, "")
            continue
        sizes = np.array(curve["bytes"]) / MIB
        latency.plot(sizes, curve["measured"], "ko", ms=2.5, mew=0, label="Measured")
        latency.plot(sizes, curve["cycles"], color="C6", lw=1, label="Predicted")
        latency.set(xlabel="Working set (MiB)", ylabel="Latency (cycles)")
        shares.stackplot(sizes, [curve[name] for name in _OUTCOMES], labels=_OUTCOMES.values())
        shares.set(xlabel="Working set (MiB)", ylabel="Predicted share of loads", ylim=(0, 1))
    legend_below(figure, columns=4)
    yield Plot(
        "capacity",
        "The capacity curve as measured and as the model predicts it (left), and where the model "
        "says that the loads are served (right).",
        figure,
    )

    figure, panels = die_panels(dies, share="x")
    for die, panel in panels:
        _draw_errors(panel, die.findings.tables["traces"])
    legend_below(figure)
    yield Plot(
        "accuracy",
        "The share of single accesses whose level each model gets wrong, on pages that it was not "
        "fitted on. Each kind of trace has a point for each footprint.",
        figure,
    )


def _draw_errors(panel: Axes, traces: Rows) -> None:
    if not traces:
        leave_blank(panel, _NO_MODEL)
        return
    kinds = [row["trace"].replace("_", " ") for row in traces]
    for name, (label, marker) in _MODELS.items():
        wrong = [100 * (1 - row[name]) for row in traces]
        panel.plot(wrong, kinds, marker, ms=4, mfc="none", label=label, clip_on=False)
    panel.set_xscale("symlog", linthresh=0.01)
    panel.xaxis.set_major_formatter("{x:g}")
    panel.set(xlabel="Wrong accesses (%)", xlim=(0, 100))
