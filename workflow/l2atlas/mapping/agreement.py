"""Whether a buffer's lines still have the latencies that its map gives them."""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import DisturbedError
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.fast_map import FastMap
from l2atlas.mapping.memory import Memory
from l2atlas.mapping.steadiness import DISTURBED, retry
from l2atlas.models.resistant_line import resistant_line

_SMS, _LINES, _STEPS = 16, 4, 32
_MATCH_CYCLES = 2.0  # Two random slices of a Hopper differ by several times that.
_MIN_MATCHING = 0.9  # The share of the cells that must be that close to the map.
# A mismatch counts only if a second timing repeats this share of the cells this closely.
_MIN_REPEATING, _REPEAT_CYCLES = 0.95, 1.0
_PATIENCE_SECONDS = 0.2


def agrees(
    timetable: Timetable, fast_map: FastMap, memory: Memory, labels: Ints, rng: np.random.Generator
) -> bool:
    """Compare a sample of serial turns with the map. Raises DisturbedError if it cannot tell."""
    rows = rng.permutation(len(timetable.sms))[:_SMS]
    # The fast map's lines give the fit enough slices, however few the buffer has.
    picks = rng.integers(len(labels), size=(len(rows), _LINES))
    known = rng.integers(len(fast_map.lines), size=picks.shape)
    lines = np.hstack([memory.addresses(picks), fast_map.lines[known]])
    slices = np.hstack([labels[picks], fast_map.slice_of_line[known]])
    mapped = np.array([fast_map.cycles[op][rows[:, None], slices] for op in OPERATIONS])

    def time() -> Floats:
        return np.array([timetable.turns(op, rows, lines, _STEPS) for op in OPERATIONS])

    def attempt(_: int) -> bool:
        timetable.set_pace()
        if _fits(mapped, timed := time()):
            return True
        if np.mean(np.abs(time() - timed) < _REPEAT_CYCLES) < _MIN_REPEATING:
            raise DisturbedError(DISTURBED)
        return False

    return retry(attempt, _PATIENCE_SECONDS)


def _fits(mapped: Floats, timed: Floats) -> bool:
    """Both are [op, sm, line]. Another clock scales all cells, and gives each SM an offset."""
    slope = resistant_line(*(each.reshape(len(OPERATIONS), -1) for each in (mapped, timed)))[1]
    residuals = timed - slope[..., None] * mapped
    close = np.abs(residuals - np.median(residuals, axis=2, keepdims=True)) < _MATCH_CYCLES
    return bool(min(close[..., :_LINES].mean(), close.mean()) >= _MIN_MATCHING)
