"""What the ops gain over the best kernel without a map, and what the map costs."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.locality.points import (
    SweepPoint,
    median_speedup,
    points_of,
    share_due_to_partitions,
)
from l2atlas.experiments.locality.spec import CASES, CONTENDERS, DATA, HEADLINE_BATCH, UNIFORM, Case
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.models.statistics import Estimate, mean_interval
from l2atlas.observations.pooling import pooled
from l2atlas.sizes import GIB

_EAGER_ALLOWANCE = 1.05  # A call's excess is its time beyond this multiple of the library's.

ByData = dict[str, list[SweepPoint]]


def analyse(job: AnalysisJob) -> Findings:
    columns = pooled(job.observations, "trial")
    facts = [observation.provenance.facts for observation in job.observations]
    points = points_of(columns, columns["series"] == "time")
    graph, eager = _by_data(columns, "graph"), _by_data(columns, "eager")
    worst = min(points, key=lambda point: point.ratios().mean())
    closest = min(chain(points, *graph.values()), key=_over_library)
    excess, eager_band = None, []
    if facts[0]["library"].startswith("PyTorch"):
        excess = max(map(_excess_seconds, chain(*eager.values())), default=None)
        eager_band = _band(eager[UNIFORM.name], CASES[0])

    per_gib = mean_interval([s * GIB / f["map_bytes"] for f in facts for s in f["map_seconds"]], 0)
    first_map = mean_interval([process["first_map_seconds"] for process in facts], 0)
    checks = [_wrong_lines(f["lines_by_cycles"]) for f in facts if f["lines_by_cycles"]]
    wrong, checked = np.sum(checks, axis=0).tolist() if checks else (None, 0)
    quantities = [
        Quantity("partition_map_seconds_per_gib", "s", *per_gib),
        *(Quantity(case.quantity, "ratio", *median_speedup(_band(points, case))) for case in CASES),
        Quantity("locality_eager_lookup_speedup", "ratio", *_speedup_over_library(eager_band)),
        Quantity("locality_worst_speedup", "ratio", *median_speedup([worst])),
        Quantity("locality_worst_speedup_over_library", "ratio", *_speedup_over_library([closest])),
        Quantity("locality_worst_eager_excess", "s", excess),
        Quantity("partition_map_first_seconds", "s", *first_map),
        Quantity("partition_map_wrong_lines", "count", wrong),
    ]
    calls = list(_call_rows(graph, eager))
    return Findings(
        quantities=quantities,
        tables={
            "bands": list(_band_rows(points)),
            "costs": [_costs(columns, p, first_map.value) for p in _costed(columns, points)],
            "calls": list(_call_ranges(calls)),
        },
        exports={"sweep": [_sweep_row(point) for point in points], "calls": calls},
        model={
            "library": facts[0]["library"],
            "no_partitions": facts[0].get("no_partitions"),
            "headline_batch": HEADLINE_BATCH,
            "bands": {case.op: case.band for case in CASES},
            "worst_op": worst.op,
            "worst_op_over_library": closest.op,
            "checked_lines": checked,
        },
    )


def _by_data(columns: Columns, series: str) -> ByData:
    """In these series, `variant` names the data."""
    in_series = columns["series"] == series
    return {d.name: points_of(columns, in_series & (columns["variant"] == d.name)) for d in DATA}


def _over_library(point: SweepPoint) -> float:
    return float(point.ratios(against="library").mean())


def _speedup_over_library(points: list[SweepPoint]) -> Estimate:
    return median_speedup(points, against="library")


def _excess_seconds(point: SweepPoint) -> float:
    """The median over trials, since the host's other work interrupts some."""
    return float(np.median(point.seconds["ops"] - _EAGER_ALLOWANCE * point.seconds["library"]))


def _call_rows(graph: ByData, eager: ByData) -> Iterator[dict[str, Any]]:
    for data in graph:
        for replayed, called in zip(graph[data], eager[data], strict=True):
            yield {
                "op": replayed.op,
                "data": data,
                "indices": replayed.batch,
                "table_over_l2": replayed.table_size,
                **{
                    f"{timing}_{name}_us": 1e6 * float(np.median(point.seconds[name]))
                    for timing, point in (("graph", replayed), ("eager", called))
                    for name in ("ops", "library")
                },
            }


def _call_ranges(calls: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for op, data in sorted({(row["op"], row["data"]) for row in calls}):
        rows = [row for row in calls if (row["op"], row["data"]) == (op, data)]
        ranges = {"op": op, "data": data}
        for timing in ("graph", "eager"):
            speedups = [row[f"{timing}_library_us"] / row[f"{timing}_ops_us"] for row in rows]
            ranges |= {f"{timing}_worst": min(speedups), f"{timing}_best": max(speedups)}
        yield ranges


def _band(points: list[SweepPoint], case: Case, batch: int = HEADLINE_BATCH) -> list[SweepPoint]:
    return [p for p in points if (p.op, p.batch) == (case.op, batch) and case.in_band(p.table_size)]


def _wrong_lines(lines_by_cycles: dict[str, Any]) -> tuple[int, int]:
    """And how many were timed. Near and far part halfway between their median times."""
    near, far = (np.repeat(*np.array(lines_by_cycles[side], int)) for side in ("near", "far"))
    border = (np.median(near) + np.median(far)) / 2
    return int((near >= border).sum() + (far < border).sum()), len(near) + len(far)


def _band_rows(points: list[SweepPoint]) -> Iterator[dict[str, Any]]:
    for case in CASES:
        for batch in sorted({point.batch for point in points}):
            if band := _band(points, case, batch):
                speedup, low, high = median_speedup(band)
                yield {
                    "op": case.op,
                    "indices": batch,
                    "speedup": speedup,
                    "low": low,
                    "high": high,
                    "partitioned": median_speedup(band, "partitioned").value,
                    "swapped": median_speedup(band, "swapped").value,
                    "over_library": _speedup_over_library(band).value,
                    "due_to_partitions": share_due_to_partitions(band),
                }


def _sweep_row(point: SweepPoint) -> dict[str, Any]:
    speedup, low, high = median_speedup([point])
    return {
        "op": point.op,
        "indices": point.batch,
        "table_over_l2": point.table_size,
        "speedup": speedup,
        "low": low,
        "high": high,
        **{f"{name}_us": 1e6 * point.mean(name) for name in CONTENDERS},
        "ops_variant": point.variants["ops"],
        "plain_variant": point.variants["plain"],
    }


def _costed(columns: Columns, points: list[SweepPoint]) -> list[SweepPoint]:
    """Those at which the set-up, the host's time and the energy were measured too."""
    mapped = columns["series"] == "map"
    keys = set(zip(columns["op"][mapped], columns["table_permille"][mapped] / 1000, strict=True))
    return [p for p in points if p.batch == HEADLINE_BATCH and (p.op, p.table_size) in keys]


def _costs(columns: Columns, point: SweepPoint, first_map_seconds: float) -> dict[str, Any]:
    def values(series: str, contender: str, name: str = "nanoseconds") -> Floats:
        rows = (columns["series"] == series) & (columns["contender"] == contender)
        return np.asarray(columns[name][rows & (columns["op"] == point.op)], float)

    def microjoules(contender: str) -> Floats:
        return values("energy", contender) * values("energy", contender, "milliwatts") / 1e6

    saved = point.mean("plain") - point.mean("ops") if point.uses_partitions else 0
    map_seconds = float(np.median(values("map", "ops"))) / 1e9
    energy, low, high = mean_interval(microjoules("ops"), 0)
    return {
        "op": point.op,
        "table_over_l2": point.table_size,
        "calls_to_repay": math.ceil(map_seconds / saved) if saved > 0 else None,
        "calls_to_repay_first": math.ceil(first_map_seconds / saved) if saved > 0 else None,
        "ops_uj": energy,
        "ops_uj_low": low,
        "ops_uj_high": high,
        **{f"{name}_uj": mean_interval(microjoules(name)).value for name in ("plain", "library")},
        **{f"{name}_host_us": np.median(values("host", name)) / 1e3 for name in ("ops", "library")},
    }
