"""Whether two maps show the same floor plan, and what that says about their dies."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.errors import InputError
from l2atlas.models.identity.changes import Changes, describe_shifts, find_changes, name_units
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.slices.matching import align_slices
from l2atlas.models.statistics import correlation, rms, rms_distances

# Loads alone merge some slices, so a group can get less than an even share of the lines.
_SLICES_PER_LOAD_GROUP = 1.5


@dataclass(frozen=True)
class Thresholds:
    """The `analysis` settings of die_identity that decide a comparison."""

    noise_margin: float
    min_threshold_cycles: float
    missing_slice_chance: float

    def tolerance(self, first: Fingerprint, second: Fingerprint) -> float:
        """The cycles rms within which two measurements of one slice agree."""
        noise = rms(np.array([first.noise, second.noise]))
        return max(self.noise_margin * noise, self.min_threshold_cycles)


@dataclass(frozen=True)
class Comparison:
    """Figures are NaN if the maps have too few SMs in common."""

    floor_plan: Literal["same", "different"]
    # Never "same": two cards can share a floor plan, and no timing is known to tell them apart.
    die: Literal["different", "undecided"]
    reason: str
    sms: tuple[int, int]
    slices: tuple[int, int]
    unmatched_slices: tuple[int, int]  # In each map, those with no counterpart in the other.
    unexplained_slices: int  # All of those, unless the other map's lines may have missed them.
    clock_scale: float = np.nan  # second = clock_scale * first + clock_offset_cycles
    clock_offset_cycles: float = np.nan
    residual_cycles: float = np.nan
    threshold_cycles: float = np.nan
    sm_residual_cycles: float = np.nan  # The part of the residual that is the same on every slice.
    per_sm_r: float = np.nan
    changes: Changes | None = None  # Only if the maps can be of one die.


def compare(first: Fingerprint, second: Fingerprint, thresholds: Thresholds) -> Comparison:
    sms, slices = (len(first.sms), len(second.sms)), (first.slices, second.slices)
    shared = np.intersect1d(first.sms, second.sms)
    operations = sorted(first.cycles.keys() & second.cycles.keys())  # Atomics first.
    if not operations:
        raise InputError("one map has only loads and the other only atomics")
    if len(shared) < 2:
        reason = "the maps have fewer than two SMs in common"
        return Comparison("different", "different", reason, sms, slices, slices, sum(slices))
    absent = [np.setdiff1d(die.sms, shared).tolist() for die in (first, second)]
    first, second = first.of_sms(shared), second.of_sms(shared)

    tolerance = thresholds.tolerance(first, second)
    clocks = {
        op: align_slices(first.cycles[op].T, second.cycles[op].T, tolerance) for op in operations
    }
    clock = clocks[operations[0]]
    # Part of the path runs on the SM's clock, so it does not scale with the rest.
    threshold = float(np.hypot(tolerance, (clock.scale - 1) * first.sm_means().std()))
    changes = find_changes(first, second, clocks, threshold)
    unmatched = len(changes.only_in_first), len(changes.only_in_second)
    chance = _chance_of_missing(first, second, unmatched, atomics="atomic" in operations)
    unexplained = 0 if chance >= thresholds.missing_slice_chance else sum(unmatched)

    # One die can lose units or become slower, but it does not also gain or become faster.
    shifts = [*changes.slice_shifts.values(), *changes.sm_shifts.values()]
    second_worse = max(shifts, default=0) > 0 or bool(unexplained and changes.only_in_first)
    first_worse = min(shifts, default=0) < 0 or bool(unexplained and changes.only_in_second)
    another_die = not changes.most_agree or (first_worse and second_worse)
    # A TPC in another place on the die also shifts all of its latencies alike.
    another_plan = another_die or unexplained or any(absent) or changes.sm_shifts
    if another_die:
        reason = "the latencies differ by more than noise, a clock or a few slow units explain"
    else:
        reason = _describe(changes, absent, may_be_missed=not unexplained)
    distances = rms_distances(
        clock.apply(first.cycles[operations[0]].T), second.cycles[operations[0]].T
    )
    slice_residual = _slice_residual(distances, tolerance, sum(unmatched) - unexplained)
    return Comparison(
        floor_plan="different" if another_plan else "same",
        die="different" if another_die else "undecided",
        reason=reason,
        sms=sms,
        slices=slices,
        unmatched_slices=unmatched,
        unexplained_slices=unexplained,
        clock_scale=clock.scale,
        clock_offset_cycles=clock.offset,
        residual_cycles=float(np.hypot(slice_residual, rms(clock.sm_offsets))),
        threshold_cycles=threshold,
        sm_residual_cycles=rms(clock.sm_offsets),
        per_sm_r=correlation(first.sm_means(), second.sm_means()),
        changes=None if another_die else changes,
    )


def _chance_of_missing(
    first: Fingerprint, second: Fingerprint, unmatched: tuple[int, int], atomics: bool
) -> float:
    """That each map's random lines miss as many slices as only the other map has."""
    from scipy.special import bdtrc

    slices = round((first.slices + unmatched[1]) * (1 if atomics else _SLICES_PER_LOAD_GROUP))
    miss_one = (1 - 1 / slices) ** np.array([second.lines, first.lines])
    return float(bdtrc(np.array(unmatched) - 1, slices, miss_one).prod())


def _slice_residual(distances: Floats, tolerance: float, missed: int) -> float:
    """The rms distance from each slice to its nearest in the other map.

    Slices that may have been missed are left out, and so is the farthest one in any case.
    """
    nearest = np.sort(np.concatenate([distances.min(axis=0), distances.min(axis=1)]))
    left_out = min(max(missed, 1), int((nearest > tolerance).sum()))
    return rms(nearest[: len(nearest) - left_out])


def _describe(changes: Changes, absent_sms: list[list[int]], may_be_missed: bool) -> str:
    differences = []
    lone_slices = (changes.only_in_first, changes.only_in_second)
    for other, sms, slices in zip(("second", "first"), absent_sms, lone_slices, strict=True):
        if sms:
            differences.append(f"{name_units('SM', sms)} missing from the {other} map")
        if slices:
            excuse = ", whose lines may be too few" if may_be_missed else ""
            differences.append(
                f"{name_units('slice', slices)} missing from the {other} map{excuse}"
            )
    for unit, shifts in (("slice", changes.slice_shifts), ("SM", changes.sm_shifts)):
        if shifts:
            differences.append(f"{describe_shifts(unit, shifts)} in the second map")
    if differences:
        return "; ".join([*differences, "otherwise the maps agree"])
    return "the maps agree within the noise, as those of two cards with one floor plan also do"
