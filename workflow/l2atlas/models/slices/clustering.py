"""Grouping lines whose latency profiles agree within the noise."""

from dataclasses import dataclass
from importlib import import_module
from threading import Thread

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.statistics import distances_to_others, rms_distances

# Lines of one slice differ by the noise. Over hundreds of cells that distance varies by about
# a tenth, so half as much again is safely beyond it.
CUT_OVER_NOISE = 1.5
_CHANCE_OF_SPLIT = 1e-6  # That noise alone takes a line beyond the cut.
# Linkage is quadratic, so larger maps are seeded from this many lines and the rest assigned.
SEED_LINES = 2048


@dataclass(frozen=True)
class Clusters:
    labels: Ints
    widest: float  # The largest distance that was merged,
    closest: float  # and the smallest that was not; both in cycles rms.


def preload_clustering() -> None:
    """Start the slow import that `cluster` needs, for a caller that will wait for the GPU first."""
    Thread(target=import_module, args=["scipy.cluster.hierarchy"]).start()


def cut_over_noise(cells: int) -> float:
    """Over few cells the distance between two lines of a slice varies more."""
    from scipy.special import chdtri

    return max(CUT_OVER_NOISE, float(np.sqrt((chdtri(cells, _CHANCE_OF_SPLIT) / cells + 1) / 2)))


def cluster(profiles: Floats, same_slice_distance: float) -> Clusters:
    """Average linkage of the rows of `profiles`, cut at a height that the noise sets."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    cut = cut_over_noise(profiles.shape[1]) * same_slice_distance
    labels = np.full(len(profiles), -1)
    widest, closest = 0.0, np.inf
    while len(waiting := np.flatnonzero(labels < 0)):
        seed = waiting[:: -(-len(waiting) // SEED_LINES)]
        first_label = labels.max() + 1
        found = np.zeros(1, np.int64)
        if len(seed) > 1:
            distances = distances_to_others(profiles[seed])
            tree = linkage(squareform(distances, checks=False), "average")
            found = fcluster(tree, cut, "distance") - 1
            heights = tree[:, 2]
            widest = max(widest, heights[heights <= cut].max(initial=0.0))
            closest = min(closest, heights[heights > cut].min(initial=np.inf))
        labels[seed] = first_label + found
        if len(rest := np.flatnonzero(labels < 0)):
            distances = rms_distances(profiles[rest], group_means(profiles[seed], found))
            close = distances.min(axis=1) <= cut
            labels[rest[close]] = first_label + distances.argmin(axis=1)[close]
    return Clusters(labels, float(widest), float(closest))


def group_means(rows: Floats, labels: Ints) -> Floats:
    """The mean of the rows with each label 0, 1, ..., leaving out NaNs."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    known = np.isfinite(rows[order])
    sums = np.add.reduceat(np.where(known, rows[order], 0.0), starts)
    counts = np.add.reduceat(known, starts, dtype=np.int64)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def nearest_neighbour_distance(profiles: Floats) -> float:
    """The median distance from a line to its closest other line."""
    sample = profiles[:: -(-len(profiles) // SEED_LINES)]
    return float(np.median(distances_to_others(sample).min(axis=1)))
