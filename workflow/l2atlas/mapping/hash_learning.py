"""Timing every line of whole pages, which is what a slice hash is fitted on."""

from functools import partial

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.classify import classify_lines
from l2atlas.mapping.fast_map import FastMap
from l2atlas.mapping.memory import Memory
from l2atlas.mapping.sampling import confirm_slices
from l2atlas.models.hashes.page_keys import Labeller
from l2atlas.sizes import LINE_BYTES


def confirmed_labeller(
    timetable: Timetable, fast_map: FastMap, memory: Memory, rng: np.random.Generator
) -> Labeller:
    """It sorts lines by a map whose slice count has been confirmed by repeating it."""
    return partial(classify_lines, timetable, confirm_slices(timetable, fast_map, memory, rng))


def label_pages(label: Labeller, start: int, pages: int, page_bytes: int) -> Ints:
    """[page, line], from the page at the address `start`."""
    return label(np.arange(start, start + pages * page_bytes, LINE_BYTES)).reshape(pages, -1)
