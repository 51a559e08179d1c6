"""The fast map's and makespan's kernels on the synthetic GPU, which must be on the path."""

import contextlib
from functools import partial
from types import SimpleNamespace

import cupy
import numpy as np
import synthetic
from cuda.bindings import driver

from l2atlas.gpu.timetable import SEAT

IN_PLACE_CYCLES = 20
faults = {
    "crowding": 0.0,
    "unlucky_lines": 0.0,
    "collisions": iter(()),
    "phantom": 0.0,
    "migrate": False,
    "page": 0,
    "memory_type": 2,
    "lost_tasks": 0,
    "dips": iter(()),
}
synchronized = []


def slice_of(addresses):
    return synthetic.slice_of(np.asarray(addresses, np.uint64) + np.uint64(faults["page"] << 40))


def _follow_timetable(chain, op, table):
    table, die, memory = table[0], synthetic.planted(), synthetic._memory
    seats = memory(table["seats"], table["sm_limit"], SEAT)
    records = memory(table["records"], table["sm_limit"], synthetic.RECORD)
    crowded = np.bincount(seats["phase"][seats["count"] > 0]).max() > 1
    timed_in_full = (chain, table["steps"]) == ("chase", 64)
    dip, collision = (
        next(faults[name], 0) if timed_in_full else 0 for name in ("dips", "collisions")
    )
    for row, sm in enumerate(die.sms):
        first, count, _, _, at = seats[sm].tolist()
        lines = memory(int(table["lines"]) + 8 * first, count, np.uint64)
        cycles = die.cycles[op][row, slice_of(lines)] + IN_PLACE_CYCLES * (chain == "in_place")
        cycles += dip + crowded * faults["crowding"] * np.sin(row + slice_of(lines))
        cycles += crowded * faults["unlucky_lines"] * (lines // 128 % 50 == 0)
        if chain == "chase" and crowded:
            cycles -= collision * (row < 2) * (lines // 128 % 3 == 0)
            cycles += faults["phantom"] * (slice_of(lines) == 0) * (lines // 128 % 2)
        windows = synthetic.OVERHEAD + table["steps"] * cycles + synthetic.rng.normal(0, 1, count)
        memory(int(table["windows"]) + 4 * at, count, np.uint32)[:] = np.rint(windows)
        records[sm] = (1500, 1000, sm, sm + faults["migrate"])


def _classify(loads, atomics, rows, members, expected, slices, reach, lines, labels):
    cells = np.asarray(rows)[:, None] + np.arange(lines)
    windows = np.concatenate([np.asarray(loads)[cells], np.asarray(atomics)[cells]])
    errors = np.minimum(np.abs(windows - np.asarray(expected)[:, :, None]), reach)
    labels[:lines] = (errors**2).sum(axis=1).argmin(axis=0)


def _run_tasks(op, work, rows_of_tasks):
    """Follows the real pointers, and charges each operation its planted latency."""
    work, cycles = work[0], synthetic.planted().cycles[op]
    cursors = synthetic._memory(work["starts"], work["tasks"], np.uint64).copy()
    low = int(cursors.min()) - (1 << 24)
    words = synthetic._memory(low, (int(cursors.max()) - low + (1 << 24)) // 8, np.uint64)
    cost = work["steps"] * cycles[:, slice_of(cursors)]
    for offset in [0] * (work["steps"] - 1) + [8]:
        cursors = words[(cursors - low + offset) // 8]
    tasks, rows = rows_of_tasks(cost)
    np.add.at(synthetic._memory(work["answers"], work["tasks"], np.uint64), tasks, cursors[tasks])
    finish = np.bincount(rows, cost[rows, tasks]).max()
    synthetic.state["elapsed_ns"] += 1e3 * finish / synthetic.MHZ * synthetic.rng.normal(1, 1e-4)


def _planned(op, work, plan):
    first = synthetic._memory(plan[0]["first"], plan[0]["sm_limit"] + 1, np.uint32).astype(int)
    tasks = synthetic._memory(plan[0]["tasks"], first[-1], np.uint32)
    sms = np.repeat(np.arange(len(first) - 1), np.diff(first))
    kept = slice(faults["lost_tasks"], None)
    _run_tasks(
        op, work, lambda _: (tasks[kept], np.searchsorted(synthetic.planted().sms, sms[kept]))
    )


def _queued(op, work, drawn, chunk, look_ahead):
    def first_free(cost):
        finish, rows = np.zeros(len(cost)), np.zeros(cost.shape[1], int)
        for task in range(min(len(rows), 2000)):
            rows[task] = finish.argmin()
            finish[rows[task]] += cost[rows[task], task]
        rows = np.resize(rows[:2000], len(rows))
        return np.arange(len(rows)), rows

    _run_tasks(op, work, first_free)


class _Device(contextlib.nullcontext):
    def use(self):
        synthetic.state.update(device=self.enter_result, has_context=True)


class _Stream(contextlib.nullcontext):
    def synchronize(self):
        pass


def _interface(array):
    strides = None if array.flags.c_contiguous else array.strides
    described = {"shape": array.shape, "typestr": array.dtype.str, "strides": strides}
    return described | {"data": (array.data.ptr, False), "stream": 7}


synthetic.KERNELS["classify"] = _classify
for _op in ("load", "atomic"):
    synthetic.KERNELS[f"planned_{_op}"] = partial(_planned, _op)
    synthetic.KERNELS[f"queued_{_op}"] = partial(_queued, _op)
    for _chain in ("in_place", "chase"):
        synthetic.KERNELS[f"{_chain}_{_op}"] = partial(_follow_timetable, _chain, _op)

_attribute = driver.cuDeviceGetAttribute
driver.cuDeviceGetAttribute = lambda name, device: (
    (driver.OK, 64) if name == "MAX_THREADS_PER_MULTIPROCESSOR" else _attribute(name, device)
)
cupy.ndarray.set = lambda self, values: self.__setitem__(..., values)
cupy.ndarray.__cuda_array_interface__ = property(_interface)
cupy.cuda.Device = _Device
cupy.cuda.get_current_stream = _Stream
cupy.cuda.runtime.streamSynchronize = synchronized.append
cupy.cuda.runtime.pointerGetAttributes = lambda _: SimpleNamespace(
    type=faults["memory_type"], device=0
)
