"""Detecting other processes by timing: the host side of kernels/interruptions.cu."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from l2atlas.gpu.context import Gpu

Outcome = TypeVar("Outcome")

_GAPS = np.dtype([(name, "u8") for name in ("watched_ns", "lost_ns", "count")])
_SHORTEST_GAP_NS = 30_000  # Many ticks of the slowest timer, and less than two context switches.
_FIRST_WATCH_NS = 40_000_000  # Longer than a frame at 30 Hz.
_WATCH_NS = 250_000_000
_STAGGER_SECONDS = 0.001  # Growing pauses keep the tries from falling in step with a display.


def find_interruptions(gpu: Gpu) -> tuple[float, float] | None:
    """How many come in a second, and the share of the GPU's time that they take.

    None unless they recur, since a single one may come from the driver.
    """
    for ns, fewest in ((_FIRST_WATCH_NS, 1), (_WATCH_NS, 2)):
        gaps = gpu.zeroed_structs(1, _GAPS)
        watch = gpu.kernel("interruptions.cu", "watch")
        watch(1, 1, np.uint64(ns), np.uint64(_SHORTEST_GAP_NS), gaps)
        watched_ns, lost_ns, count = gaps.get().view(_GAPS)[0].tolist()
        if count < fewest:
            return None
    return 1e9 * count / watched_ns, lost_ns / watched_ns


def least_disturbed(
    gpu: Gpu, run: Callable[[], Outcome], cost: Callable[[Outcome], Any], tries: int
) -> Outcome:
    """One run; or, on a shared GPU, the cheapest of several.

    Another process can empty the caches between two launches, or in an untimed part of one. That
    shows in no timer, but it only ever adds time.
    """
    outcomes = [run()]
    for attempt in range(1, tries if gpu.shared else 1):
        time.sleep(attempt * _STAGGER_SECONDS)
        outcomes.append(run())
    return min(outcomes, key=cost)
