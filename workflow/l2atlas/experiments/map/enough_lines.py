"""Letting the number of lines follow the number of slices that they show."""

import numpy as np

from l2atlas.models.slices.slice_count import may_have_missed_a_slice
from l2atlas.models.slices.slice_map import SliceMap
from l2atlas.models.statistics import lines_to_meet
from l2atlas.progress import say

_MAX_GROWTH = 4  # A user who asks for few lines wants a short run.


def more_lines(lines: int, die: SliceMap) -> int | None:
    """How many lines to measure instead, if `lines` may have missed a slice; it tells the user."""
    slices = die.slices
    if slices.status == "unresolved" or slices.partitions is None:
        return None
    # About as many slices were missed as were met by a single line.
    lone = int((np.bincount(slices.of_line) == 1).sum())
    needed = min(lines_to_meet(slices.count + lone), _MAX_GROWTH * lines)
    if needed <= lines or not may_have_missed_a_slice(slices.of_line, slices.partitions):
        return None
    say(f"{lines} lines met {slices.count} slices and may have missed some; measuring {needed}")
    return needed
