"""The plateaus of the capacity curve, and why one SM cannot use all of L2."""

import numpy as np

from l2atlas.arrays import Columns
from l2atlas.experiments.capacity.spec import SAMPLED, SERIAL, SINGLE
from l2atlas.experiments.findings import Findings, Quantity, Rows
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.chase_results import saved_curve, saved_histograms, served_from
from l2atlas.models.curves.plateaus import Plateau, find_plateaus
from l2atlas.models.curves.points import MIN_SIZES, median_curve
from l2atlas.models.curves.sources import Source, sources
from l2atlas.models.statistics import Estimate, mean_interval
from l2atlas.observations.chases import by_rep, curve, cycles_per_load, good_rows
from l2atlas.observations.pooling import pooled

# Level -> the quantities for its latency and for the size at which it ends.
_QUANTITIES = {
    "L1": ("l1_latency", "l1_capacity_bytes"),
    "near L2": ("l2_near_latency", "near_capacity_bytes"),
    "far L2": ("l2_far_latency", "far_capacity_bytes"),
    "DRAM": ("dram_latency", None),
}


def name_levels(plateaus: list[Plateau], l2_bytes: int) -> dict[str, Plateau]:
    """Name the plateaus by their sizes, so that a missing one does not shift the others' names."""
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
    each_rep = [find_plateaus(*points) for points in curves if len(points[0]) >= MIN_SIZES]
    levels_by_rep = [name_levels(found, l2_bytes) for found in each_rep]

    counts = [len(plateaus), *map(len, each_rep)]
    quantities = [Quantity("capacity_plateaus", "count", counts[0], min(counts), max(counts))]
    table: Rows = []
    for level, (latency_name, size_name) in _QUANTITIES.items():
        latency = size = Estimate(np.nan)
        if plateau := levels.get(level):
            latency = _latency(sampled, plateau)
            size = _end(plateau, [found[level] for found in levels_by_rep if level in found])
            table.append({"level": level, "cycles": latency.value, "up_to_bytes": size.value})
        quantities.append(Quantity(latency_name, "cycles", *latency))
        quantities += [Quantity(size_name, "bytes", *size)] if size_name else []

    single = good_rows(columns, series=SINGLE)
    singles = {
        level: good_rows(single, bytes=size)
        for level, plateau in levels.items()
        for size in np.unique(single["bytes"])
        if plateau.from_bytes <= size <= plateau.up_to_bytes
    }
    quantities.append(Quantity("l2_far_hit_latency", "cycles", *_far_hits(singles.get("far L2"))))
    checks, knees = _serial_checks(columns), [plateau.next_bytes for plateau in plateaus]
    for name, at_knees in (("sampling_error", False), ("sampling_error_at_knees", True)):
        chosen = [check for check in checks if (check["bytes"] in knees) == at_knees]
        errors = [abs(check["sampled_cycles"] / check["serial_cycles"] - 1) for check in chosen]
        quantities.append(Quantity(f"capacity_{name}", "fraction", max(errors, default=None)))
    # The plateaus were found in these medians, so `l2atlas analyze` finds the same in the export.
    medians = zip(*median_curve(*curve(sampled)), strict=True)
    points = [{"bytes": size, "cycles": cycles} for size, cycles in medians]
    return Findings(
        quantities=quantities,
        tables={"plateaus": table, "served_from": served_from(singles, "level")},
        exports={"curve": points, "serial_checks": checks},
        model={
            "l2_bytes": l2_bytes,
            "curve": saved_curve(sampled),
            "single_loads": {level: saved_histograms(rows) for level, rows in singles.items()},
        },
    )


def _latency(sampled: Columns, plateau: Plateau) -> Estimate:
    sizes, grid = by_rep(sampled)
    inside = grid[:, (sizes >= plateau.from_bytes) & (sizes <= plateau.up_to_bytes)]
    return mean_interval(np.nanmedian(inside[np.isfinite(inside).any(axis=1)], axis=1))


def _end(plateau: Plateau, each_rep: list[Plateau]) -> Estimate:
    """The size at which a plateau ends. The interval spans the reps, and the next size measured."""
    if plateau.next_bytes is None:
        return Estimate(np.nan)
    found = [plateau, *each_rep]
    latest = max(p.next_bytes or p.up_to_bytes for p in found)
    return Estimate(plateau.up_to_bytes, min(p.up_to_bytes for p in found), latest)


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
