"""Timing every line of whole pages, which is what a slice hash is fitted on."""

from functools import partial

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.classify import classify_lines
from l2atlas.mapping.fast_map import FastMap
from l2atlas.mapping.memory import Memory
from l2atlas.mapping.sampling import map_slices
from l2atlas.models.hashes.page_keys import Labeller
from l2atlas.sizes import LINE_BYTES

_COUNTED_LINES = 16384
_UNEVEN = 1.5  # A slice with this many times the usual share, or so much less, is suspect.
_ATTEMPTS = 3


def labeller(timetable: Timetable, fast_map: FastMap) -> Labeller:
    return partial(classify_lines, timetable, fast_map, serial=fast_map.serial)


def even_labeller(
    timetable: Timetable, fast_map: FastMap, memory: Memory, rng: np.random.Generator
) -> Labeller:
    """By this fast map, or by a new one if it gives the slices uneven shares of the memory.

    A fast map now and then joins two close slices or splits one, and the hash would keep that.
    """
    counted = memory.addresses(np.arange(min(memory.lines, _COUNTED_LINES)))
    for _ in range(_ATTEMPTS - 1):
        if is_even(labeller(timetable, fast_map)(counted)):
            break
        fast_map = map_slices(timetable, memory, rng)
    return labeller(timetable, fast_map)


def is_even(slices: Ints) -> bool:
    shares = np.bincount(slices.ravel())
    return bool(shares.max() / _UNEVEN < np.median(shares) < shares.min() * _UNEVEN)


def label_pages(label: Labeller, start: int, pages: int, page_bytes: int) -> Ints:
    """[page, line], from the page at the address `start`."""
    return label(np.arange(start, start + pages * page_bytes, LINE_BYTES)).reshape(pages, -1)
