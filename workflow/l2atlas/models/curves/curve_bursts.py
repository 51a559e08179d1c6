"""Bursts in a latency curve. No cache makes a larger footprint faster, so each ends in a fall."""

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.errors import InputError
from l2atlas.models.curves.flat_stretches import MIN_STEP, LogCurve
from l2atlas.sizes import format_size

_FALL_OVER_NOISE = 6.0
_WIDEST_BURST = 4.0  # A ratio of sizes.
_LIKE_THE_FALL = 0.7  # A rise of this share of the fall may be where the burst began.


def disturbed_sizes(sizes: Ints, cycles: Floats) -> Mask:
    """From one point for each size, in order. A burst that may hide or fake a knee is refused."""
    curve = LogCurve.of(sizes, cycles)
    limit = max(np.log(MIN_STEP), _FALL_OVER_NOISE * curve.noise)
    # Near a knee, a single point may be all that shows a burst's end, and smoothing would lose it.
    on_a_level = np.pad(np.abs(curve.raw[2:] - curve.raw[:-2]) < limit / 2, 1)
    y = np.where(on_a_level, curve.y, curve.raw)
    floor = np.minimum.accumulate(y[::-1])[::-1]
    slow = y - floor > limit
    for start, stop in np.flatnonzero(np.diff(slow, prepend=False)).reshape(-1, 2):
        top, resumed = y[start:stop].max(), floor[stop]
        earliest = np.searchsorted(sizes, sizes[stop - 1] / _WIDEST_BURST)
        before = y[max(min(earliest, start - 1), 0) : start]
        hides_a_knee = np.any(np.abs(before[-1:] - resumed) > limit)
        began_sooner = np.any(resumed - before > _LIKE_THE_FALL * (top - resumed))
        if start < earliest or hides_a_knee or began_sooner:
            raise unexplained_fall(np.exp(top), np.exp(resumed), int(sizes[stop - 1]))
    return np.asarray(slow)


def unexplained_fall(slow: float, fast: float, after_bytes: int) -> InputError:
    return InputError(
        f"latency falls from {slow:.0f} to {fast:.0f} cycles after {format_size(after_bytes)}, "
        "which no cache explains. Measure again, or leave out the sizes that were disturbed or "
        "belong to another series."
    )
