"""Pairing the slices of two maps, which number them differently and may each miss some."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.clustering import nearest_neighbour_distance
from l2atlas.models.statistics import rms, rms_distances


@dataclass(frozen=True)
class Matching:
    first: Ints  # Slice first[i] of one map is slice second[i] of the other.
    second: Ints
    residual: float  # Cycles rms over the pairs.


def match_slices(first: Floats, second: Floats) -> Matching:
    """Pair rows of two [slice, cell] matrices that are each other's nearest.

    If each map misses a different slice, the two left over can be each other's nearest too. So a
    pair is dropped if it is far beyond the other pairs, and about as far as neighbouring slices.
    """
    distances = rms_distances(first, second)
    nearest = distances.argmin(axis=1)
    rows = np.flatnonzero(distances.argmin(axis=0)[nearest] == np.arange(len(first)))
    paired = distances[rows, nearest[rows]]
    rows = rows[paired <= max(5 * np.median(paired), nearest_neighbour_distance(first) / 2)]
    return Matching(rows, nearest[rows], rms(first[rows] - second[nearest[rows]]))
