"""Tukey's resistant line: a straight fit that a quarter of the points cannot pull away."""

from functools import partial

import numpy as np

from l2atlas.arrays import Floats

_ROUNDS = 2


def resistant_line(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Offset and slope along the last axis, which they keep. The slope is 1 where x is constant.

    It starts from y = x, and so suits latencies that a change of clock has stretched a little.
    """
    order = np.argsort(x, axis=-1)
    x, y = np.take_along_axis(x, order, -1), np.take_along_axis(y, order, -1)
    half, median = x.shape[-1] // 2, partial(np.median, axis=-1, keepdims=True)

    def rise(values: Floats) -> Floats:
        return np.asarray(median(values[..., -half:]) - median(values[..., :half]))

    run, slope = rise(x), np.ones((*x.shape[:-1], 1))
    for _ in range(_ROUNDS):
        slope += rise(y - slope * x) / np.where(run > 0, run, np.inf)
    return median(y - slope * x), slope
