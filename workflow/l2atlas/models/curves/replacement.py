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
    hit_rates = np.linspace(1, 0, 10_001)[1:-1]
    return np.asarray(np.interp(footprint, -np.log(hit_rates) / (1 - hit_rates), hit_rates, left=1))


def hot_set_fifo(footprint: Floats) -> Floats:
    """A hot set of half the footprint, read in turn with a stream, when hits do not refresh.

    Between two misses of a hot line, every other hot line comes in once, and the stream brings as
    many lines in each lap. This is the rate for the hot lines alone.
    """
    return 1 - 1 / np.maximum(np.floor(2 / footprint), 1)
