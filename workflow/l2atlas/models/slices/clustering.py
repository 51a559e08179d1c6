"""Grouping lines whose latency profiles agree within the noise."""

import math

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.statistics import distances_to_others, rms_distances

# Two lines of one slice differ by the noise. Over hundreds of cells that distance varies by about
# a tenth, so 1.5 times the noise is safely beyond it.
_THRESHOLD_OVER_NOISE = 1.5
_CHANCE_OF_SPLIT = 1e-6  # The chance that noise alone takes a line beyond the threshold.
# Linkage is quadratic, so a larger map is clustered on this many lines, and the others assigned.
SAMPLE_LINES = 2048


def merge_threshold(noise: float, cells: int) -> float:
    """The distance up to which two profiles are one slice. Over few cells it must be wider."""
    from scipy.special import chdtri

    chi_squared_bound = np.sqrt((chdtri(cells, _CHANCE_OF_SPLIT) / cells + 1) / 2)
    return noise * max(_THRESHOLD_OVER_NOISE, float(chi_squared_bound))


def cluster(profiles: Floats, noise: float) -> Ints:
    """Each row's label, by average linkage. `noise` is the rms distance within a cluster."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    threshold = merge_threshold(noise, profiles.shape[1])
    labels = np.full(len(profiles), -1)
    while len(unlabelled := np.flatnonzero(labels < 0)):
        sample = _sample(unlabelled)
        first_label = labels.max() + 1
        found = np.zeros(1, np.int64)
        if len(sample) > 1:
            distances = distances_to_others(profiles[sample])
            tree = linkage(squareform(distances, checks=False), "average")
            found = fcluster(tree, threshold, "distance") - 1
        labels[sample] = first_label + found
        if len(others := np.flatnonzero(labels < 0)):
            distances = rms_distances(profiles[others], group_means(profiles[sample], found))
            close = distances.min(axis=1) <= threshold
            labels[others[close]] = first_label + distances.argmin(axis=1)[close]
    return labels


def separation(profiles: Floats, labels: Ints) -> tuple[float, float]:
    """The largest distance of a line from the rest of its group, and the least between two groups.

    As in average linkage, each is taken over all pairs of lines, and so includes the noise.
    """
    centres, sizes = group_means(profiles, labels), np.bincount(labels)[labels]
    squares = np.mean((profiles - centres[labels]) ** 2, axis=1)
    variances = group_means(squares[:, None], labels)[:, 0]
    within = (squares + variances[labels]) * sizes / np.maximum(sizes - 1, 1)
    between = distances_to_others(centres) ** 2 + variances + variances[:, None]
    return float(np.sqrt(within.max())), float(np.sqrt(between.min()))


def group_means(rows: Floats, labels: Ints) -> Floats:
    """The mean of the rows with each label 0, 1, ..., leaving out NaNs."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    rows = rows[order]
    known = np.isfinite(rows)
    sums = np.add.reduceat(np.where(known, rows, 0.0), starts)
    counts = np.add.reduceat(known, starts, dtype=np.int64)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def nearest_neighbour_distance(profiles: Floats) -> float:
    """The median distance from a line to its closest other line."""
    sample = profiles[_sample(np.arange(len(profiles)))]
    return float(np.median(distances_to_others(sample).min(axis=1)))


def _sample(lines: Ints) -> Ints:
    return lines[:: math.ceil(len(lines) / SAMPLE_LINES)]
