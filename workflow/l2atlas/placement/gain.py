"""What a plan would save, estimated before anything is rewritten."""

import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from l2atlas.errors import InputError
from l2atlas.latency_map import Operation
from l2atlas.models.scheduling import assign_near, finish_times, queue_finish_time, split_in_order
from l2atlas.placement.layout import LINE_BYTES, Layout
from l2atlas.placement.planning import describe_tasks

# The limits of the model, from the makespan experiment.
_MAX_THREADS_PER_SM = 32
_CLAIM_ATOMICS = 10  # What the header costs a launch, in atomics to the far partition.
_SMALLEST_CUT = 0.03


@dataclass(frozen=True)
class Gain:
    worth_it: bool
    reason: str
    # Fractions of the run time; None where the model does not apply.
    cut_against_split: float | None = None
    cut_against_queue: float | None = None
    runs_to_repay: float | None = None  # Mapping and planning, against the better of those two.


def estimate_gain(
    layout: Layout,
    offsets: ArrayLike,
    op: Operation = "load",
    steps: ArrayLike = 1,
    *,
    threads_per_sm: int = 1,
    other_cycles: float = 0.0,
    working_set: int | None = None,
    runs: int | None = None,
) -> Gain:
    """Whether `plan_tasks` pays for these tasks, against an equal split and an ideal queue.

    `threads_per_sm` counts the tasks that an SM runs at once, `other_cycles` is the work between
    two operations, and `runs` how often the plan would be used. `working_set` is in bytes, and by
    default the lines of `offsets`.
    """
    slices, weights = describe_tasks(layout, offsets, steps)
    if threads_per_sm < 1 or not other_cycles >= 0:
        raise InputError("threads_per_sm must be at least 1, and other_cycles not negative")
    cycles = layout.latency(op) + other_cycles
    if not weights.any():
        return Gain(False, "there is no work")
    if threads_per_sm > _MAX_THREADS_PER_SM:
        return Gain(
            False,
            f"with {threads_per_sm} tasks at once, throughput sets the pace and an SM would "
            "overload its nearest slice; time `spread=True` instead",
        )
    if working_set is None:
        working_set = LINE_BYTES * int(np.count_nonzero(np.bincount(layout.line_of(offsets))))
    if working_set > layout.l2_bytes:
        return Gain(False, f"{working_set} bytes will miss in L2; time `spread=True` instead")

    started = time.perf_counter()
    near = assign_near(cycles, slices, weights)
    setup_seconds = layout.seconds + time.perf_counter() - started
    planned, split = (
        max(
            finish_times(cycles, slices, weights, sm_of_task).max() / threads_per_sm,
            np.max(weights * cycles[sm_of_task, slices]),
        )
        for sm_of_task in (near, split_in_order(weights, np.ones(len(cycles))))
    )
    planned += _CLAIM_ATOMICS * layout.latency("atomic").max()
    longest_task = np.max(weights * cycles.mean(axis=0)[slices])
    queue = max(queue_finish_time(cycles, slices, weights) / threads_per_sm, longest_task)

    cuts = float(1 - planned / split), float(1 - planned / queue)
    saved_seconds = float(min(split, queue) - planned) / (1e6 * layout.sm_mhz)
    repaid = setup_seconds / saved_seconds if saved_seconds > 0 else np.inf
    saving = f"a plan saves {min(cuts):.1%} against the best schedule that needs no map"
    if min(cuts) < _SMALLEST_CUT:
        return Gain(False, f"{saving}, which is too little", *cuts, repaid)
    reason = f"{saving}, and repays its set-up after {repaid:,.0f} runs"
    return Gain(runs is None or runs >= repaid, reason, *cuts, repaid)
