"""The fast map: sort lines into slices roughly, then time one line of each slice with care."""

from dataclasses import dataclass
from itertools import tee

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import DisturbedError, MeasurementError
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.joining import queue_joining
from l2atlas.mapping.serial_sample import SerialSample, queue_sample
from l2atlas.mapping.steadiness import OTHER_WORK, Sentinel, persist
from l2atlas.models.resistant_line import median
from l2atlas.models.slices.rough_groups import group_rough_sweeps
from l2atlas.models.statistics import rms
from l2atlas.progress import say

ROUGH_STEPS = 16
TOLERANCE = 0.5  # Cycles rms by which a map may differ from serial turns.

_SERIAL_TOLERANCE = 1.0
_ROUGH_RADIUS = 0.25  # Cycles rms; Hopper's closest slices differ by 0.29.
_PATIENCE_SECONDS = 1.2
# If so many tries, and that share of all, disagree with nothing to blame, SMs disturb each other.
_UNEXPLAINED_MISSES, _UNEXPLAINED_SHARE = 3, 0.6
_GLANCE, _LONG_LOOK = 8, 256  # Readings of the sentinel; the second spans several display frames.
# A burst of other work can shift all of one sample alike, which only another can show.
_SAMPLES, _SAMPLES_WITHIN_CYCLES = 2, 0.4
_FEW_GROUPS = 400  # With more, and under two lines to a group, the rough windows were noise.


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


def map_quickly(timetable: Timetable, lines: Ints, rng: np.random.Generator) -> FastMap:
    """Map the lines at these addresses, leaving their contents as they are."""
    fast_map = map_concurrently(timetable, lines, rng)
    if fast_map.disagreement > TOLERANCE:
        Sentinel(timetable, rng).watch(_LONG_LOOK)  # Bursts of other work can slip past a glance.
        say(
            f"warning: the fast map differs from serial turns by {fast_map.disagreement:.2f} "
            "cycles rms; measuring one SM at a time, which takes seconds"
        )
        fast_map = _attempt(timetable, lines, rng, serial=True)
    if fast_map.disagreement > _SERIAL_TOLERANCE:
        raise MeasurementError(
            f"even serial turns do not repeat ({fast_map.disagreement:.2f} cycles rms). "
            "Map while nothing else runs on the GPU, and its clock is steady."
        )
    return fast_map


def map_concurrently(timetable: Timetable, lines: Ints, rng: np.random.Generator) -> FastMap:
    """With no fallback. It waits for a quiet and steady GPU, or raises DisturbedError.

    So a map that disagrees with serial turns is returned only if nothing else can be the cause.
    """
    interruptions, made = timetable.interruptions, 0
    unexplained: list[FastMap] = []

    def attempt(tries: int) -> FastMap:
        nonlocal made
        made += 1
        if tries:
            Sentinel(timetable, rng).watch(_GLANCE)
            timetable.set_pace()
            bring_into_l2(timetable, lines)  # The other work may have pushed them out.
        fast_map = _attempt(timetable, lines, rng, serial=False)
        if fast_map.disagreement <= TOLERANCE:
            return fast_map
        if timetable.interruptions == interruptions:
            unexplained.append(fast_map)
        raise DisturbedError(OTHER_WORK)

    try:
        return persist(attempt, _PATIENCE_SECONDS)
    except DisturbedError:
        # Only now: short bursts of another stream leave no trace, and spare a try now and then.
        if len(unexplained) < max(_UNEXPLAINED_MISSES, _UNEXPLAINED_SHARE * made):
            raise
        return unexplained[-1]


def bring_into_l2(timetable: Timetable, lines: Ints) -> None:
    """From every SM, since one miss for each line would make the rough sweeps look like noise."""
    for op in OPERATIONS:
        timetable.queue_sweep("in_place", op, lines, steps=1, phases=1)


def _attempt(timetable: Timetable, lines: Ints, rng: np.random.Generator, serial: bool) -> FastMap:
    sms = len(timetable.sms)
    sentinel = Sentinel(timetable, rng)
    sentinel.queue()
    sweeps = [
        timetable.queue_sweep("in_place", op, lines, ROUGH_STEPS, sms if serial else 1)
        for op in OPERATIONS
    ]
    queued = []  # The GPU takes these turns while the host is grouping.
    for _ in range(_SAMPLES):
        sentinel.queue()
        queued.append(queue_sample(timetable, lines, rng))
    sentinel.queue()
    sentinel.require_steady(first=1)
    rough, kept = tee(np.multiply(wait(), 1 / ROUGH_STEPS, dtype=np.float32) for wait in sweeps)
    labels, typical = group_rough_sweeps(rough, _ROUGH_RADIUS)
    sentinel.require_steady(first=1)  # The one after the sweeps.
    noise = len(typical) > max(_FEW_GROUPS, len(lines) // 2) and not serial
    # Timing noise with care would hold the GPU for long, and in vain.
    joined = None if noise else queue_joining(timetable, lines[typical], sentinel, rng, serial)
    sentinel.require_steady(first=_SAMPLES)
    samples = [wait() for wait in queued]
    if joined:
        slice_of, tables = joined()
        labels = slice_of[labels]
    else:
        tables = np.concatenate([own[:, typical] for own in kept]).T
    sentinel.require_steady()

    cycles, error = _held_to(samples, labels, tables)
    disagreement = max(error, _SERIAL_TOLERANCE * noise)
    return FastMap(lines, labels, cycles, disagreement, serial, timetable.drift.mhz)


def _held_to(
    samples: list[SerialSample], labels: Ints, profiles: Floats
) -> tuple[dict[str, Floats], float]:
    """The tables as serial turns would give them, and the rms error of the worse operation."""
    cycles: dict[str, Floats] = {}
    errors, gaps = [], []
    for op, table in zip(OPERATIONS, np.split(profiles.T, len(OPERATIONS)), strict=True):
        # Concurrency and the window's length shift all cells alike; the serial turns undo that.
        error = np.array([table[own.rows, labels[own.picks]] - own.cycles[op] for own in samples])
        offset = median(error)
        cycles[op] = table - offset
        errors.append(rms(error - offset))
        gaps.append(np.ptp([median(own) for own in error]))
    if max(errors) <= TOLERANCE and max(gaps) > _SAMPLES_WITHIN_CYCLES:
        raise DisturbedError(OTHER_WORK)
    return cycles, max(errors)
