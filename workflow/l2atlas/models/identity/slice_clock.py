"""The change of clock under which an SM's slices best explain the lines of one probe.

Part of a load passes on L2's clock and part on the SM's, so a change of clock moves a line's mean
latency by a shift and a slope.
"""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, flat_index
from l2atlas.models.resistant_line import median, resistant_line

MOST_CHANGE = 0.02  # Of a load's latency.
LEAST_STEP = 0.15  # Cycles. Less is drift, or the clock of a GPC, which helps to name an SM.
_LEAST_SCALING = 0.4  # The share of a load that passes on L2's clock is at least this.
_BIN = 0.25  # Cycles.
_VOTING_LINES, _VOTES_FOR_NO_CHANGE = 32, 1.5
_NARROWING = (4.0, 2.5, 1.5, 1.0)  # A line counts within this many tolerances, round by round.
_SLOPE_PRIOR = 10.0**2  # Cycles squared: a slope needs lines this far apart to be believed.


@dataclass(frozen=True)
class FittedClock:
    shift: Floats  # [..., 1]: cycles that it adds to a line of the probe's mean latency,
    slope: Floats  # [..., 1]: the share by which it stretches differences,
    moved: Floats  # [..., line]: and cycles that it adds to each line.


def fit_clock(means: Floats, gaps: Floats, alike: Floats, tolerance: float) -> FittedClock:
    """From the [..., line] means of a probe, and [..., line, slice] pairs of a line and a slice.

    `gaps` is how much slower the line is, and `alike` from 0 to 1 how well their spreads agree.
    """
    centre = means.mean(axis=-1, keepdims=True)
    away = means - centre
    voters = slice(None, None, -(-means.shape[-1] // _VOTING_LINES))
    # To begin with, all of a load is taken to scale.
    at_centre = gaps[..., voters, :] * (centre / means)[..., voters, None]
    shift = _commonest(at_centre, alike[..., voters, :], float(MOST_CHANGE * means.max()))
    slope = shift / centre
    for width in _NARROWING:
        weights = gaps - (shift + slope * away)[..., None]  # In place from here on, for speed.
        weights *= weights
        np.subtract(np.float32((width * tolerance) ** 2), weights, out=weights)
        weights *= alike
        best = flat_index(weights, weights.argmax(axis=-1))
        weight = np.maximum(weights.take(best), 0) / (width * tolerance) ** 2
        shift, slope = _line(away, gaps.take(best), weight, shift, shift / centre)
        # TPCs a whole number of cycles apart can look alike. Only the slope tells that from a step.
        limits = shift / centre, shift / (_LEAST_SCALING * centre)
        slope = np.clip(slope, np.minimum(*limits), np.maximum(*limits))
    shift, slope = (np.where(np.abs(shift) < LEAST_STEP, 0, own) for own in (shift, slope))
    return FittedClock(shift, slope, shift + slope * away)


def fit_shared_clock(known: Floats, means: Floats) -> tuple[float, float]:
    """The offset and stretch that take their slices' `known` means to those of many lines."""
    most = MOST_CHANGE / _LEAST_SCALING  # Lines of nearly one latency may suggest any stretch.
    stretch = np.clip(resistant_line(known.ravel(), means.ravel())[1], 1 - most, 1 + most).item()
    return median(means - stretch * known), stretch


def _commonest(gaps: Floats, weights: Floats, limit: float) -> Floats:
    """[..., 1]: the gap that most lines have to some slice. In doubt, none."""
    reach = int(limit / _BIN) + 1
    lead, bins = gaps.shape[:-2], 2 * reach + 1
    place = gaps.reshape(-1, gaps.shape[-2] * gaps.shape[-1]) / _BIN + reach
    weights = weights.reshape(place.shape)
    pairs = np.flatnonzero((place >= 0) & (place < bins - 1) & (weights > 0.05))
    row, place, weight = pairs // place.shape[1], place.take(pairs), weights.take(pairs)
    lower, size = row * bins + place.astype(np.int64), int(np.prod(lead)) * bins
    above = place - np.floor(place)
    votes = np.bincount(lower, weight * (1 - above), size)
    votes = votes + np.bincount(lower + 1, weight * above, size)
    votes = votes + _VOTES_FOR_NO_CHANGE * (np.arange(size) % bins == reach)
    return np.asarray(
        _BIN * (votes.reshape(*lead, bins).argmax(axis=-1, keepdims=True) - reach), np.float32
    )


def _line(
    x: Floats, y: Floats, weight: Floats, shift: Floats, slope: Floats
) -> tuple[Floats, Floats]:
    """Weighted least squares, which keeps `shift` and `slope` where the points say little."""

    def total(values: Floats) -> Floats:
        return np.asarray((weight * values).sum(axis=-1, keepdims=True))

    rest = y - shift - slope * x
    n, sx, sxx = total(np.ones_like(x)) + 1e-3, total(x), total(x * x) + _SLOPE_PRIOR
    sy, sxy, determinant = total(rest), total(x * rest), n * sxx - sx**2
    return shift + (sxx * sy - sx * sxy) / determinant, slope + (n * sxy - sx * sy) / determinant
