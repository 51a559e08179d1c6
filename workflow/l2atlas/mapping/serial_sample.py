"""A sample of serial turns, against which a fast map is checked."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS, Operation
from l2atlas.mapping.steadiness import require_quiet

_STEPS = 64
_SMS, _LINES = 16, 2


class SerialSample(NamedTuple):
    rows: Ints  # [sm, 1]
    picks: Ints  # [sm, line]: places among the lines.
    cycles: dict[str, Floats]  # [sm, line], as the serial probe would give them.


def queue_sample(
    timetable: Timetable, lines: Ints, rng: np.random.Generator
) -> Callable[[], SerialSample]:
    """Random cells, timed one SM at a time."""
    rows = rng.permutation(len(timetable.sms))[:_SMS]
    picks = rng.integers(len(lines), size=(len(rows), _LINES))
    excess = {op: _queue_calibration(timetable, op, rows) for op in OPERATIONS}
    waits = {
        op: timetable.queue_turns("in_place", op, rows, lines[picks], _STEPS) for op in OPERATIONS
    }
    return lambda: SerialSample(
        rows[:, None], picks, {op: wait() / _STEPS - excess[op]() for op, wait in waits.items()}
    )


def _queue_calibration(timetable: Timetable, op: Operation, rows: Ints) -> Callable[[], float]:
    """The cycles per step that the timer and an in-place chain add to a plain chase."""
    line = np.full((len(rows), 1), _self_pointer(timetable.gpu).ptr, np.uint64)
    chains = (("in_place", _STEPS), ("chase", _STEPS + 1), ("chase", 1))
    waits = [timetable.queue_turns(chain, op, rows, line, steps) for chain, steps in chains]

    def excess() -> float:
        in_place, long, short = (wait().astype(float) for wait in waits)
        by_sm = (in_place - (long - short)).ravel() / _STEPS
        require_quiet(2 * np.diff(by_sm))  # These windows are twice as long as the sentinel's.
        return float(np.sort(by_sm)[len(by_sm) // 4 : len(by_sm) - len(by_sm) // 4].mean())

    return excess


@cache
def _self_pointer(gpu: Gpu) -> Any:
    """It is kept for good, so it bypasses the caller's pool, where it could pin a large block."""
    cuda = gpu.cupy.cuda
    memory = cuda.Memory(8)
    word = gpu.cupy.ndarray(1, np.uint64, cuda.MemoryPointer(memory, 0))
    word.set(np.array([memory.ptr], np.uint64))
    cuda.get_current_stream().synchronize()  # Later maps may use other streams.
    return memory
