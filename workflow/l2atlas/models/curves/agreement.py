"""Whether the points of a curve are repeats of one measurement, or several curves."""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.curves.points import MIN_SIZES, median_curve, noise_of, without_spikes

_ZIGZAG_FALL = 0.15  # In log latency.


def groups_differ(sizes: Ints, cycles: Floats, group: Ints, margin: float, vote: bool) -> bool:
    """Whether the groups' curves are further apart than their noise and the share `margin`.

    With `vote`, three or more groups differ only if half of them leave the median curve.
    """
    numbers = np.flatnonzero(np.bincount(group) >= MIN_SIZES)
    curves = [median_curve(sizes[group == n], cycles[group == n]) for n in numbers]
    curves = sorted((c for c in curves if len(c[0]) >= MIN_SIZES), key=lambda c: -len(c[0]))
    if vote and len(curves) > 2:
        median = median_curve(sizes, cycles)
        return 2 * sum(_disagree(median, other, margin) for other in curves) >= len(curves)
    return any(_disagree(curves[0], other, margin) for other in curves[1:])


def zigzags(sizes: Ints, cycles: Floats) -> bool:
    """Whether latency often falls steeply, as it does in two curves that were sorted together."""
    falls = np.diff(np.log(median_curve(sizes, cycles)[1])) < -_ZIGZAG_FALL
    return bool(falls.sum() > max(3, len(falls) / 16))


def _disagree(first: tuple[Ints, Floats], second: tuple[Ints, Floats], margin: float) -> bool:
    """Whether the second leaves the range of the first's neighbouring sizes, twice in a row."""
    (x, y), (other_x, other_y) = ((sizes, np.log(cycles)) for sizes, cycles in (first, second))
    margin = max(margin, 4 * np.hypot(noise_of(y), noise_of(other_y)))
    shared = (other_x >= x[0]) & (other_x <= x[-1])
    other_x, other_y = other_x[shared], without_spikes(other_y)[shared]
    neighbours = [np.searchsorted(x, other_x) - 1, np.searchsorted(x, other_x, "right")]
    around = without_spikes(y).take(neighbours, mode="clip")
    apart = (other_y < around.min(axis=0) - margin) | (other_y > around.max(axis=0) + margin)
    return bool(np.any(apart[1:] & apart[:-1]))
