"""Running one workload under each policy, in interleaved trials."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Ints
from l2atlas.errors import MeasurementError
from l2atlas.experiments.makespan.rows import NANO, rows
from l2atlas.experiments.makespan.spec import Settings
from l2atlas.experiments.makespan.workloads import Workload, moved_to
from l2atlas.experiments.shared.probing import ProbeJob
from l2atlas.gpu.interruptions import least_disturbed
from l2atlas.latency_map import Operation
from l2atlas.models.scheduling.assignment import (
    assign_by_partition,
    assign_near,
    finish_times,
    queue_finish_time,
    split_in_order,
)
from l2atlas.placement import Layout, Plan

# Mirrors Work in kernels/makespan.cu.
_WORK = np.dtype(
    [("starts", "u8"), ("answers", "u8"), ("zero", "u8"), ("tasks", "u4"), ("steps", "i4")]
)
_QUEUE_CHUNKS = (1, 2, 4)
_MAX_BLOCK = 1024
_TRIES_IF_SHARED = 6  # A run can last a third of a display's frame.


@dataclass(frozen=True)
class _Policy:
    launch: Callable[[], None]
    predicted_cycles: float  # Per step, if each SM ran its tasks one at a time.


class Contest:
    """The policies, run on one workload with one operation and occupancy."""

    def __init__(
        self,
        job: ProbeJob[Settings],
        layout: Layout,
        workload: Workload,
        op: Operation,
        threads: int,
    ) -> None:
        self._job, self._layout, self._workload = job, layout, workload
        self._op, self._threads = op, threads
        self._blocks_per_sm = -(-threads // _MAX_BLOCK)
        self._cycles = layout.latency(op)
        self._ones = np.ones(len(workload.starts))
        self._answers = job.gpu.cupy.zeros(len(workload.starts), np.uint64)
        self._drawn = job.gpu.cupy.zeros(1, np.uint32)

    def run(self, part: str, names: Sequence[str], trials: int) -> Iterator[Columns]:
        policies = {name: self._policy(name) for name in names}
        expected = self._workload.answers()
        rng = self._job.rng("order", self._op, self._threads, self._workload.working_set)
        ns_per_cycle = 1e3 * self._job.settings.steps / (self._threads * self._layout.sm_mhz)
        for trial in range(trials):
            for name in rng.permutation(names).tolist():
                seconds = self._time(policies[name].launch)
                if wrong := np.count_nonzero(self._answers.get() != expected):
                    raise MeasurementError(f"policy {name} got {wrong} answers wrong")
                yield rows(
                    part,
                    op=self._op,
                    variant=name,
                    threads=self._threads,
                    bytes=self._workload.working_set,
                    count=len(expected),
                    trial=trial,
                    measured=NANO * seconds,
                    reference=ns_per_cycle * policies[name].predicted_cycles,
                )

    def _policy(self, name: str) -> _Policy:
        workload, cycles, ones = self._workload, self._cycles, self._ones
        slices = self._layout.slices_of(workload.starts)
        if name == "queue":
            return _Policy(self._tuned_queue(), queue_finish_time(cycles, slices, ones))
        if name == "moved":
            lines = self._layout.deal_lines(len(ones) // len(cycles), self._op)
            workload = moved_to(workload, lines.ravel())
        deal: dict[str, Callable[[], Ints]] = {
            "equal": lambda: split_in_order(ones, np.ones(len(cycles))),
            "moved": lambda: split_in_order(ones, np.ones(len(cycles))),
            "weighted": lambda: split_in_order(ones, 1 / cycles.mean(axis=1)),
            "near": lambda: assign_near(cycles, slices, ones),
            "spread": lambda: assign_by_partition(
                self._layout.partition_of_sm, self._layout.partition_of_slice[slices], ones
            ),
            "shuffled": lambda: assign_near(
                self._job.rng("null").permutation(cycles), slices, ones
            ),
        }
        assigned = deal[name]()
        plan = Plan(self._layout, self._layout.sms[assigned])
        launch = self._launcher("planned", workload)
        predicted = finish_times(cycles, self._layout.slices_of(workload.starts), ones, assigned)
        return _Policy(lambda: launch(plan.argument(self._blocks_per_sm)), float(predicted.max()))

    def _tuned_queue(self) -> Callable[[], None]:
        launch = self._launcher("queued", self._workload)

        def queue(chunk: int, look_ahead: int) -> Callable[[], None]:
            return lambda: launch(self._drawn, np.uint32(chunk), np.uint32(look_ahead))

        return min((queue(*knobs) for knobs in product(_QUEUE_CHUNKS, (0, 1))), key=self._time)

    def _launcher(self, kind: str, workload: Workload) -> Callable[..., None]:
        gpu = self._job.gpu
        kernel = gpu.kernel("makespan.cu", f"{kind}_{self._op}")
        starts = gpu.cupy.asarray(workload.buffer.addresses(workload.starts))
        shape = (len(self._cycles) * self._blocks_per_sm, self._threads // self._blocks_per_sm)

        def launch(*arguments: Any) -> None:
            sizes = (len(starts), self._job.settings.steps)
            work = np.array([(starts.data.ptr, self._answers.data.ptr, 0, *sizes)], _WORK)
            kernel(*shape, work, *arguments)

        return launch

    def _time(self, launch: Callable[[], None]) -> float:
        return least_disturbed(
            self._job.gpu, lambda: self._time_once(launch), float, _TRIES_IF_SHARED
        )

    def _time_once(self, launch: Callable[[], None]) -> float:
        """An untimed run fills the cache, and keeps the GPU busy while the timed one is queued."""
        self._drawn.fill(0)
        launch()
        self._drawn.fill(0)
        self._answers.fill(0)
        return self._job.gpu.seconds(launch)
