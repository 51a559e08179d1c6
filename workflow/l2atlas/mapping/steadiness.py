"""Telling whether the GPU stayed quiet and its clocks still, and trying again if not."""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import DisturbedError
from l2atlas.gpu.clock_drift import ClockDrift
from l2atlas.gpu.timetable import Timetable
from l2atlas.models.resistant_line import median

OTHER_WORK = "other work on the GPU disturbs the timing. Map while nothing else runs on it."
MOVING_CLOCK = "the GPU's clock keeps changing. Let it idle for a few seconds, and map again."

_SMS, _WINDOWS, _STEPS = 6, 3, 32
_QUIET_CYCLES = 0.7  # Between a cell's windows: 0.3 at most on an idle Hopper, 10 beside a stream.
_STILL_CYCLES = 0.3  # The smallest step of an SM clock, 15 MHz, moves a load by over a cycle.
_STILL_SHARE = 0.003  # That step is at least 0.5% of the clock.
_LEAST_TRIES, _PAUSE_SECONDS = 3, 0.005

Outcome = TypeVar("Outcome")


class Sentinel:
    """A few cells, timed again between the steps of a measurement.

    Their latency in cycles follows the SM's clock against L2's, so it shows a change of either.
    A dip of the SM's clock between two readings shows in the launches' own records.
    """

    def __init__(self, timetable: Timetable, rng: np.random.Generator) -> None:
        self._timetable = timetable
        self._rows = rng.permutation(len(timetable.sms))[:_SMS]
        self._lines = np.full((len(self._rows), _WINDOWS), timetable.line, np.uint64)
        self._queued: list[Callable[[], Ints]] = []
        self._first: Floats | None = None
        timetable.drift = ClockDrift(len(timetable.sms))

    def queue(self) -> None:
        self._queued.append(
            self._timetable.queue_turns("in_place", "load", self._rows, self._lines, _STEPS)
        )

    def require_steady(self, first: int | None = None) -> None:
        """Wait for the queued readings, or the `first` few, and hold each against the earliest."""
        for _ in self._queued[:first]:
            least, middle, most = np.sort(self._queued.pop(0)() / _STEPS).T
            require_quiet(most - least)
            self._first = middle if self._first is None else self._first
            if abs(median(middle - self._first)) > _STILL_CYCLES:
                raise DisturbedError(MOVING_CLOCK)
        if self._timetable.drift.widest > _STILL_SHARE:
            raise DisturbedError(MOVING_CLOCK)

    def watch(self, readings: int) -> None:
        """Raise at the first of these readings that is disturbed. They hinder nobody."""
        for _ in range(readings):
            self.queue()
            self.require_steady()


def require_quiet(differences: Floats) -> None:
    """`differences` are in cycles per step, between timings that should be alike."""
    if median(np.abs(differences)) > _QUIET_CYCLES:
        raise DisturbedError(OTHER_WORK)


def persist(measure: Callable[[int], Outcome], seconds: float) -> Outcome:
    """Call measure(0), measure(1), ... until one is undisturbed, or the next would end too late."""
    deadline, tries = time.monotonic() + seconds, 0
    while True:
        began = time.monotonic()
        try:
            return measure(tries)
        except DisturbedError:
            tries += 1
            if tries >= _LEAST_TRIES and 2 * time.monotonic() - began > deadline:
                raise
        time.sleep(_PAUSE_SECONDS)  # Leaves the SMs to whoever else wants them.
