"""Timing a workload as a CUDA graph, where only the GPU's time counts, or from Python."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.locality.workloads import Run, Workload

_HOST_CALLS = 100  # Few enough to be queued with no wait.


class Replay:
    def __init__(self, workload: Workload, run: Run) -> None:
        self.calls = workload.calls
        self._gpu = workload.gpu
        self._stream = self._gpu.cupy.cuda.get_current_stream()
        self._stream.begin_capture()
        try:
            for call in range(self.calls):
                run(call)
        finally:
            self._graph = self._stream.end_capture()

    def seconds(self, replays: int = 1) -> float:
        """Of one call. An untimed replay comes first, and leaves L2 as this contender would."""
        self._graph.launch(self._stream)

        def launch() -> None:
            for _ in range(replays):
                self._graph.launch(self._stream)

        return self._gpu.seconds(launch) / replays / self.calls

    def power(self, millijoules: Callable[[], int | None], seconds: float) -> tuple[float, Floats]:
        """Replay for this long. Gives a call's seconds, and the watts in each step of a counter."""
        replays = int(seconds / self.calls / self.seconds()) + 1
        readings = []
        with ThreadPoolExecutor(1) as pool:
            timed = pool.submit(self._seconds_on_thread, replays)
            while not timed.done():
                readings.append((millijoules(), time.perf_counter()))
                time.sleep(0.001)
        return timed.result(), watts_between_steps(np.array(readings, float).reshape(-1, 2))

    def _seconds_on_thread(self, replays: int) -> float:
        with self._gpu.cupy.cuda.Device(self._gpu.device.index), self._stream:
            return self.seconds(replays)


def eager_seconds(workload: Workload, run: Run) -> float:
    """Of one call from Python, by the wall clock. An untimed round comes first."""
    stream, calls = workload.gpu.cupy.cuda.get_current_stream(), range(workload.calls)
    for call in calls:
        run(call)
    stream.synchronize()
    started = time.perf_counter()
    for call in (*calls, *calls):
        run(call)
    stream.synchronize()
    return (time.perf_counter() - started) / (2 * workload.calls)


def host_seconds(workload: Workload, run: Run) -> float:
    """What it takes Python to queue one call."""
    workload.gpu.cupy.cuda.get_current_stream().synchronize()
    started = time.perf_counter()
    for _ in range(_HOST_CALLS):
        run(0)
    return (time.perf_counter() - started) / _HOST_CALLS


def watts_between_steps(readings: Floats) -> Floats:
    """From rows of (millijoules, seconds). The first whole step may still hold earlier work."""
    steps = readings[1:][np.diff(readings[:, 0]) > 0][1:]
    return np.asarray(np.diff(steps[:, 0]) / np.diff(steps[:, 1]) / 1e3)
