"""Whether two maps show the same floor plan, and what that says about their dies."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from l2atlas.arrays import Floats, Mask
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.slices.matching import align_slices
from l2atlas.models.statistics import correlation, rms, rms_distances

# The SMs of one partition are at least this share of all.
_SMALLEST_PARTITION = 1 / 3
# Loads alone merge some slices, so a group can get less than an even share of the lines.
_SLICES_PER_LOAD_GROUP = 1.5
_FEW_MISSED = 0.05


@dataclass(frozen=True)
class Thresholds:
    """The `analysis` knobs of die_identity that decide a comparison."""

    noise_margin: float
    min_threshold_cycles: float
    missing_slice_chance: float


@dataclass(frozen=True)
class Comparison:
    """Figures are NaN if the maps have too few SMs in common."""

    floor_plan: Literal["same", "different"]
    # Never "same": two cards can share a floor plan, and no timing feature is known to part them.
    die: Literal["different", "undecided"]
    reason: str
    sms: tuple[int, int]
    slices: tuple[int, int]
    unmatched_slices: tuple[int, int]  # Of each map, with no counterpart in the other,
    unexplained_slices: int  # and how many of all those the other map cannot just have missed.
    clock_scale: float = np.nan  # second = clock_scale * first + clock_offset_cycles
    clock_offset_cycles: float = np.nan
    residual_cycles: float = np.nan
    threshold_cycles: float = np.nan
    sm_residual_cycles: float = np.nan  # The part of the residual that is the same on every slice.
    per_sm_r: float = np.nan


def compare(first: Fingerprint, second: Fingerprint, thresholds: Thresholds) -> Comparison:
    sms, in_first, in_second = np.intersect1d(first.sms, second.sms, return_indices=True)
    counts, slices = (len(first.sms), len(second.sms)), (first.slices, second.slices)
    if len(sms) < 2:
        reason = "the maps have fewer than two SMs in common"
        return Comparison("different", "different", reason, counts, slices, slices, sum(slices))

    # Between two maps of one die, the load latency of a few slices can move by up to a cycle
    # from one partition. Their atomics, which always go to the line's home, stay put.
    atomics = "atomic" in first.cycles and "atomic" in second.cycles
    a, b = (die.profiles("atomic" if atomics else "load", sms) for die in (first, second))
    repeats_apart = rms(np.array([first.noise, second.noise]))
    tolerance = max(thresholds.noise_margin * repeats_apart, thresholds.min_threshold_cycles)
    clock = align_slices(a, b, tolerance)
    gaps = _gaps(clock.apply(a), b, tolerance, allow_moved_loads=not atomics)
    unmatched = [int(np.count_nonzero(gap > tolerance)) for gap in gaps]
    groups = sum(slices) - min(slices[0] - unmatched[0], slices[1] - unmatched[1])
    missed = _missed_by_chance(
        gaps,
        tolerance,
        others=(second, first),
        slices=groups if atomics else round(groups * _SLICES_PER_LOAD_GROUP),
        least_chance=thresholds.missing_slice_chance,
    )
    kept = np.concatenate(gaps)[~missed]
    unexplained = int(np.count_nonzero(kept > tolerance))
    sm_residual = rms(clock.cell_offsets)
    residual = float(np.hypot(rms(kept), sm_residual))
    # An SM's own part of the path runs on the SM clock, and does not scale with the rest.
    threshold = float(np.hypot(tolerance, (clock.scale - 1) * first.sm_means().std()))

    if not np.array_equal(first.sms, second.sms):
        difference = f"the maps hold different SMs ({counts[0]} and {counts[1]}, {len(sms)} shared)"
    elif unexplained:
        difference = (
            f"{unmatched[0]} slices of the first map and {unmatched[1]} of the second have no "
            "counterpart, more than the lines could have missed"
        )
    elif residual > threshold:
        difference = "the slices agree, but the SMs' latencies differ by more than the noise"
    elif atomics and _typical_load_gap(first, second, clock.scale) > threshold:
        difference = "the atomics agree, but the loads differ by more than the noise"
    else:
        difference = ""
    resolved = first.resolved and second.resolved
    if difference and not resolved and np.array_equal(first.sms, second.sms):
        difference += "; but a map's slices are unresolved, so a disturbance may be the cause"
    return Comparison(
        floor_plan="different" if difference else "same",
        die="different" if difference else "undecided",
        reason=difference or _why_undecided(resolved, atomics, missed),
        sms=counts,
        slices=slices,
        unmatched_slices=(unmatched[0], unmatched[1]),
        unexplained_slices=unexplained,
        clock_scale=clock.scale,
        clock_offset_cycles=clock.offset,
        residual_cycles=residual,
        threshold_cycles=threshold,
        sm_residual_cycles=sm_residual,
        per_sm_r=correlation(first.sm_means()[in_first], second.sm_means()[in_second]),
    )


def _why_undecided(resolved: bool, atomics: bool, missed: Mask) -> str:
    doubts = {
        "a map is too noisy to resolve its slices": not resolved,
        "atomics are missing": not atomics,
        "the lines are too few to have met every slice": missed.mean() > _FEW_MISSED,
    }
    reason = "the maps agree within the noise, as those of two cards with one floor plan also do"
    if applying := [doubt for doubt, applies in doubts.items() if applies]:
        reason += f"; small differences may be hidden, since {' and '.join(applying)}"
    return reason


def _typical_load_gap(first: Fingerprint, second: Fingerprint, scale: float) -> float:
    """The median over slices, so that those few whose loads moved do not count."""
    a, b = scale * first.cycles["load"].T, second.cycles["load"].T
    a, b = (rows - rows.mean(axis=1, keepdims=True) for rows in (a, b))
    return float(np.median(rms_distances(a, b).min(axis=1)))


def _gaps(a: Floats, b: Floats, tolerance: float, allow_moved_loads: bool) -> list[Floats]:
    """For each map, how far each of its slices is from the nearest one of the other."""
    distances = rms_distances(a, b)
    gaps = [distances.min(axis=1), distances.min(axis=0)]
    if allow_moved_loads:
        # A slice may agree from only one partition, whichever SMs those are.
        enough = max(2, int(a.shape[1] * _SMALLEST_PARTITION))
        for gap, own, other in zip(gaps, (a, b), (b, a), strict=True):
            for row in np.flatnonzero(gap > tolerance):
                from_one = np.sort(np.abs(other - own[row]), axis=1)[:, enough - 1].min()
                if from_one <= tolerance / 2:
                    gap[row] = from_one
    return gaps


def _missed_by_chance(
    gaps: list[Floats],
    tolerance: float,
    others: tuple[Fingerprint, Fingerprint],
    slices: int,
    least_chance: float,
) -> Mask:
    """Which slices of both maps the other map's random lines may simply not have met.

    One is always allowed. Further ones are, the farthest first, while that stays plausible.
    """
    from scipy.special import bdtrc

    distances = np.concatenate(gaps)
    owner = np.repeat([0, 1], [len(gap) for gap in gaps])
    miss_one = (1 - 1 / slices) ** np.array([other.lines for other in others])
    set_aside = [other.lines_set_aside for other in others]
    missed = np.zeros(len(distances), np.bool_)
    if np.mean(distances > tolerance) > 0.5:
        return missed  # With so little in common, the fitted clock is no evidence.
    for index in np.argsort(-distances)[: np.count_nonzero(distances > tolerance)]:
        missed[index] = True
        never_met = np.maximum(np.bincount(owner[missed], minlength=2) - set_aside, 0)
        chance = bdtrc(never_met - 1, slices, miss_one).prod()
        missed[index] = missed.sum() == 1 or chance >= least_chance
    return missed
