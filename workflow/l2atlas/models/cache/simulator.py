"""Playing a trace on L2. docs/experiments/sets.md states the rules in words.

Numba's cache notices changes only in a function's own file, so all that `_play` calls is here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import njit

from l2atlas.arrays import Ints, Mask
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
_ENTRY, _COPIES, _LAST_REQUEST = range(3)  # What a way of the directory holds.
_NONE = -1
_AHEAD = 128
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _compiled(function: _Function) -> _Function:
    """Counting references to the arrays would take most of the time, so these allocate none."""
    return cast(_Function, njit(function, cache=True, forceinline=True, _nrt=False))


@dataclass(frozen=True)
class Rules:
    ways: int
    policy: str
    dirty_ways: int
    persisting_ways: int
    fill_bytes: int  # What a miss brings in.
    directory_ways: int = 0  # With 0, no directory limits the copies.


class Sets(NamedTuple):
    """Each row of `lines` is a set, newest line first."""

    lines: Ints
    sources: Ints  # [whether it hit, position accessed, position]: whence each way is refilled.
    scratch: Ints  # As long as a set.
    dirty_ways: int
    persisting_ways: int


class Listings(NamedTuple):
    """The directory of copies. A request is the number of its access in the trace."""

    ways: Ints  # [set, position, field]. The newest entry is first, and the last way is a spare.
    request_of_line: Ints  # The one that made its copy.
    earlier: Ints  # For each request, the one before it in its entry.


def simulate(rules: Rules, trace: Trace, places: Places, *, full: bool) -> Ints:
    """The level that serves each access. A `full` cache starts with other lines in every way."""
    lines, wanted, filled = sector_masks(trace, rules.fill_bytes)
    far = places.partition != trace.partitions
    places = Places(*(np.ascontiguousarray(of, np.int32) for of in places))
    # The directory takes most of the time, and changes nothing unless one of its sets fills.
    ways = rules.directory_ways
    limited = ways > 0 and _can_fill(_empty_listings(ways, places, 0), places, far)
    if limited:
        lines = np.unique(lines, return_inverse=True)[1]
    listings = _empty_listings(ways, places, len(lines) * limited)

    # The narrower type is almost twice as fast, since the CPU's cache then holds more of it.
    word = np.int32 if lines.max(initial=0) < 1 << 31 - _LINE_SHIFT else np.int64
    rows = 1 + max(places.home.max(initial=0), places.copy.max(initial=0))
    held = np.full((rows, rules.ways), _OTHER_LINE if full else _EMPTY, word)
    sources = _sources_after_access(rules.policy, rules.ways)
    sets = Sets(held, sources, held[0].copy(), rules.dirty_ways, rules.persisting_ways)
    levels, ops = np.full(len(lines), NEAR, np.int8), trace.ops.astype(np.int8)
    _play(sets, listings, limited, places, lines.astype(word), wanted, filled, ops, far, levels)
    return levels


def sector_masks(trace: Trace, fill_bytes: int) -> tuple[Ints, Ints, Ints]:
    """Each access's line, and as bits its sector and those that a miss brings in with it."""
    sectors, fill = (
        np.arange(LINE_BYTES // SECTOR_BYTES, dtype=np.uint8),
        fill_bytes // SECTOR_BYTES,
    )
    sector = trace.addresses.astype(np.uint8) % LINE_BYTES // SECTOR_BYTES
    filled = 2**fill - 1 << sectors - sectors % fill
    return trace.addresses // LINE_BYTES, 1 << sector, filled[sector]


def _sources_after_access(policy: str, ways: int) -> Ints:
    """A miss moves its way to the front under every policy, as a hit does under LRU."""
    moves = [_positions_after_hit(name, ways) for name in ("lru", policy)]
    return np.argsort(moves, axis=2).astype(np.uint8)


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


@_compiled
def _oldest(sets: Sets, row: int, flags: int, value: int) -> int:
    """The last position at which these flags have this value, or -1."""
    position: int = sets.lines.shape[1] - 1
    while position >= 0 and sets.lines[row, position] & flags != value:
        position -= 1
    return position


@_compiled
def _count(sets: Sets, row: int, flags: int, value: int) -> int:
    found = 0
    for position in range(sets.lines.shape[1]):
        found += sets.lines[row, position] & flags == value
    return found


@_compiled
def _write_back(sets: Sets, row: int) -> None:
    """An access cleans one line at most: the oldest, or one that exceeds the limit."""
    line = _oldest(sets, row, _LAST, 0)
    if not sets.lines[row, line] & _DIRTY:
        if _count(sets, row, _DIRTY | _LAST, _DIRTY) <= sets.dirty_ways:
            return
        line = _oldest(sets, row, _DIRTY | _FIRST, _DIRTY | _FIRST)
        line = _oldest(sets, row, _DIRTY | _LAST, _DIRTY) if line < 0 else line
    sets.lines[row, line] &= ~_DIRTY


@_compiled
def _touch(sets: Sets, row: int, line: int, needed: int, fill: int, op: int) -> tuple[bool, int]:
    """Bring a line into a set. Gives whether it had the needed sectors, and the victim or -1."""
    lines, ways = sets.lines, sets.lines.shape[1]
    at, flags = -1, 0
    for position in range(ways):
        at = max(at, position if lines[row, position] >> _LINE_SHIFT == line else -1)
        flags |= lines[row, position]
    victim = ways - 1
    if at < 0 and flags & (_FIRST | _LAST | _DIRTY) and lines[row, victim] != _EMPTY:
        victim = _oldest(sets, row, _FIRST | _DIRTY, _FIRST) if flags & _FIRST else -1
        victim = _oldest(sets, row, _LAST | _DIRTY, 0) if victim < 0 else victim
        victim = max(_oldest(sets, row, _LAST, 0), 0) if victim < 0 else victim
    if flags & _DIRTY:
        _write_back(sets, row)

    word = line << _LINE_SHIFT if at < 0 else lines[row, at]
    hit = word & needed == needed
    word = word & ~_FIRST | (0 if hit else fill) | (_DIRTY if op in (STORE, ATOMIC) else 0)
    word |= _LAST if op == EVICT_LAST else _FIRST if op == EVICT_FIRST and not word & _LAST else 0
    present, at = int(at >= 0), victim if at < 0 else at
    lost = -1 if present else lines[row, at] >> _LINE_SHIFT
    for position in range(ways):
        sets.scratch[position] = lines[row, position]
    sets.scratch[at] = word
    for position in range(ways):
        lines[row, position] = sets.scratch[sets.sources[present, at, position]]
    if op == EVICT_LAST and _count(sets, row, _LAST, _LAST) > sets.persisting_ways:
        lines[row, _oldest(sets, row, _LAST, _LAST)] &= ~_LAST
    return bool(hit), lost


@_compiled
def _invalidate(sets: Sets, row: int, line: int, passes_through: bool) -> None:
    """A far atomic passes through the copy's set even if there is no copy."""
    at = _oldest(sets, row, _EMPTY, line << _LINE_SHIFT)
    if at < 0 and not passes_through:
        return
    marked = _oldest(sets, row, _FIRST | _DIRTY, _FIRST)
    if at < 0 and marked >= 0 and sets.lines[row, -1] != _EMPTY:
        sets.lines[row, marked] &= ~_FIRST  # A miss would have evicted this line.
    _write_back(sets, row)
    if at >= 0:
        for position in range(at, sets.lines.shape[1] - 1):
            sets.lines[row, position] = sets.lines[row, position + 1]
        sets.lines[row, -1] = _EMPTY


@_compiled
def _mark_evict_first(sets: Sets, row: int, line: int, as_newest: bool) -> None:
    at = _oldest(sets, row, _EMPTY | _LAST, line << _LINE_SHIFT)
    if at >= 0:
        word = sets.lines[row, at] | _FIRST
        while at and as_newest:
            sets.lines[row, at] = sets.lines[row, at - 1]
            at -= 1
        sets.lines[row, at] = word


def _empty_listings(ways: int, places: Places, lines: int) -> Listings:
    shapes = (1 + places.directory_set.max(initial=0), ways + 1, 3), lines, len(places.home)
    return Listings(*(np.full(shape, _NONE, np.int32) for shape in shapes))


@_compiled
def _can_fill(listings: Listings, places: Places, far: Mask) -> bool:
    """Whether the far accesses have enough entries to fill a set. `listings` is scratch."""
    for access in range(len(far)):
        if far[access]:
            at = _find(listings, places, access)
            if at >= listings.ways.shape[1] - 2:
                return True
            listings.ways[places.directory_set[access], at, _ENTRY] = places.entry[access]
    return False


@_compiled
def _find(listings: Listings, places: Places, access: int) -> int:
    """The position of an access's entry in its set, or else the first free one."""
    row, at = places.directory_set[access], 0
    while _NONE != listings.ways[row, at, _ENTRY] != places.entry[access]:
        at += 1
    return at


@_compiled
def _move(listings: Listings, row: int, source: int, target: int) -> None:
    for field in range(3):
        listings.ways[row, target, field] = listings.ways[row, source, field]


@_compiled
def _make_room(listings: Listings, sets: Sets, places: Places, lines: Ints, row: int) -> None:
    """A full set is left with room for one entry.

    The lines of a dropped entry lose their copies, and their homes become the first to be evicted.
    """
    spare = listings.ways.shape[1] - 1
    for position in (spare, spare - 1):
        request = listings.ways[row, position, _LAST_REQUEST]
        listings.ways[row, position] = _NONE
        while request != _NONE:
            line = lines[request]
            if listings.request_of_line[line] == request:
                listings.request_of_line[line] = _NONE
                _invalidate(sets, places.copy[request], line, False)
                _mark_evict_first(sets, places.home[request], line, places.first_of_entry[request])
            request = listings.earlier[request]


@_compiled
def _list_copy(listings: Listings, sets: Sets, places: Places, lines: Ints, request: int) -> None:
    """A full set makes room, unless this request renews its oldest entry."""
    ways, row, at = listings.ways, places.directory_set[request], _find(listings, places, request)
    oldest = ways.shape[1] - 2
    makes_room = ways[row, oldest, _ENTRY] != _NONE and at != oldest
    copies = max(ways[row, at, _COPIES], 0) + (listings.request_of_line[lines[request]] == _NONE)
    listings.earlier[request] = ways[row, at, _LAST_REQUEST]
    listings.request_of_line[lines[request]] = request
    for position in range(at, 0, -1):
        _move(listings, row, position - 1, position)
    ways[row, 0, _ENTRY], ways[row, 0, _COPIES] = places.entry[request], copies
    ways[row, 0, _LAST_REQUEST] = request
    if makes_room:
        _make_room(listings, sets, places, lines, row)


@_compiled
def _unlist_copy(
    listings: Listings, sets: Sets, places: Places, lines: Ints, holder: int, line: int
) -> bool:
    """A line has left a set of L2. Says whether it was a copy, which its home then hears of."""
    request = listings.request_of_line[line] if line >= 0 else _NONE
    if request == _NONE or places.copy[request] != holder:
        return False
    row, at = places.directory_set[request], _find(listings, places, request)
    listings.request_of_line[line] = _NONE
    listings.ways[row, at, _COPIES] -= 1
    _make_room(listings, sets, places, lines, row)
    if listings.ways[row, at, _COPIES] == 0:
        for position in range(at, listings.ways.shape[1] - 1):
            _move(listings, row, position + 1, position)
    return True


@_compiled
def _play(
    sets: Sets,
    listings: Listings,
    limited: bool,
    places: Places,
    lines: Ints,
    wanted: Ints,
    filled: Ints,
    ops: Ints,
    far: Mask,
    levels: Ints,
) -> None:
    for i in range(len(lines)):
        if i % _AHEAD == 0:
            # Reading the next sets together overlaps the CPU's own misses, which doubles the speed.
            for j in range(i, min(i + _AHEAD, len(lines))):
                for row in (places.home[j], places.copy[j] if far[j] else places.home[j]):
                    sets.scratch[0] |= sets.lines[row, 0] | sets.lines[row, -1]
        line, op, sector, home, copy = lines[i], ops[i], wanted[i], places.home[i], places.copy[i]
        needed, fill = sector, sector if op == STORE or (op == ATOMIC and far[i]) else filled[i]
        copied, lost = far[i] and op != ATOMIC, -1
        if copied:
            # A copy is never dirty and never persists.
            hit, lost = _touch(sets, copy, line, sector, fill, op if op == EVICT_FIRST else LOAD)
            if hit and op != STORE:
                continue
            needed = fill
        elif op in (STORE, ATOMIC) and copy != home:
            _invalidate(sets, copy, line, bool(far[i]))
            lost = line
        if limited:
            was_copy = _unlist_copy(listings, sets, places, lines, copy, lost)
            if far[i] and op == ATOMIC and not was_copy:
                _make_room(listings, sets, places, lines, places.directory_set[i])

        hit, lost = _touch(sets, home, line, needed, fill, op)
        levels[i] = DRAM if not hit else FAR if far[i] else NEAR
        if limited:
            _unlist_copy(listings, sets, places, lines, home, lost)
            if copied:
                _list_copy(listings, sets, places, lines, i)
