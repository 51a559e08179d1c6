"""The one place where a fast map checks that the GPU is quiet and steady, and tries again."""

import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import DisturbedError
from l2atlas.gpu.clock import ClockDrift
from l2atlas.gpu.timetable import Timetable

OTHER_WORK = "other work on the GPU disturbs the timing. Map while nothing else runs on it."
MOVING_CLOCK = "the GPU's clock keeps changing. Let it idle for a few seconds, and map again."

_SMS, _WINDOWS, _STEPS = 6, 3, 32
# A cell's windows differ by at most 0.3 cycles on an idle Hopper, and by 10 beside another stream.
_QUIET_CYCLES = 0.7
# The smallest step of an SM clock is 15 MHz. That is over 0.5%, and moves a load by over a cycle.
_STEADY_SHARE, _STEADY_CYCLES = 0.003, 0.3
_MIN_TRIES, _PAUSE_SECONDS = 3, 0.005

Outcome = TypeVar("Outcome")


class Sentinel:
    """A few cells that are timed again between the steps of a measurement.

    Their latency in cycles follows the ratio of the SM's clock to L2's, so it shows a change in
    either. A dip of the SM's clock between two readings shows in the launches' clock records.
    """

    def __init__(self, timetable: Timetable, rng: np.random.Generator) -> None:
        self._timetable = timetable
        self._rows = rng.permutation(len(timetable.sms))[:_SMS]
        self._lines = np.full((len(self._rows), _WINDOWS), timetable.line, np.uint64)
        self._queued: deque[Callable[[], Ints]] = deque()
        self._first: Floats | None = None
        timetable.drift = ClockDrift(len(timetable.sms))

    def queue(self) -> None:
        self._queued.append(
            self._timetable.queue_turns("in_place", "load", self._rows, self._lines, _STEPS)
        )

    def require_steady(self, readings: int | None = None) -> None:
        """Wait for this many queued readings, or for all, and compare each with the first."""
        for _ in range(readings or len(self._queued)):
            least, middle, most = np.sort(self._queued.popleft()() / _STEPS).T
            require_quiet(most - least)
            if self._first is None:
                self._first = middle
            if abs(np.median(middle - self._first)) > _STEADY_CYCLES:
                raise DisturbedError(MOVING_CLOCK)
        if self._timetable.drift.largest > _STEADY_SHARE:
            raise DisturbedError(MOVING_CLOCK)

    def watch(self, readings: int) -> None:
        """Take readings one at a time, and raise at the first that is disturbed."""
        for _ in range(readings):
            self.queue()
            self.require_steady()


def require_quiet(differences: Floats) -> None:
    """Each row holds differences, in cycles per step, between timings that should be equal."""
    if np.median(np.abs(differences), axis=-1).max() > _QUIET_CYCLES:
        raise DisturbedError(OTHER_WORK)


def retry(measure: Callable[[int], Outcome], seconds: float) -> Outcome:
    """Call measure(0), measure(1), ... until one is undisturbed, or the next would end too late."""
    deadline, tries = time.monotonic() + seconds, 0
    while True:
        began = time.monotonic()
        try:
            return measure(tries)
        except DisturbedError:
            tries += 1
            now = time.monotonic()
            if tries >= _MIN_TRIES and now + (now - began) > deadline:
                raise
        time.sleep(_PAUSE_SECONDS)  # This leaves the SMs to the other work.
