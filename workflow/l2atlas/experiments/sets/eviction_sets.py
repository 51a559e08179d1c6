"""Finding an eviction set for every set of every slice, and with them the set of any line."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from l2atlas.arrays import Ints, Mask
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.sets.bench import LAUNCHES, Bench
from l2atlas.models.cache.set_hash import UNKNOWN

ROUNDS = 72  # Two sets then differ in about 36 rounds, far more than noise makes one set differ.
_ATTEMPTS = 5
_BATCH_SHARE = 0.3  # Of a slice's capacity. Larger batches of random lines would evict themselves.
_PARTNER_LINES = 32


@dataclass(frozen=True)
class EvictionSets:
    bench: Bench
    lines: Ints  # [slice, set, way]

    @property
    def sets(self) -> int:
        return int(self.lines.shape[1])

    @property
    def ways(self) -> int:
        return int(self.lines.shape[2])

    def partners(self) -> Ints:
        """For each slice, the one in the other partition that holds the copies of its lines."""
        bench, partition = self.bench, self.bench.partition_of_slice
        evicted = np.zeros((len(partition), len(partition)))
        for holder, cover in enumerate(self.lines):
            homes = np.flatnonzero(partition != partition[holder])
            far = np.concatenate([bench.lines_of[home][:_PARTNER_LINES] for home in homes])
            missed = bench.misses([holder], [np.concatenate([far, cover.ravel(), far])])[0]
            evicted[homes, holder] = missed[-len(far) :].reshape(len(homes), -1).mean(axis=1)
        if np.any(np.sum(evicted > 0.5, axis=1) != 1) or np.any(
            (evicted > 0.5) != (evicted.T > 0.5)
        ):
            raise NotSupportedError(
                "the slices do not pair up to hold the copies of each other's lines"
            )
        return np.asarray(evicted.argmax(axis=1))

    def label(self, lines: Ints, partners: Ints | None = None) -> Ints:
        """The number of each line's set, or UNKNOWN. With `partners`, that of its copy."""
        holders = self.bench.slice_of_line[lines]
        groups = [np.unique(holders)]
        if partners is not None:
            # A far load also fills the line's home, so the partitions take turns.
            holders, partition = partners[holders], self.bench.partition_of_slice
            groups = [np.unique(holders[partition[holders] == side]) for side in (0, 1)]
        labels = np.full(len(lines), UNKNOWN)
        if partners is None:
            # The eviction sets cannot evict their own lines, whose sets are known anyway.
            known = np.full(len(self.bench.slice_of_line), UNKNOWN, np.int16)
            known[self.lines] = np.arange(self.sets)[:, None]
            labels[:] = known[lines]
        size = max(1, int(_BATCH_SHARE * self.lines[0].size))
        for slices in filter(len, groups):
            places = [
                np.flatnonzero((holders == number) & (labels == UNKNOWN)) for number in slices
            ]
            count = max(map(len, places)) // size + 1
            for batches in zip(*(np.array_split(each, count) for each in places), strict=True):
                found = self._label_batches(slices, [lines[batch] for batch in batches])
                labels[np.concatenate(batches)] = np.concatenate(found)
        return labels

    def _label_batches(self, slices: Ints, batches: list[Ints]) -> list[Ints]:
        """For each bit of a set's number, evict the sets that have it, and then the others."""
        weights = 1 << np.arange((self.sets - 1).bit_length())
        has_bit = np.arange(self.sets) & weights[:, None] > 0
        rounds = [[self.lines[s, half].ravel() for half in (*has_bit, *~has_bit)] for s in slices]
        labels = []
        for missed in self.bench.misses_in_rounds(slices, batches, rounds):
            ones, zeros = np.split(missed, 2)
            numbers = weights @ ones
            labels.append(
                np.where((ones != zeros).all(axis=0) & (numbers < self.sets), numbers, UNKNOWN)
            )
        return labels


def find_eviction_sets(bench: Bench, slice_lines: int, rng: np.random.Generator) -> EvictionSets:
    """`slice_lines` is roughly what a slice holds. Each needs three times as many in the buffer."""
    found: dict[int, Ints] = {}
    waiting = np.arange(len(bench.lines_of))

    def signatures(slices: Ints, count: int) -> tuple[list[Ints], list[Mask]]:
        """The lines that fill each slice, and which miss after each round of `count` others."""
        pools = [bench.lines_of[number][: 2 * slice_lines] for number in slices]
        covers = find_covers(bench, slices, pools)
        spares = [bench.lines_of[number][2 * slice_lines :] for number in slices]
        rounds = [list(rng.choice(spare, (ROUNDS, count))) for spare in spares]
        return covers, bench.misses_in_rounds(slices, covers, rounds)

    # With any likely number of ways, so many lines meet some of the sets and miss others.
    covers, missed = signatures(waiting, math.isqrt(slice_lines))
    ways = _count_ways(missed)
    if ways < 2:
        raise NotSupportedError("the lines do not fall into sets that evict their oldest line")
    # So many random lines meet half of the sets, which tells sets apart best.
    count = round(np.log(2) * np.median([len(cover) for cover in covers]) / ways)
    for _ in range(_ATTEMPTS):
        for number, cover, misses in zip(waiting, *signatures(waiting, count), strict=True):
            if (groups := _groups(misses, ways)) is not None:
                found[int(number)] = cover[groups]
        shapes = [lines.shape for lines in found.values()]
        usual = max(set(shapes), key=shapes.count, default=None)
        found = {number: lines for number, lines in found.items() if lines.shape == usual}
        if not len(waiting := np.setdiff1d(np.arange(len(bench.lines_of)), list(found))):
            return EvictionSets(bench, np.array([found[number] for number in sorted(found)]))
    raise NotSupportedError(
        f"in {len(waiting)} of {len(bench.lines_of)} slices the lines do not fall into equal sets "
        "that evict their oldest line"
    )


def find_covers(bench: Bench, slices: Ints, pools: list[Ints]) -> list[Ints]:
    """Lines that fill each slice exactly: those that are still there after its pool was loaded.

    They are timed newest first, so that all of a set's hits come before a miss evicts anything.
    """
    lists = [np.concatenate([pool, pool[::-1]]) for pool in pools]
    launches = zip(*(bench.misses(slices, lists) for _ in range(LAUNCHES)), strict=True)
    missed = [np.all(each, axis=0) for each in launches]
    return [pool[~miss[::-1][: len(pool)]] for pool, miss in zip(pools, missed, strict=True)]


def _count_ways(missed: list[Mask]) -> int:
    """The commonest number of lines that miss in exactly the same rounds, counted over lines.

    Such lines are a set: one more line in a full set evicts the oldest, whose miss evicts the next,
    and so on.
    """
    sizes = np.concatenate([np.bincount(distinct_columns(of_slice)[1]) for of_slice in missed])
    return int(np.bincount(sizes, weights=sizes).argmax())


def _groups(missed: Mask, ways: int) -> Ints | None:
    """[set, way]: the lines that missed in the same rounds, if they form groups of `ways`.

    A line that is not ours can hold a way for good. That set's group is short, and repeats a line.
    """
    signatures, kind = distinct_columns(missed)
    if len(signatures) < 2:
        return None
    tree = linkage(signatures, "average", metric="hamming")
    groups = fcluster(tree, math.ceil(len(kind) / ways), "maxclust")[kind]
    sizes = np.unique(groups, return_counts=True)[1][:, None]
    if sizes.max() > ways:
        return None
    # Once the lines are sorted by group, each group is one run of them.
    starts = np.cumsum(sizes, axis=0) - sizes
    return np.asarray(np.argsort(groups, kind="stable")[starts + np.arange(ways) % sizes])


def distinct_columns(missed: Mask) -> tuple[Mask, Ints]:
    """The different columns of [round, line], and which of them each line has."""
    # Byte strings sort much faster than the rows that `axis=0` would compare.
    packed = np.ascontiguousarray(np.packbits(missed.T, axis=1))
    _, first, kind = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    return missed.T[first], kind
