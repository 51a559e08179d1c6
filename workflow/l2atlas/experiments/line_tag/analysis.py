"""The line size that makes the knees at all strides coincide."""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.line_tag.spec import Analysis
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.chase_results import first_knees, saved_curve
from l2atlas.latency_map import mean_of_known
from l2atlas.models.statistics import mean_interval
from l2atlas.observations.chases import good_rows
from l2atlas.observations.pooling import pooled


def spreads(strides: Ints, knees: Floats) -> Floats:
    """How far the knees differ when counted in lines, with each stride as the line size.

    A stride below the line size touches every line that it spans. A larger one touches one line
    for each word. The spread is the largest knee over the smallest, less 1.
    """
    lines = knees / np.maximum(strides[:, None], strides)
    return np.asarray(lines.max(axis=1) / lines.min(axis=1) - 1)


def infer_line_bytes(strides: Ints, knees: Floats, max_spread: float) -> int | None:
    spread = spreads(strides, knees)
    return int(strides[spread.argmin()]) if spread.min() <= max_spread else None


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    columns = pooled(job.observations)
    rise = job.observations[0].provenance.settings["knee_rise"]
    strides = np.unique(columns["stride"])
    by_rep = np.column_stack([first_knees(columns, rise, stride=s) for s in strides])
    knees = mean_of_known(by_rep, axis=0)
    spread = spreads(strides, knees)
    line = infer_line_bytes(strides, knees, job.settings.max_spread)

    quantities = [Quantity("line_bytes", "bytes", None)]
    if line is not None:
        complete = by_rep[np.isfinite(by_rep).all(axis=1)]
        each = [line, *(int(strides[spreads(strides, rep).argmin()]) for rep in complete)]
        # Every line at least as large as the largest stride gives the same curves.
        low, high = min(each), max(each)
        at_line = [spreads(strides, rep)[strides == line] for rep in complete]
        bounds = (low if low > strides[0] else None, high if high < strides[-1] else None)
        quantities = [
            Quantity("line_bytes", "bytes", line, *bounds),
            Quantity("line_knee_spread", "fraction", *mean_interval(at_line, lowest=0)),
        ]
    table = [
        {"stride_bytes": stride}
        | dict(zip(("knee_bytes", "low", "high"), mean_interval(by_rep[:, index]), strict=True))
        | {"spread_as_line_size": spread[index]}
        for index, stride in enumerate(strides)
    ]
    curves = {str(s): saved_curve(good_rows(columns, stride=s)) for s in strides}
    return Findings(quantities=quantities, tables={"knees": table}, model={"curves": curves})
