"""Plans that send tasks to SMs, and their form for kernels/include/l2atlas_plan.cuh."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from l2atlas import paths
from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.gpu.compiler import import_cupy
from l2atlas.latency_map import Operation
from l2atlas.mapping.streams import on_device
from l2atlas.models.scheduling.assignment import assign_by_partition, assign_near
from l2atlas.models.scheduling.occupancy import assign_at_occupancy, assign_evenly, queue_order
from l2atlas.placement.layout import Layout, on_host

_PLAN = np.dtype(
    [(name, "u8") for name in ("tasks", "first", "counters", "arrivals")]
    + [(name, "u4") for name in ("sm_limit", "shares_per_sm")]
)
_MAX_SHARES = 1 << 16


@dataclass(frozen=True, eq=False)
class Plan:
    layout: Layout
    sm_of_task: Ints  # A %smid for each task.
    order: Ints | None = None  # The order in which tasks are queued; by default, as numbered.

    def argument(self, shares_per_sm: int = 1) -> NDArray[Any]:
        """The `l2atlas::Plan` to pass to a kernel. Keep it, or the plan, until the kernel ends.

        Give as many shares as each SM will run blocks: a block works on one share at a time.
        """
        if not 1 <= shares_per_sm <= _MAX_SHARES:
            raise InputError(f"shares_per_sm must be from 1 to {_MAX_SHARES}")
        pointers = [array.data.ptr for array in self._on_device]
        # Metadata stays with every view and copy, and so keeps the memory behind the pointers.
        struct = np.dtype(_PLAN, metadata={"arrays": self._on_device})
        return np.array([(*pointers, self.layout.sms.max() + 1, shares_per_sm)], struct)

    def queues(self) -> tuple[Ints, Ints]:
        """The tasks, SM after SM, and where those of each %smid begin."""
        counts = np.bincount(self.sm_of_task, minlength=self.layout.sms.max() + 1)
        order = np.arange(len(self.sm_of_task)) if self.order is None else self.order
        tasks = order[np.argsort(self.sm_of_task[order].astype(np.uint16), kind="stable")]
        return tasks, np.append(0, np.cumsum(counts))

    @cached_property
    def _on_device(self) -> list[Any]:
        cupy = import_cupy()
        tasks, first = self.queues()
        with on_device(self.layout.device):
            counters = np.zeros(len(first) + 1)
            arrays = [cupy.asarray(values.astype(np.uint32)) for values in (tasks, first, counters)]
            arrays.append(cupy.zeros(1, np.uint64))
            cupy.cuda.get_current_stream().synchronize()  # The kernel may use another stream.
        return arrays


def plan_tasks(
    layout: Layout,
    offsets: ArrayLike,
    op: Operation = "load",
    steps: ArrayLike = 1,
    *,
    spread: bool = False,
    threads_per_sm: int = 1,
) -> Plan:
    """Send each task to an SM near its data, so that the last SM finishes as early as it can.

    Task i makes `steps[i]` dependent operations in the slice of `offsets[i]`. `threads_per_sm`
    counts the tasks that an SM runs at once; the more, the more slices they are spread over, so
    that none is overloaded. Always pass it: the default plan, for one thread, is two to three times
    as slow as no plan at full occupancy. `spread` just keeps each task to its partition.
    """
    slices, weights = describe_tasks(layout, offsets, steps)
    cycles, partitions = layout.latency(op), (layout.partition_of_sm, layout.partition_of_slice)
    threads_per_sm = whole_threads(threads_per_sm)
    if threads_per_sm == 1 or not weights.any():
        if spread:
            rows = assign_by_partition(partitions[0], partitions[1][slices], weights)
        else:
            rows = assign_near(cycles, slices, weights)
        return Plan(layout, layout.sms[rows])
    if spread:
        rows = assign_evenly(*partitions, slices, weights)
    else:
        rows = assign_at_occupancy(cycles, *partitions, slices, weights, threads_per_sm)
    return Plan(layout, layout.sms[rows], queue_order(cycles, slices, rows))


def describe_tasks(layout: Layout, offsets: ArrayLike, steps: ArrayLike) -> tuple[Ints, Floats]:
    """The slice and the weight of each task."""
    slices, weights = layout.slices_of(offsets), on_host(steps).astype(float)
    if slices.ndim != 1:
        raise InputError("offsets must be one-dimensional: one offset for each task")
    if weights.shape not in ((), slices.shape):
        raise InputError(f"steps must be one number, or one for each of the {len(slices)} tasks")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("steps must be finite and not negative")
    return slices, np.broadcast_to(weights, slices.shape)


def whole_threads(threads_per_sm: float) -> int:
    if not 1 <= threads_per_sm < np.inf:
        raise InputError("threads_per_sm must be at least 1, and finite")
    return int(threads_per_sm)


def include_dir() -> Path:
    """The folder of the public headers, for a compiler's -I."""
    return paths.INCLUDE


def header() -> str:
    """The text of l2atlas_plan.cuh. Unlike an #include, text is seen by CuPy's compile cache."""
    return (include_dir() / "l2atlas_plan.cuh").read_text().replace("#pragma once\n", "")
