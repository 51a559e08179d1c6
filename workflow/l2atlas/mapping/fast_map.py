"""The fast map: sort lines into slices roughly, then time one line of each slice with care."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import DisturbedError, MeasurementError
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.joining import join_alike, time_carefully
from l2atlas.mapping.serial_sample import SerialSample, random_picks
from l2atlas.mapping.steadiness import DISTURBED, retry
from l2atlas.models.slices.rough_groups import group_rough_profiles
from l2atlas.models.statistics import rms
from l2atlas.progress import say

ROUGH_STEPS = 16
TOLERANCE, _SERIAL_TOLERANCE = 0.5, 1.0  # Cycles rms by which a map may differ from serial turns.

_ROUGH_RADIUS = 0.25  # Cycles rms; Hopper's closest slices differ by 0.29.
_MAX_GROUPS = 400  # More groups than this, of under two lines each, are noise.
_CLOCK_TOLERANCE = 0.003  # The smallest step of an SM clock, 15 MHz, is over 0.5%.
_PATIENCE_SECONDS = 1.2
_QUIET_REPEATS = 16  # So many samples span several frames of a display.


@dataclass(frozen=True)
class FastMap:
    lines: Ints  # Their addresses.
    slice_of_line: Ints
    cycles: dict[str, Floats]  # [sm, slice], as the serial probe would give them.
    disagreement: float  # With a sample of serial turns, in cycles rms, for the worse operation.
    serial: bool  # Whether it had to fall back to serial turns.
    sm_mhz: float

    @property
    def slices(self) -> int:
        return int(self.cycles["load"].shape[1])


class _MismatchError(DisturbedError):
    """The map failed its check, although no disturbance was seen."""


def map_quickly(timetable: Timetable, lines: Ints, rng: np.random.Generator) -> FastMap:
    """Map the lines at these addresses, leaving their contents as they are.

    If the SMs of a quiet GPU disturb each other, it times one SM at a time instead.
    """
    try:
        return map_concurrently(timetable, lines, rng)
    except _MismatchError:
        # Short bursts of other work also cause a mismatch, so rule them out first.
        interruptions = timetable.interruptions
        sample = SerialSample(timetable, lines[random_picks(timetable, len(lines), rng)], rng)
        for _ in range(_QUIET_REPEATS):
            sample.require_repeat()
        if timetable.interruptions > interruptions:
            raise
    say("warning: the fast map fails its check; measuring one SM at a time, which takes seconds")
    fast_map = _map_once(timetable, lines, rng, serial=True)
    if fast_map.disagreement > _SERIAL_TOLERANCE:
        raise MeasurementError(f"even serial turns do not repeat: {DISTURBED}")
    return fast_map


def map_concurrently(timetable: Timetable, lines: Ints, rng: np.random.Generator) -> FastMap:
    """Repeat the map until one agrees with serial turns, or raise DisturbedError."""

    def attempt(tries: int) -> FastMap:
        if tries:
            timetable.set_pace()
            bring_into_l2(timetable, lines)  # Other work may have evicted them.
        fast_map = _map_once(timetable, lines, rng, serial=False)
        if fast_map.disagreement > TOLERANCE:
            raise _MismatchError(DISTURBED)
        return fast_map

    return retry(attempt, _PATIENCE_SECONDS)


def bring_into_l2(timetable: Timetable, lines: Ints) -> None:
    """Touch the lines from every SM, since misses would make the rough sweeps look like noise."""
    for op in OPERATIONS:
        timetable.sweep(op, lines, steps=1, phases=1)


def _map_once(timetable: Timetable, lines: Ints, rng: np.random.Generator, serial: bool) -> FastMap:
    """The sweeps count if they ran at one clock, between two equal timings of a serial sample."""
    timetable.clocks.clear()
    picks = random_picks(timetable, len(lines), rng)
    sample = SerialSample(timetable, lines[picks], rng)
    phases = len(timetable.sms) if serial else 1
    rough = np.vstack([timetable.sweep(op, lines, ROUGH_STEPS, phases) for op in OPERATIONS])
    groups = group_rough_profiles(rough.T, _ROUGH_RADIUS)
    typical = lines[groups.typical]
    if not serial and len(typical) > max(_MAX_GROUPS, len(lines) // 2):
        raise _MismatchError(DISTURBED)
    careful = np.vstack([time_carefully(timetable, op, typical, rng, serial) for op in OPERATIONS])
    sample.require_repeat()
    mhz = float(np.median(timetable.clocks))
    if np.ptp(timetable.clocks) > _CLOCK_TOLERANCE * mhz:
        raise DisturbedError(DISTURBED)

    slice_of_group, profiles = join_alike(timetable, typical, careful.T)
    labels, tables = slice_of_group[groups.labels], np.array(np.vsplit(profiles.T, len(OPERATIONS)))
    residuals = tables[:, sample.rows[:, None], labels[picks]] - sample.cycles
    # Concurrency and a short window shift all cells of an operation alike.
    offsets = np.median(residuals, axis=(1, 2), keepdims=True)
    cycles: dict[str, Floats] = dict(zip(OPERATIONS, tables - offsets, strict=True))
    return FastMap(lines, labels, cycles, max(map(rms, residuals - offsets)), serial, mhz)
