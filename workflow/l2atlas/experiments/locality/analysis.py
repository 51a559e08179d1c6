"""What the ops gain over the best kernel without a map, and what the map costs."""

import math
from collections.abc import Iterator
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
from l2atlas.experiments.locality.spec import CASES, CONTENDERS, HEADLINE_BATCH, Case
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.models.statistics import mean_interval
from l2atlas.observations.pooling import pooled
from l2atlas.sizes import GIB


def analyse(job: AnalysisJob) -> Findings:
    columns = pooled(job.observations, "trial")
    facts = [observation.provenance.facts for observation in job.observations]
    points, library = points_of(columns), facts[0]["library"]
    worst = min(points, key=lambda point: point.ratios().mean())
    closest = min(points, key=lambda point: point.ratios(against="library").mean())
    per_gib = mean_interval([s * GIB / f["map_bytes"] for f in facts for s in f["map_seconds"]], 0)
    first_map = mean_interval([own["first_map_seconds"] for own in facts], 0)
    wrong, checked = np.sum(
        [_wrong_lines(own["lines_by_cycles"]) for own in facts], axis=0
    ).tolist()
    quantities = [
        Quantity("partition_map_seconds_per_gib", "s", *per_gib),
        *(Quantity(case.quantity, "ratio", *median_speedup(_band(points, case))) for case in CASES),
        Quantity("locality_worst_speedup", "ratio", *median_speedup([worst])),
        Quantity(
            "locality_worst_speedup_over_library",
            "ratio",
            *median_speedup([closest], against="library"),
        ),
        Quantity("partition_map_first_seconds", "s", *first_map),
        Quantity("partition_map_wrong_lines", "count", wrong),
    ]
    costs = [_costs(columns, own, first_map.value) for own in _costed(columns, points)]
    statements = [
        *(_on_band(_band(points, case), library) for case in CASES if _band(points, case)),
        f"At worst an op runs at {worst.ratios().mean():.2f}x the speed of the best kernel without "
        f"a map (`{worst.op}`), and at {closest.ratios(against='library').mean():.2f}x that of "
        f"{library} (`{closest.op}`).",
        f"Mapping partitions takes {1e3 * per_gib.value:.2g} ms per GiB, but the first map of a "
        f"process {1e3 * first_map.value:.0f} ms. Of {checked:,} lines timed one at a time, "
        f"{wrong:,} were in the other partition than the map says.",
    ]
    sweep = [_sweep_row(point) for point in points]
    return Findings(
        quantities,
        statements,
        {"bands": list(_band_rows(points)), "costs": costs},
        {"sweep": sweep},
        {"library": library},
    )


def _band(points: list[SweepPoint], case: Case, batch: int = HEADLINE_BATCH) -> list[SweepPoint]:
    return [p for p in points if (p.op, p.batch) == (case.op, batch) and case.in_band(p.table_size)]


def _wrong_lines(lines_by_cycles: dict[str, Any]) -> tuple[int, int]:
    """And how many were timed. Near and far part halfway between their median times."""
    near, far = (np.repeat(*np.array(lines_by_cycles[side], int)) for side in ("near", "far"))
    border = (np.median(near) + np.median(far)) / 2
    return int((near >= border).sum() + (far < border).sum()), len(near) + len(far)


def _on_band(band: list[SweepPoint], library: str) -> str:
    sizes = " to ".join(dict.fromkeys(f"{band[end].table_size:g}" for end in (0, -1)))
    share = share_due_to_partitions(band)
    if not any(point.uses_partitions for point in band):
        forced = median_speedup(band, "partitioned").value
        cause = "It uses no partitions there" + (
            f": with them the first figure would be {forced:.2f}x." if np.isfinite(forced) else "."
        )
    elif np.isfinite(share):
        cause = f"Partitions account for {share:.0%} of the time saved against the latter."
    else:
        cause = "It uses partitions there."
    return (
        f"With {band[0].batch:,} indices and a table of {sizes} x L2, `{band[0].op}` runs at "
        f"{median_speedup(band).value:.2f}x the speed of the best kernel without a map, and "
        f"{median_speedup(band, against='library').value:.2f}x that of {library}. {cause}"
    )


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
                    "over_library": median_speedup(band, against="library").value,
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
        own = (columns["series"] == series) & (columns["contender"] == contender)
        return np.asarray(columns[name][own & (columns["op"] == point.op)], float)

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
