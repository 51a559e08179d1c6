"""Full load on every SM and on the memory, in launches short enough for a watchdog."""

from collections.abc import Callable

import numpy as np

from l2atlas.gpu.context import Gpu

_THREADS = 256
_VALUE_BYTES = 16
_BUFFER_OVER_L2 = 8


class Soak:
    def __init__(self, gpu: Gpu, launch_seconds: float) -> None:
        self._gpu, self._launch_seconds = gpu, launch_seconds
        self._kernel = gpu.kernel("stability.cu", "soak")
        self._blocks = (
            gpu.device.sms
            * gpu.cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
                self._kernel.function.kernel.ptr, _THREADS, 0
            )
        )
        row_bytes = self._blocks * _THREADS * _VALUE_BYTES
        self._rows = -(-_BUFFER_OVER_L2 * gpu.device.l2_bytes // row_bytes)
        self._data = gpu.cupy.zeros(self._rows * row_bytes, np.uint8)
        self._passes = 1
        self.seconds = 0.0  # The time that the GPU has spent under load.
        self.bytes_moved = 0

    def burst(self, meanwhile: Callable[[], object]) -> None:
        """One launch; `meanwhile` is called while it runs."""
        cuda = self._gpu.cupy.cuda
        start, stop = cuda.Event(), cuda.Event()
        start.record()
        self._kernel(
            self._blocks, _THREADS, self._data, np.int32(self._rows), np.int32(self._passes)
        )
        stop.record()
        meanwhile()
        stop.synchronize()
        seconds = cuda.get_elapsed_time(start, stop) / 1e3
        self.seconds += seconds
        self.bytes_moved += 2 * self._passes * self._data.nbytes
        self._passes = max(round(self._passes * self._launch_seconds / seconds), 1)
