"""What a plan would save, estimated before anything is rewritten."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.latency_map import Operation
from l2atlas.models.scheduling.assignment import split_in_order
from l2atlas.models.scheduling.rounds import busy_apart, busy_in_step
from l2atlas.placement.layout import LINE_BYTES, Layout
from l2atlas.placement.planning import Plan, describe_tasks, plan_tasks, whole_threads

# What a run costs beyond its operations, fitted on Hopper. benchmarks/gain.py tests the model.
_LAUNCH_CYCLES = 5800
_CLAIM_ATOMICS = 10  # What the header costs a launch, in atomics to the far partition.
_TASK_LOADS, _PLANNED_TASK_LOADS = 1, 2  # Dependent loads before a task's first operation.
_STEP_CYCLES = 15  # A loop around the operation.
_LANE_CYCLES = 2  # Each further lane of a warp, on a line of its own.
_DRAW_ATOMICS = 2  # What a draw from a queue costs.
_RAGGED_END = 0.8  # A queue's last thread outlasts the average one by this share of a long task.
_BLOCK_ORDERS = 4  # Which SM gets which block of a split is not known, so several are drawn.

# The model gives no estimate beyond these limits.
_MAX_THREADS_PER_SM = 32
_MAX_TASKS_PER_SLICE = 64  # At once, from all SMs.
_MIN_ROUNDS = 4  # Tasks for each thread; with fewer, the last few decide.
_MAX_SHARE_OF_L2 = 0.7  # The largest working set at which the makespan experiment bears it out.
_SCHEDULERS = 4  # Of an SM; each issues for one warp at a time.
_MIN_SAVING = 0.03


@dataclass(frozen=True)
class Gain:
    worth_it: bool
    reason: str
    # Fractions of the run time; None where the model does not apply.
    cut_against_split: float | None = None  # Against the same number of tasks for each SM.
    cut_against_queue: float | None = None  # Against the faster of a queue and a split.
    runs_to_repay: float | None = None  # The runs that save as much as mapping and planning cost.
    threads_per_sm: int = 1  # The tasks that each SM was taken to run at once.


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
    warp_per_task: bool = False,
) -> Gain:
    """Whether `plan_tasks` pays for these tasks, against an equal split and a queue.

    `threads_per_sm` counts the tasks that an SM runs at once, `other_cycles` is the work between
    two operations, and `runs` how often the plan would be used. `working_set` is in bytes, and by
    default the lines of `offsets`. Tasks share a warp, a lane each, unless `warp_per_task`.
    """
    slices, weights = describe_tasks(layout, offsets, steps)
    threads = whole_threads(threads_per_sm)
    if not 0 <= other_cycles < np.inf:
        raise InputError("other_cycles must be finite and not negative")
    cycles = layout.latency(op) + _STEP_CYCLES + other_cycles
    if working_set is None:
        working_set = LINE_BYTES * int(np.count_nonzero(np.bincount(layout.line_of(offsets))))

    at = f"with threads_per_sm={threads}"
    if not weights.any():
        return Gain(False, f"{at}, there is no work", threads_per_sm=threads)
    limit = _beyond_the_model(layout, slices, weights, threads, working_set)
    if not limit and threads / _SCHEDULERS * other_cycles > cycles.min():
        limit = "the other work may set the pace"
    if limit:
        return Gain(False, f"{at}, {limit}; time it with `race` instead", threads_per_sm=threads)

    started = time.perf_counter()
    plan = plan_tasks(layout, offsets, op, weights, threads_per_sm=threads)
    setup_seconds = layout.seconds + time.perf_counter() - started

    if not warp_per_task:
        cycles = cycles + _LANE_CYCLES * (threads - 1)
    busy = busy_apart if warp_per_task else busy_in_step
    planned, split, queue = _run_cycles(plan, slices, weights, threads, cycles, busy)
    savings = float(1 - planned / split), float(1 - planned / queue)
    saved_seconds = float(queue - planned) / (1e6 * layout.sm_mhz)
    repaid = setup_seconds / saved_seconds if saved_seconds > 0 else np.inf
    enough = min(savings) >= _MIN_SAVING
    reason = f"{at}, a plan saves {min(savings):.1%} against the best schedule that needs no map, "
    reason += f"and repays its set-up after {repaid:,.0f} runs" if enough else "which is too little"
    return Gain(enough and (runs is None or runs >= repaid), reason, *savings, repaid, threads)


def _beyond_the_model(
    layout: Layout, slices: Ints, weights: Floats, threads: int, working_set: int
) -> str | None:
    if threads > _MAX_THREADS_PER_SM:
        return "throughput sets the pace, and not latency"
    if working_set > _MAX_SHARE_OF_L2 * layout.l2_bytes:
        return f"{working_set} bytes may miss in L2"
    wave = np.arange(len(slices)) // (threads * len(layout.sms))
    together = np.bincount(wave * len(layout.partition_of_slice) + slices)
    if together @ together / len(slices) > _MAX_TASKS_PER_SLICE:
        return "the tasks crowd into few slices, whose throughput sets the pace"
    few = len(slices) < _MIN_ROUNDS * threads * len(layout.sms)
    if few and (threads > 1 or np.ptp(weights) > 0):
        return f"a thread has under {_MIN_ROUNDS} tasks, so luck decides how a run with no map ends"
    return None


def _run_cycles(
    plan: Plan,
    slices: Ints,
    weights: Floats,
    threads: int,
    cycles: Floats,
    busy: Callable[[Floats, Ints, int], Floats],
) -> tuple[float, float, float]:
    """The cycles of a run with the plan, with an equal split, and at best without a map."""
    layout = plan.layout
    load = layout.latency("load").mean()

    def in_rounds(tasks: Ints, rows: Ints, loads: int) -> Floats:
        return busy(weights[tasks] * cycles[rows, slices[tasks]] + loads * load, rows, threads)

    tasks = plan.queues()[0]
    rows: Ints = np.searchsorted(layout.sms, plan.sm_of_task[tasks])
    claim = _CLAIM_ATOMICS * layout.latency("atomic").max()
    planned = claim + in_rounds(tasks, rows, _PLANNED_TASK_LOADS).max()
    tasks, sms = np.arange(len(slices)), len(cycles)
    block_orders = np.random.default_rng(0).random((_BLOCK_ORDERS, sms)).argsort()

    def split(blocks: Ints) -> tuple[float, float]:
        """The cycles of the last thread to finish, and of the average one."""
        spent = [in_rounds(tasks, sm_of_block[blocks], _TASK_LOADS) for sm_of_block in block_orders]
        last = np.mean([by_thread.max() for by_thread in spent])
        return float(last), float(np.concatenate(spent).mean())

    by_count, level = split(((tasks + 1) * sms - 1) // len(tasks))
    by_steps, _ = split(split_in_order(weights, np.ones(sms)))
    # A queue levels the threads, but for the last to finish, which has drawn a long and far task.
    draws = _DRAW_ATOMICS * layout.latency("atomic").mean() * len(tasks) / (threads * sms)
    ragged_end = _RAGGED_END * np.quantile(weights * cycles.max(axis=0)[slices], 0.95)
    longest = np.max(weights * cycles.mean(axis=0)[slices])
    best = min(by_count, by_steps, max(level + draws + ragged_end, longest))
    return _LAUNCH_CYCLES + planned, _LAUNCH_CYCLES + by_count, _LAUNCH_CYCLES + best
