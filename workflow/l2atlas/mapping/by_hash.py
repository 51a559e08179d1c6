"""Mapping a buffer by its die's slice hash, and a few timed lines of each page."""

from dataclasses import replace
from functools import partial

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import NotSupportedError
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.agreement import agrees
from l2atlas.mapping.classify import classify_lines
from l2atlas.mapping.fast_map import FastMap
from l2atlas.mapping.hash_cache import load_hash, save_hash
from l2atlas.mapping.hash_learning import label_pages
from l2atlas.mapping.memory import Memory
from l2atlas.mapping.sampling import confirm_slices
from l2atlas.models.hashes.hash_fitting import fit_hash
from l2atlas.models.hashes.page_keys import NO_KEY, find_keys, key_without_names, random_offsets
from l2atlas.models.hashes.slice_hash import SliceHash, count_pairs
from l2atlas.sizes import LINE_BYTES

_MIN_PAGES, _MAX_PAGES = 8, 32  # To learn from. An H200's hash needs more than four.
_NAMING_LINES = 768
_MIN_AGREEMENT = 0.95  # With timed lines. A wrong key or another hash gives a half or less.
_MAX_SHARE_WITHOUT_KEY = 0.05  # Of the pages, not counting the first and the last.


def map_by_hash(
    timetable: Timetable, fast_map: FastMap, memory: Memory, rng: np.random.Generator
) -> tuple[FastMap, Ints] | None:
    """The fast map with the slices of the hash, and each line's slice; None if no hash holds.

    The cached hash is tried first, and then one learned from this memory.
    """
    span, gpu = _span_of(memory), timetable.gpu
    if not span.start <= fast_map.lines.min() <= fast_map.lines.max() < span.stop:
        return None  # The buffer is so small that the fast map was made on other lines.
    if known := load_hash(gpu):
        if known.slice_count != fast_map.slices:
            fast_map = confirm_slices(timetable, fast_map, memory, rng)
        # A hash with fewer slices than a confirmed map has joined two, and is learned again.
        complete = known.slice_count >= fast_map.slices
        if complete and (hashed := _apply(known, timetable, fast_map, memory, rng)):
            return hashed

    start = span.start + -span.start % gpu.page_bytes
    pages = min((span.stop - start) // gpu.page_bytes, _MAX_PAGES)
    if pages < _MIN_PAGES:
        return None
    fast_map = confirm_slices(timetable, fast_map, memory, rng)
    labels = label_pages(partial(classify_lines, timetable, fast_map), start, pages, gpu.page_bytes)
    try:
        learned = fit_hash(labels).hash
    except NotSupportedError:
        return None
    if hashed := _apply(learned, timetable, fast_map, memory, rng):
        save_hash(gpu, learned)
    return hashed


def _apply(
    known: SliceHash,
    timetable: Timetable,
    fast_map: FastMap,
    memory: Memory,
    rng: np.random.Generator,
) -> tuple[FastMap, Ints] | None:
    label, span = partial(classify_lines, timetable, fast_map), _span_of(memory)
    page_bytes, shape = known.page_bytes, (known.slice_count, fast_map.slices)
    pages = [
        range(max(start, span.start), min(start + page_bytes, span.stop), LINE_BYTES)
        for start in range(span.start - span.start % page_bytes, span.stop, page_bytes)
    ]

    # Each fast map numbers the slices anew. One page gives its number for each of the hash's.
    page = max(pages, key=len)
    addresses = random_offsets(rng, page.start, page.stop, _NAMING_LINES)
    offsets, timed = addresses % page_bytes, label(addresses)
    key = key_without_names(known, offsets, timed)
    naming = count_pairs(known.slices(np.array(key), offsets), timed, shape)
    if not _pairs_agree(naming):
        return None
    keys = find_keys(known.renamed(naming.argmax(axis=1)), span, label, rng)
    without_key = np.flatnonzero(keys == NO_KEY)
    if len(without_key) > 2 + _MAX_SHARE_WITHOUT_KEY * len(keys):
        return None

    # The fast map's lines played no part in finding the keys, so they check them.
    first = span.start % page_bytes // LINE_BYTES
    slices = known.whole_pages(keys).ravel()[first : first + len(span)]
    sample = (fast_map.lines.astype(np.int64) - span.start) // LINE_BYTES
    keyed = keys[(first + sample) * LINE_BYTES // page_bytes] != NO_KEY
    checked = count_pairs(slices[sample[keyed]], fast_map.slice_of_line[keyed], shape)
    pairs = naming + checked
    if not (_pairs_agree(checked) and _pairs_agree(pairs) and pairs.any(axis=1).all()):
        return None

    for place in without_key:
        addresses = np.array(pages[place])
        slices[(addresses - span.start) // LINE_BYTES] = pairs.argmax(axis=0)[label(addresses)]
    cycles = {op: table[:, pairs.argmax(axis=1)] for op, table in fast_map.cycles.items()}
    renumbered = replace(fast_map, slice_of_line=slices[sample], cycles=cycles)
    return (renumbered, slices) if agrees(timetable, renumbered, memory, slices, rng) else None


def _span_of(memory: Memory) -> range:
    """The addresses of its lines."""
    start = memory.pointer - memory.lead
    return range(start, start + memory.lines * LINE_BYTES, LINE_BYTES)


def _pairs_agree(pairs: Ints) -> bool:
    """Whether lines of one slice of the hash were timed as one slice."""
    return bool(pairs.any() and pairs.max(axis=1).sum() >= _MIN_AGREEMENT * pairs.sum())
