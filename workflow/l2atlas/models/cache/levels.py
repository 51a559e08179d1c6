"""Telling from its cycles where an access was served."""

from collections.abc import Mapping

import numpy as np

from l2atlas.arrays import Ints, Mask
from l2atlas.errors import NotSupportedError
from l2atlas.models.cache.workloads import ATOMIC, LOAD, OPS

LEVELS = ("near", "far", "dram")
NEAR, FAR, DRAM = range(len(LEVELS))

_TAIL = 0.01


def _facing_tails(faster: Ints, slower: Ints) -> tuple[float, float]:
    return float(np.quantile(faster, 1 - _TAIL)), float(np.quantile(slower, _TAIL))


def limit_between(faster: Ints, slower: Ints) -> float:
    low, high = _facing_tails(faster, slower)
    if low >= high:
        raise NotSupportedError("the time of a single access does not tell a hit from a miss")
    return (low + high) / 2


def levels_of(cycles: Ints, ops: Ints, far_home: Mask, reference: Mapping[str, Ints]) -> Ints:
    """A far hit takes about as long as a near miss, so the line's home must be known."""
    hits = np.concatenate([reference["near_hit"], reference["copy_hit"]])
    # What a hit by each op takes beyond one by a plain load.
    extra = [np.median(reference.get(op, reference["near_hit"])) for op in OPS]
    as_loads = cycles - (np.array(extra) - extra[LOAD])[ops]
    levels = np.where(as_loads < limit_between(hits, reference["near_dram"]), NEAR, DRAM)
    if len(far_hit := reference["far_hit"]):
        limits = limit_between(hits, far_hit), limit_between(far_hit, reference["far_dram"])
        levels[far_home] = np.searchsorted(limits, as_loads[far_home])
        # An atomic that hits at home may first have to invalidate a copy, a trip like a far hit's.
        # On an H200 the tails of that and of a miss meet, so a few of them get the wrong level.
        slow_hit = np.mean(_facing_tails(far_hit, reference["near_dram"]))
        levels[~far_home & (ops == ATOMIC) & (as_loads < slow_hit)] = NEAR
    return levels
