"""Playing a trace on the sets of L2. docs/experiments/sets.md states the rules in words.

Each row of `cache` is a set, newest line first. Importing this module loads numba.
"""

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
    LOAD,
    SECTOR_BYTES,
    STORE,
    Trace,
)
from l2atlas.sizes import LINE_BYTES

POLICIES = ("lru", "fifo", "tree_plru")

# A way holds, from its lowest bit up: the four valid sectors, these flags, and the line's number.
_FIRST, _LAST, _DIRTY, _LINE_SHIFT = 16, 32, 64, 7
_EMPTY, _OTHER_LINE = -1 << _LINE_SHIFT, -2 << _LINE_SHIFT
_AHEAD = 128


@dataclass(frozen=True)
class Rules:
    ways: int
    policy: str
    dirty_ways: int
    persisting_ways: int
    fill_bytes: int  # What a miss brings in.


def simulate(rules: Rules, trace: Trace, places: Places, *, full: bool) -> Ints:
    """The level that serves each access. A `full` cache starts with other lines in every way."""
    lines, wanted, filled = sector_masks(trace, rules.fill_bytes)
    sets = 1 + max(places.home.max(initial=0), places.copy.max(initial=0))
    # The narrower type is almost twice as fast, since the CPU's cache then holds more of it.
    word = np.int32 if lines.max(initial=0) < 1 << 31 - _LINE_SHIFT else np.int64
    cache = np.full((sets, rules.ways), _OTHER_LINE if full else _EMPTY, word)
    limits = rules.dirty_ways, rules.persisting_ways
    homes, copies = places.home.astype(np.uint32), places.copy.astype(np.uint32)
    accesses = (
        lines.astype(word),
        wanted,
        filled,
        trace.ops.astype(np.int8),
        places.partition != trace.partitions,
    )
    # A miss moves its way to the front under every policy, as a hit does under LRU.
    moves = [_positions_after_hit(policy, rules.ways) for policy in ("lru", rules.policy)]
    sources = np.argsort(moves, axis=2).astype(np.uint8)
    return np.asarray(_play(cache, sources, limits, homes, copies, *accesses))


def sector_masks(trace: Trace, fill_bytes: int) -> tuple[Ints, Ints, Ints]:
    """Each access's line, and as bits its sector and those that a miss brings in with it."""
    sectors, fill = (
        np.arange(LINE_BYTES // SECTOR_BYTES, dtype=np.uint8),
        fill_bytes // SECTOR_BYTES,
    )
    sector = trace.addresses.astype(np.uint8) % LINE_BYTES // SECTOR_BYTES
    filled = 2**fill - 1 << sectors - sectors % fill
    return trace.addresses // LINE_BYTES, 1 << sector, filled[sector]


def _positions_after_hit(policy: str, ways: int) -> Ints:
    """[position hit, position]: where each line moves. The last position is evicted next.

    Policies that can be written so are known as permutation policies.
    """
    hit: Ints = np.arange(ways)[:, None]
    position: Ints = np.tile(np.arange(ways), (ways, 1))
    if policy == "fifo":
        return position
    if policy == "lru":
        return np.where(position == hit, 0, position + (position < hit))
    # Bit i of a position says whether the tree's node at depth i points towards that line.
    fork = (position ^ hit) & -(position ^ hit)
    return position & -fork | fork


@njit(cache=True)  # type: ignore[untyped-decorator]
def _play(
    cache: Ints,
    sources: Ints,
    limits: tuple[int, int],
    homes: Ints,
    copies: Ints,
    lines: Ints,
    wanted: Ints,
    filled: Ints,
    ops: Ints,
    far: Ints,
) -> Ints:
    ways, (dirty_ways, persisting_ways) = cache.shape[1], limits
    before = np.empty(ways, cache.dtype)

    def oldest(row: int, flags: int, value: int) -> int:
        """The last position at which these flags have this value, or -1."""
        position: int = ways - 1
        while position >= 0 and cache[row, position] & flags != value:
            position -= 1
        return position

    def count(row: int, flags: int, value: int) -> int:
        found = 0
        for position in range(ways):
            found += cache[row, position] & flags == value
        return found

    def write_back(row: int) -> None:
        """An access cleans one line at most: the oldest, or one that exceeds the limit."""
        line = oldest(row, _LAST, 0)
        if not cache[row, line] & _DIRTY:
            if count(row, _DIRTY | _LAST, _DIRTY) <= dirty_ways:
                return
            line = oldest(row, _DIRTY | _FIRST, _DIRTY | _FIRST)
            line = oldest(row, _DIRTY | _LAST, _DIRTY) if line < 0 else line
        cache[row, line] &= ~_DIRTY

    def touch(row: int, line: int, needed: int, fill: int, op: int) -> bool:
        """Bring a line into a set, and say whether it had the needed sectors."""
        at, flags = -1, 0
        for position in range(ways):
            at = max(at, position if cache[row, position] >> _LINE_SHIFT == line else -1)
            flags |= cache[row, position]
        victim = ways - 1
        if at < 0 and flags & (_FIRST | _LAST | _DIRTY) and cache[row, victim] != _EMPTY:
            victim = oldest(row, _FIRST | _DIRTY, _FIRST) if flags & _FIRST else -1
            victim = oldest(row, _LAST | _DIRTY, 0) if victim < 0 else victim
            victim = max(oldest(row, _LAST, 0), 0) if victim < 0 else victim
        if flags & _DIRTY:
            write_back(row)

        word = line << _LINE_SHIFT if at < 0 else cache[row, at]
        hit = word & needed == needed
        word = word & ~_FIRST | (0 if hit else fill) | (_DIRTY if op in (STORE, ATOMIC) else 0)
        word |= (
            _LAST if op == EVICT_LAST else _FIRST if op == EVICT_FIRST and not word & _LAST else 0
        )
        present, at = int(at >= 0), victim if at < 0 else at
        for position in range(ways):
            before[position] = cache[row, position]
        before[at] = word
        for position in range(ways):
            cache[row, position] = before[sources[present, at, position]]
        if op == EVICT_LAST and count(row, _LAST, _LAST) > persisting_ways:
            cache[row, oldest(row, _LAST, _LAST)] &= ~_LAST
        return bool(hit)

    def invalidate(row: int, line: int, passes_through: bool) -> None:
        """A far atomic passes through the copy's set even if there is no copy."""
        at = oldest(row, _EMPTY, line << _LINE_SHIFT)
        if at < 0 and not passes_through:
            return
        marked = oldest(row, _FIRST | _DIRTY, _FIRST)
        if at < 0 and marked >= 0 and cache[row, ways - 1] != _EMPTY:
            cache[row, marked] &= ~_FIRST  # A miss would have evicted this line.
        write_back(row)
        if at >= 0:
            for position in range(at, ways - 1):
                cache[row, position] = cache[row, position + 1]
            cache[row, ways - 1] = _EMPTY

    levels = np.full(len(lines), NEAR, np.int8)
    for i in range(len(lines)):
        if i % _AHEAD == 0:
            # Reading the next sets together overlaps the CPU's own misses, which doubles the speed.
            for j in range(i, min(i + _AHEAD, len(lines))):
                for row in (homes[j], copies[j] if far[j] else homes[j]):
                    before[0] |= cache[row, 0] | cache[row, -1]
        line, op, sector = lines[i], ops[i], wanted[i]
        needed, fill = sector, sector if op == STORE or (op == ATOMIC and far[i]) else filled[i]
        if far[i] and op != ATOMIC:
            # A copy is never dirty and never persists.
            hit = touch(copies[i], line, sector, fill, op if op == EVICT_FIRST else LOAD)
            if hit and op != STORE:
                continue
            needed = fill
        elif op in (STORE, ATOMIC) and copies[i] != homes[i]:
            invalidate(copies[i], line, bool(far[i]))
        levels[i] = DRAM if not touch(homes[i], line, needed, fill, op) else FAR if far[i] else NEAR
    return levels
