"""How far apart noise alone puts two lines of one slice, and the groups that this leaves."""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.slices.clustering import (
    Clusters,
    cluster,
    group_means,
    nearest_neighbour_distance,
)

NOISE_FLOOR = 1e-3  # Cycles; stands in for the noise of data that has none.
_UNDERRATED = 1.25  # Over hundreds of cells the closest neighbour is a tenth nearer than the rest.
_MOST_ROUNDS = 12
_MANY_CELLS = 32
_COARSEST_ROUNDING = 1.0  # Cycles.


def cluster_by_noise(by_rep: Floats, profiles: Floats) -> tuple[Clusters, float]:
    """From [rep, line, cell] readings and their means: the groups, and the noise in cycles rms."""
    noise = repeat_distance(by_rep, profiles)
    floor = max(NOISE_FLOOR, _rounding_distance(by_rep))
    if noise is not None:
        return cluster(profiles, max(noise, floor)), max(noise, floor)
    # Over few cells the closest of many lines is far nearer than a typical one of its slice.
    # The groups that come of it show the true noise better, and so on until they are whole.
    noise = max(nearest_neighbour_distance(profiles), floor)
    clusters = cluster(profiles, noise)
    enough = _UNDERRATED if profiles.shape[1] >= _MANY_CELLS else 1.02
    for _ in range(_MOST_ROUNDS):
        if (within := _distance_within(profiles, clusters.labels)) <= enough * noise:
            break
        noise, clusters = within, cluster(profiles, within)
    return clusters, noise


def repeat_distance(by_rep: Floats, profiles: Floats) -> float | None:
    """From the scatter between launches; None if no cell was timed twice."""
    counts = np.isfinite(by_rep).sum(axis=0)
    repeated = counts > 1
    if not repeated.any():
        return None
    variance = np.nansum((by_rep - profiles) ** 2, axis=0)[repeated] / (counts[repeated] - 1)
    return float(np.sqrt(2 * variance.mean() * np.mean(1 / counts)))


def _distance_within(profiles: Floats, labels: Ints) -> float:
    freedom = (len(labels) - labels.max() - 1) * profiles.shape[1]
    squares = np.sum((profiles - group_means(profiles, labels)[labels]) ** 2)
    return float(np.sqrt(2 * squares / freedom)) if freedom else 0.0


def _rounding_distance(by_rep: Floats) -> float:
    """Rounded readings are mostly equal, and so hide how far the odd one can be."""
    readings = by_rep[0, :, :_MANY_CELLS]
    steps = np.diff(np.unique(readings[np.isfinite(readings)].round(6)))
    step = steps.min(initial=np.inf)
    return float(step / np.sqrt(6 * len(by_rep))) if step <= _COARSEST_ROUNDING else 0.0
