"""The key of each page under a known hash, from the slices of a few of its lines."""

from collections.abc import Callable

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.sizes import LINE_BYTES

Labeller = Callable[[Ints], Ints]  # The slice at each address.

NO_KEY = -1
LINES_PER_ROUND, MOST_LINES = 16, 64

_LEAD = 3  # Lines that a key must explain beyond the next best, to end the rounds early.
_MIN_EXPLAINED = 7 / 8
_PAIRS = 128  # Pairs of lines with equal labels that are enough to single out a key.


def lines_explained(expected: Ints, labels: Ints) -> Ints:
    """For each key. `expected` is the slice at [offset, key], and `labels` the timed slices."""
    return np.asarray((expected == labels[:, None]).sum(axis=0, dtype=np.uint8))


def find_keys(known: SliceHash, span: range, label: Labeller, rng: np.random.Generator) -> Ints:
    """The key, or NO_KEY, of each page that `span`, a range of lines' addresses, touches.

    Pages get rounds of random lines until one key leads. Keys that still tie after MOST_LINES
    differ on hardly any line of the span, so the best one stands.
    """
    starts = np.arange(span.start - span.start % known.page_bytes, span.stop, known.page_bytes)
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
        expected = [known.under_every_key(of_kind[:timed]) for of_kind in offsets]
        for page in waiting:
            explained = lines_explained(expected[kind[page]], labels[page, :timed])
            best = int(explained.max())
            leads = timed == MOST_LINES or np.count_nonzero(explained > best - _LEAD) == 1
            if leads and best >= _MIN_EXPLAINED * timed:
                keys[page] = explained.argmax()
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


def random_offsets(rng: np.random.Generator, low: int, high: int, count: int) -> Ints:
    """Of lines from `low` to `high`; they repeat only if there are fewer than `count`."""
    lines = (high - low) // LINE_BYTES
    chosen = rng.choice(lines, min(lines, count), replace=False)
    return low + np.resize(chosen, count) * LINE_BYTES
