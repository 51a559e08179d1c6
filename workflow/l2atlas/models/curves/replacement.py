"""Hit rates of an ideal, fully associative cache. `load` is the footprint over the capacity."""

import numpy as np

from l2atlas.arrays import Floats


def random_access(load: Floats) -> Floats:
    """Independent, uniform loads hit whatever is resident, so the policy does not matter."""
    return np.minimum(1 / load, 1.0)


def cyclic_lru(load: Floats) -> Floats:
    """Each line is evicted just before its turn comes again. FIFO does the same."""
    return np.where(load <= 1, 1.0, 0.0)


def cyclic_random(load: Floats) -> Floats:
    """A line must survive a lap's misses: h = exp(-(1 - h) load), at its lower root."""
    from scipy.special import lambertw

    return np.where(load <= 1, 1.0, -lambertw(-load * np.exp(-load)).real / load)


def hot_set_fifo(load: Floats) -> Floats:
    """A hot set of half the footprint, read in turn with a stream, when hits do not refresh.

    Between two misses of a hot line, every other hot line comes in once, and the stream brings as
    many lines in each lap. This is the rate for the hot lines alone.
    """
    return 1 - 1 / np.maximum(np.floor(2 / load), 1)
