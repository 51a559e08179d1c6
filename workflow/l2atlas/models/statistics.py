"""Small statistics that several experiments and the mapping share."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from l2atlas.arrays import Floats

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


def mean_interval(repeats: ArrayLike, lowest: float = -np.inf, highest: float = np.inf) -> Estimate:
    """The mean of independent repeats, with Student's interval clipped to the possible range."""
    values = np.asarray(repeats, float).ravel()
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan)
    mean = float(values.mean())
    error = values.std(ddof=1) / np.sqrt(len(values))
    margin = float(student_t(len(values) - 1) * error)
    return Estimate(mean, max(mean - margin, lowest), min(mean + margin, highest))


@cache
def student_t(freedom: int) -> float:
    """The two-sided critical value at CONFIDENCE.

    SciPy has it too, but takes longer to import than most analyses take to run. With
    t = sqrt(freedom) * tan(angle), the angle has a density of cos(angle) ** (freedom - 1).
    """
    angles = np.linspace(0, np.pi / 2, 20_001)
    cumulative = np.cumsum(np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1))
    angle = np.interp(CONFIDENCE * cumulative[-1], cumulative, angles[1:])
    return math.sqrt(freedom) * math.tan(angle)


def rms(values: Floats) -> float:
    return float(np.sqrt(np.nanmean(np.square(values))))


def correlation(first: Floats, second: Floats) -> float:
    """Pearson's r over the cells that both know; NaN if either is constant."""
    known = np.isfinite(first) & np.isfinite(second)
    a, b = first[known] - first[known].mean(), second[known] - second[known].mean()
    scale = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / scale) if scale > 0 else np.nan


def r_squared(measured: Floats, predicted: Floats) -> float:
    known = np.isfinite(measured) & np.isfinite(predicted)
    spread = measured[known].var() if known.any() else 0.0
    return float(1 - np.mean((measured - predicted)[known] ** 2) / spread) if spread else np.nan


def rms_distances(first: Floats, second: Floats) -> Floats:
    """The rms difference of each row of `first` from each row of `second`."""
    centre = first.mean(axis=0)  # Centring keeps the difference of squares precise.
    a = first - centre
    b = a if second is first else second - centre  # NumPy is twice as fast on a @ a.T.
    squares = a @ b.T
    squares *= -2
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    squares /= first.shape[1]
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


def distances_to_others(profiles: Floats) -> Floats:
    """The same among the rows of one matrix, with each row infinitely far from itself."""
    distances = rms_distances(profiles, profiles)
    np.fill_diagonal(distances, np.inf)
    return distances


def lines_to_meet(slices: int) -> int:
    """How many random lines meet every one of these slices with a chance of 99.9%."""
    return math.ceil(slices * math.log(slices / 0.001))
