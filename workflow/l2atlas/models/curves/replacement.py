"""Hit rates of an ideal, fully associative cache. `footprint` is a multiple of its capacity."""

import numpy as np

from l2atlas.arrays import Floats


def random_access(footprint: Floats) -> Floats:
    """Independent, uniform loads hit whatever is resident, so the policy does not matter."""
    return np.minimum(1 / footprint, 1.0)


def cyclic_lru(footprint: Floats) -> Floats:
    """Each line is evicted just before its turn comes again. FIFO does the same."""
    return np.where(footprint <= 1, 1.0, 0.0)


def cyclic_random(footprint: Floats) -> Floats:
    """A line must survive a lap's misses, so its hit rate h is exp(-(1 - h) footprint)."""
    from scipy.special import lambertw

    lower_root = -lambertw(-footprint * np.exp(-footprint)).real / footprint
    return np.where(footprint <= 1, 1.0, lower_root)


def hot_set_fifo(footprint: Floats) -> Floats:
    """A hot set of half the footprint, read in turn with a stream, when hits do not refresh.

    Between two misses of a hot line, every other hot line comes in once, and the stream brings as
    many lines in each lap. This is the rate for the hot lines alone.
    """
    return 1 - 1 / np.maximum(np.floor(2 / footprint), 1)
