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
# As a share of a line's cells. Two slices of an H100 can differ in just the loads of one GPC.
_MAX_SPIKES = 0.05
_CHANCE_LINES = 2  # So many lines of a slice may have the same spike by chance.


def join_spiked_groups(
    readings: Floats, profiles: Floats, labels: Ints, noise: float
) -> tuple[Ints, bool]:
    """New labels, and whether a group that was joined to another could have been a slice.

    Spikes survive the median of one or two launches, or if they recur in the same cell. So a
    group joins the largest that it matches but for a few cells. It could have been a slice only if
    it differs in those cells in every launch.
    """
    sizes, cells = np.bincount(labels), profiles.shape[1]
    if len(sizes) > MAX_SLICES:
        return labels, False
    centres, target = group_means(profiles, labels), np.arange(len(sizes))
    may_hide_a_slice = False
    for group in np.argsort(sizes, kind="stable"):
        residuals = centres - centres[group]
        spikes = np.abs(residuals) > _OUTLIER_OVER_NOISE * noise
        distances = np.sqrt(np.mean(np.where(spikes, 0, residuals) ** 2, axis=1))
        few_spikes = spikes.sum(axis=1) <= math.ceil(_MAX_SPIKES * cells)
        matching = few_spikes & (distances <= merge_threshold(noise, cells))
        if (largest := np.argmax(sizes * matching)) != group:
            target[target == target[group]] = target[largest]
            in_launches = median_of_known(readings[:, labels == group].swapaxes(0, 1))
            agrees = np.abs(in_launches - centres[largest]) < np.abs(residuals[largest]) / 2
            recurs = spikes[largest] & ~agrees.any(axis=0)
            may_hide_a_slice |= bool(sizes[group] > _CHANCE_LINES and recurs.any())
    joined = np.unique(target, return_inverse=True)[1][labels]
    return joined, may_hide_a_slice


def outlying_lines(labels: Ints, has_spikes: bool) -> Mask:
    """Lone lines and pairs, if the map has spikes or every slice should have more lines."""
    from scipy.special import bdtr

    sizes = np.bincount(labels)
    if has_spikes and sizes.max() > _CHANCE_LINES:
        return np.asarray(sizes[labels] <= _CHANCE_LINES)
    # Lone lines would inflate a count of the groups, so take the size of the typical line's group.
    slices = len(labels) / np.median(sizes[labels])
    improbable = slices * bdtr(sizes, len(labels), 1 / slices) < FALSE_ALARM
    return np.asarray((improbable & (sizes <= _CHANCE_LINES))[labels])


def impute_outliers(
    readings: Floats, profiles: Floats, labels: Ints, noise: float
) -> tuple[Floats, int]:
    """[launch, line, cell] readings with their slice's median for each outlier, and how many."""
    members = np.split(profiles[np.argsort(labels)], np.cumsum(np.bincount(labels))[:-1])
    expected = np.array([median_of_known(lines) for lines in members])[labels]
    outliers = np.abs(readings - expected) > max(_OUTLIER_OVER_NOISE * noise, _OUTLIER_CYCLES)
    return np.where(outliers, expected, readings), int(outliers.sum())
