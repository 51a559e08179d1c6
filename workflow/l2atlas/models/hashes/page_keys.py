"""The key of each page under a known hash, from the slices of a few of its lines."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.sizes import LINE_BYTES

Labeller = Callable[[Ints], Ints]  # The slice at each address.

NO_KEY = -1
LINES_PER_ROUND, MOST_LINES = 16, 64

_LEAD = 3  # Lines that a key must explain beyond the next best, to end the rounds early.
_MIN_EXPLAINED = 7 / 8
_PAGES_AT_ONCE = 32  # Their counts for all keys then stay in the CPU's cache.
_PAIRS = 128  # Pairs of lines with equal labels that are enough to single out a key.


class BestKeys(NamedTuple):
    keys: Ints
    explained: Ints  # The number of lines that each key explains.
    lead: Ints  # How many more that is than the next best key explains.


def best_keys(expected: Ints, labels: Ints) -> BestKeys:
    """`expected` is the slice at [offset, key], and `labels` the timed slice at [page, offset]."""
    parts = []
    for first in range(0, len(labels), _PAGES_AT_ONCE):
        batch = labels[first : first + _PAGES_AT_ONCE].astype(expected.dtype)
        hits = np.zeros((len(batch), expected.shape[1]), np.uint8)
        for by_key, by_page in zip(expected, batch.T, strict=True):
            hits += (by_key == by_page[:, None]).view(np.uint8)
        best = np.arange(len(batch)), hits.argmax(axis=1)
        explained = hits[best]
        hits[best] = 0
        parts.append((best[1], explained, explained - hits.max(axis=1)))
    return BestKeys(*np.concatenate(parts, axis=1))


def find_keys(known: SliceHash, span: range, label: Labeller, rng: np.random.Generator) -> Ints:
    """The key, or NO_KEY, of each page that `span`, a range of lines' addresses, touches.

    Pages get rounds of random lines until one key leads. Keys that still tie after MOST_LINES
    differ on hardly any line of the span, so the best one stands.
    """
    starts = pages_of(span, known.page_bytes)
    parts = np.clip([span.start - starts, span.stop - starts], 0, known.page_bytes)
    # All pages share their offsets, but for a first and a last that the span covers in part.
    bounds, kind = np.unique(parts.T, axis=0, return_inverse=True)
    offsets = np.array([random_offsets(rng, low, high, MOST_LINES) for low, high in bounds])
    labels = np.zeros((len(starts), MOST_LINES), np.uint16)
    keys, waiting = np.full(len(starts), NO_KEY), np.arange(len(starts))
    for timed in range(LINES_PER_ROUND, MOST_LINES + 1, LINES_PER_ROUND):
        new = slice(timed - LINES_PER_ROUND, timed)
        addresses = starts[waiting, None] + offsets[kind[waiting], new]
        labels[waiting, new] = label(addresses.ravel()).reshape(addresses.shape)
        for which in np.unique(kind[waiting]):
            pages = waiting[kind[waiting] == which]
            best = best_keys(known.under_every_key(offsets[which, :timed]), labels[pages, :timed])
            leads = (best.lead >= _LEAD) | (timed == MOST_LINES)
            settled = leads & (best.explained >= _MIN_EXPLAINED * timed)
            keys[pages[settled]] = best.keys[settled]
        if not len(waiting := np.flatnonzero(keys == NO_KEY)):
            break
    return keys


def key_without_names(known: SliceHash, offsets: Ints, labels: Ints) -> int:
    """The key of a page whose `labels` number the slices in some other way than the hash.

    It is one under which lines with equal labels share a slice. If several do, they differ only
    in what they call the slices.
    """
    order = np.argsort(labels, kind="stable")
    pairs = np.flatnonzero(labels[order[:-1]] == labels[order[1:]])
    pairs = pairs[:: max(1, len(pairs) // _PAIRS)]
    first, second = (known.under_every_key(offsets[order[pairs + step]]) for step in (0, 1))
    return int((first == second).sum(axis=0, dtype=np.uint16).argmax())


def pages_of(span: range, page_bytes: int) -> Ints:
    """The address of each page that the span touches."""
    return np.arange(span.start - span.start % page_bytes, span.stop, page_bytes)


def random_offsets(rng: np.random.Generator, low: int, high: int, count: int) -> Ints:
    """Of lines from `low` to `high`; they repeat only if there are fewer than `count`."""
    lines = (high - low) // LINE_BYTES
    chosen = rng.choice(lines, min(lines, count), replace=False)
    return low + np.resize(chosen, count) * LINE_BYTES
