"""Single timed accesses in a given order: the host side of kernels/trace.cu."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import MeasurementError, NotSupportedError
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.devices import checked, driver
from l2atlas.sizes import LINE_BYTES

LOAD, STORE, ATOMIC, EVICT_FIRST, EVICT_LAST, DISCARD, READ_BACK = range(7)
OFFSET_BITS = 29

_THREADS = 256
_STATIC_SHARED_BYTES = 1024
_FLUSH_OVER_L2 = 4


def steps(offsets: Ints, actions: Ints | int = LOAD) -> Ints:
    """Offsets count in the player's `unit_bytes`."""
    return np.asarray(offsets).astype(np.uint32) | np.asarray(actions, np.uint32) << OFFSET_BITS


class TracePlayer:
    """Plays steps on the memory from the address `base`, and returns the cycles of each."""

    def __init__(self, gpu: Gpu, base: int, unit_bytes: int) -> None:
        if gpu.device.compute_capability < (8, 0):
            raise NotSupportedError("L2 eviction priorities need compute capability 8.0")
        self._gpu, self._base, self._unit_bytes = gpu, base, unit_bytes
        self._shared_bytes = gpu.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")
        self._shared_bytes -= _STATIC_SHARED_BYTES
        self.steps_per_sm = self._shared_bytes // 4
        self._play = gpu.kernel("trace.cu", "play", cooperative=True)
        self._play.function.max_dynamic_shared_size_bytes = self._shared_bytes
        self._other = gpu.cupy.zeros(_FLUSH_OVER_L2 * gpu.device.l2_bytes, np.uint8)
        self._stamp = 0

    def at_once(self, sms: Sequence[int] | Ints, lists: Sequence[Ints]) -> list[Ints]:
        """Each SM plays its list, all at the same time."""
        results = self._launch(sms, lists, np.zeros(len(lists), np.int64))
        return np.split(results, np.cumsum([len(part) for part in lists])[:-1])

    def in_turn(self, sms: Sequence[int] | Ints, trace: Ints) -> Ints:
        """One long trace, of which each SM holds a part. The first SM plays the last part."""
        count = -(-len(trace) // self.steps_per_sm)
        if count > len(sms):
            raise NotSupportedError(f"{len(sms)} SMs cannot hold a trace of {len(trace)} accesses")
        return self._launch(sms[:count][::-1], np.array_split(trace, count), np.arange(count))

    def _launch(self, sms: Sequence[int] | Ints, lists: Sequence[Ints], after: Ints) -> Ints:
        gpu, counts = self._gpu, np.array([len(part) for part in lists])
        if counts.max() > self.steps_per_sm:
            raise NotSupportedError(f"an SM cannot hold a list of {counts.max()} accesses")
        part_of_sm = np.zeros((1024, 3), np.uint32)
        part_of_sm[list(sms)] = np.stack([np.cumsum(counts) - counts, counts, after], axis=1)
        on_gpu = [gpu.cupy.asarray(array) for array in (part_of_sm, np.concatenate(lists))]
        counter, results = gpu.cupy.zeros(1, np.uint32), gpu.cupy.zeros(counts.sum(), np.uint16)
        self._flush()
        self._stamp += 1
        parts = np.count_nonzero(counts)
        words: list[Any] = [np.uint64(v) for v in (self._base, self._unit_bytes, self._stamp, 0)]
        arguments = (on_gpu[0], np.uint32(parts), on_gpu[1], *words, counter, results)
        self._play(gpu.device.sms, _THREADS, *arguments, shared_bytes=self._shared_bytes)
        if counter.get()[0] != 3 * parts:
            raise MeasurementError("an SM did not play its accesses. Is the GPU shared?")
        return np.asarray(results.get())

    def _flush(self) -> None:
        """Leave L2 full of other lines, none of them dirty or protected by `evict_last`."""
        gpu = self._gpu
        checked(driver().cuCtxSynchronize())
        checked(driver().cuCtxResetPersistingL2Cache())
        start, lines = self._other.data.ptr, self._other.size // LINE_BYTES
        read = gpu.kernel("trace.cu", "read_lines", cooperative=True)
        read(4 * gpu.device.sms, _THREADS, np.uint64(start), np.uint64(lines))
