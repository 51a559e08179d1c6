"""Finding what limits the copies of far lines that lie sparsely in memory."""

import math

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.experiments.sets.bench import Bench
from l2atlas.experiments.sets.eviction_sets import ROUNDS, distinct_columns, find_covers
from l2atlas.models.cache.address_map import AddressMap
from l2atlas.models.cache.directory import Directory, fit_directory
from l2atlas.sizes import LINE_BYTES

_APART_LINES = 32  # No entry covers more.
_LINES_PER_KEY = 128  # So many are tried, and about half of them find their set.
_HELD_PER_SPARE = 10  # With about seven ways, a round then meets half of the sets.


def find_directory(
    bench: Bench, address_map: AddressMap, ways: int, rng: np.random.Generator
) -> Directory | None:
    """As for the sets of a slice, far lines that miss in the same rounds share a set.

    None means that nothing but the sets limits the copies.
    """
    sets, first = address_map.sets, bench.search_lines
    covers, missed = [], []
    passes = _LINES_PER_KEY * address_map.keys.xors.size / (len(address_map.partner) * sets * ways)
    # A far load also fills the line's home, so the partitions take turns.
    for side in (0, 1) * math.ceil(passes):
        homes = np.flatnonzero(bench.partition_of_slice == side)
        holders = address_map.partner[homes]
        sparse = [first + _sparse_lines(bench, address_map, home, rng) for home in homes.tolist()]
        kept = find_covers(bench, holders, [lines[: 2 * sets * ways] for lines in sparse])
        held = np.median([len(lines) for lines in kept])
        if held > sets * (ways - 1):
            return None
        shape = ROUNDS, int(held / _HELD_PER_SPARE)
        rounds = [list(rng.choice(lines[2 * sets * ways :], shape)) for lines in sparse]
        covers += kept
        missed += bench.misses_in_rounds(holders, kept, rounds)

    lines, groups = [], []
    for number, (cover, misses) in enumerate(zip(covers, missed, strict=True)):
        kinds, count = distinct_columns(misses)[1], misses.sum(axis=0)
        # Lines that hardly ever miss, or hardly ever hit, look alike in any set.
        clear = (np.bincount(kinds)[kinds] > 1) & (np.minimum(count, ROUNDS - count) >= ROUNDS // 8)
        lines.append(cover[clear] - first)
        groups.append(kinds[clear] * len(covers) + number)
    chunk, xors = address_map.hash.layout.chunk, address_map.keys.xors
    pieces, indices = address_map.pieces_and_indices(np.concatenate(lines))
    mask, keys = fit_directory(pieces, indices, np.concatenate(groups), chunk, xors.size)
    count = int(keys.max() // chunk + 1) << mask.bit_count()
    return Directory(count, math.ceil(held / count), mask, keys.reshape(xors.shape))


def _sparse_lines(
    bench: Bench, address_map: AddressMap, home: int, rng: np.random.Generator
) -> Ints:
    """Random lines of a slice, in an order in which their copies fill all sets evenly."""
    lines = rng.permutation(np.flatnonzero(bench.slice_of_line[bench.search_lines :] == home))
    lines = rng.permutation(lines[np.unique(lines // _APART_LINES, return_index=True)[1]])
    copies = address_map.places(lines * LINE_BYTES).copy
    by_set = np.argsort(copies, kind="stable")
    turns = np.arange(len(lines)) - np.searchsorted(copies[by_set], copies[by_set])
    return np.asarray(lines[by_set][np.argsort(turns, kind="stable")])
