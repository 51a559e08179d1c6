"""Detecting other processes by timing: the host side of kernels/interruptions.cu."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from l2atlas.gpu.context import Gpu

Outcome = TypeVar("Outcome")

_GAPS = np.dtype([(name, "u8") for name in ("watched_ns", "lost_ns", "count")])
_SHORTEST_GAP_NS = 30_000  # Many ticks of the slowest timer, and less than two context switches.
_FIRST_WATCH_NS = 40_000_000  # Longer than a frame at 30 Hz.
_WATCH_NS = 250_000_000
_STAGGER_SECONDS = 0.001  # Growing pauses keep the tries from falling in step with a display.


@dataclass(frozen=True)
class Interruptions:
    per_second: float
    lost_share: float  # Of the GPU's time.

    def __str__(self) -> str:
        return f"{self.per_second:.0f} times a second, for {self.lost_share:.0%} of the time"


def find_interruptions(gpu: Gpu) -> Interruptions | None:
    """None unless they recur, since a single one may come from the driver."""
    if not _watch(gpu, _FIRST_WATCH_NS)["count"]:
        return None
    gaps = _watch(gpu, _WATCH_NS)
    if gaps["count"] < 2:
        return None
    watched = float(gaps["watched_ns"])
    return Interruptions(1e9 * int(gaps["count"]) / watched, int(gaps["lost_ns"]) / watched)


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


def _watch(gpu: Gpu, ns: int) -> Any:
    gaps = gpu.zeroed_structs(1, _GAPS)
    gpu.kernel("interruptions.cu", "watch")(1, 1, np.uint64(ns), np.uint64(_SHORTEST_GAP_NS), gaps)
    return gaps.get().view(_GAPS)[0]
