"""Which runs speak for a finding that grows stronger with time, as a soak's does."""

from collections.abc import Callable, Iterable
from typing import TypeVar

# Runs of one planned length end at slightly different times, so this share of the longest counts.
_AS_LONG = 0.9

Run = TypeVar("Run")


def longest_runs(runs: Iterable[Run], length: Callable[[Run], float | None]) -> list[Run]:
    """Those that are about as long as the longest, in their order."""
    measured = [(run, length(run) or 0) for run in runs]
    enough = _AS_LONG * max((run_length for _, run_length in measured), default=0)
    return [run for run, run_length in measured if run_length >= enough]
