"""What a persisting window saves, up to which size, and which copy of a line it protects."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.persisting.spec import DEFAULT, LATE, PERSISTING, POLICIES, SAMPLED, SINGLE
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.chase_results import saved_curve, saved_histograms, served_from
from l2atlas.latency_map import mean_of_known
from l2atlas.models.statistics import Estimate, mean_interval
from l2atlas.observations.chases import cycles_per_load, good_rows
from l2atlas.observations.pooling import pooled

_MIN_SAVING = 0.05  # A window that never saves this share of the latency protects nothing.


def analyse(job: AnalysisJob) -> Findings:
    columns, facts = pooled(job.observations), job.observations[0].provenance.facts
    hot, stream = facts["hot_bytes"], facts["stream_bytes"]
    sampled = good_rows(columns, series=SAMPLED)

    def latency(policy: str, size: int = hot, stream_bytes: int = stream) -> Floats:
        rows = good_rows(sampled, policy=policy, bytes=size, stream_bytes=stream_bytes)
        each_rep = np.full(columns["rep"].max() + 1, np.nan)
        each_rep[rows["rep"]] = cycles_per_load(rows)
        return each_rep

    sizes = np.unique(sampled["bytes"])
    savings = np.column_stack([1 - latency(PERSISTING, s) / latency(DEFAULT, s) for s in sizes])
    quantities = [
        Quantity("persisting_saving", "fraction", *mean_interval(savings[:, sizes == hot])),
        Quantity("persisting_latency", "cycles", *mean_interval(latency(PERSISTING))),
        Quantity("persisting_late_latency", "cycles", *mean_interval(latency(LATE))),
        Quantity("persisting_default_latency", "cycles", *mean_interval(latency(DEFAULT))),
        Quantity("persisting_warm_latency", "cycles", *mean_interval(latency(DEFAULT, hot, 0))),
        Quantity("persisting_capacity_bytes", "bytes", *_largest_protected(sizes, savings)),
        Quantity("set_aside_bytes", "bytes", facts["set_aside_bytes"]),
    ]
    cases = _cases(columns, facts)
    return Findings(
        quantities=quantities,
        tables={"served_from": served_from(cases, "case")},
        model={
            "hot_bytes": hot,
            "stream_bytes": stream,
            "limit_restored": facts["limit_after"] == facts["limit_before"],
            "hot_sweep": {
                p: saved_curve(good_rows(sampled, policy=p, stream_bytes=stream)) for p in POLICIES
            },
            "stream_sweep": {
                p: saved_curve(good_rows(sampled, policy=p, bytes=hot), "stream_bytes")
                for p in POLICIES
            },
            "single_loads": {case: saved_histograms(rows) for case, rows in cases.items()},
        },
    )


def _largest_protected(sizes: Ints, savings: Floats) -> Estimate:
    """The largest hot set that keeps half of the best saving. The interval ends at the next."""
    mean = np.nan_to_num(mean_of_known(savings, axis=0))
    if mean.max() < _MIN_SAVING:
        return Estimate(np.nan)
    last = [np.flatnonzero(rep > mean.max() / 2).max(initial=0) for rep in (mean, *savings)]
    beyond = int(sizes[max(last) + 1]) if max(last) + 1 < len(sizes) else None
    return Estimate(int(sizes[last[0]]), int(sizes[min(last)]), beyond)


def _cases(columns: Columns, facts: dict[str, Any]) -> dict[str, Columns]:
    """The single loads of each case that was measured."""
    rows = good_rows(columns, series=SINGLE)
    stream, warming_sm = facts["stream_bytes"], facts["warming_sm"]
    other = next((sm for sm in np.unique(rows["sm"]) if sm != warming_sm), -1)
    cases = {
        "No stream": good_rows(rows, policy=PERSISTING, stream_bytes=0, sm=warming_sm),
        "No stream, other SM": good_rows(rows, policy=PERSISTING, stream_bytes=0, sm=other),
        "Persisting": good_rows(rows, policy=PERSISTING, stream_bytes=stream, sm=warming_sm),
        "Persisting, other SM": good_rows(rows, policy=PERSISTING, stream_bytes=stream, sm=other),
        "Window set late": good_rows(rows, policy=LATE, stream_bytes=stream, sm=warming_sm),
        "Default": good_rows(rows, policy=DEFAULT, stream_bytes=stream, sm=warming_sm),
    }
    return {case: found for case, found in cases.items() if len(found["rep"])}
