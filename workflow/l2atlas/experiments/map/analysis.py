"""Slices, partitions and low-rank fits of one die, and their agreement between processes."""

from typing import Any

import numpy as np

from l2atlas.experiments.findings import Findings, Quantity, Rows
from l2atlas.experiments.map.fit import MapFit, fit_slices
from l2atlas.experiments.map.model import MapModel
from l2atlas.experiments.map.noise import noise_quantities
from l2atlas.experiments.map.spec import Analysis
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.slice_maps import map_and_slices
from l2atlas.latency_map import LatencyMap, mean_of_known
from l2atlas.models.geometry.lowrank import fit_low_rank
from l2atlas.models.slices.matching import match_slices
from l2atlas.models.slices.pages import SAME_PAGES_R, cell_correlation
from l2atlas.models.slices.slice_map import SliceMap
from l2atlas.models.statistics import mean_interval
from l2atlas.observations import maps
from l2atlas.observations.store import Observation


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    first, *others = job.observations
    latency, die = map_and_slices(first)
    fit = fit_slices(die, job.settings.rank_terms)
    repeats = [
        _agreement(latency, die, *map_and_slices(other)) | {"repeat": other.provenance.repeat}
        for other in others
    ]
    quantities = [*_structure(fit), *_latencies(fit), *_fits(fit), *_quality(first, fit)]
    if on_other_pages := [row["rms_cycles"] for row in repeats if row["pages"] == "other"]:
        quantities.append(Quantity("other_pages_rms", "cycles", max(on_other_pages)))
    mhz, loads = maps.to_clock_map(first.columns).cycles["load"], int(first.columns["loads"][0])
    quantities += noise_quantities(latency.cycles["load"], mhz, loads)
    return Findings(
        quantities=quantities,
        tables={"fits": _fit_rows(fit), "repeats": repeats},
        model=_model(die, job.settings.rank_terms),
    )


def _structure(fit: MapFit) -> list[Quantity]:
    slices = fit.die.slices
    count = slices.count if slices.status in ("resolved", "lower_bound") else None
    resolved = slices.status == "resolved"
    return [
        Quantity("sms", "count", len(fit.die.lines.sms)),
        Quantity("slices", "count", count, count, count if resolved else None),
        Quantity("slices_resolved", "boolean", int(resolved)),
        Quantity("partitions", "count", slices.partitions.count if slices.partitions else None),
    ]


def _latencies(fit: MapFit) -> list[Quantity]:
    low, mean, high = fit.loads_by_rep()
    per_sm = fit.die.per_sm_by_rep("load")
    spread = np.nanmax(per_sm, axis=1) - np.nanmin(per_sm, axis=1)
    return [
        Quantity("load_mean", "cycles", *mean_interval(mean)),
        Quantity("load_min", "cycles", *mean_interval(low)),
        Quantity("load_max", "cycles", *mean_interval(high)),
        Quantity("load_range", "fraction", *mean_interval((high - low) / low)),
        Quantity("sm_mean_spread", "cycles", *mean_interval(spread)),
        Quantity("atomic_near", "cycles", *mean_interval(fit.atomics_by_rep(near=True))),
        Quantity("atomic_far", "cycles", *mean_interval(fit.atomics_by_rep(near=False))),
    ]


def _fits(fit: MapFit) -> list[Quantity]:
    return [
        Quantity(f"r2_{name}{variant}", "R2", *mean_interval(scores[:, terms], highest=1))
        for variant, scores in (("", fit.r2), ("_per_address", fit.r2_per_address))
        for terms, name in enumerate(("additive", "rank1"))
    ]


def _quality(observation: Observation, fit: MapFit) -> list[Quantity]:
    columns = observation.columns
    mhz = maps.turn_mhz(columns)[columns["status"] == 0]
    in_operations = (
        maps.seconds_in_operations(columns) / observation.provenance.facts["gpu_seconds"]
    )
    return [
        Quantity("noise_per_sm", "cycles", fit.noise_per_sm()),
        Quantity("noise_per_sm_relative", "cycles", fit.noise_per_sm(relative=True)),
        Quantity("sm_clock", "MHz", float(np.median(mhz))),
        Quantity("sm_clock_spread", "fraction", float(np.ptp(mhz) / np.median(mhz))),
        Quantity("timer_overhead", "cycles", maps.timer_overhead(columns, "load")),
        Quantity("turns_repeated", "fraction", float(np.mean(columns["attempts"] > 1))),
        Quantity("turns_bad", "fraction", float(np.mean(columns["status"] != 0))),
        Quantity("probe_time_in_loads", "fraction", in_operations),
    ]


def _agreement(
    latency: LatencyMap, first: SliceMap, repeat: LatencyMap, other: SliceMap
) -> dict[str, Any]:
    """Repeats probe the same offsets, so the cells tell whether the physical pages differ."""
    cell_r = cell_correlation(latency, repeat)
    matching = match_slices(first.profiles(), other.profiles())
    return {
        "pages": "same" if cell_r > SAME_PAGES_R else "other",
        "cell_r": cell_r,
        "slices": other.slices.count,
        "slices_in_both": len(matching.first),
        "rms_cycles": matching.residual,
        "shift_cycles": matching.shift,
    }


def _fit_rows(fit: MapFit) -> Rows:
    by_slice, by_address = mean_of_known(fit.r2, axis=0), mean_of_known(fit.r2_per_address, axis=0)
    return [
        {"rank1_terms": terms, "r2_slices": by_slice[terms], "r2_per_address": by_address[terms]}
        for terms in range(len(by_slice))
    ]


def _model(die: SliceMap, components: int) -> dict[str, Any]:
    sms, slices = die.lines.sms, die.slices
    partition_of_sm = slices.partitions.of_sm if slices.partitions else np.zeros_like(sms)
    model = MapModel(
        sms,
        partition_of_sm,
        slices.partition_of_slice,
        {op: die.mean(op).round(3) for op in die.lines.cycles},
        fit_low_rank(die.mean("load"), components),
        slices.noise,
        len(die.lines.addresses),
    )
    sizes = np.bincount(partition_of_sm).tolist()
    return vars(model) | {"slices_reason": slices.reason, "partition_sizes": sizes}
