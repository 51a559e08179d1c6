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


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    columns = pooled(job.observations)
    rise = job.observations[0].provenance.settings["knee_rise"]
    strides = np.unique(columns["stride"])
    by_rep = np.column_stack([first_knees(columns, rise, stride=s) for s in strides])
    spread = spreads(strides, mean_of_known(by_rep, axis=0))

    quantities = [Quantity("line_bytes", "bytes", None)]
    if spread.min() <= job.settings.max_spread:
        best = int(spread.argmin())
        each_rep = [spreads(strides, knees) for knees in by_rep if np.isfinite(knees).all()]
        answers = [int(strides[found.argmin()]) for found in (spread, *each_rep)]
        # Every line at least as large as the largest stride gives the same curves.
        low, high = min(answers), max(answers)
        bounds = (low if low > strides[0] else None, high if high < strides[-1] else None)
        at_best = mean_interval([found[best] for found in each_rep], lowest=0)
        quantities = [
            Quantity("line_bytes", "bytes", answers[0], *bounds),
            Quantity("line_knee_spread", "fraction", *at_best),
        ]
    table = [
        {"stride_bytes": stride}
        | dict(zip(("knee_bytes", "low", "high"), mean_interval(by_rep[:, index]), strict=True))
        | {"spread_as_line_size": spread[index]}
        for index, stride in enumerate(strides)
    ]
    curves = {str(s): saved_curve(good_rows(columns, stride=s)) for s in strides}
    return Findings(quantities=quantities, tables={"knees": table}, model={"curves": curves})
