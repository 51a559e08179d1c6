"""The slices of a stored map, and whether two maps met the same physical pages."""

import numpy as np

from l2atlas.latency_map import LatencyMap
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices
from l2atlas.models.statistics import correlation
from l2atlas.observations.maps import to_latency_map
from l2atlas.observations.store import Observation

SAME_PAGES_R = 0.99  # On the same pages, two maps of the same offsets agree cell by cell.


def map_and_slices(observation: Observation) -> tuple[LatencyMap, SliceMap]:
    """The map as it was measured, and reduced to slices."""
    latency = to_latency_map(observation.columns)
    return latency, reduce_to_slices(latency)


def cell_correlation(first: LatencyMap, second: LatencyMap) -> float:
    """NaN if they are not of the same size."""
    a, b = first.mean("load"), second.mean("load")
    return correlation(a, b) if a.shape == b.shape else np.nan
