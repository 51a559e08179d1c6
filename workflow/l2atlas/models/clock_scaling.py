"""Taking a change of clock out of a map."""

import numpy as np

from l2atlas.arrays import Floats


def rescale(cycles: Floats, clock_ratio: Floats, reference: Floats) -> Floats:
    """The [sm, line] map as it would read at the reference's clocks.

    Part of a load's time passes on L2's clock, so its cycles scale by a + b * clock_ratio: b is
    that part, and a absorbs a change of L2's own clock. Each half of the SMs is corrected with
    the two numbers fitted to the other half, so a change of map cannot hide in the fit.
    """
    terms = np.stack([np.ones_like(clock_ratio), clock_ratio - 1], axis=-1)
    ratio = cycles / reference
    known = np.isfinite(ratio + clock_ratio)
    half = (np.arange(len(cycles)) // 2 % 2 == 0)[:, None]  # The two SMs of a TPC stay together.
    rescaled = np.full(cycles.shape, np.nan)
    for own in (half, ~half):
        if (known & ~own).any():
            fit = np.linalg.lstsq(terms[known & ~own], ratio[known & ~own], rcond=1e-3)[0]
            rescaled[known & own] = cycles[known & own] / (terms[known & own] @ fit)
    return rescaled
