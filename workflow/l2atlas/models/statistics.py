"""Small statistics that several experiments and the mapping share."""

import math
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
    """The mean of independent repeats, with Student's interval cut to the possible range."""
    from scipy.special import stdtrit

    values = np.asarray(repeats, float).ravel()
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan)
    mean = float(values.mean())
    error = values.std(ddof=1) / np.sqrt(len(values))
    margin = float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * error)
    return Estimate(mean, max(mean - margin, lowest), min(mean + margin, highest))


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
    centre = first.mean(axis=0)  # Keeps the subtraction of squares below exact enough.
    a = first - centre
    b = a if second is first else second - centre  # NumPy then halves the product's work.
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
    """How many random lines leave none of these slices out, but once in a thousand samples."""
    return math.ceil(slices * math.log(slices / 0.001))
