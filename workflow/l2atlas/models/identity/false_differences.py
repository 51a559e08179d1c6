"""Differences between two maps that a disturbance explains as well as another floor plan does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from l2atlas.models.identity.comparison import Comparison, Thresholds, compare
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.resistant_line import resistant_line
from l2atlas.models.slices.slice_map import SliceMap

_FEWEST_TO_OUTVOTE = 6  # SMs.
_MOST_CLOCK_DRIFT = 0.015  # Rms over the SMs, as a share of the latency.


def doubt_about_difference(
    maps: Sequence[SliceMap],
    fingerprints: Sequence[Fingerprint],
    found: Comparison,
    thresholds: Thresholds,
) -> str | None:
    first, second = fingerprints
    if found.floor_plan == "same" or not np.array_equal(first.sms, second.sms):
        return None
    if (sm := _lone_odd_sm(first, second, thresholds)) is not None:
        return (
            f"the two agree but for SM {sm}, whose timing was probably disturbed. Measure again, "
            "or leave that SM out of both."
        )
    most = _MOST_CLOCK_DRIFT * np.mean(list(second.cycles.values()))
    hit = any(die.slices.strays.many or die.slices.strays.runs for die in maps)
    if hit and found.residual_cycles < most:
        return (
            f"the two differ by only {found.residual_cycles:.2f} cycles rms, and stray cells show "
            "that one was disturbed, as by a clock that moved. Measure again."
        )
    if all(die.lines.reps > 1 or die.lines.one_line_per_slice for die in maps):
        return None  # A moving clock would have shown between launches.
    slight = found.threshold_cycles < found.sm_residual_cycles < most
    if (slight and not found.unexplained_slices) or _agree_turn_by_turn(first, second, thresholds):
        return (
            "the slices agree, and the SMs differ as a clock that moved during a single launch "
            "also makes them. Measure each map twice."
        )
    return None


def _agree_turn_by_turn(first: Fingerprint, second: Fingerprint, thresholds: Thresholds) -> bool:
    """Whether the maps agree if each SM had a slightly different clock for each operation."""
    cycles = {}
    for op in first.cycles.keys() & second.cycles.keys():
        clocks = second.cycles[op].mean(axis=1) / first.cycles[op].mean(axis=1)
        if clocks.std() > _MOST_CLOCK_DRIFT * clocks.mean():
            return False
        cycles[op] = second.cycles[op] / clocks[:, None]
    return compare(first, replace(second, cycles=cycles), thresholds).floor_plan == "same"


def _lone_odd_sm(first: Fingerprint, second: Fingerprint, thresholds: Thresholds) -> int | None:
    """The one without which the maps agree. SMs are laid out in pairs, so it has not moved."""
    if len(first.sms) < _FEWEST_TO_OUTVOTE:
        return None
    for op in sorted(first.cycles.keys() & second.cycles.keys()):
        a, b = (die.cycles[op].mean(axis=1) for die in (first, second))
        offset, slope = resistant_line(a, b)
        odd = int(first.sms[np.abs(b - offset - slope * a).argmax()])
        if compare(first.without(odd), second.without(odd), thresholds).floor_plan == "same":
            return odd
    return None
