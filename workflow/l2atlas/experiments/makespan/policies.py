"""Running one workload under each policy, in interleaved trials."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from l2atlas.arrays import Columns
from l2atlas.errors import MeasurementError
from l2atlas.experiments.makespan.rows import NANO, rows
from l2atlas.experiments.makespan.spec import Settings
from l2atlas.experiments.makespan.workloads import Workload, moved_to
from l2atlas.experiments.shared.probing import ProbeJob
from l2atlas.gpu.interruptions import least_disturbed
from l2atlas.latency_map import Operation
from l2atlas.models.scheduling.assignment import finish_times, queue_finish_time, split_in_order
from l2atlas.placement import Layout, Plan, plan_tasks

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


@dataclass
class Contest:
    """The policies, run on one workload with one operation and occupancy."""

    job: ProbeJob[Settings]
    layout: Layout
    workload: Workload
    op: Operation
    threads: int

    def __post_init__(self) -> None:
        self._blocks_per_sm = -(-self.threads // _MAX_BLOCK)
        self._answers = self.job.gpu.cupy.zeros(len(self.workload.starts), np.uint64)
        self._drawn = self.job.gpu.cupy.zeros(1, np.uint32)

    def run(self, part: str, names: Sequence[str], trials: int) -> Iterator[Columns]:
        policies = {name: self._policy(name) for name in names}
        expected = self.workload.answers()
        rng = self.job.rng("order", self.op, self.threads, self.workload.working_set)
        ns_per_cycle = 1e3 * self.job.settings.steps / (self.threads * self.layout.sm_mhz)
        for trial in range(trials):
            for name in rng.permutation(names).tolist():
                seconds = self._time(policies[name].launch)
                if wrong := np.count_nonzero(self._answers.get() != expected):
                    raise MeasurementError(f"policy {name} got {wrong} answers wrong")
                yield rows(
                    part,
                    op=self.op,
                    variant=name,
                    threads=self.threads,
                    bytes=self.workload.working_set,
                    count=len(expected),
                    trial=trial,
                    measured=NANO * seconds,
                    reference=ns_per_cycle * policies[name].predicted_cycles,
                )

    def _policy(self, name: str) -> _Policy:
        layout, workload, cycles = self.layout, self.workload, self.layout.latency(self.op)
        ones = np.ones(len(workload.starts))
        if name == "moved":
            lines = layout.deal_lines(len(ones) // len(cycles), self.op)
            workload = moved_to(workload, lines.ravel())
        slices = layout.slices_of(workload.starts)
        if name == "queue":
            return _Policy(self._tuned_queue(), queue_finish_time(cycles, slices, ones))
        if name in ("near", "spread"):
            plan = plan_tasks(layout, workload.starts, self.op, spread=name == "spread")
        elif name == "shuffled":
            wrong = replace(layout, cycles={self.op: self.job.rng("null").permutation(cycles)})
            plan = plan_tasks(wrong, workload.starts, self.op)
        else:
            speeds = 1 / cycles.mean(axis=1) if name == "weighted" else np.ones(len(cycles))
            plan = Plan(layout, layout.sms[split_in_order(ones, speeds)])
        launch = self._launcher("planned", workload)
        predicted = finish_times(cycles, slices, ones, np.searchsorted(layout.sms, plan.sm_of_task))
        return _Policy(lambda: launch(plan.argument(self._blocks_per_sm)), float(predicted.max()))

    def _tuned_queue(self) -> Callable[[], None]:
        launch = self._launcher("queued", self.workload)

        def queue(chunk: int, look_ahead: int) -> Callable[[], None]:
            return lambda: launch(self._drawn, np.uint32(chunk), np.uint32(look_ahead))

        return min((queue(*knobs) for knobs in product(_QUEUE_CHUNKS, (0, 1))), key=self._time)

    def _launcher(self, kind: str, workload: Workload) -> Callable[..., None]:
        gpu = self.job.gpu
        kernel = gpu.kernel("makespan.cu", f"{kind}_{self.op}")
        starts = gpu.cupy.asarray(workload.buffer.addresses(workload.starts))
        shape = (len(self.layout.sms) * self._blocks_per_sm, self.threads // self._blocks_per_sm)

        def launch(*arguments: Any) -> None:
            sizes = (len(starts), self.job.settings.steps)
            work = np.array([(starts.data.ptr, self._answers.data.ptr, 0, *sizes)], _WORK)
            kernel(*shape, work, *arguments)

        return launch

    def _time(self, launch: Callable[[], None]) -> float:
        def once() -> float:
            self._drawn.fill(0)
            launch()  # This fills the cache, and keeps the GPU busy while the timed run is queued.
            self._drawn.fill(0)
            self._answers.fill(0)
            return self.job.gpu.seconds(launch)

        return least_disturbed(self.job.gpu, once, float, _TRIES_IF_SHARED)
