"""Mapping a buffer by its die's slice hash: the kept one, or one learned from the buffer."""

import numpy as np

from l2atlas.errors import NotSupportedError
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.fast_map import FastMap
from l2atlas.mapping.hash_cache import hash_cache
from l2atlas.mapping.hash_learning import even_labeller, is_even, label_pages
from l2atlas.mapping.hash_use import Hashed, apply_hash, span_of
from l2atlas.mapping.memory import Memory
from l2atlas.models.hashes.hash_fitting import fit_hash

_LEAST_PAGES, _MOST_PAGES = 8, 32  # To learn from. An H200's hash needs more than four.


def map_by_hash(
    timetable: Timetable, fast_map: FastMap, memory: Memory, rng: np.random.Generator
) -> Hashed | None:
    """None if no hash is at hand that holds for this memory. Then time every line."""
    span, page_bytes = span_of(memory), timetable.gpu.page_bytes
    if not span.start <= fast_map.lines.min() <= fast_map.lines.max() < span.stop:
        return None  # So small that the fast map was made on other lines.
    start = span.start + -span.start % page_bytes
    pages = min((span.stop - start) // page_bytes, _MOST_PAGES)
    cache = hash_cache(timetable.gpu.device.name)

    kept = cache.kept()
    if kept and kept.page_bytes == page_bytes:
        joins_slices = fast_map.slices > kept.slice_count and not is_even(kept.table)
        if not joins_slices and (hashed := apply_hash(kept, timetable, fast_map, memory, rng)):
            return hashed
    if pages < _LEAST_PAGES or pages <= cache.pages_in_vain:
        return None

    labels = label_pages(even_labeller(timetable, fast_map, memory, rng), start, pages, page_bytes)
    try:
        learned = fit_hash(labels).hash
    except NotSupportedError:
        hashed = None
    else:
        hashed = apply_hash(learned, timetable, fast_map, memory, rng)
    if hashed:
        cache.keep(learned)
    else:
        cache.pages_in_vain = pages
    return hashed
