"""Deciding which turns were disturbed, and repeating them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask


class TurnStatus(IntEnum):
    GOOD = 0
    CLOCK_MOVED = 1
    PREEMPTED = 2


@dataclass(frozen=True)
class Screened:
    status: Ints
    attempts: Ints
    reference_mhz: float


def stalled(
    short: Ints, long: Ints, short_steps: int, long_steps: int, tolerance_cycles: float
) -> Mask:
    """Which turns hold a window that was interrupted; the windows are [turn, line].

    The cycle counter runs on while a block is preempted. The two windows of a line then imply
    different latencies, where otherwise they differ by the same overhead on every line.
    """
    if len(short) == 0:
        return np.zeros(0, np.bool_)
    excess = long / long_steps - short / short_steps
    return np.asarray((np.abs(excess - np.median(excess)) > tolerance_cycles).any(axis=1))


def repeat_disturbed(
    measure: Callable[[Mask], tuple[Floats, Mask]],
    shape: tuple[int, ...],
    attempts: int,
    clock_tolerance: float,
) -> Screened:
    """Measure a grid of turns, then repeat those that were preempted or ran at another clock.

    `measure` runs the turns that are marked, and returns the clock in MHz and the preemption
    flag of every turn in the grid.
    """
    pending = np.ones(shape, np.bool_)
    tried = np.zeros(shape, np.int64)
    status = np.full(shape, TurnStatus.PREEMPTED, np.int64)
    reference = np.nan

    for attempt in range(attempts):
        mhz, preempted = measure(pending)
        tried += pending
        if preempted.all():
            continue
        # A clock that has moved for good cannot be waited out: follow it while there is still
        # a chance to redo the rest. A few stray turns are no evidence of such a move.
        fresh = mhz[pending & ~preempted]
        follow = attempt < attempts - 1 and fresh.size >= 0.02 * mhz.size
        reference = float(np.median(fresh if follow else mhz[~preempted]))
        moved = np.abs(mhz - reference) > clock_tolerance * reference
        status = np.select([preempted, moved], [TurnStatus.PREEMPTED, TurnStatus.CLOCK_MOVED])
        pending = status != TurnStatus.GOOD
        if not pending.any():
            break
    return Screened(status, tried, reference)
