"""What each policy and each example saves, and what the map that they need costs."""

from math import ceil
from typing import Any

from l2atlas.arrays import Columns
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.makespan.costs import fast_map_quantities, setup_quantities
from l2atlas.experiments.makespan.rows import NANO, rows_where
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.latency_map import OPERATIONS
from l2atlas.models.statistics import Estimate, mean_interval
from l2atlas.observations.pooling import pooled
from l2atlas.sizes import MIB

_POLICIES = ("weighted", "queue", "near", "spread", "moved", "shuffled")
_SWEPT_POLICIES = ("near", "spread", "queue")

Point = Columns  # The trials of all policies at one operation, occupancy and working set.


def analyse(job: AnalysisJob) -> Findings:
    columns = pooled(job.observations, "trial")
    base, occupancy, sizes = (_points(columns, part) for part in ("policy", "occupancy", "size"))
    variants = job.observations[0].provenance.facts["example_variants"]
    examples = [
        _example(columns, name, baseline)
        for name, (baseline, _) in sorted(variants.items())
        # A list look-up without cache hints is no fair baseline, so that race is not reported.
        if not name.startswith("list_lookups") or baseline.endswith("kept")
    ]
    of_op = _last_of_each_op(base)
    policies = [_row(of_op[op], policy) for op in OPERATIONS for policy in _POLICIES]
    swept = [*base, *occupancy, *sizes]
    left_out = ("part", "tasks", "predicted_ms")
    return Findings(
        quantities=[
            *fast_map_quantities(columns),
            *setup_quantities(columns),
            *_savings(of_op, _last_of_each_op(occupancy), _last_of_each_op(sizes)),
            *(quantity for example in examples for quantity in _example_quantities(example)),
        ],
        tables={
            "policies": [{k: v for k, v in row.items() if k not in left_out} for row in policies],
            "examples": examples,
        },
        exports={"sweeps": [_row(point, policy) for point in swept for policy in _SWEPT_POLICIES]},
    )


def _points(columns: Columns, part: str) -> list[Point]:
    timed = rows_where(columns, part=part)
    conditions = sorted(set(zip(timed["op"], timed["threads"], timed["bytes"], strict=True)))
    return [rows_where(timed, op=op, threads=count, bytes=size) for op, count, size in conditions]


def _last_of_each_op(sweep: list[Point]) -> dict[str, Point]:
    """The point with the most threads, and then the largest working set."""
    return {str(point["op"][0]): point for point in sweep}


def _saving(point: Point, policy: str, against: str = "equal") -> Estimate:
    """The share of the time saved. Trials are interleaved, so they are compared in pairs."""
    after, before = (rows_where(point, variant=name)["measured"] for name in (policy, against))
    return mean_interval(1 - after / before, highest=1)


def _savings(
    base: dict[str, Point], full: dict[str, Point], largest: dict[str, Point]
) -> list[Quantity]:
    savings = {policy: _saving(base["load"], policy) for policy in _POLICIES if policy != "near"}
    for op in OPERATIONS:
        savings[op] = _saving(base[op], "near")
        savings[f"{op}_against_queue"] = _saving(base[op], "near", against="queue")
        savings[f"{op}_full_occupancy"] = _saving(full[op], "near")
        savings[f"{op}_full_occupancy_spread"] = _saving(full[op], "spread")
        savings[f"{op}_full_occupancy_queue"] = _saving(full[op], "queue")
        if op in largest:
            savings[f"{op}_largest_set"] = _saving(largest[op], "near")
            savings[f"{op}_largest_set_spread"] = _saving(largest[op], "spread")
    return [
        *(Quantity(f"makespan_cut_{name}", "fraction", *savings[name]) for name in sorted(savings)),
        Quantity("makespan_working_set_bytes", "bytes", int(base["load"]["bytes"][0])),
        Quantity("makespan_full_occupancy_threads", "count", int(full["load"]["threads"][0])),
    ]


def _row(point: Point, policy: str) -> dict[str, Any]:
    trials, equal = (rows_where(point, variant=name) for name in (policy, "equal"))
    return {
        "part": str(trials["part"][0]),
        "op": str(trials["op"][0]),
        "policy": policy,
        "threads_per_sm": int(trials["threads"][0]),
        "working_set_mib": trials["bytes"][0] / MIB,
        "tasks": int(trials["count"][0]),
        "measured_ms": trials["measured"].mean() / 1e6,
        "predicted_ms": trials["reference"][0] / 1e6,
        **dict(zip(("cut", "low", "high"), _saving(point, policy), strict=True)),
        "predicted_cut": 1 - trials["reference"][0] / equal["reference"][0],
    }


def _example(columns: Columns, name: str, baseline: str) -> dict[str, Any]:
    setup, without_map, with_map = (
        rows_where(columns, part="example", op=name, variant=variant)
        for variant in ("setup", "without_map", "with_map")
    )
    setup_seconds = setup["measured"].mean() / NANO
    before, after = without_map["measured"] / NANO, with_map["measured"] / NANO
    saving, saved_seconds = mean_interval(1 - after / before, highest=1), (before - after).mean()
    return {
        "example": name,
        "threads_per_sm": int(with_map["threads"][-1]),
        "working_set_mib": with_map["bytes"][-1] / MIB,
        "best_without_map": baseline,
        "without_map_us": 1e6 * before.mean(),
        "with_map_us": 1e6 * after.mean(),
        "cut": saving.value,
        "low": saving.low,
        "high": saving.high,
        "setup_s": setup_seconds,
        "repaid_after_runs": ceil(setup_seconds / saved_seconds) if saved_seconds > 0 else None,
    }


def _example_quantities(row: dict[str, Any]) -> list[Quantity]:
    name = row["example"]
    return [
        Quantity(f"{name}_cut", "fraction", row["cut"], row["low"], row["high"]),
        Quantity(f"{name}_repaid_runs", "count", row["repaid_after_runs"]),
        Quantity(f"{name}_threads_per_sm", "count", row["threads_per_sm"]),
        Quantity(f"{name}_bytes", "bytes", round(row["working_set_mib"] * MIB)),
    ]
