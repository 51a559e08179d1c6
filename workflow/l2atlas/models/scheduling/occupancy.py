"""Assigning tasks to SMs that each run many at once. `cycles` is [sm, slice]."""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.scheduling.assignment import assign_by_partition, assign_near, finish_times
from l2atlas.models.scheduling.rounds import busy_apart, busy_in_step, ranks

IN_FLIGHT = 4  # Threads of one SM in one slice. With 16, loads are 13% slower at 128 threads.
_LATENCY_BOUND_THREADS = 128  # With more, an SM's throughput sets its pace, and nearness is no use.
_FAR = 1.4  # Only an atomic to the far partition takes this many times an SM's least latency.


def assign_at_occupancy(
    cycles: Floats,
    partition_of_sm: Ints,
    partition_of_slice: Ints,
    slices: Ints,
    weights: Floats,
    threads: int,
) -> Ints:
    """The SM of each task: as near as can be with IN_FLIGHT of an SM's threads to a slice.

    A slice with more work than that allows is shared equally by as many SMs as a partition has.
    """
    if threads > _LATENCY_BOUND_THREADS:
        return assign_evenly(partition_of_sm, partition_of_slice, slices, weights)
    limits = None
    if threads > IN_FLIGHT:
        work = np.bincount(slices, weights, cycles.shape[1])
        allowed = IN_FLIGHT / threads * work.sum() / len(cycles)
        limits = np.maximum(allowed, work / np.bincount(partition_of_sm).min())
    sm_of_task = assign_near(cycles, slices, weights, limits)
    if np.ptp(weights) > 0:
        return sm_of_task

    def finish(sms: Ints) -> float:
        order = queue_order(cycles, slices, sms)
        queues = cycles[sms, slices][order], sms[order], threads
        return float(busy_apart(*queues).max() + busy_in_step(*queues).max())

    return min(sm_of_task, _in_whole_rounds(cycles, slices, sm_of_task, threads), key=finish)


def assign_evenly(
    partition_of_sm: Ints, partition_of_slice: Ints, slices: Ints, weights: Floats
) -> Ints:
    """Every SM gets the same mix of its partition's slices, in whatever order the tasks come."""
    order = _interleaved(slices)
    sm_of_task = np.empty(len(slices), np.int64)
    sm_of_task[order] = assign_by_partition(
        partition_of_sm, partition_of_slice[slices[order]], weights[order]
    )
    return sm_of_task


def queue_order(cycles: Floats, slices: Ints, sm_of_task: Ints) -> Ints:
    """An order in which the tasks that an SM runs at once have the mix of all its tasks.

    Far tasks come last, since one in each round would hold up a whole warp every time.
    """
    far = (cycles > _FAR * cycles.min(axis=1, keepdims=True))[sm_of_task, slices]
    order = _interleaved(sm_of_task * cycles.shape[1] + slices)
    return order[np.argsort(far[order], kind="stable")]


def _interleaved(groups: Ints) -> Ints:
    return np.argsort((ranks(groups) + 0.5) / np.bincount(groups)[groups], kind="stable")


def _in_whole_rounds(cycles: Floats, slices: Ints, sm_of_task: Ints, threads: int) -> Ints:
    """Equal tasks run in rounds of `threads`, and one task too many costs a whole round.

    So give out the rounds that end soonest, and move the tasks left over to the nearest room.
    """
    counts = np.bincount(sm_of_task, minlength=len(cycles))
    busy = finish_times(cycles, slices, np.ones(len(slices)), sm_of_task)
    pace = np.where(counts > 0, busy / np.maximum(counts, 1), cycles[:, slices[0]])
    needed = -(-len(slices) // threads)
    ends = pace[:, None] * np.arange(1, counts.max() // threads + 2)
    limits = threads * (ends <= np.sort(ends, axis=None)[needed - 1]).sum(axis=1)

    order = queue_order(cycles, slices, sm_of_task)
    left = order[ranks(sm_of_task[order]) >= limits[sm_of_task[order]]]
    room, moved = np.maximum(limits - counts, 0), sm_of_task.copy()
    for task in left:
        moved[task] = sm = np.where(room > 0, cycles[:, slices[task]], np.inf).argmin()
        room[sm] -= 1
    return moved
