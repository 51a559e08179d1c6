"""Slices, partitions and low-rank fits of one die, and their agreement between processes."""

from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.map.fit import fit_slices, latencies_by_launch
from l2atlas.experiments.map.model import MapModel
from l2atlas.experiments.map.noise import noise_per_sm, noise_quantities
from l2atlas.experiments.map.spec import Analysis
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.slice_maps import SAME_PAGES_R, cell_correlation, map_and_slices
from l2atlas.latency_map import LatencyMap, mean_of_known
from l2atlas.models.geometry.lowrank import fit_low_rank
from l2atlas.models.identity.changes import pair_slices
from l2atlas.models.slices.clustering import nearest_neighbour_distance
from l2atlas.models.slices.matching import align_slices
from l2atlas.models.slices.slice_map import SliceMap
from l2atlas.models.statistics import mean_interval, rms
from l2atlas.observations import maps
from l2atlas.observations.store import Observation

_UNPAIRED_OVER_MEDIAN = 5  # Two slices this much further apart than most pairs are no pair.


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    first, *others = job.observations
    latency, die = map_and_slices(first)
    fit = fit_slices(die, job.settings.rank_terms)
    r2 = [
        Quantity(f"r2_{name}{variant}", "R2", *mean_interval(scores[:, terms], highest=1))
        for variant, scores in (("", fit.r2), ("_per_address", fit.r2_per_address))
        for terms, name in enumerate(("additive", "rank1"))
    ]
    by_slice, by_address = mean_of_known(fit.r2, axis=0), mean_of_known(fit.r2_per_address, axis=0)
    fits = [
        {"rank1_terms": terms, "r2_slices": by_slice[terms], "r2_per_address": by_address[terms]}
        for terms in range(len(by_slice))
    ]
    quantities = [*_structure(die), *_latencies(die), *r2, *_quality(first, die)]
    repeats = [_agreement(latency, die, other) for other in others]
    if on_other_pages := [row["rms_cycles"] for row in repeats if row["pages"] == "other"]:
        quantities.append(Quantity("other_pages_rms", "cycles", max(on_other_pages)))
    mhz, loads = maps.to_clock_map(first.columns).cycles["load"], int(first.columns["loads"][0])
    return Findings(
        quantities=quantities + noise_quantities(latency.cycles["load"], mhz, loads),
        tables={"fits": fits, "repeats": repeats},
        model=_model(die, job.settings.rank_terms),
    )


def _structure(die: SliceMap) -> list[Quantity]:
    slices = die.slices
    count = slices.count if slices.status in ("resolved", "lower_bound") else None
    resolved = slices.status == "resolved"
    return [
        Quantity("sms", "count", len(die.lines.sms)),
        Quantity("slices", "count", count, count, count if resolved else None),
        Quantity("slices_resolved", "boolean", int(resolved)),
        Quantity("partitions", "count", slices.partitions.count if slices.partitions else None),
    ]


def _latencies(die: SliceMap) -> list[Quantity]:
    cycles, per_sm = latencies_by_launch(die), die.by_rep("load").mean(axis=-1)
    cycles["sm_mean_spread"] = np.nanmax(per_sm, axis=1) - np.nanmin(per_sm, axis=1)
    load_range = mean_interval(cycles["load_max"] / cycles["load_min"] - 1)
    return [
        *(Quantity(name, "cycles", *mean_interval(values)) for name, values in cycles.items()),
        Quantity("load_range", "fraction", *load_range),
    ]


def _quality(observation: Observation, die: SliceMap) -> list[Quantity]:
    columns, loads = observation.columns, die.lines.cycles["load"]
    mhz = maps.turn_mhz(columns)[columns["status"] == 0]
    seconds = observation.provenance.facts["gpu_seconds"]
    return [
        Quantity("noise_per_sm", "cycles", noise_per_sm(loads)),
        Quantity("noise_per_sm_relative", "cycles", noise_per_sm(loads, relative=True)),
        Quantity("sm_clock", "MHz", float(np.median(mhz))),
        Quantity("sm_clock_spread", "fraction", float(np.ptp(mhz) / np.median(mhz))),
        Quantity("timer_overhead", "cycles", maps.timer_overhead(columns, "load")),
        Quantity("turns_repeated", "fraction", float(np.mean(columns["attempts"] > 1))),
        Quantity("turns_bad", "fraction", float(np.mean(columns["status"] != 0))),
        Quantity("probe_time_in_loads", "fraction", maps.seconds_in_operations(columns) / seconds),
    ]


def _agreement(latency: LatencyMap, die: SliceMap, repeat: Observation) -> dict[str, Any]:
    """Over the slices that both processes met."""
    repeat_latency, repeat_die = map_and_slices(repeat)
    first, second = die.profiles(), repeat_die.profiles()
    tolerance = nearest_neighbour_distance(first) / 2
    rescaled = _at_clocks_of(die, repeat_die, tolerance)
    rows, columns = pair_slices([first], [rescaled], tolerance)
    changes = rescaled[columns] - first[rows]
    # If each map missed a different slice, the two that are left over get paired too.
    distances = np.sqrt(np.mean(changes**2, axis=1))
    in_both = distances <= max(tolerance, _UNPAIRED_OVER_MEDIAN * np.median(distances))
    cell_r = cell_correlation(latency, repeat_latency)
    return {
        "pages": "same" if cell_r > SAME_PAGES_R else "other",
        "cell_r": cell_r,
        "slices": repeat_die.slices.count,
        "slices_in_both": int(in_both.sum()),
        "rms_cycles": rms(changes[in_both]),
        "shift_cycles": float((second[columns] - first[rows])[in_both].mean()),
        "repeat": repeat.provenance.repeat,
    }


def _at_clocks_of(first: SliceMap, repeat: SliceMap, tolerance: float) -> Floats:
    """The repeat's profiles at the first map's clocks, which can step between two processes."""
    profiles = []
    for op in sorted(repeat.lines.cycles):
        clock = align_slices(repeat.mean(op).T, first.mean(op).T, tolerance)
        # The fitted offset of each SM is left out, because it would hide an SM that changed.
        profiles.append(clock.scale * repeat.mean(op).T + clock.offset)
    return np.hstack(profiles)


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
