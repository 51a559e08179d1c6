"""One die as plain data, from whichever of its experiments have results."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.findings import Result
from l2atlas.experiments.map.model import MapModel
from l2atlas.latency_map import OPERATIONS
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.models.slices.clustering import nearest_neighbour_distance
from l2atlas.models.slices.matching import align_slices
from l2atlas.models.statistics import rms_distances
from l2atlas.sizes import LINE_BYTES

FORMAT_VERSION = 1

_LEVELS = ("shared", "l1", "l2_near", "l2_far_hit", "dram_near", "dram_far")
_SAME_SLICE_CYCLES = 0.2  # How far two measurements of a slice differ, at one clock.

Part = dict[str, Any]


def describe_die(results: Iterable[Result]) -> Part:
    """The results are of one die and run. A missing part is None, and `absent` says why."""
    found = {result.experiment: result for result in results}
    first = next(iter(found.values()))
    parts: Part = {}
    absent: dict[str, str] = {}
    for name, (experiments, build) in _PARTS.items():
        try:
            parts[name] = build(*(_usable(found, experiment) for experiment in experiments))
        except NotSupportedError as reason:
            parts[name], absent[name] = None, str(reason)
    return {
        "format_version": FORMAT_VERSION,
        "device": first.device,
        "run": first.run,
        "gpu": {**first.gpu, "line_bytes": LINE_BYTES},
        "sources": {
            name: {key: getattr(result, key) for key in ("origin", "time", "observations")}
            for name, result in found.items()
        },
        "absent": absent,
        "warnings": _warnings(found),
        **parts,
    }


def _usable(found: dict[str, Result], experiment: str) -> Result:
    if experiment not in found:
        raise NotSupportedError(f"there is no result of `{experiment}` for this die")
    if found[experiment].unsupported:
        raise NotSupportedError(f"`{experiment}`: {found[experiment].status}")
    return found[experiment]


def _warnings(found: dict[str, Result]) -> list[str]:
    warnings = [f"`{name}`: {run.disturbed}" for name, run in found.items() if run.disturbed]
    if "map" in found and found["map"].findings.value("slices_resolved") == 0:
        warnings.append("`map`: its groups of lines may miss, merge or split slices")
    return warnings


def _slices(mapped: Result) -> Part:
    partitions = MapModel.of(mapped).partition_of_slice
    return {
        "count": len(partitions),
        "resolved": bool(mapped.findings.value("slices_resolved")),
        "partition": partitions,
    }


def _sms(mapped: Result) -> Part:
    model = MapModel.of(mapped)
    return {"id": model.sms, "partition": model.partition_of_sm}


def _sm_groups(topology: Result) -> Part:
    rows = topology.findings.exports["sms"]
    return {group: [row[group] for row in rows] for group in ("tpc", "gpc")}


def _partition_hash(topology: Result) -> Part:
    mask = topology.findings.value("partition_mask")
    if mask is None:
        raise NotSupportedError("no parity of offset bits gives a line's partition")
    return {"mask": int(mask), "accuracy": topology.findings.value("hash_accuracy_other_pages")}


def _slice_hash(hashed: Result, mapped: Result) -> Part:
    """Renumber the hash's slices as the map's, by pairing their latencies."""
    from scipy.optimize import linear_sum_assignment

    of_hash, of_map = _profiles(hashed), _profiles(mapped)
    if of_hash.shape == of_map.shape and np.isfinite(of_hash + of_map).all():
        aligned = align_slices(of_hash, of_map, _SAME_SLICE_CYCLES).apply(of_hash)
        distances = rms_distances(aligned, of_map)
        rows, names = linear_sum_assignment(distances)
        if distances[rows, names].max() < nearest_neighbour_distance(of_map) / 2:
            renamed = SliceHash.from_plain(hashed.findings.model["hash"]).renamed(names)
            return renamed.to_plain() | {"accuracy": hashed.findings.value("slice_hash_accuracy")}
    raise NotSupportedError(
        f"the hash's {len(of_hash)} slices cannot all be paired with the map's {len(of_map)}; "
        "the model of `slice_hash` has it, with other slice numbers"
    )


def _profiles(result: Result) -> Floats:
    """[slice, operation x sm]. Atomics alone cannot tell all slices apart."""
    return np.vstack([np.array(result.findings.model["cycles"][op], float) for op in OPERATIONS]).T


def _cache(sets: Result) -> Part:
    model, dirty_ways = sets.findings.model, sets.findings.value("l2_dirty_ways")
    return {"sets": model["sets"], **model["rules"], "dirty_ways": dirty_ways}


def _address_map(sets: Result) -> Part:
    model, accuracy = sets.findings.model, sets.findings.value("set_hash_accuracy")
    if not model["address_map"]:
        raise NotSupportedError(f"`sets` found no hash: {model['no_hash']}")
    return {**model["address_map"], "accuracy": accuracy}


def _l2_latency(mapped: Result) -> Part:
    value = mapped.findings.value
    return {
        "sm_mhz": value("sm_clock"),
        **{name: value(name) for name in ("load_mean", "atomic_near", "atomic_far")},
        **{op: cycles.round(2) for op, cycles in MapModel.of(mapped).cycles.items()},
    }


def _level_latency(hierarchy: Result) -> Part:
    return {level: hierarchy.findings.value(f"hierarchy_{level}_latency") for level in _LEVELS}


def _bandwidth(measured: Result) -> Part:
    return {name: measured.findings.model[name] for name in ("sm_mhz", "memory_mhz", "paths")}


def _columns(export: str, measured: Result) -> Part:
    rows = measured.findings.exports.get(export)
    if not rows:
        raise NotSupportedError(f"`{measured.experiment}` could not measure it on this GPU")
    return {column: [row[column] for row in rows] for column in rows[0]}


_PARTS: dict[str, tuple[tuple[str, ...], Callable[..., Part]]] = {
    "slices": (("map",), _slices),
    "sms": (("map",), _sms),
    "sm_groups": (("topology",), _sm_groups),
    "partition_hash": (("topology",), _partition_hash),
    "slice_hash": (("slice_hash", "map"), _slice_hash),
    "cache": (("sets",), _cache),
    "address_map": (("sets",), _address_map),
    "tlb": (("tlb",), lambda tlb: {"levels": tlb.findings.tables["levels"]}),
    "l2_latency": (("map",), _l2_latency),
    "level_latency": (("hierarchy",), _level_latency),
    "bandwidth": (("bandwidth",), _bandwidth),
    "latency_under_load": (("bandwidth",), partial(_columns, "latency_under_load")),
    "sm_to_sm_latency": (("bandwidth",), partial(_columns, "sm_to_sm")),
}
