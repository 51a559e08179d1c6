"""Deciding which turns were disturbed, and repeating them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.latency_map import mean_of_known

# Each GPC has a clock of its own. On some dies one runs a few tenths of a percent below the rest,
# for tens of milliseconds at a time or for good. Pauses outlast the first; the second is accepted.
_PAUSE_SECONDS = 0.005
_TURNS_TO_KNOW_A_CLOCK = 6
_MAX_OWN_OFFSET = 0.02
_NOISES_OF_A_DRIFT = 4.5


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


def drifted(reference: Floats, trusted: Mask, clock_tolerance: float, *, pooled: bool) -> Mask:
    """Which [launch, sm] timings of one reference line are off that SM's usual latency.

    L2 has a clock of its own, which dips now and then and shows nowhere but in the latency.
    `pooled` also finds dips too shallow to show in one turn, from the mean of a launch; it marks
    some sound turns of that launch as well.
    """
    usual, steps = np.full(reference.shape[1], np.nan), []
    for sm in np.flatnonzero(trusted.any(axis=0)):
        seen = reference[trusted[:, sm], sm]
        usual[sm] = np.quantile(seen, 0.25, method="lower")  # A dip only ever slows it.
        steps += list(np.abs(np.diff(seen)))
    if not steps:
        return np.zeros_like(trusted)
    noise = np.median(steps)  # Most neighbouring launches share a clock.
    excess = np.where(trusted, reference - usual, np.nan)
    limit = usual * clock_tolerance / 2
    found = np.abs(excess) > np.maximum(limit, _NOISES_OF_A_DRIFT * noise)
    if pooled:
        of_launch = mean_of_known(excess, axis=1)
        level = np.nanquantile(of_launch, 0.25, method="lower")
        launch_noise = noise / np.sqrt(np.maximum(trusted.sum(axis=1), 1))
        least = np.maximum(np.nanmean(limit) / 8, _NOISES_OF_A_DRIFT * launch_noise)
        found |= (of_launch - level > least)[:, None] & (excess - level > noise)
    return np.asarray(found)


def repeat_disturbed(
    measure: Callable[[Mask], tuple[Floats, Mask]],
    shape: tuple[int, ...],
    attempts: int,
    clock_tolerance: float,
    *,
    last_axis_is_sm: bool = False,
    l2_clock_moved: Callable[[Mask], Mask] | None = None,
) -> Screened:
    """Measure a grid of turns, then repeat those that were preempted or ran at another clock.

    `measure` runs the turns that are marked, and returns the clock in MHz and the preemption
    flag of every turn in the grid. With `last_axis_is_sm`, an SM may keep a clock of its own.
    `l2_clock_moved` is given the turns that are good so far, and marks those to repeat after all.
    """
    pending = np.ones(shape, np.bool_)
    tried = np.zeros(shape, np.int64)
    status = np.full(shape, TurnStatus.PREEMPTED, np.int64)
    reference = np.nan
    own_clock: Floats = np.ones(shape[-1])
    history: list[Floats] = []

    for attempt in range(attempts):
        time.sleep(min(attempt, 10) * _PAUSE_SECONDS)
        mhz, preempted = measure(pending)
        tried += pending
        if preempted.all():
            continue
        # A clock that has moved for good cannot be waited out: follow it while there is still
        # a chance to redo the rest. A few stray turns, or one GPC's, are no evidence of that.
        fresh = pending & ~preempted
        reached = fresh.reshape(-1, shape[-1]).any(axis=0).mean()
        widespread = fresh.mean() >= 0.02 and (reached > 0.75 or not last_axis_is_sm)
        voters = fresh if widespread and attempt < attempts - 1 else ~preempted
        reference = float(np.median((mhz / own_clock)[voters]))
        if last_axis_is_sm:
            history.append(np.where(fresh, mhz / reference, np.nan).reshape(-1, shape[-1]))
            own_clock = _own_clocks(np.concatenate(history), clock_tolerance)
        moved = np.abs(mhz / own_clock - reference) > clock_tolerance * reference
        if l2_clock_moved:
            moved |= l2_clock_moved(~preempted & ~moved)
        status = np.select([preempted, moved], [TurnStatus.PREEMPTED, TurnStatus.CLOCK_MOVED])
        pending = status != TurnStatus.GOOD
        if not pending.any():
            break
    return Screened(status, tried, reference)


def _own_clocks(relative: Floats, tolerance: float) -> Floats:
    """Each SM's usual clock over the common one, from [turn, sm] ratios with NaN for no turn."""
    usual = np.ones(relative.shape[1])
    for sm, turns in enumerate(relative.T):
        seen = turns[np.isfinite(turns)]
        elsewhere = seen[np.abs(seen - 1) > tolerance]
        if len(seen) >= _TURNS_TO_KNOW_A_CLOCK and len(elsewhere) > 0.6 * len(seen):
            typical = np.quantile(elsewhere, 0.5, method="nearest")
            usual[sm] = typical if abs(typical - 1) <= _MAX_OWN_OFFSET else 1.0
    return usual
