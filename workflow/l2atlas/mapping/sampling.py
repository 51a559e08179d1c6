"""Choosing lines that meet every slice of the die, and mapping them."""

from functools import cache
from typing import Any

import numpy as np

from l2atlas.gpu.context import Gpu
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.fast_map import FastMap, bring_into_l2, map_quickly
from l2atlas.mapping.memory import Memory
from l2atlas.models.statistics import lines_to_meet
from l2atlas.sizes import LINE_BYTES

_FIRST_GUESS = 100  # Slices. With more, a second sample is drawn.
_SPAN_BYTES = 2 << 20  # The hash spreads this many consecutive bytes evenly over the slices.


def map_slices(timetable: Timetable, memory: Memory, rng: np.random.Generator) -> FastMap:
    """The fast map of random lines of this memory.

    A small buffer may miss some slices or a whole partition, so a spare one is mapped instead.
    """
    pointer, size = memory.pointer, memory.size
    if size < _SPAN_BYTES:
        pointer, size = _spare(timetable.gpu).ptr, _SPAN_BYTES
    first, available = pointer // LINE_BYTES, size // LINE_BYTES

    def map_sample(slices: int) -> FastMap:
        picks = rng.choice(available, min(available, lines_to_meet(slices)), replace=False)
        lines = np.asarray((first + picks) * LINE_BYTES, np.uint64)
        bring_into_l2(timetable, lines)
        return map_quickly(timetable, lines, rng)

    fast_map = map_sample(_FIRST_GUESS)
    while len(fast_map.lines) < min(available, lines_to_meet(fast_map.slices)):
        fast_map = map_sample(fast_map.slices * 5 // 4)
    return fast_map


def confirm_slices(
    timetable: Timetable, fast_map: FastMap, memory: Memory, rng: np.random.Generator
) -> FastMap:
    """A fast map sometimes joins two close slices or splits one, so repeat it.

    If the repeat counts other slices, a third map is made, and the one with the median count wins.
    """
    again = map_slices(timetable, memory, rng)
    if again.slices == fast_map.slices:
        return fast_map
    return sorted([fast_map, again, map_slices(timetable, memory, rng)], key=lambda m: m.slices)[1]


@cache
def _spare(gpu: Gpu) -> Any:
    """It is kept for good, so it bypasses the caller's pool, where it could pin a large block."""
    return gpu.cupy.cuda.Memory(_SPAN_BYTES)
