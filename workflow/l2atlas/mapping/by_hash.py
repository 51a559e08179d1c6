"""Mapping a buffer by its die's slice hash: the cached one, or one learned from the buffer."""

import numpy as np

from l2atlas.errors import NotSupportedError
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.fast_map import FastMap
from l2atlas.mapping.hash_cache import hash_cache
from l2atlas.mapping.hash_learning import label_pages, labeller
from l2atlas.mapping.hash_use import Hashed, apply_hash, span_of
from l2atlas.mapping.memory import Memory
from l2atlas.mapping.sampling import confirm_slices
from l2atlas.models.hashes.hash_fitting import fit_hash

_MIN_PAGES, _MAX_PAGES = 8, 32  # To learn from. An H200's hash needs more than four.


def map_by_hash(
    timetable: Timetable, fast_map: FastMap, memory: Memory, rng: np.random.Generator
) -> Hashed | None:
    """None if no hash holds for this memory. The caller must then time every line."""
    span = span_of(memory)
    if not span.start <= fast_map.lines.min() <= fast_map.lines.max() < span.stop:
        return None  # The buffer is so small that the fast map was made on other lines.
    known = hash_cache(timetable.gpu.device.name).load()
    if known and known.page_bytes == timetable.gpu.page_bytes:
        if known.slice_count != fast_map.slices:
            fast_map = confirm_slices(timetable, fast_map, memory, rng)
        # A hash with fewer slices than a confirmed map has joined two, and is learned again.
        complete = known.slice_count >= fast_map.slices
        if complete and (hashed := apply_hash(known, timetable, fast_map, memory, rng)):
            return hashed
    return _learn_and_apply(timetable, fast_map, memory, rng)


def _learn_and_apply(
    timetable: Timetable, fast_map: FastMap, memory: Memory, rng: np.random.Generator
) -> Hashed | None:
    span, page_bytes = span_of(memory), timetable.gpu.page_bytes
    start = span.start + -span.start % page_bytes
    pages = min((span.stop - start) // page_bytes, _MAX_PAGES)
    cache = hash_cache(timetable.gpu.device.name)
    if pages < _MIN_PAGES or pages <= cache.pages_without_hash:
        return None

    fast_map = confirm_slices(timetable, fast_map, memory, rng)
    labels = label_pages(labeller(timetable, fast_map), start, pages, page_bytes)
    try:
        learned = fit_hash(labels).hash
    except NotSupportedError:
        hashed = None
    else:
        hashed = apply_hash(learned, timetable, fast_map, memory, rng)
    if hashed:
        cache.save(learned)
    else:
        cache.pages_without_hash = pages
    return hashed
