"""Mapping a buffer that the caller owns."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import DisturbedError, MeasurementError
from l2atlas.gpu.context import open_gpu
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.agreement import agrees
from l2atlas.mapping.by_hash import map_by_hash
from l2atlas.mapping.classify import classify_lines
from l2atlas.mapping.fast_map import FastMap
from l2atlas.mapping.memory import Memory, borrow, working_on
from l2atlas.mapping.sampling import map_slices
from l2atlas.models.blas import one_blas_thread
from l2atlas.models.slices.partitions import find_partitions
from l2atlas.placement.layout import Layout
from l2atlas.progress import say
from l2atlas.sizes import GIB, LINE_BYTES

_LINES_AT_ONCE = GIB // LINE_BYTES


@dataclass(frozen=True, eq=False, repr=False)
class BufferMap(Layout):
    """A layout together with its buffer, which it keeps alive."""

    by_hash: bool  # Otherwise every line was timed.
    _memory: Memory
    _timetable: Timetable
    _fast_map: FastMap

    def holds(self, stream: Any = None) -> bool | None:
        """Whether the buffer is still where it was mapped. It takes a few milliseconds.

        None, which is also false, means that the GPU is too disturbed to tell now.
        """
        memory = self._memory
        now = memory.again()
        if now is None:
            return False
        with working_on(now, stream):
            rng = np.random.default_rng()
            try:
                return agrees(self._timetable, self._fast_map, memory, self.slice_of_line, rng)
            except DisturbedError:
                return None


def map_buffer(array: Any, stream: Any = None, seed: int = 0, by_hash: bool = True) -> BufferMap:
    """Find the slice of every line of a CUDA array, and its latency from every SM.

    The contents stay as they are. The work is queued on `stream` (by default CuPy's current one),
    and done on return. Beside other work it gives the same map or raises DisturbedError.
    With `by_hash`, only a few lines of each page are timed if the die's slice hash holds.
    """
    started = time.perf_counter()
    memory = borrow(array)
    rng = np.random.default_rng(seed)
    with working_on(memory, stream), one_blas_thread():
        gpu = open_gpu(memory.device)
        timetable = Timetable(gpu, memory.pointer - memory.lead, rng)
        fast_map = map_slices(timetable, memory, rng)
        hashed = map_by_hash(timetable, fast_map, memory, rng) if by_hash else None
        fast_map, labels = hashed or (fast_map, _classify_checked(timetable, fast_map, memory, rng))
    partitions = find_partitions(fast_map.cycles["atomic"])
    return BufferMap(
        sms=timetable.sms,
        cycles=fast_map.cycles,
        partition_of_sm=partitions.of_sm,
        partition_of_slice=partitions.of_line,
        slice_of_line=labels,
        size=memory.size,
        lead=memory.lead,
        device=memory.device,
        l2_bytes=gpu.device.l2_bytes,
        sm_mhz=fast_map.sm_mhz,
        seconds=time.perf_counter() - started,
        by_hash=hashed is not None,
        _memory=memory,
        _timetable=timetable,
        _fast_map=fast_map,
    )


def _classify_checked(
    timetable: Timetable, fast_map: FastMap, memory: Memory, rng: np.random.Generator
) -> Ints:
    if fast_map.serial:
        say("warning: sorting the buffer's lines one SM at a time, which takes 1 s a MiB")
    elif memory.size > GIB:
        say("warning: timing every line, without the slice hash; each GiB takes many seconds")
    labels = np.empty(memory.lines, np.uint16)
    for first in range(0, memory.lines, _LINES_AT_ONCE):
        part = labels[first : first + _LINES_AT_ONCE]
        lines = memory.addresses(first + np.arange(len(part)))
        part[:] = classify_lines(timetable, fast_map, lines)
    if not agrees(timetable, fast_map, memory, labels, rng):
        raise MeasurementError(
            "the buffer's map disagrees with serial turns. Map while nothing else runs on the GPU."
        )
    return labels
