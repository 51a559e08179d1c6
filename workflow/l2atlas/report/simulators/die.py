"""One die as plain data, from whichever of its experiments have results."""

from collections.abc import Callable, Iterable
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
_SAME_SLICE_CYCLES = 0.2  # Between two measurements of it, at one clock.

Part = dict[str, Any]


def describe_die(results: Iterable[Result]) -> Part:
    """From results of one die and run. A part that they lack is None, and `absent` says why."""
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
            name: {"origin": own.origin, "time": own.time, "observations": own.observations}
            for name, own in found.items()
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
    said = [f"`{name}`: {own.disturbed}" for name, own in found.items() if own.disturbed]
    if "map" in found and found["map"].findings.value("slices_resolved") == 0:
        said.append("`map`: its groups of lines may miss, merge or split slices")
    return said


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
    """Each experiment numbers the slices its own way. Their latencies show which is which."""
    from scipy.optimize import linear_sum_assignment

    own, theirs = _profiles(hashed), _profiles(mapped)
    if own.shape == theirs.shape and np.isfinite(own + theirs).all():
        apart = rms_distances(align_slices(own, theirs, _SAME_SLICE_CYCLES).apply(own), theirs)
        rows, names = linear_sum_assignment(apart)
        if apart[rows, names].max() < nearest_neighbour_distance(theirs) / 2:
            renamed = SliceHash.from_plain(hashed.findings.model["hash"]).renamed(names)
            return renamed.to_plain() | {"accuracy": hashed.findings.value("slice_hash_accuracy")}
    raise NotSupportedError(
        f"the hash's {len(own)} slices cannot all be paired with the map's {len(theirs)}; "
        "the model of `slice_hash` holds it with numbers of its own"
    )


def _profiles(result: Result) -> Floats:
    """[slice, operation x sm]. By atomics alone, some slices have a twin."""
    return np.vstack([np.array(result.findings.model["cycles"][op], float) for op in OPERATIONS]).T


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


def _exported(name: str) -> Callable[[Result], Part]:
    def columns(measured: Result) -> Part:
        rows = measured.findings.exports.get(name)
        if not rows:
            raise NotSupportedError(f"`{measured.experiment}` could not measure it on this GPU")
        return {column: [row[column] for row in rows] for column in rows[0]}

    return columns


_PARTS: dict[str, tuple[tuple[str, ...], Callable[..., Part]]] = {
    "slices": (("map",), _slices),
    "sms": (("map",), _sms),
    "sm_groups": (("topology",), _sm_groups),
    "partition_hash": (("topology",), _partition_hash),
    "slice_hash": (("slice_hash", "map"), _slice_hash),
    "l2_latency": (("map",), _l2_latency),
    "level_latency": (("hierarchy",), _level_latency),
    "bandwidth": (("bandwidth",), _bandwidth),
    "latency_under_load": (("bandwidth",), _exported("latency_under_load")),
    "sm_to_sm_latency": (("bandwidth",), _exported("sm_to_sm")),
}
