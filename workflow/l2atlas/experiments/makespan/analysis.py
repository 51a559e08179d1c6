"""What each policy and each example saves, and what the map that they need costs."""

import re
from math import ceil
from typing import Any

from l2atlas.arrays import Columns
from l2atlas.experiments.findings import Findings, Quantity, Rows
from l2atlas.experiments.makespan.costs import fast_map_quantities, part_of, setup_quantities
from l2atlas.experiments.makespan.points import Point, points_of
from l2atlas.experiments.makespan.rows import NANO
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.latency_map import OPERATIONS
from l2atlas.observations.pooling import pooled
from l2atlas.sizes import MIB

_POLICIES = ("weighted", "queue", "near", "spread", "moved", "shuffled")
# How observations name a list look-up that was timed before the example had cache hints.
_UNHINTED = re.compile(r"nodes (in order|scattered), \d+ blocks of \d+")
_FIRST_RELEASE = "0.1.0"  # Whose fast map was slower.


def analyse(job: AnalysisJob) -> Findings:
    columns = pooled(job.observations, "trial")
    base = {point.op: point for point in points_of(columns, "policy")}
    occupancy, sizes = points_of(columns, "occupancy"), points_of(columns, "size")
    full = {point.op: point for point in occupancy}  # Sorted, so the last of each operation wins.
    provenance = job.observations[0].provenance
    variants = provenance.facts["example_variants"]
    examples = [_example(columns, point, variants) for point in points_of(columns, "example")]

    outdated = provenance.software.get("l2atlas") == _FIRST_RELEASE
    costs = [
        *fast_map_quantities(columns),
        Quantity("fast_map_of_first_release", "boolean", int(outdated)),
        *setup_quantities(columns),
    ]
    sweeps = [
        _row(p, v)
        for p in (*base.values(), *occupancy, *sizes)
        for v in ("near", "spread", "queue")
    ]
    policies = [_row(base[op], policy) for op in OPERATIONS for policy in _POLICIES]
    return Findings(
        [*costs, *_cuts(base, full, sizes), *_example_quantities(examples)],
        [
            *_cost_statements(costs),
            *(_cut_statement(base[op], "weighted", "shares by SM speed") for op in OPERATIONS),
            *(_cut_statement(full[op], "spread", "tasks kept to a partition") for op in OPERATIONS),
            *map(_example_statement, examples),
        ],
        tables={"policies": [_brief(row) for row in policies], "examples": examples},
        exports={"sweeps": sweeps},
        model={"policies": policies},
    )


def _cuts(base: dict[str, Point], full: dict[str, Point], sizes: list[Point]) -> list[Quantity]:
    largest = {point.op: point for point in sizes}
    cuts = {policy: base["load"].cut(policy) for policy in _POLICIES if policy != "near"}
    for op, point in base.items():
        cuts[op] = point.cut("near")
        cuts[f"{op}_against_queue"] = point.cut("near", against="queue")
        cuts[f"{op}_full_occupancy"] = full[op].cut("near")
        cuts[f"{op}_full_occupancy_spread"] = full[op].cut("spread")
        cuts[f"{op}_full_occupancy_queue"] = full[op].cut("queue")
        if op in largest:
            cuts[f"{op}_largest_set"] = largest[op].cut("near")
            cuts[f"{op}_largest_set_spread"] = largest[op].cut("spread")
    return [
        *(Quantity(f"makespan_cut_{name}", "fraction", *cuts[name]) for name in sorted(cuts)),
        Quantity("makespan_working_set_bytes", "bytes", base["load"].working_set),
        Quantity("makespan_full_occupancy_threads", "count", full["load"].threads),
    ]


def _row(point: Point, policy: str) -> dict[str, Any]:
    cut = point.cut(policy)
    return {
        "part": point.part,
        "op": point.op,
        "policy": policy,
        "threads_per_sm": point.threads,
        "working_set_mib": point.working_set / MIB,
        "tasks": point.tasks,
        "measured_ms": 1e3 * point.seconds[policy].mean(),
        "predicted_ms": 1e3 * point.predicted_seconds[policy],
        "cut": cut.value,
        "low": cut.low,
        "high": cut.high,
        "predicted_cut": point.predicted_cut(policy),
    }


def _brief(row: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in row.items() if key not in ("part", "tasks", "predicted_ms")
    }


def _example(columns: Columns, point: Point, variants: dict[str, list[str]]) -> dict[str, Any]:
    rows = part_of(columns, "example")
    setup = rows["measured"][(rows["op"] == point.op) & (rows["variant"] == "setup")].mean() / NANO
    before, after = point.seconds["without_map"].mean(), point.seconds["with_map"].mean()
    cut = point.cut("with_map", against="without_map")
    return {
        "example": point.op,
        "threads_per_sm": point.threads,
        "working_set_mib": point.working_set / MIB,
        "best_without_map": variants[point.op][0],
        "without_map_us": 1e6 * before,
        "with_map_us": 1e6 * after,
        "cut": cut.value,
        "low": cut.low,
        "high": cut.high,
        "setup_s": setup,
        "repaid_after_runs": ceil(setup / (before - after)) if after < before else None,
        "weak_baseline": bool(_UNHINTED.fullmatch(variants[point.op][0])),
    }


def _example_quantities(examples: Rows) -> list[Quantity]:
    return [
        quantity
        for row in examples
        for quantity in (
            Quantity(f"{row['example']}_cut", "fraction", row["cut"], row["low"], row["high"]),
            Quantity(f"{row['example']}_repaid_runs", "count", row["repaid_after_runs"]),
            Quantity(f"{row['example']}_threads_per_sm", "count", row["threads_per_sm"]),
            Quantity(f"{row['example']}_bytes", "bytes", round(row["working_set_mib"] * MIB)),
            Quantity(f"{row['example']}_weak_baseline", "boolean", int(row["weak_baseline"])),
        )
    ]


def _cost_statements(costs: list[Quantity]) -> list[str]:
    found: dict[str, Any] = {quantity.name: quantity.value for quantity in costs}
    fast, serial = found["fast_map_slices"], found["fast_map_serial_slices"]
    slices = f"The fast map finds {serial} slices, as the serial probe does."
    if fast != serial:
        slices = (
            f"The fast map finds {fast:.0f} slices, and one serial sweep {serial}. Noise can split "
            "or merge the slices of a single sweep, so go by the latency map's count."
        )
    which = "fast map"
    if found["fast_map_of_first_release"]:
        which = f"slower fast map of release {_FIRST_RELEASE}"
    return [
        f"The {which} is {found['fast_map_speedup']:.0f} times as fast as the serial probe, in "
        f"which SMs take turns, and {found['fast_map_rms']:.2f} cycles rms from it. Mapping every "
        f"line of {found['buffer_map_bytes'] / MIB:.0f} MiB takes "
        f"{found['buffer_map_seconds']:.2f} s.",
        slices,
    ]


def _change(cut: float) -> str:
    return f"{abs(cut):.1%} {'less' if cut >= 0 else 'more'}"


def _cut_statement(point: Point, policy: str, words: str) -> str:
    near, other, queue = (_change(point.cut(own).value) for own in ("near", policy, "queue"))
    return (
        f"{point.op.capitalize()}s ({point.conditions}): against an equal split, tasks sent near "
        f"their data take {near} time, {words} {other}, and a queue with no map {queue}."
    )


def _example_statement(row: dict[str, Any]) -> str:
    runs = row["repaid_after_runs"]
    rival = "its best version without a map"
    if row["weak_baseline"]:
        rival = "a version with neither a map nor cache hints, which flatters the map"
    return (
        f"Example {row['example']} ({row['threads_per_sm']} threads per SM, "
        f"{row['working_set_mib']:.1f} MiB) takes {_change(row['cut'])} time than {rival}. "
        f"Its set-up is {f'repaid after {runs:,} runs' if runs else 'never repaid'}."
    )
