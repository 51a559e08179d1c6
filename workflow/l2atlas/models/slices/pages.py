"""Whether two maps of the same offsets met the same physical pages."""

import numpy as np

from l2atlas.latency_map import LatencyMap
from l2atlas.models.statistics import correlation

# On the same pages two maps agree cell by cell to within the noise.
SAME_PAGES_R = 0.99


def cell_correlation(first: LatencyMap, second: LatencyMap) -> float:
    """NaN if they are not of the same size."""
    a, b = first.mean("load"), second.mean("load")
    return correlation(a, b) if a.shape == b.shape else np.nan
