"""The fast map: sort lines into slices roughly, then time one line of each slice with care."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import DisturbedError, MeasurementError
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.joining import queue_joining
from l2atlas.mapping.serial_sample import SerialSample, queue_sample
from l2atlas.mapping.steadiness import OTHER_WORK, Sentinel, retry
from l2atlas.models.slices.rough_groups import group_rough_sweeps
from l2atlas.models.statistics import rms
from l2atlas.progress import say

ROUGH_STEPS = 16
TOLERANCE = 0.5  # Cycles rms by which a map may differ from serial turns.

_SERIAL_TOLERANCE = 1.0
_ROUGH_RADIUS = 0.25  # Cycles rms; Hopper's closest slices differ by 0.29.
_PATIENCE_SECONDS = 1.2
_SHORT_WATCH, _LONG_WATCH = 8, 256  # Sentinel readings. The long watch spans several frames.
# A burst of other work can shift a whole sample alike, so two samples must give the same offset.
_SAMPLES, _OFFSET_TOLERANCE_CYCLES = 2, 0.4
_MAX_GROUPS = 400  # More groups than this, of under two lines each, are noise.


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
        Sentinel(timetable, rng).watch(_LONG_WATCH)
        if timetable.interruptions > interruptions:
            raise
    say("warning: the fast map fails its check; measuring one SM at a time, which takes seconds")
    fast_map = _map_once(timetable, lines, rng, serial=True)
    if fast_map.disagreement > _SERIAL_TOLERANCE:
        raise MeasurementError(
            f"even serial turns do not repeat ({fast_map.disagreement:.2f} cycles rms). "
            "Map while nothing else runs on the GPU, and its clock is steady."
        )
    return fast_map


def map_concurrently(timetable: Timetable, lines: Ints, rng: np.random.Generator) -> FastMap:
    """Repeat the map until one agrees with serial turns, or raise DisturbedError."""

    def attempt(tries: int) -> FastMap:
        if tries:
            Sentinel(timetable, rng).watch(_SHORT_WATCH)
            timetable.set_pace()
            bring_into_l2(timetable, lines)  # Other work may have evicted them.
        fast_map = _map_once(timetable, lines, rng, serial=False)
        if fast_map.disagreement > TOLERANCE:
            raise _MismatchError(OTHER_WORK)
        return fast_map

    return retry(attempt, _PATIENCE_SECONDS)


def bring_into_l2(timetable: Timetable, lines: Ints) -> None:
    """Touch the lines from every SM, since misses would make the rough sweeps look like noise."""
    for op in OPERATIONS:
        timetable.queue_sweep("in_place", op, lines, steps=1, phases=1)


def _map_once(timetable: Timetable, lines: Ints, rng: np.random.Generator, serial: bool) -> FastMap:
    """Each step is queued before the last one is read, so that the GPU works while the host does.

    A reading of the sentinel is queued after each step, and checked before that step is used.
    """
    sentinel = Sentinel(timetable, rng)
    sentinel.queue()
    phases = len(timetable.sms) if serial else 1
    sweeps = [
        timetable.queue_sweep("in_place", op, lines, ROUGH_STEPS, phases) for op in OPERATIONS
    ]
    queued_samples = []
    for _ in range(_SAMPLES):
        sentinel.queue()
        queued_samples.append(queue_sample(timetable, lines, rng))
    sentinel.queue()

    sentinel.require_steady(readings=1)
    rough = (np.multiply(wait(), 1 / ROUGH_STEPS, dtype=np.float32) for wait in sweeps)
    group_of_line, typical = group_rough_sweeps(rough, _ROUGH_RADIUS)
    sentinel.require_steady(readings=1)
    if not serial and len(typical) > max(_MAX_GROUPS, len(lines) // 2):
        sentinel.require_steady()
        raise _MismatchError(OTHER_WORK)

    joined = queue_joining(timetable, lines[typical], sentinel, rng, serial)
    sentinel.require_steady(readings=_SAMPLES)
    samples = [wait() for wait in queued_samples]
    slice_of_group, profiles = joined()
    sentinel.require_steady()

    labels = slice_of_group[group_of_line]
    cycles, error = _align_with_samples(samples, labels, profiles)
    return FastMap(lines, labels, cycles, error, serial, timetable.drift.mhz)


def _align_with_samples(
    samples: list[SerialSample], labels: Ints, profiles: Floats
) -> tuple[dict[str, Floats], float]:
    """The tables as serial turns would give them, and the rms error of the worse operation."""
    cycles: dict[str, Floats] = {}
    errors, offset_ranges = [], []
    for op, table in zip(OPERATIONS, np.split(profiles.T, len(OPERATIONS)), strict=True):
        residuals = np.array(
            [table[sample.rows, labels[sample.picks]] - sample.cycles[op] for sample in samples]
        )
        offset = np.median(residuals)  # Concurrency and a short window shift all cells alike.
        cycles[op] = table - offset
        errors.append(rms(residuals - offset))
        offset_ranges.append(np.ptp(np.median(residuals, axis=(1, 2))))
    if max(errors) <= TOLERANCE and max(offset_ranges) > _OFFSET_TOLERANCE_CYCLES:
        raise DisturbedError(OTHER_WORK)
    return cycles, max(errors)
