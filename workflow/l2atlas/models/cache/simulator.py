"""Playing a trace on sets of a given size and policy. Importing this module loads numba."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from l2atlas.arrays import Ints
from l2atlas.models.cache.address_map import Places
from l2atlas.models.cache.levels import DRAM, FAR, NEAR
from l2atlas.models.cache.workloads import (
    ATOMIC,
    EVICT_FIRST,
    EVICT_LAST,
    SECTOR_BYTES,
    STORE,
    Trace,
)
from l2atlas.sizes import LINE_BYTES

POLICIES = ("lru", "fifo", "tree_plru")

# A way holds a line's number above its flags. The lowest four flags are the valid sectors.
_FIRST, _LAST, _LINE_SHIFT = 16, 32, 8
_EMPTY, _OTHER_LINE = -1 << _LINE_SHIFT, -2 << _LINE_SHIFT


@dataclass(frozen=True)
class Rules:
    ways: int
    policy: str
    persisting_ways: int
    fill_bytes: int  # What a miss reads from DRAM.


def simulate(rules: Rules, trace: Trace, places: Places, partitions: Ints, *, full: bool) -> Ints:
    """The level that serves each access. A `full` cache starts with other lines in every way."""
    sets = 1 + max(places.home.max(initial=0), places.copy.max(initial=0))
    cache = np.full((sets, rules.ways), _OTHER_LINE if full else _EMPTY)
    arrays = (np.asarray(values, np.int64) for values in (*trace, places.home, places.copy))
    on_hit = _positions_after_hit(rules.policy, rules.ways)
    far, fill = places.partition != partitions, rules.fill_bytes // SECTOR_BYTES
    return np.asarray(_play(cache, *arrays, far, on_hit, rules.persisting_ways, fill))


def _positions_after_hit(policy: str, ways: int) -> Ints:
    """[position hit, position]: where each line moves. The line in the last position goes next.

    Abel and Reineke (RTAS 2013) call these permutation policies.
    """
    hit, position = np.ogrid[:ways, :ways]
    if policy == "fifo":
        return position + 0 * hit
    if policy == "lru":
        return np.where(position == hit, 0, position + (position < hit))
    # Bit i of a position says whether the tree's node at depth i points towards that line.
    fork = (position ^ hit) & -(position ^ hit)
    return position & -fork | fork


@njit(cache=True)
def _play(
    cache: Ints,
    addresses: Ints,
    ops: Ints,
    homes: Ints,
    copies: Ints,
    far: Ints,
    on_hit: Ints,
    persisting_ways: int,
    fill: int,
) -> Ints:
    levels, before = np.empty(len(addresses), np.int8), np.empty(cache.shape[1], np.int64)
    for i in range(len(addresses)):
        line, sector = addresses[i] // LINE_BYTES, addresses[i] % LINE_BYTES // SECTOR_BYTES
        wanted, op = 1 << sector, ops[i]
        filled = wanted if op == STORE else (1 << fill) - 1 << sector - sector % fill
        if op == STORE or op == ATOMIC:
            pass
        elif far[i] and wanted & _touch(cache[copies[i]], line, filled, op, 0, on_hit, before):
            levels[i] = NEAR
            continue
        hit = wanted & _touch(cache[homes[i]], line, filled, op, persisting_ways, on_hit, before)
        levels[i] = DRAM if not hit else FAR if far[i] else NEAR
    return levels


@njit(cache=True)
def _touch(
    ways: Ints, line: int, sectors: int, op: int, persisting_ways: int, on_hit: Ints, before: Ints
) -> int:
    """Bring these sectors of a line into a set, and return the flags that it had."""
    at = 0
    while at < len(ways) and ways[at] >> _LINE_SHIFT != line:
        at += 1
    if at < len(ways):
        flags = ways[at] % (1 << _LINE_SHIFT)
        for position in range(len(ways)):
            before[position] = ways[position]
        for position in range(len(ways)):
            ways[on_hit[at, position]] = before[position]
        at = on_hit[at, at]
    else:
        for position in range(_victim(ways), 0, -1):
            ways[position] = ways[position - 1]
        flags = at = 0
    hint = _LAST if op == EVICT_LAST or flags & _LAST else _FIRST if op == EVICT_FIRST else 0
    ways[at] = line << _LINE_SHIFT | flags % _FIRST | sectors | hint
    if op == EVICT_LAST:
        for position in range(len(ways)):
            persisting_ways -= (ways[position] & _LAST) > 0
            if persisting_ways < 0:
                ways[position] &= ~_LAST
    return int(flags)


@njit(cache=True)
def _victim(ways: Ints) -> int:
    """An empty way, or else the oldest line of the lowest priority."""
    if ways[-1] == _EMPTY:
        return len(ways) - 1
    for position in range(len(ways) - 1, -1, -1):
        if ways[position] & _FIRST:
            return position
    position = len(ways) - 1
    while position and ways[position] & _LAST:
        position -= 1
    return position
