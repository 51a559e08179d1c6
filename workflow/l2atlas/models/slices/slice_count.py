"""How far the number of groups of lines can be trusted as the number of slices."""

from typing import Literal

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.latency_map import OPERATIONS, LatencyMap
from l2atlas.models.slices.clustering import group_means, separation
from l2atlas.models.slices.partitions import Partitions
from l2atlas.models.statistics import rms_distances

Status = Literal["resolved", "lower_bound", "unconfirmed", "unresolved"]

FALSE_ALARM = 1e-3  # The significance level of the tests on group sizes.
MAX_SLICES = 1024  # Far more than any GPU has. It bounds the work on a map without structure.
# Wire delays differ by whole cycles. Two slices that differ by one cycle for one SM in sixteen
# are this far apart (rms), so a higher threshold could merge such a pair.
_FINEST_SEPARATION = 0.25
_WIDE_MARGIN = 5.0  # A noisier map still gives a bound if its groups are this many noises apart.
_MIN_SEPARATION = 1.2  # The smallest distance between groups over the largest within one.
_MAX_LONE_GROUPS = 0.75  # The share of the groups that may have a single line.
_MAX_CHANCE_OF_MISS = 0.01


def why_unresolved(
    profiles: Floats, labels: Ints, noise: float, partitions: Partitions | None
) -> str | None:
    """Why the groups do not stand out from the noise, if they do not."""
    sizes = np.bincount(labels)
    if len(sizes) == 1:
        return f"no two lines differ by more than the noise ({noise:.2f} cycles rms)"
    if len(sizes) > MAX_SLICES or np.mean(sizes == 1) > _MAX_LONE_GROUPS:
        return "almost no two lines agree: too few lines, or no slice structure"
    widest, closest = separation(profiles, labels)
    if noise > _FINEST_SEPARATION and closest < _WIDE_MARGIN * noise:
        return f"too noisy: {noise:.2f} cycles rms, from too few loads or a moving clock"
    if closest < _MIN_SEPARATION * widest:
        return (
            f"too noisy: lines of one group are up to {widest:.2f} cycles rms apart, and "
            f"two groups only {closest:.2f}"
        )
    if partitions is not None and len(sizes) <= partitions.count:
        return f"too noisy: at {noise:.2f} cycles rms only the partitions stand out"
    return None


def launches_agree(readings: Floats, profiles: Floats, labels: Ints) -> bool:
    """Whether every launch shows every two groups at least half as far apart as the median does.

    Two groups that one launch cannot tell apart are one slice, split by a disturbance in others.
    """
    if labels.max() >= MAX_SLICES:
        return True  # There are too many pairs to compare, and the map is unresolved anyway.
    centres = group_means(profiles, labels)
    required = rms_distances(centres, centres) / 2
    np.fill_diagonal(required, 0)
    for launch in readings:
        in_launch = group_means(launch, labels)
        in_launch = np.where(np.isnan(in_launch), centres, in_launch)
        if (rms_distances(in_launch, in_launch) < required).any():
            return False
    return True


def why_lower_bound(
    latency: LatencyMap, labels: Ints, threshold: float, partitions: Partitions | None
) -> str | None:
    """Why the die may have more slices than the map has groups, if it may."""
    from scipy.special import bdtrc

    if partitions is None or len(latency.cycles) < len(OPERATIONS):
        (timed,) = latency.cycles
        return f"{timed}s only: it takes both loads and atomics to tell all slices apart"
    if may_have_missed_a_slice(labels, partitions):
        return f"too few lines: {len(labels)} may have missed a slice"
    if threshold > _FINEST_SEPARATION:
        return f"at this noise, slices within {threshold:.2f} cycles rms merge"
    # The address hash deals lines evenly, so an oversized group is more than one slice.
    sizes = np.bincount(labels)
    if len(sizes) * bdtrc(sizes.max() - 1, len(labels), 1 / len(sizes)) < FALSE_ALARM:
        return "a group has too many lines for one slice, and timing cannot split it"
    return None


def may_have_missed_a_slice(labels: Ints, partitions: Partitions) -> bool:
    """Whether a die with more slices could well have shown only these to so few random lines.

    Partitions are taken to be built alike: if they show equal counts, each would have to hide one.
    """
    by_partition = [labels[partitions.of_line == index] for index in range(partitions.count)]
    seen = np.array([len(np.unique(part)) for part in by_partition])
    lines = np.array([len(part) for part in by_partition])
    chance = np.minimum((seen + 1) * (seen / (seen + 1)) ** lines, 1.0)
    return bool((chance.prod() if np.ptp(seen) == 0 else chance.sum()) > _MAX_CHANCE_OF_MISS)
