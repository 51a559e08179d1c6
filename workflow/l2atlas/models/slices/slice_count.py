"""How far the number of groups of lines can be trusted as the number of slices."""

from typing import Literal, NamedTuple

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.latency_map import LatencyMap
from l2atlas.models.slices.clustering import (
    CUT_OVER_NOISE,
    Clusters,
    group_means,
    nearest_neighbour_distance,
)
from l2atlas.models.slices.false_slices import FALSE_ALARM, sign_of_disturbance
from l2atlas.models.slices.line_noise import NOISE_FLOOR
from l2atlas.models.slices.partitions import Partitions
from l2atlas.models.slices.stray_cells import Strays

Status = Literal["resolved", "lower_bound", "unresolved"]

# Wire delays differ by whole cycles. Two slices that differ by one cycle for one SM in sixteen
# are this far apart (rms), and noise above it could hide such a pair.
_FINEST_SEPARATION = 0.25
_WIDE_MARGIN = 5.0  # Noisier data still counts if all its groups are this many noises apart.
_MIN_GAP = 1.2  # Smallest unmerged distance over largest merged one.
_MAX_CHANCE_OF_MISS = 0.01
_DRIFTING = 2.0  # Noise between launches over that between lines.
_MOST_STRAY_SHARE = 0.05
_MOST_STRAY_RUNS = 2  # A burst can leave one in each operation.


class Judgement(NamedTuple):
    status: Status
    reason: str
    disturbed: bool = False  # Some groups may be no slices. Noise only ever merges them.


def judge_count(
    by_rep: Floats,
    profiles: Floats,
    clusters: Clusters,
    noise: float,
    partitions: Partitions | None,
    strays: Strays,
    latency: LatencyMap,
) -> Judgement:
    """From [rep, line, cell] readings and their [line, cell] means."""
    sizes = np.bincount(clusters.labels)
    if strays.share > _MOST_STRAY_SHARE:
        return Judgement("unresolved", f"disturbed: {strays.share:.0%} of the cells stray", True)
    if strays.runs > _MOST_STRAY_RUNS:
        reason = f"disturbed: cells stray in {strays.runs} runs, as when the clock hops"
        return Judgement("unresolved", reason, True)
    doubt = _doubt_about_groups(sizes, clusters, noise)
    if not doubt and partitions is not None and len(sizes) <= partitions.count:
        doubt = f"too noisy: at {noise:.2f} cycles rms only the partitions stand out"
    if doubt:
        return Judgement("unresolved", doubt)
    if sign := sign_of_disturbance(by_rep, profiles, clusters.labels, noise, latency, strays):
        return Judgement("unresolved", sign, True)
    if more := _why_there_may_be_more(profiles, clusters.labels, noise, partitions, strays):
        return Judgement("lower_bound", more)
    return Judgement(
        "resolved",
        f"the closest slices are {clusters.closest:.2f} cycles rms apart against noise of "
        f"{noise:.2f}, and {len(profiles)} lines are enough to have met every slice",
    )


def _why_there_may_be_more(
    profiles: Floats, labels: Ints, noise: float, partitions: Partitions | None, strays: Strays
) -> str | None:
    if partitions is None:
        return "loads only: some slices differ only in the latency of atomics"
    if (chance := _chance_of_miss(labels, partitions)) > _MAX_CHANCE_OF_MISS:
        return (
            f"too few lines: {len(profiles)} could well have missed a slice "
            f"(chance up to {chance:.0%})"
        )
    if strays.lines:
        return "lines that look disturbed were set aside, but may be a slice of their own"
    if strays.recurring:
        return "several lines stray in the same cells, and may be a slice of their own"
    if noise > _FINEST_SEPARATION and noise > _DRIFTING * nearest_neighbour_distance(profiles):
        return "launches differ far more than lines do, as when the clock moves: slices may merge"
    if _hides_a_split(profiles, labels):
        return "a group varies more than noise: it holds slices too alike to part"
    if _holds_double_share(np.bincount(labels)):
        return "a group has too many lines for one slice: timing cannot part it"
    return None


def _doubt_about_groups(sizes: Ints, clusters: Clusters, noise: float) -> str | None:
    if len(sizes) == 1:
        return f"no two lines differ by more than the noise ({noise:.2f} cycles rms)"
    if np.mean(sizes == 1) > 0.9:
        return "almost no two lines agree: too few lines, or no slice structure"
    if noise > _FINEST_SEPARATION and clusters.closest < _WIDE_MARGIN * noise:
        return (
            f"too noisy: at {noise:.2f} cycles rms, slices closer than "
            f"{CUT_OVER_NOISE * noise:.2f} merge; use more launches or loads"
        )
    if clusters.closest < _MIN_GAP * clusters.widest:
        return (
            f"too noisy: no gap between lines of one slice ({clusters.widest:.2f} cycles rms) "
            f"and of two ({clusters.closest:.2f})"
        )
    return None


def _hides_a_split(profiles: Floats, labels: Ints) -> bool:
    """Whether one group spreads along a direction in which groups differ from each other.

    Along one such direction the noise is far smaller than over a whole profile.
    """
    from scipy.special import chdtrc

    centres = group_means(profiles, labels)
    directions = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)[2][:8]
    along = (profiles - centres[labels]) @ directions.T
    sizes = np.bincount(labels)
    several = sizes > 2
    if not several.any():
        return False
    freedom = (sizes[several] - 1)[:, None]
    variance = group_means(along**2, labels)[several] * sizes[several, None] / freedom
    ratio = variance / np.maximum(np.median(variance, axis=0), NOISE_FLOOR**2)
    # Real noise has heavier tails than the test assumes, so the excess must also be large.
    unlikely = chdtrc(freedom, freedom * ratio) * ratio.size < FALSE_ALARM
    return bool(np.any(unlikely & (ratio > 8)))


def _holds_double_share(sizes: Ints) -> bool:
    """The address hash deals lines evenly, so an oversized group is more than one slice."""
    from scipy.special import bdtrc

    return bool(bdtrc(sizes.max() - 1, sizes.sum(), 1 / len(sizes)) * len(sizes) < FALSE_ALARM)


def _chance_of_miss(labels: Ints, partitions: Partitions) -> float:
    """A bound on the chance that a die with more slices would have shown only these.

    Partitions are taken to be built alike: if they show equal counts, each would have to hide one.
    """
    groups = [labels[partitions.of_line == own] for own in range(partitions.count)]
    seen = np.array([len(np.unique(group)) for group in groups])
    lines = np.array([len(group) for group in groups])
    chance = np.minimum((seen + 1) * (seen / (seen + 1)) ** lines, 1.0)
    return float(chance.prod() if np.ptp(seen) == 0 else min(chance.sum(), 1.0))
