"""Spikes in a map, which would otherwise pass for slices or distort their latencies."""

import math

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.latency_map import median_of_known
from l2atlas.models.slices.clustering import group_means, merge_threshold
from l2atlas.models.slices.slice_count import FALSE_ALARM, MAX_SLICES

# An outlier is beyond both limits. On Hopper no clean reading is a cycle from its slice's median.
_OUTLIER_OVER_NOISE = 6.0
_OUTLIER_CYCLES = 1.0
_MAX_SPIKES = 1 / 8  # As a share of a line's cells. Hopper's slices differ in a quarter or more.


def join_small_groups(profiles: Floats, labels: Ints, noise: float) -> Ints:
    """New labels, in which a small group joins the largest that it matches but for a few cells.

    Spikes survive the median if there is a single launch, or if they recur in the same cell.
    A group is small with up to two lines, or a third of the usual number.
    """
    sizes, cells = np.bincount(labels), profiles.shape[1]
    if len(sizes) > MAX_SLICES:
        return labels
    centres, joined = group_means(profiles, labels), np.arange(len(sizes))
    threshold = merge_threshold(noise, cells)
    for group in np.flatnonzero(sizes <= max(2, np.median(sizes[labels]) / 3)):
        residuals = centres - centres[group]
        spikes = np.abs(residuals) > _OUTLIER_OVER_NOISE * noise
        distances = np.sqrt(np.mean(np.where(spikes, 0, residuals) ** 2, axis=1))
        few_spikes = spikes.sum(axis=1) <= math.ceil(_MAX_SPIKES * cells)
        matching = np.flatnonzero(few_spikes & (distances <= threshold))
        joined[joined == joined[group]] = joined[matching[sizes[matching].argmax()]]
    return np.asarray(np.unique(joined, return_inverse=True)[1][labels])


def outlying_lines(labels: Ints, has_spikes: bool) -> Mask:
    """Lone lines, if every slice should have several; in a map with spikes, lone pairs too."""
    from scipy.special import bdtr

    sizes = np.bincount(labels)
    if has_spikes and sizes.max() > 2:
        return np.asarray(sizes[labels] <= 2)
    chance_of_a_lone_line = len(sizes) * bdtr(1, len(labels), 1 / len(sizes))
    return np.asarray((sizes[labels] == 1) & (chance_of_a_lone_line < FALSE_ALARM))


def impute_outliers(
    readings: Floats, profiles: Floats, labels: Ints, noise: float
) -> tuple[Floats, int]:
    """[launch, line, cell] readings with their slice's median for each outlier, and how many."""
    members = np.split(profiles[np.argsort(labels)], np.cumsum(np.bincount(labels))[:-1])
    expected = np.array([median_of_known(lines) for lines in members])[labels]
    outliers = np.abs(readings - expected) > max(_OUTLIER_OVER_NOISE * noise, _OUTLIER_CYCLES)
    return np.where(outliers, expected, readings), int(outliers.sum())
