"""The slice of every line of a buffer, from a given hash and a few timed lines of each page."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.agreement import agrees
from l2atlas.mapping.fast_map import FastMap
from l2atlas.mapping.hash_learning import labeller
from l2atlas.mapping.memory import Memory
from l2atlas.models.hashes.page_keys import (
    NO_KEY,
    find_keys,
    key_without_names,
    pages_of,
    random_offsets,
)
from l2atlas.models.hashes.slice_hash import SliceHash, count_pairs
from l2atlas.sizes import LINE_BYTES

_NAMING_LINES = 768
_MIN_AGREEMENT = 0.95  # With timed lines. A wrong key or another hash gives a half or less.
_MAX_SHARE_WITHOUT_KEY = 0.05  # Of the pages, not counting the first and the last.


class Hashed(NamedTuple):
    fast_map: FastMap  # With the slices of the hash.
    slice_of_line: Ints


def apply_hash(
    known: SliceHash,
    timetable: Timetable,
    fast_map: FastMap,
    memory: Memory,
    rng: np.random.Generator,
) -> Hashed | None:
    """None if the hash does not hold for this memory, in which the fast map's lines must lie."""
    label, span = labeller(timetable, fast_map), span_of(memory)
    pages = _pages_within(span, known.page_bytes)
    shape = known.slice_count, fast_map.slices

    # Each fast map numbers the slices anew. One page gives its number for each of the hash's.
    page = max(pages, key=len)
    addresses = random_offsets(rng, page.start, page.stop, _NAMING_LINES)
    offsets, timed = addresses % known.page_bytes, label(addresses)
    key = key_without_names(known, offsets, timed)
    naming = count_pairs(known.slices(np.array(key), offsets), timed, shape)
    if not _pairs_agree(naming):
        return None
    keys = find_keys(known.renamed(naming.argmax(axis=1)), span, label, rng)
    without_key = np.flatnonzero(keys == NO_KEY)
    if len(without_key) > 2 + _MAX_SHARE_WITHOUT_KEY * len(keys):
        return None

    # The fast map's lines played no part in finding the keys, so they check them.
    first = span.start % known.page_bytes // LINE_BYTES
    slices = known.whole_pages(keys).ravel()[first : first + len(span)]
    sample = (fast_map.lines.astype(np.int64) - span.start) // LINE_BYTES
    keyed = keys[(first + sample) * LINE_BYTES // known.page_bytes] != NO_KEY
    checked = count_pairs(slices[sample[keyed]], fast_map.slice_of_line[keyed], shape)
    pairs = naming + checked
    if not (_pairs_agree(checked) and _pairs_agree(pairs) and pairs.any(axis=1).all()):
        return None

    for page in (pages[place] for place in without_key):
        addresses = np.arange(page.start, page.stop, LINE_BYTES)
        slices[(addresses - span.start) // LINE_BYTES] = pairs.argmax(axis=0)[label(addresses)]
    cycles = {op: table[:, pairs.argmax(axis=1)] for op, table in fast_map.cycles.items()}
    renumbered = replace(fast_map, slice_of_line=slices[sample], cycles=cycles)
    holds = agrees(timetable, renumbered, memory, slices, rng)
    return Hashed(renumbered, slices) if holds else None


def span_of(memory: Memory) -> range:
    """The addresses of its lines."""
    start = memory.pointer - memory.lead
    return range(start, start + memory.lines * LINE_BYTES, LINE_BYTES)


def _pages_within(span: range, page_bytes: int) -> list[range]:
    return [
        range(max(start, span.start), min(start + page_bytes, span.stop), LINE_BYTES)
        for start in pages_of(span, page_bytes).tolist()
    ]


def _pairs_agree(pairs: Ints) -> bool:
    """Whether lines of one slice of the hash were timed as one slice."""
    return bool(pairs.any() and pairs.max(axis=1).sum() >= _MIN_AGREEMENT * pairs.sum())
