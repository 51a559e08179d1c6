"""The noise of a map: the rms distance, in cycles, between two lines of one slice in one launch."""

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.models.slices.clustering import cluster, group_means, nearest_neighbour_distance

NOISE_FLOOR = 1e-3  # Cycles. It stands in for the noise of data that has none.
OUTLIER_SHARE = 0.05  # Robust estimates allow this share of the readings to be spikes.
_CONVERGED = 1.05  # An estimate that grows by less than this factor is final.
_SAMPLED_CELLS = 32  # Enough to see how the readings are rounded.


def noise_between_launches(readings: Floats) -> float:
    """The winsorised rms change of [launch, line, cell] readings from one launch to the next."""
    # Sorting by absence closes the holes that bad turns leave.
    if (missing := np.isnan(readings)).any():
        readings = np.take_along_axis(readings, np.argsort(missing, axis=0, kind="stable"), axis=0)
    changes = np.abs(np.diff(readings, axis=0))
    changes = changes[np.isfinite(changes)]
    winsorised = np.minimum(changes, np.quantile(changes, 1 - OUTLIER_SHARE))
    return max(float(np.sqrt(np.mean(winsorised**2))), _rounding_noise(readings[0]))


def noise_between_lines(profiles: Floats) -> float:
    """From the [line, cell] readings of a single launch.

    The first estimate is the distance to a line's nearest neighbour. Over few cells that is too
    small, so it is raised to the scatter within the groups that it gives, until it settles.
    """
    noise = max(nearest_neighbour_distance(profiles), _rounding_noise(profiles))
    while True:
        labels = cluster(profiles, noise)
        squares = np.sum((profiles - group_means(profiles, labels)[labels]) ** 2)
        freedom = (len(labels) - labels.max() - 1) * profiles.shape[1]
        within_groups = float(np.sqrt(2 * squares / max(freedom, 1)))
        if within_groups <= _CONVERGED * noise:
            return noise
        noise = within_groups


def _rounding_noise(profiles: Floats) -> float:
    """Rounded readings are mostly equal, which hides how far apart two of them can be."""
    readings = profiles[:, :_SAMPLED_CELLS]
    step = np.diff(np.unique(readings[np.isfinite(readings)].round(6))).min(initial=np.inf)
    # No one rounds to more than a whole cycle, so a larger step lies between slices.
    return max(float(step / np.sqrt(6)) if step <= 1 else 0.0, NOISE_FLOOR)
