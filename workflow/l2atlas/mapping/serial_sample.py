"""Random cells, timed one SM at a time. They check a map, and show if the GPU is steady."""

from functools import cache
from typing import Any

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import DisturbedError
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.steadiness import DISTURBED
from l2atlas.models.statistics import rms

_SMS, _LINES, _STEPS = 16, 4, 32
# Cycles rms. An idle Hopper repeats a cell within 0.3, and a step of its clock moves it by over 1.
_REPEAT_TOLERANCE = 0.4


def random_picks(timetable: Timetable, count: int, rng: np.random.Generator) -> Ints:
    """[sm, line]: which of `count` lines a sample should time."""
    return rng.integers(count, size=(min(_SMS, len(timetable.sms)), _LINES))


class SerialSample:
    """Creating it times the cells: a few SMs, each on its row of `lines`, which is [sm, line].

    `cycles` is [op, sm, line], as the serial probe would give them.
    """

    def __init__(self, timetable: Timetable, lines: Ints, rng: np.random.Generator) -> None:
        self._timetable, self._lines = timetable, lines
        self.rows = rng.permutation(len(timetable.sms))[: len(lines)]
        self.cycles = self._time()

    def require_repeat(self) -> None:
        """Time the cells again. Other work changes them, and so does the clock of the SMs or L2."""
        again = self._time()
        if max(map(rms, again - self.cycles)) > _REPEAT_TOLERANCE:
            raise DisturbedError(DISTURBED)
        self.cycles = (self.cycles + again) / 2

    def _time(self) -> Floats:
        turns, lines = self._timetable.turns, self._lines
        return np.array(
            [turns(op, self.rows, lines, _STEPS) - self._overhead(op) for op in OPERATIONS]
        )

    def _overhead(self, op: str) -> float:
        """The cycles per step that the timer and an in-place chain add to a plain chase."""
        line = np.full((len(self.rows), 1), _self_pointer(self._timetable.gpu).ptr)
        in_place, long, short = (
            steps * self._timetable.turns(op, self.rows, line, steps, chain)
            for chain, steps in (("in_place", _STEPS), ("chase", _STEPS + 1), ("chase", 1))
        )
        return float(np.median(in_place - (long - short))) / _STEPS


@cache
def _self_pointer(gpu: Gpu) -> Any:
    """It is kept for good, so it bypasses the caller's pool, where it could pin a large block."""
    cuda = gpu.cupy.cuda
    memory = cuda.Memory(8)
    word = gpu.cupy.ndarray(1, np.uint64, cuda.MemoryPointer(memory, 0))
    word.set(np.array([memory.ptr], np.uint64))
    cuda.get_current_stream().synchronize()  # Later maps may use other streams.
    return memory
