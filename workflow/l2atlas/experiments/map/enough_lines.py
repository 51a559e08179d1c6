"""Letting the number of lines follow the number of slices that they show."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from l2atlas.models.slices.finding import Slices
from l2atlas.models.statistics import lines_to_meet
from l2atlas.progress import say

Outcome = TypeVar("Outcome")

_MOST_GROWTH = 4  # Whoever asks for few lines wants a short run.


def with_enough_lines(
    lines: int, measure: Callable[[int], tuple[Outcome, Slices | None]]
) -> Outcome:
    """Measure; and again with more lines, if for want of them the count is only a lower bound."""
    outcome, slices = measure(lines)
    if slices is None or slices.status != "lower_bound":
        return outcome
    # The slices that were missed may be as many as those that a single line met.
    lone = int((np.bincount(slices.of_line) == 1).sum())
    needed = min(lines_to_meet(slices.count + lone), _MOST_GROWTH * lines)
    if needed <= lines:
        return outcome
    say(f"{lines} lines met {slices.count} slices and may have missed some; measuring {needed}")
    return measure(needed)[0]
