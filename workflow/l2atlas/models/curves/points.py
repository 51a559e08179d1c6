"""The points of a latency curve: their median at each size, their noise, and their first rise."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError

MIN_SIZES = 5


@dataclass(frozen=True)
class Curve:
    sizes: Ints  # In bytes. A size may occur more than once.
    cycles: Floats


def median_curve(sizes: Ints, cycles: Floats) -> tuple[Ints, Floats]:
    """The distinct sizes in order, and the median latency at each."""
    sizes, cycles = np.asarray(sizes), np.asarray(cycles, float)
    if sizes.ndim != 1 or sizes.shape != cycles.shape:
        raise InputError("a curve needs one latency for each size")
    if not np.all(np.isfinite(sizes) & np.isfinite(cycles) & (sizes > 0) & (cycles > 0)):
        raise InputError("a curve's bytes and cycles must all be positive numbers")
    order = np.lexsort((cycles, sizes))
    distinct, first, count = np.unique(sizes[order], return_index=True, return_counts=True)
    lower, upper = cycles[order][first + (count - 1) // 2], cycles[order][first + count // 2]
    return distinct, (lower + upper) / 2


def noise_of(values: Floats) -> float:
    """The standard deviation of one point. The true curve never falls, so its falls are noise."""
    # 16% of the differences between normal samples lie below -sqrt(2) standard deviations.
    fall = -np.quantile(np.diff(values), 0.16, method="higher")
    return max(float(fall), 0.0) / 2**0.5


def without_spikes(values: Floats) -> Floats:
    """A running median of three, which leaves a rising curve exactly as it is."""
    padded = np.pad(values, 1, mode="edge")
    return np.asarray(np.median([padded[:-2], values, padded[2:]], axis=0))


def first_rise(sizes: Ints, cycles: Floats, rise: float) -> float:
    """The size past which latency stays `rise` above where it began, or NaN.

    It is interpolated, so it can show a shift between two curves that is finer than their grid.
    """
    sizes, cycles = median_curve(sizes, cycles)
    if len(sizes) < MIN_SIZES:
        return np.nan
    threshold = (1 + rise) * np.median(cycles[:3])
    last = np.flatnonzero(cycles <= threshold)[-1]
    if last == len(sizes) - 1:
        return np.nan
    return float(np.interp(threshold, cycles[last : last + 2], sizes[last : last + 2]))
