"""Timing the best version of a kernel with a map against the best without."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.errors import InputError, MeasurementError
from l2atlas.gpu.compiler import import_cupy
from l2atlas.mapping.streams import using
from l2atlas.models.statistics import mean_interval
from l2atlas.sizes import MIB

_TUNING_TRIALS = 3


@dataclass(frozen=True)
class Variant:
    name: str
    threads_per_sm: int
    launch: Callable[[], object]  # Enqueues one run on the current stream, and nothing else.
    is_right: Callable[[], bool]  # Does a run, and compares its result with the CPU's.


@dataclass(frozen=True)
class Timings:
    variant: str
    threads_per_sm: int
    seconds: Floats  # Of one run, in each trial.


@dataclass(frozen=True)
class Race:
    without_map: Timings
    with_map: Timings
    working_set: int  # Bytes.
    setup_seconds: float  # Mapping, planning and laying out.

    def __str__(self) -> str:
        before, after = self.without_map.seconds, self.with_map.seconds
        saving, low, high = mean_interval(1 - after / before)
        saved = before.mean() - after.mean()
        repaid = f"after {self.setup_seconds / saved:,.0f} runs" if saved > 0 else "never"
        sides = (("Without a map", self.without_map), ("With a map", self.with_map))
        return "\n".join(
            [
                f"Working set: {self.working_set / MIB:.1f} MiB",
                *(
                    f"{label}: {side.seconds.mean() * 1e6:.1f} us "
                    f"({side.variant}; {side.threads_per_sm} threads per SM)"
                    for label, side in sides
                ),
                f"Time cut: {saving:.1%}" + (f" ({low:.1%} to {high:.1%})" if low and high else ""),
                f"Set-up: {self.setup_seconds:.2f} s, repaid {repaid}",
            ]
        )


def race(
    without_map: Sequence[Variant], with_map: Sequence[Variant], trials: int
) -> tuple[Timings, Timings]:
    """Pick each side's fastest variant and check it, then time those two afresh and in turn."""
    if not (without_map and with_map and trials >= 1):
        raise InputError("a race needs a variant on each side, and at least one trial")
    finalists = []
    for variants in (without_map, with_map):
        timers = [_Timer(variant.launch) for variant in variants]
        best = int(np.argmin([min(timer() for _ in range(_TUNING_TRIALS)) for timer in timers]))
        if not variants[best].is_right():
            raise MeasurementError(f"the result of `{variants[best].name}` differs from the CPU's")
        finalists.append((variants[best], timers[best]))
    seconds = np.array([[timer() for _, timer in finalists] for _ in range(trials)])
    first, second = (
        Timings(variant.name, variant.threads_per_sm, column)
        for (variant, _), column in zip(finalists, seconds.T, strict=True)
    )
    return first, second


class _Timer:
    """Replays a run as a CUDA graph, so that Python's launch overhead is not timed."""

    def __init__(self, launch: Callable[[], object]) -> None:
        self._cuda: Any = import_cupy().cuda
        self._cuda.get_current_stream().synchronize()
        self._stream = self._cuda.Stream(non_blocking=True)
        with using(self._stream):
            self._stream.begin_capture()
            launch()
            self._graph = self._stream.end_capture()

    def __call__(self) -> float:
        start, stop = self._cuda.Event(), self._cuda.Event()
        for event in (None, start, stop):  # Two runs fill the cache; the third is timed.
            self._graph.launch(self._stream)
            if event:
                event.record(self._stream)
        stop.synchronize()
        return float(self._cuda.get_elapsed_time(start, stop)) / 1e3
