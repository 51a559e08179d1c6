"""A map's timings count only if they repeat. If they do not, it is tried again for a while."""

import time
from collections.abc import Callable
from typing import TypeVar

from l2atlas.errors import DisturbedError

DISTURBED = (
    "other work on the GPU, or a moving clock, disturbs the timing. "
    "Let the GPU idle for a few seconds, and map while nothing else runs on it."
)
_MIN_TRIES, _PAUSE_SECONDS = 3, 0.005

Outcome = TypeVar("Outcome")


def retry(measure: Callable[[int], Outcome], seconds: float) -> Outcome:
    """Call measure(0), measure(1), ... until one is undisturbed, or `seconds` have passed."""
    deadline, tries = time.monotonic() + seconds, 0
    while True:
        try:
            return measure(tries)
        except DisturbedError:
            tries += 1
            if tries >= _MIN_TRIES and time.monotonic() > deadline:
                raise
        time.sleep(_PAUSE_SECONDS)  # This leaves the SMs to the other work.
