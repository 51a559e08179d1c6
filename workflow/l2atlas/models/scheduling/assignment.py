"""Assigning tasks to SMs so that the last SM finishes as early as possible.

Throughout, `cycles` is [sm, slice], and a task costs its weight times the cycles to its slice.
"""

import numpy as np

from l2atlas.arrays import Floats, Ints

_MAX_MOVES = 1000


def _totals(labels: Ints, values: Floats, count: int) -> Floats:
    return np.asarray(np.bincount(labels, values, minlength=count), float)


def finish_times(cycles: Floats, slices: Ints, weights: Floats, sm_of_task: Ints) -> Floats:
    """The cycles that each SM needs for its tasks, one after another."""
    return _totals(sm_of_task, weights * cycles[sm_of_task, slices], len(cycles))


def queue_finish_time(cycles: Floats, slices: Ints, weights: Floats) -> float:
    """The same for an ideal dynamic queue: each SM gets the average mix, and all end together."""
    work = _totals(slices, weights, cycles.shape[1])
    return float(1 / np.sum(1 / (cycles @ work))) if work.any() else 0.0


def split_in_order(weights: Floats, speeds: Floats) -> Ints:
    """Runs of consecutive tasks, with weight in proportion to each SM's speed."""
    bounds = np.cumsum(speeds) / speeds.sum() * weights.sum()
    return np.searchsorted(bounds[:-1], np.cumsum(weights) - weights / 2)


def min_max_shares(cycles: Floats, work: Floats, limits: Floats | None = None) -> Floats:
    """[sm, slice]: the work of each slice, split so that the longest finish time is least.

    No SM gets more than `limits[slice]` of a slice.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    used = np.flatnonzero(work)
    cost = cycles[:, used] / cycles.min()
    sms, slices = cost.shape
    sm, column = np.divmod(np.arange(cost.size), slices)
    cell, scale = np.arange(cost.size), work.sum() / sms
    loads = sparse.coo_array((cost.ravel(), (sm, cell)))
    totals = sparse.coo_array((np.ones(cost.size), (column, cell)), shape=(slices, cost.size + 1))
    upper = np.full(cost.size, np.inf) if limits is None else limits[used][column] / scale
    solution = linprog(
        np.append(np.zeros(cost.size), 1),  # The last variable is the makespan.
        A_ub=sparse.hstack([loads, -np.ones((sms, 1))]),
        b_ub=np.zeros(sms),
        A_eq=totals,
        b_eq=work[used] / scale,
        bounds=np.column_stack([np.zeros(cost.size + 1), np.append(upper, np.inf)]),
        method="highs-ipm",
    )
    if not solution.success:
        raise ArithmeticError(f"the planner's linear program failed: {solution.message}")
    shares = np.zeros(cycles.shape)
    shares[:, used] = scale * np.maximum(solution.x[:-1].reshape(cost.shape), 0)
    return shares


def assign_near(
    cycles: Floats, slices: Ints, weights: Floats, limits: Floats | None = None
) -> Ints:
    """The SM of each task. The program is over slices, so the rest is linear in the tasks."""
    work = _totals(slices, weights, cycles.shape[1])
    if not work.any():
        return np.arange(len(slices)) % len(cycles)
    shares = min_max_shares(cycles, work, limits)

    # Lay the tasks and the shares end to end, slice by slice, and see which share covers each task.
    order = np.argsort(slices.astype(np.uint16), kind="stable")
    slice_of_share, sm_of_share = np.nonzero(shares.T)
    bounds = np.cumsum(shares[sm_of_share, slice_of_share])
    ends = np.cumsum(weights[order])
    share = np.searchsorted(bounds[:-1], ends - weights[order] / 2)
    sm_of_task = np.empty(len(slices), np.int64)
    sm_of_task[order] = sm_of_share[share]
    if limits is None:  # A move could break the limit on a slice.
        near_a_bound = np.searchsorted(ends, bounds)[:, None] + np.arange(-3, 3)
        movable = np.unique(order.take(near_a_bound, mode="clip"))
        _repair_rounding(cycles, slices, weights, sm_of_task, movable)
    return sm_of_task


def assign_by_partition(partition_of_sm: Ints, partitions: Ints, weights: Floats) -> Ints:
    """The tasks of each partition, split equally among its SMs: each SM uses many slices."""
    sm_of_task = np.empty(len(partitions), np.int64)
    for partition in np.unique(partition_of_sm):
        sms, tasks = np.flatnonzero(partition_of_sm == partition), partitions == partition
        sm_of_task[tasks] = sms[split_in_order(weights[tasks], np.ones(len(sms)))]
    return sm_of_task


def _repair_rounding(
    cycles: Floats, slices: Ints, weights: Floats, sm_of_task: Ints, movable: Ints
) -> None:
    """While it helps, pass a task from the last SM to the one that would end soonest with it."""
    finish = finish_times(cycles, slices, weights, sm_of_task)
    for _ in range(_MAX_MOVES):
        last = finish.argmax()
        tasks = movable[(sm_of_task[movable] == last) & (weights[movable] > 0)]
        cost = weights[tasks] * cycles[:, slices[tasks]]  # [sm, task]
        ends = finish[:, None] + cost
        if ends.min(initial=np.inf) >= finish[last]:
            break
        sm, moved = np.unravel_index(ends.argmin(), ends.shape)
        finish[last] -= cost[last, moved]
        finish[sm], sm_of_task[tasks[moved]] = ends[sm, moved], sm


def deal_slices(cycles: Floats, supply: Ints, count: int) -> Ints:
    """[sm, slice]: `count` lines for each SM from its nearest slices, worst-placed SMs first."""
    left = supply.astype(np.int64)
    taken = np.zeros(cycles.shape, np.int64)
    for sm in np.argsort(-cycles.min(axis=1), kind="stable"):
        nearest = np.argsort(cycles[sm], kind="stable")
        taken[sm, nearest] = np.diff(np.minimum(np.cumsum(left[nearest]), count), prepend=0)
        left -= taken[sm]
    return taken
