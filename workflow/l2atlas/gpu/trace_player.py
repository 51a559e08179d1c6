"""Single timed accesses in a given order: the host side of kernels/trace.cu."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import MeasurementError, NotSupportedError
from l2atlas.gpu.context import DeviceArray, Gpu
from l2atlas.gpu.devices import checked, driver
from l2atlas.sizes import LINE_BYTES

LOAD, STORE, ATOMIC, EVICT_FIRST, EVICT_LAST, DISCARD, READ_BACK = range(7)
OFFSET_BITS = 29
NOT_STORED = 0xFFFF  # What READ_BACK gives for a word that no step of its launch has stored.

_THREADS = 256
_SM_ID_LIMIT = 1024
_STATIC_SHARED_BYTES, _LEAST_SHARED_BYTES = 1 << 10, 64 << 10
_FLUSH_OVER_L2 = 4


def steps(offsets: Ints, actions: Ints | int = LOAD) -> Ints:
    """Offsets count in the player's `unit_bytes`."""
    return np.asarray(offsets).astype(np.uint32) | np.asarray(actions, np.uint32) << OFFSET_BITS


def require_tracing(gpu: Gpu) -> None:
    shared_bytes = gpu.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")
    if gpu.device.compute_capability < (8, 0) or shared_bytes < _LEAST_SHARED_BYTES:
        raise NotSupportedError(
            "playing a trace needs compute capability 8.0 and 64 KiB of shared memory a block"
        )
    if gpu.shared:
        raise NotSupportedError("a display or another process would change what L2 holds")


class TracePlayer:
    """Plays steps on this memory, and returns the cycles of each."""

    def __init__(self, gpu: Gpu, memory: DeviceArray, unit_bytes: int) -> None:
        require_tracing(gpu)
        self._gpu, self._memory, self._unit_bytes = gpu, memory, unit_bytes
        self._shared_bytes = (
            gpu.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN") - _STATIC_SHARED_BYTES
        )
        self.steps_per_sm = self._shared_bytes // 4
        self._play = gpu.kernel("trace.cu", "play", cooperative=True)
        self._play.function.max_dynamic_shared_size_bytes = self._shared_bytes
        self._other = gpu.cupy.zeros(_FLUSH_OVER_L2 * gpu.device.l2_bytes, np.uint8)
        self._stamp = (
            1 << 32
        )  # A store writes this plus its step's number. It is new in each launch.

    def play(self, sms: Sequence[int] | Ints, lists: Sequence[Ints], after: Ints | int = 0) -> Ints:
        """Each SM plays one list, once `after` other lists have ended. The results are joined."""
        gpu, counts = self._gpu, np.array([len(part) for part in lists])
        if counts.max() > self.steps_per_sm or len(lists) > len(sms):
            raise NotSupportedError(f"the SMs' shared memory cannot hold {counts.sum()} accesses")
        part_of_sm = np.zeros((_SM_ID_LIMIT, 3), np.uint32)
        part_of_sm[list(sms[: len(lists)])] = np.stack(
            [np.cumsum(counts) - counts, counts, after + 0 * counts], axis=1
        )
        on_gpu = [gpu.cupy.asarray(array) for array in (part_of_sm, np.concatenate(lists))]
        counter, results = gpu.cupy.zeros(1, np.uint32), gpu.cupy.zeros(counts.sum(), np.uint16)
        self._flush()
        self._stamp += 1 << 16
        parts = np.count_nonzero(counts)
        words: list[Any] = [
            np.uint64(v) for v in (self._memory.data.ptr, self._unit_bytes, self._stamp, 0)
        ]
        arguments = (on_gpu[0], np.uint32(parts), on_gpu[1], *words, counter, results)
        self._play(gpu.device.sms, _THREADS, *arguments, shared_bytes=self._shared_bytes)
        if counter.get()[0] != 3 * parts:
            raise MeasurementError("an SM did not play its accesses. Is the GPU shared?")
        return np.asarray(results.get())

    def in_turn(self, sms: Sequence[int] | Ints, lists: Sequence[Ints]) -> Ints:
        return self.play(sms, lists, np.arange(len(lists)))

    def _flush(self) -> None:
        """Leave L2 full of other lines, none of them dirty or protected by `evict_last`."""
        gpu = self._gpu
        checked(driver().cuCtxSynchronize())
        checked(driver().cuCtxResetPersistingL2Cache())
        start, lines = self._other.data.ptr, self._other.size // LINE_BYTES
        read = gpu.kernel("trace.cu", "read_lines", cooperative=True)
        read(4 * gpu.device.sms, _THREADS, np.uint64(start), np.uint64(lines))
