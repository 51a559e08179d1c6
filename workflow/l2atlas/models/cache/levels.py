"""Telling from its cycles where an access was served."""

from collections.abc import Mapping

import numpy as np

from l2atlas.arrays import Ints, Mask
from l2atlas.errors import NotSupportedError

LEVELS = ("near", "far", "dram")
NEAR, FAR, DRAM = range(len(LEVELS))

_TAIL = 0.01


def limit_between(faster: Ints, slower: Ints) -> float:
    low, high = np.quantile(faster, 1 - _TAIL), np.quantile(slower, _TAIL)
    if low >= high:
        raise NotSupportedError("the time of a single access does not tell a hit from a miss")
    return float(low + high) / 2


def levels_of(cycles: Ints, far_home: Mask, reference: Mapping[str, Ints]) -> Ints:
    """A far hit takes about as long as a near miss, so the line's home must be known."""
    hits = np.concatenate([reference["near_hit"], reference["copy_hit"]])
    levels = np.where(cycles < limit_between(hits, reference["near_dram"]), NEAR, DRAM)
    if far_home.any():
        far_hit = reference["far_hit"]
        limits = limit_between(hits, far_hit), limit_between(far_hit, reference["far_dram"])
        levels[far_home] = np.searchsorted(limits, cycles[far_home])
    return levels
