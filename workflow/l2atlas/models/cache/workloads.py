"""The traces that a cache model is scored on.

An observation stores only a trace's name and size, so these must never change. For the same reason
they use a hash of their own, where NumPy's generators promise no stable stream.
"""

from typing import NamedTuple

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.sizes import LINE_BYTES

OPS = ("load", "store", "atomic", "evict_first", "evict_last")
LOAD, STORE, ATOMIC, EVICT_FIRST, EVICT_LAST = range(len(OPS))
SECTOR_BYTES = 32

# The share of each of OPS in each kind of trace.
_LOADS = (1, 0, 0, 0, 0)
KINDS = {
    "random": _LOADS,
    "cyclic": _LOADS,
    "strided": _LOADS,
    "zipf": _LOADS,
    "sectors": _LOADS,
    "hints": (0.7, 0, 0, 0.2, 0.1),
    "stores": (0.7, 0.2, 0.1, 0, 0),
    "both_partitions": (0.7, 0.2, 0.1, 0, 0),
}
STRIDE_LINES = 8
_LOWEST_RANK = 64


class Trace(NamedTuple):
    addresses: Ints
    ops: Ints
    partitions: Ints  # Of the SM that makes each access.


def workload(kind: str, lines: int, accesses: int, partition: int = 0) -> Trace:
    """A trace over `lines` lines. Only the kind `sectors` goes past the first sector of each."""
    sectors, ops = np.zeros(accesses, np.int64), np.full(accesses, LOAD)
    if kind == "cyclic":
        chosen = np.resize(shuffled(lines), accesses)
    elif kind == "strided":
        chosen = np.arange(accesses) % lines * STRIDE_LINES
    elif kind == "zipf":
        # Each doubling of the rank is equally likely, which is Zipf's law with exponent 1. Ranks
        # start above 1, or one SM could not hold all the accesses to the hottest line.
        octaves = max(1, (lines // _LOWEST_RANK).bit_length())
        octave = (uniform(accesses, seed=2) * octaves).astype(np.int64)
        ranks = np.ldexp(_LOWEST_RANK * (1 + uniform(accesses, seed=1)), octave)
        chosen = shuffled(lines)[ranks.astype(np.int64) % lines]
    else:
        chosen = (uniform(accesses, seed=1) * lines).astype(np.int64)
    if kind == "sectors":
        sectors = (uniform(accesses, seed=2) * (LINE_BYTES // SECTOR_BYTES)).astype(np.int64)
    if KINDS[kind] != _LOADS:
        ops = np.searchsorted(np.cumsum(KINDS[kind])[:-1], uniform(accesses, seed=3), side="right")
    partitions = np.full(accesses, partition)
    if kind == "both_partitions":
        partitions[: accesses * 15 // 16] ^= 1
    return Trace(chosen * LINE_BYTES + sectors * SECTOR_BYTES, ops, partitions)


def shuffled(count: int) -> Ints:
    return np.argsort(uniform(count, seed=0))


def uniform(count: int, seed: int) -> Floats:
    """Numbers in [0, 1), by SplitMix64 of a counter."""
    bits = (np.arange(1, count + 1, dtype=np.uint64) + (seed << 32)) * 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return np.asarray(((bits ^ bits >> 31) >> 11) / 2**53)
