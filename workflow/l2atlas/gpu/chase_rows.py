"""Chases as rows of an observation, with the disturbed ones repeated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints, Mask, flatten_grid, stack_rows
from l2atlas.gpu.chase import Chain, Timed
from l2atlas.gpu.clock import megahertz, read_clocks
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.interruptions import least_disturbed
from l2atlas.gpu.screening import repeat_disturbed
from l2atlas.settings import Timing

# Misses make a window up to this many times the usual one; a context switch adds far more.
_MISS_OVER_HIT, _INTERRUPTION_CYCLES = 2.5, 100_000
# An SM's true clock can dip by 0.4% for tenths of a second, which moves a latency by half as much.
# That matters to a map, but not to a curve.
_LEAST_CLOCK_TOLERANCE = 0.01
_TRIES_IF_SHARED = 3


@dataclass(frozen=True)
class ChaseTrial:
    """One timed launch, with whatever prepares it, so that it can be run again."""

    series: str
    chain: Chain
    rep: int
    timer_cycles: int
    run: Callable[[], Timed]
    # Times an atomic at each offset. If it is given, each window becomes a row.
    homes: Callable[[Ints], Ints] | None = None
    labels: dict[str, Any] = field(default_factory=dict)  # Further columns.


def interrupted(timed: Timed) -> bool:
    longest = _MISS_OVER_HIT * np.median(timed.cycles) + _INTERRUPTION_CYCLES
    moved = timed.record["sm_before"] != timed.record["sm_after"]
    return bool(moved or timed.cycles.max() > longest)


def run_trials(gpu: Gpu, trials: Sequence[ChaseTrial], timing: Timing) -> Columns:
    """The columns of observations.chase_columns, and the trials' labels."""
    latest: dict[int, Timed] = {}

    def measure(pending: Mask) -> tuple[Floats, Mask]:
        for index in np.flatnonzero(pending).tolist():
            latest[index] = least_disturbed(gpu, trials[index].run, _cost, _TRIES_IF_SHARED)
        records = np.array([timed.record for timed in latest.values()])
        return megahertz(records), np.array([interrupted(timed) for timed in latest.values()])

    timing = replace(timing, clock_tolerance=max(timing.clock_tolerance, _LEAST_CLOCK_TOLERANCE))
    screened = repeat_disturbed(measure, (len(trials),), timing, partial(read_clocks, gpu))
    return stack_rows(list(map(_rows, trials, latest.values(), screened.status)))


def _cost(timed: Timed) -> tuple[bool, int]:
    return interrupted(timed), int(timed.cycles.sum())


def _rows(trial: ChaseTrial, timed: Timed, status: int) -> Columns:
    windows = 1 if trial.homes else len(timed.cycles)
    return flatten_grid(
        series=trial.series,
        bytes=trial.chain.size,
        stride=trial.chain.stride,
        rep=trial.rep,
        sm=int(timed.record["sm_before"]),
        windows=windows,
        loads=windows * timed.steps,
        cycles=timed.cycles.reshape(-1, windows).sum(axis=1),
        timer_cycles=trial.timer_cycles,
        home_cycles=trial.homes(timed.offsets) if trial.homes else 0,
        turn_cycles=int(timed.record["cycles"]),
        turn_ns=int(timed.record["ns"]),
        status=status,
        **trial.labels,
    )
