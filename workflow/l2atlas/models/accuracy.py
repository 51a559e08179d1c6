"""The share of trials that a classifier gets right."""

import numpy as np
from numpy.typing import ArrayLike

from l2atlas.models.statistics import CONFIDENCE, Estimate


def share_interval(hits: ArrayLike) -> Estimate:
    """With Clopper and Pearson's interval, which keeps a width at 0% and at 100%."""
    from scipy.special import betaincinv

    trials, right = np.size(hits), int(np.count_nonzero(hits))
    if trials == 0:
        return Estimate(np.nan)
    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(right, trials - right + 1, tail) if right else 0.0
    high = betaincinv(right + 1, trials - right, 1 - tail) if right < trials else 1.0
    return Estimate(right / trials, float(low), float(high))
