"""Whether a buffer's lines still have the latencies that its map gives them."""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.fast_map import FastMap
from l2atlas.mapping.memory import Memory
from l2atlas.mapping.serial_sample import SerialSample, random_picks
from l2atlas.mapping.steadiness import retry
from l2atlas.models.resistant_line import resistant_line

_MATCH_CYCLES = 2.0  # Two random slices of a Hopper differ by several times that.
_MIN_MATCHING = 0.9  # The share of the cells that must be that close to the map.
_PATIENCE_SECONDS = 0.2


def agrees(
    timetable: Timetable, fast_map: FastMap, memory: Memory, labels: Ints, rng: np.random.Generator
) -> bool:
    """Compare a sample of serial turns with the map. Raises DisturbedError if it cannot tell."""
    # The fast map's lines give the fit enough slices, however few the buffer has.
    picks, known = (random_picks(timetable, len(each), rng) for each in (labels, fast_map.lines))
    lines = np.hstack([memory.addresses(picks), fast_map.lines[known]])
    slices = np.hstack([labels[picks], fast_map.slice_of_line[known]])

    def attempt(_: int) -> bool:
        timetable.set_pace()
        sample = SerialSample(timetable, lines, rng)
        mapped = np.array([fast_map.cycles[op][sample.rows[:, None], slices] for op in OPERATIONS])
        if not (fits := _fits(mapped, sample.cycles)):
            sample.require_repeat()  # A mismatch counts only on a steady GPU.
        return fits

    return retry(attempt, _PATIENCE_SECONDS)


def _fits(mapped: Floats, timed: Floats) -> bool:
    """Both are [op, sm, line]. Another clock scales all cells, and gives each SM an offset."""
    slope = resistant_line(*(each.reshape(len(OPERATIONS), -1) for each in (mapped, timed)))[1]
    residuals = timed - slope[..., None] * mapped
    close = np.abs(residuals - np.median(residuals, axis=2, keepdims=True)) < _MATCH_CYCLES
    of_buffer = np.dsplit(close, 2)[0]
    return bool(min(of_buffer.mean(), close.mean()) >= _MIN_MATCHING)
