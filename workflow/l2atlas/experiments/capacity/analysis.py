"""The plateaus of the capacity curve, and why one SM cannot use all of L2."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns
from l2atlas.experiments.capacity.spec import SAMPLED, SERIAL, SINGLE
from l2atlas.experiments.findings import Findings, Quantity, Rows
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.chase_results import (
    MOST_LINES,
    saved_curve,
    saved_histograms,
    served_from,
    served_rows,
)
from l2atlas.models.curves.plateaus import MIN_SIZES, Plateau, find_plateaus, median_curve
from l2atlas.models.curves.sources import Source, sources
from l2atlas.models.statistics import Estimate, mean_interval
from l2atlas.observations.chases import by_rep, curve, cycles_per_load, good_rows
from l2atlas.observations.pooling import pooled
from l2atlas.sizes import format_size

# Level -> the quantities for its latency and for the size at which it ends.
_QUANTITIES = {
    "L1": ("l1_latency", "l1_capacity_bytes"),
    "near L2": ("l2_near_latency", "near_capacity_bytes"),
    "far L2": ("l2_far_latency", "far_capacity_bytes"),
    "DRAM": ("dram_latency", None),
}


def name_levels(plateaus: list[Plateau], l2_bytes: int) -> dict[str, Plateau]:
    """By where they lie, so that a missing plateau does not shift the names of the others."""
    l1 = [p for p in plateaus if p.up_to_bytes < l2_bytes / 8]
    past_l2 = [p for p in plateaus if p.up_to_bytes > 1.25 * l2_bytes]
    l2 = [p for p in plateaus if p not in l1 + past_l2]
    dram = [p for p in past_l2 if p.from_bytes > l2_bytes / 8]  # A flat curve shows no level.
    levels = {"L1": l1[:1], "near L2": l2[:1], "far L2": l2[1:2], "DRAM": dram[:1]}
    return {name: found[0] for name, found in levels.items() if found}


def analyse(job: AnalysisJob) -> Findings:
    columns = pooled(job.observations)
    l2_bytes = job.observations[0].provenance.device.l2_bytes
    sampled = good_rows(columns, series=SAMPLED)
    plateaus = find_plateaus(*curve(sampled))
    levels = name_levels(plateaus, l2_bytes)
    curves = [curve(sampled, rep=rep) for rep in np.unique(sampled["rep"])]
    each_rep = [find_plateaus(*own) for own in curves if len(own[0]) >= MIN_SIZES]
    named = [name_levels(own, l2_bytes) for own in each_rep]

    counts = [len(plateaus), *map(len, each_rep)]
    quantities = [Quantity("capacity_plateaus", "count", counts[0], min(counts), max(counts))]
    table: Rows = []
    for level, (latency_name, size_name) in _QUANTITIES.items():
        latency = size = Estimate(np.nan)
        if plateau := levels.get(level):
            latency = _latency(sampled, plateau)
            size = _end(plateau, [own[level] for own in named if level in own])
            table.append({"level": level, "cycles": latency.value, "up_to_bytes": size.value})
        quantities.append(Quantity(latency_name, "cycles", *latency))
        quantities += [Quantity(size_name, "bytes", *size)] if size_name else []

    singles = _singles(columns, levels)
    served = {level: served_from(rows) for level, rows in singles.items()}
    checks = _serial_checks(columns)
    knees = [plateau.next_bytes for plateau in plateaus]
    at_knees = [check for check in checks if check["bytes"] in knees]
    on_plateaus = [check for check in checks if check not in at_knees]
    quantities += [
        Quantity("l2_far_hit_latency", "cycles", *_far_hits(singles.get("far L2"))),
        Quantity("capacity_sampling_error", "fraction", _largest_error(on_plateaus)),
        Quantity("capacity_sampling_error_at_knees", "fraction", _largest_error(at_knees)),
    ]
    return Findings(
        quantities,
        _statements(table, levels, served, l2_bytes),
        tables={
            "plateaus": table,
            "served_from": served_rows(served, "level"),
        },
        exports={"curve": _curve_rows(sampled), "serial_checks": checks},
        model={
            "curve": saved_curve(sampled),
            "single_loads": {level: saved_histograms(rows) for level, rows in singles.items()},
        },
    )


def _latency(sampled: Columns, plateau: Plateau) -> Estimate:
    sizes, grid = by_rep(sampled)
    inside = grid[:, (sizes >= plateau.from_bytes) & (sizes <= plateau.to_bytes)]
    return mean_interval(np.nanmedian(inside[np.isfinite(inside).any(axis=1)], axis=1))


def _end(plateau: Plateau, each_rep: list[Plateau]) -> Estimate:
    """The interval holds every rep's knee, and the step of the grid after it."""
    if plateau.next_bytes is None:
        return Estimate(np.nan)
    found = [plateau, *each_rep]
    latest = max(own.next_bytes or own.up_to_bytes for own in found)
    return Estimate(plateau.up_to_bytes, min(own.up_to_bytes for own in found), latest)


def _singles(columns: Columns, levels: dict[str, Plateau]) -> dict[str, Columns]:
    rows = good_rows(columns, series=SINGLE)
    return {
        level: good_rows(rows, bytes=size)
        for level, plateau in levels.items()
        for size in np.unique(rows["bytes"])
        if plateau.from_bytes <= size <= plateau.up_to_bytes
    }


def _far_hits(rows: Columns | None) -> Estimate:
    if rows is None:
        return Estimate(np.nan)
    hit = sources(rows["cycles"], rows["home_cycles"]) == Source.FAR_L2
    reps, cycles = rows["rep"][hit], cycles_per_load(rows)[hit]
    return mean_interval([cycles[reps == rep].mean() for rep in np.unique(reps)])


def _serial_checks(columns: Columns) -> Rows:
    """Each fully serial chase beside the sampled one of the same chain."""
    serial = good_rows(columns, series=SERIAL)
    return [
        {"bytes": size, "serial_cycles": cycles, "sampled_cycles": sampled}
        for size, rep, cycles in zip(
            serial["bytes"], serial["rep"], cycles_per_load(serial), strict=True
        )
        for sampled in curve(columns, series=SAMPLED, bytes=size, rep=rep)[1]
    ]


def _largest_error(checks: Rows) -> float | None:
    return max((abs(c["sampled_cycles"] / c["serial_cycles"] - 1) for c in checks), default=None)


def _curve_rows(sampled: Columns) -> Rows:
    """The medians that the plateaus were found in, so that `l2atlas analyze` finds the same."""
    points = zip(*median_curve(*curve(sampled)), strict=True)
    return [{"bytes": size, "cycles": cycles} for size, cycles in points]


def _statements(
    table: Rows, levels: dict[str, Plateau], served: dict[str, dict[str, Any]], l2_bytes: int
) -> list[str]:
    steps = [
        f"{row['level']} {row['cycles']:.0f} cycles"
        + (f" up to {format_size(row['up_to_bytes'])}" if row["up_to_bytes"] > 0 else "")
        for row in table
    ]
    statements = [f"Plateaus: {'; '.join(steps) or 'none'}."]
    if near := levels.get("near L2"):
        usable = (
            f"One SM keeps {near.up_to_bytes / l2_bytes:.0%} of the reported "
            f"{format_size(l2_bytes)} at the lowest L2 latency."
        )
        far = served.get("near L2", {}).get("far")
        if far and far["from_near_l2"] > MOST_LINES:
            usable += (
                f" {far['share_of_lines']:.0%} of the lines have their home in another partition, "
                "yet hit as fast as the rest: they are copied, so the SM's own partition must "
                "hold the whole working set."
            )
        statements.append(usable)
    if len(homes := served.get("far L2", {})) == 2:
        own, other = homes["near"], homes["far"]
        mixed = min(other["from_far_l2"], own["from_dram"]) > MOST_LINES
        statements.append(
            f"On the far plateau, {other['from_far_l2']:.0%} of the lines with a far home hit "
            f"there ({other['cycles']:.0f} cycles), and {own['from_dram']:.0%} of those with a "
            f"near home come from DRAM ({own['cycles']:.0f} cycles)."
            + (" So it is a mean of two latencies, not that of the far partition." if mixed else "")
        )
    return statements
