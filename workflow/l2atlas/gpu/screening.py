"""The one place where serial probes decide which turns were disturbed, and repeat them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.errors import MeasurementError
from l2atlas.gpu.reference_clock import ReadClocks, ReferenceClock
from l2atlas.latency_map import mean_of_known
from l2atlas.settings import Timing

_PAUSE_SECONDS = 0.005  # Pauses grow to ten of these, which outlasts a dip of one GPC's clock.
_FEW_TURNS = 0.02  # If the clock moves for good with only this share left, those turns are lost.
_DRIFT_OVER_NOISE = 4.5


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
    found = np.abs(excess) > np.maximum(limit, _DRIFT_OVER_NOISE * noise)
    if pooled:
        of_launch = mean_of_known(excess, axis=1)
        level = np.nanquantile(of_launch, 0.25, method="lower")
        launch_noise = noise / np.sqrt(np.maximum(trusted.sum(axis=1), 1))
        least = np.maximum(np.nanmean(limit) / 8, _DRIFT_OVER_NOISE * launch_noise)
        found |= (of_launch - level > least)[:, None] & (excess - level > noise)
    return np.asarray(found)


def repeat_disturbed(
    measure: Callable[[Mask], tuple[Floats, Mask]],
    shape: tuple[int, ...],
    timing: Timing,
    read_clocks: ReadClocks,
    *,
    last_axis_is_sm: bool = False,
    l2_clock_moved: Callable[[Mask], Mask] | None = None,
) -> Screened:
    """Measure a grid of turns, then repeat those that were preempted or ran at another clock.

    `measure` runs the turns that are marked, and returns the clock in MHz and the preemption
    flag of every turn in the grid. With `last_axis_is_sm`, an SM may keep a clock of its own.
    `l2_clock_moved` is given the turns that are good so far, and marks those to repeat after all.
    Raises MeasurementError if too many stay bad.
    """
    pending = np.ones(shape, np.bool_)
    tried = np.zeros(shape, np.int64)
    status = np.full(shape, TurnStatus.PREEMPTED, np.int64)
    sms = shape[-1] if last_axis_is_sm else None
    clock = ReferenceClock(read_clocks, timing.clock_tolerance, sms)

    for attempt in range(timing.attempts):
        time.sleep(min(attempt, 10) * _PAUSE_SECONDS)
        # A clock that hops is waited for. If it has moved for good, the new clock becomes the
        # reference, as long as an attempt is left in which to repeat the earlier turns.
        gone = np.any(status == TurnStatus.CLOCK_MOVED) and not clock.wait()
        if gone and (pending.mean() < min(_FEW_TURNS, timing.max_bad_share)):
            break
        mhz, preempted = measure(pending)
        tried += pending
        if preempted.all():
            continue
        fresh = pending & ~preempted
        follow = gone and fresh.any() and attempt < timing.attempts - 1
        clock.choose(mhz, fresh if follow else ~preempted)
        clock.learn_sm_clocks(mhz, fresh)
        moved = clock.missed_by(mhz)
        if l2_clock_moved:
            moved |= l2_clock_moved(~preempted & ~moved)
        status = np.select([preempted, moved], [TurnStatus.PREEMPTED, TurnStatus.CLOCK_MOVED])
        pending = status != TurnStatus.GOOD
        if not pending.any():
            break
    _require_few_bad(status, timing)
    return Screened(status, tried, clock.mhz)


def _require_few_bad(status: Ints, timing: Timing) -> None:
    """The allowance is rounded up to whole turns, but not to all of them."""
    bad, share = np.count_nonzero(status), timing.max_bad_share
    if bad > np.ceil(share * status.size) or (bad == status.size and share < 1):
        preempted = np.count_nonzero(status == TurnStatus.PREEMPTED)
        raise MeasurementError(
            f"{bad} of {status.size} turns stayed bad after {timing.attempts} attempts "
            f"({preempted} preempted, the rest at another clock). "
            "Let the GPU idle and cool, or raise timing.attempts or timing.max_bad_share."
        )
