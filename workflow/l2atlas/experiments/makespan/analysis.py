"""What each policy and each example saves, and what the map that they need costs."""

from math import ceil
from typing import Any

from l2atlas.arrays import Columns
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.makespan.costs import fast_map_quantities, setup_quantities
from l2atlas.experiments.makespan.points import Point, points_of
from l2atlas.experiments.makespan.rows import NANO, rows_where
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.latency_map import OPERATIONS
from l2atlas.models.statistics import mean_interval
from l2atlas.observations.pooling import pooled
from l2atlas.sizes import MIB

_POLICIES = ("weighted", "queue", "near", "spread", "moved", "shuffled")
_SWEPT_POLICIES = ("near", "spread", "queue")


def analyse(job: AnalysisJob) -> Findings:
    columns = pooled(job.observations, "trial")
    base = {point.op: point for point in points_of(columns, "policy")}
    occupancy, sizes = points_of(columns, "occupancy"), points_of(columns, "size")
    variants = job.observations[0].provenance.facts["example_variants"]
    examples = [
        _example(columns, name, baseline)
        for name, (baseline, _) in sorted(variants.items())
        # A list look-up without cache hints is no fair baseline, so that race is not reported.
        if not name.startswith("list_lookups") or baseline.endswith("kept")
    ]
    policies = [_row(base[op], policy) for op in OPERATIONS for policy in _POLICIES]
    swept = [*base.values(), *occupancy, *sizes]
    left_out = ("part", "tasks", "predicted_ms")
    return Findings(
        quantities=[
            *fast_map_quantities(columns),
            *setup_quantities(columns),
            *_savings(base, occupancy, sizes),
            *(quantity for example in examples for quantity in _example_quantities(example)),
        ],
        tables={
            "policies": [{k: v for k, v in row.items() if k not in left_out} for row in policies],
            "examples": examples,
        },
        exports={"sweeps": [_row(point, policy) for point in swept for policy in _SWEPT_POLICIES]},
        model={"policies": policies},
    )


def _savings(base: dict[str, Point], occupancy: list[Point], sizes: list[Point]) -> list[Quantity]:
    # The points are sorted, so the last of each operation is the end of its sweep.
    full, largest = ({point.op: point for point in sweep} for sweep in (occupancy, sizes))
    savings = {policy: base["load"].saving(policy) for policy in _POLICIES if policy != "near"}
    for op, point in base.items():
        savings[op] = point.saving("near")
        savings[f"{op}_against_queue"] = point.saving("near", against="queue")
        savings[f"{op}_full_occupancy"] = full[op].saving("near")
        savings[f"{op}_full_occupancy_spread"] = full[op].saving("spread")
        savings[f"{op}_full_occupancy_queue"] = full[op].saving("queue")
        if op in largest:
            savings[f"{op}_largest_set"] = largest[op].saving("near")
            savings[f"{op}_largest_set_spread"] = largest[op].saving("spread")
    return [
        *(Quantity(f"makespan_cut_{name}", "fraction", *savings[name]) for name in sorted(savings)),
        Quantity("makespan_working_set_bytes", "bytes", base["load"].working_set),
        Quantity("makespan_full_occupancy_threads", "count", full["load"].threads),
    ]


def _row(point: Point, policy: str) -> dict[str, Any]:
    saving, predicted = point.saving(policy), point.predicted_seconds
    return {
        "part": point.part,
        "op": point.op,
        "policy": policy,
        "threads_per_sm": point.threads,
        "working_set_mib": point.working_set / MIB,
        "tasks": point.tasks,
        "measured_ms": 1e3 * point.seconds[policy].mean(),
        "predicted_ms": 1e3 * predicted[policy],
        "cut": saving.value,
        "low": saving.low,
        "high": saving.high,
        "predicted_cut": 1 - predicted[policy] / predicted["equal"],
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
