"""How long each thread is busy, if every SM deals its queue of tasks to its threads in turn.

Task j of a queue goes to thread j % threads, in round j // threads. `costs` is each task's cycles.
"""

import numpy as np

from l2atlas.arrays import Floats, Ints


def ranks(groups: Ints) -> Ints:
    """How many earlier elements are in the same group."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    found = np.empty(len(groups), np.int64)
    found[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return found


def busy_apart(costs: Floats, sm_of_task: Ints, threads: int) -> Floats:
    """Each thread is a warp of its own, so none waits for another."""
    return np.asarray(np.bincount(sm_of_task * threads + ranks(sm_of_task) % threads, costs), float)


def busy_in_step(costs: Floats, sm_of_task: Ints, threads: int) -> Floats:
    """An SM's threads are lanes of one warp, so a round lasts as long as its slowest task."""
    rounds = ranks(sm_of_task) // threads
    slowest = np.zeros((sm_of_task.max() + 1, rounds.max() + 1))
    np.maximum.at(slowest, (sm_of_task, rounds), costs)
    return np.asarray(slowest.sum(axis=1))
