"""The likelihood of a probe under each SM, with the clock and the spread as nuisance parameters.

A line is four numbers: the mean of each quarter of its loads. Their average is its *latency*, and
what is left is its *shape*. Under one SM, lines come from a Gaussian mixture with one component
for each slice. Three things may differ from training, and are fitted to each probe on its own:

- the clock, which shifts and stretches the latencies;
- a drift, which changes the shapes of all lines alike;
- a further change in each slice's shape, which widens the Gaussians.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from l2atlas.arrays import Floats, Ints

QUARTERS = 4
UPPER = np.triu_indices(QUARTERS)
MOST_CLOCK_CHANGE = 0.02  # As a share of a load's latency.

# Standard deviations, in cycles, that are added to the scatter seen in training.
_ROUGH_LATENCY, _ROUGH_SHAPE = 2.0, 0.5  # While the clock and the drift are unknown.
_FITTING_LATENCY = 0.2  # While the clock is being refined.
_LATENCY_JITTER = 0.03  # Afterwards.
_SHAPE_CHANGES = (0.3, 0.1, 0.02)  # Afterwards. Each is tried, and the likeliest is kept.

# Only part of a load runs on L2's clock. So when all latencies grow by 1%, their differences grow
# by one of these percentages.
_STRETCH_PER_CHANGE = np.linspace(1, 2.5, 4, dtype=np.float32)
_USUAL_SHIFT = 0.05  # Cycles: the scale of the Cauchy prior on the clock's shift.
_VOTE_CYCLES = 0.1  # The bin width of the first estimate of that shift.
_VOTES_FOR_NO_CHANGE = 2  # They decide where a probe has very few lines.

_UNKNOWN_SLICE = -6.0  # The log density of a line in a slice that training never met.
# A few slices change their latency between processes, so one may cost only this log likelihood.
_MOST_PER_SLICE = 11.0
_SAME_LATENCY, _SAME_SPREAD = 0.15, 1.0  # Cycles. Lines that agree so well count as one slice.

# These save time. The rough steps use only the first lines, and only the best SMs are fitted.
_ROUGH_LINES, _CANDIDATES = 32, 8
_LINES_AT_ONCE = 1024


class Verdicts(NamedTuple):
    """One value for each probe."""

    best: Ints  # The index of the likeliest SM.
    margin: Floats  # Its lead over the closest rival in standard errors: Vuong's statistic.
    fit: Floats  # The log likelihood of the median line under that SM.


@dataclass(frozen=True)
class _Nuisance:
    shift: Floats  # [probe, candidate, 1]: cycles added to a line of average latency.
    stretch: Floats  # [probe, candidate, 1]: the share by which differences grow.
    drift: Floats  # [probe, candidate, 1, quarter]


class SliceLikelihood:
    def __init__(self, centres: Floats, covariances: Floats) -> None:
        """From [sm, slice, quarter] and [sm, slice, quarter, quarter]."""
        self._origin = float(centres.mean())  # Small numbers keep float32 precise.
        self._centres = (centres - self._origin).astype(np.float32)
        self._line_variance = float(np.einsum("...ii", covariances).mean()) / QUARTERS
        self._fitting = _gaussians(
            self._centres, covariances + _covariance(_FITTING_LATENCY, _ROUGH_SHAPE)
        )
        self._widened = [
            _gaussians(self._centres, covariances + _covariance(_LATENCY_JITTER, change))
            for change in _SHAPE_CHANGES
        ]
        rough = _covariance(_ROUGH_LATENCY, _ROUGH_SHAPE)
        self._rough = _gaussians(_without_common_shape(self._centres), rough).T.copy()

    def judge(self, probes: Floats) -> Verdicts:
        """From [probe, line, quarter]. No probe's verdict depends on the others."""
        if not len(probes):
            return Verdicts(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
        lines = self._winsorised((probes - self._origin).astype(np.float32))
        batches = np.array_split(lines, min(len(lines), 1 + lines[..., 0].size // _LINES_AT_ONCE))
        return Verdicts(*map(np.concatenate, zip(*map(self._judge, batches), strict=True)))

    def _winsorised(self, lines: Floats) -> Floats:
        """An interrupted line is pulled in, so that it cannot dominate the probe's averages."""
        most_latency = np.abs(_latency(self._centres)).max() + 2 * MOST_CLOCK_CHANGE * self._origin
        most_shape = 2 * np.abs(_shape(self._centres)).max() + 1
        latency = np.clip(_latency(lines), -most_latency, most_latency)
        return latency[..., None] + _shape(np.clip(_shape(lines), -most_shape, most_shape))

    def _judge(self, lines: Floats) -> Verdicts:
        candidates = self._candidates(lines)
        nuisance = _vote_on_clock(lines, self._centres[candidates], self._origin)
        for first_lines in (_ROUGH_LINES, None):
            nuisance = self._refit(lines, first_lines, candidates, nuisance)

        count, by_change = lines.shape[1], []
        for change, gaussians in zip(_SHAPE_CHANGES, self._widened, strict=True):
            # The drift has a Gaussian prior, which is half as wide as the change of a slice.
            shrinkage = count / (count + 4 * (1 + self._line_variance / change**2))
            corrected = _without_clock(lines, nuisance) - shrinkage * nuisance.drift
            by_change.append(_log_density(_monomials(corrected), gaussians[candidates]))
        # The change that suits the best candidate applies to all, so that they stay comparable.
        stacked, probe = np.array(by_change), np.arange(len(lines))
        log_likelihoods = stacked[stacked.sum(axis=-1).max(axis=-1).argmax(axis=0), probe]

        clock_cost = np.log1p((nuisance.shift[..., 0] / _USUAL_SHIFT) ** 2)
        best, margin = _compare(log_likelihoods, clock_cost, _same_slice(lines))
        fit = np.median(log_likelihoods[probe, best], axis=-1)
        return Verdicts(candidates[probe, best], margin, fit)

    def _candidates(self, lines: Floats) -> Ints:
        """[probe, candidate]: the SMs that fit best under Gaussians wide enough for any clock."""
        monomials = _monomials(_without_common_shape(lines)[:, :_ROUGH_LINES])
        rows = monomials.reshape(-1, monomials.shape[-1])
        nearest = reduce(np.maximum, (rows @ of_slice for of_slice in self._rough))
        nearest = np.maximum(nearest, _UNKNOWN_SLICE)
        scores = nearest.reshape(*monomials.shape[:2], -1).sum(axis=1)
        return np.asarray(np.argsort(-scores, axis=1, kind="stable")[:, :_CANDIDATES])

    def _refit(
        self, lines: Floats, count: int | None, candidates: Ints, last: _Nuisance
    ) -> _Nuisance:
        """One step of expectation maximisation, on the first `count` lines."""
        corrected = _without_clock(lines, last)[:, :, :count]
        log_densities = _monomials(corrected - last.drift) @ self._fitting[candidates]
        slices = log_densities.argmax(axis=-1)
        residuals = corrected - self._centres[candidates[..., None], slices]

        x, y = _from_average(lines)[:, None, :count], _latency(residuals)
        # Robust weights ignore the lines of unknown slices, and of slices that moved.
        weight = 1 / (1 + (y / _FITTING_LATENCY) ** 2) ** 2
        shift = last.shift + _total(weight * y) / _total(weight)
        stretch = last.stretch + _total(weight * x * y) / (_total(weight * x**2) + 1)
        # TPCs can differ by a mere offset. Only the stretch tells a change of clock from that.
        limits = np.sort(np.multiply.outer(_STRETCH_PER_CHANGE[[0, -1]], shift / self._origin), 0)
        drift = weight[..., None, :] @ _shape(residuals) / _total(weight)[..., None]
        return _Nuisance(shift, np.clip(stretch, *limits), drift)


def _vote_on_clock(lines: Floats, centres: Floats, usual_latency: float) -> _Nuisance:
    """A Hough transform: a line votes for each clock that takes it to a slice of its shape."""
    voters = lines[:, None, :_ROUGH_LINES]
    a, b = _shape(voters), _shape(centres).swapaxes(-1, -2)
    squares = (a**2).sum(axis=-1)[..., None] - 2 * a @ b + (b**2).sum(axis=-2)[..., None, :]
    slower_by = _latency(voters)[..., None] - _latency(centres)[..., None, :]
    limit = MOST_CLOCK_CHANGE * usual_latency
    pairs = np.flatnonzero((np.abs(slower_by) < limit) & (squares < (3 * _ROUGH_SHAPE) ** 2))
    weights = np.exp(-squares.take(pairs) / (2 * _ROUGH_SHAPE**2))
    voter = pairs // centres.shape[2]  # An index into [probe, candidate, line].
    offset = np.broadcast_to(_from_average(lines)[:, None, :_ROUGH_LINES], squares.shape[:3])

    # One histogram of shifts for each probe, candidate and stretch, with no shift at bin `zero`.
    zero = int(2 * limit / _VOTE_CYCLES) + 1
    shape = (*centres.shape[:2], 2 * zero)
    zero_bins = voter // voters.shape[2] * shape[-1] + zero
    bins, offset = slower_by.take(pairs) / _VOTE_CYCLES, offset.take(voter)
    stretches, by_stretch = _STRETCH_PER_CHANGE / usual_latency, []
    for stretch in stretches:
        cells = zero_bins + np.rint(bins / np.maximum(1 + stretch * offset, 0.6)).astype(np.int64)
        votes = np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(np.float32)
        votes[..., zero] += _VOTES_FOR_NO_CHANGE
        votes[..., 1:-1] += (votes[..., :-2] + votes[..., 2:]) / 2
        by_stretch.append(votes)
    peak = np.concatenate(by_stretch, axis=-1).argmax(axis=-1, keepdims=True)
    stretch_index, shift_bin = np.divmod(peak, shape[-1])
    shift = (_VOTE_CYCLES * (shift_bin - zero)).astype(np.float32)
    return _Nuisance(shift, shift * stretches[stretch_index], np.zeros(QUARTERS, np.float32))


def _compare(log_likelihoods: Floats, costs: Floats, same_slice: Floats) -> tuple[Ints, Floats]:
    """The best candidate and its margin, from [probe, candidate, line] and a prior cost of each.

    Lines of one slice are not independent, so the sums and the standard error count slices.
    """
    of_slice = log_likelihoods @ same_slice
    losses = np.minimum(of_slice.max(axis=1, keepdims=True) - of_slice, _MOST_PER_SLICE)
    share = 1 / same_slice.sum(axis=-1)[:, None]  # Of its slice, for each line.
    totals = (share * losses).sum(axis=-1) + costs
    probe, best = np.arange(len(totals)), totals.argmin(axis=1)
    variances = (share * (losses - losses[probe, best, None]) ** 2).sum(axis=-1)
    # The 1 keeps two SMs with identical slices from getting a margin of 0 / 0.
    margins = (totals - totals[probe, best, None]) / np.sqrt(variances + 1)
    margins[probe, best] = np.inf
    return best, margins.min(axis=1)


def _same_slice(lines: Floats) -> Floats:
    """[probe, line, line]: 1 where two lines seem to lie in one slice."""
    latency, spread = _latency(lines), lines[..., -1] - lines[..., 0]
    same_latency = np.abs(latency[:, None] - latency[..., None]) < _SAME_LATENCY
    same_spread = np.abs(spread[:, None] - spread[..., None]) < _SAME_SPREAD
    return np.asarray(same_latency & same_spread, np.float32)


def _gaussians(centres: Floats, covariances: Floats) -> Floats:
    """[sm, monomial, slice]. A line's monomials times this are its log density in each slice."""
    precisions = np.broadcast_to(np.linalg.inv(covariances), (*centres.shape, QUARTERS))
    linear = np.einsum("...ij,...j", precisions, centres)
    constant = (linear * centres).sum(axis=-1) + np.linalg.slogdet(covariances)[1]
    quadratic = precisions[..., *UPPER] * np.where(UPPER[0] == UPPER[1], -0.5, -1)
    factors = np.concatenate([quadratic, linear, -constant[..., None] / 2], axis=-1)
    return factors.swapaxes(1, 2).astype(np.float32, "C")


def _monomials(lines: Floats) -> Floats:
    """The products of every two quarters, the quarters themselves, and 1."""
    quarters = np.ascontiguousarray(np.moveaxis(lines, -1, 0))
    products = quarters[UPPER[0]] * quarters[UPPER[1]]
    return np.moveaxis(np.concatenate([products, quarters, np.ones_like(quarters[:1])]), 0, -1)


def _covariance(latency: float, shape: float) -> Floats:
    """Of a line whose latency and shape have these standard deviations."""
    return np.asarray(latency**2 + shape**2 * (np.eye(QUARTERS) - 1 / QUARTERS))


def _without_clock(lines: Floats, nuisance: _Nuisance) -> Floats:
    """[probe, candidate, line, quarter]"""
    added = nuisance.shift + nuisance.stretch * _from_average(lines)[:, None]
    return lines[:, None] - added[..., None]


def _without_common_shape(lines: Floats) -> Floats:
    """Most of the mean shape is removed, and with it most of any drift."""
    count: int = lines.shape[-2]
    return lines - 0.8 * count / (count + 8) * _shape(lines.mean(axis=-2, keepdims=True))


def _latency(lines: Floats) -> Floats:
    return lines @ np.full(QUARTERS, 1 / QUARTERS, np.float32)


def _shape(lines: Floats) -> Floats:
    return lines - _latency(lines)[..., None]


def _from_average(lines: Floats) -> Floats:
    """[probe, line]: each line's latency less the probe's mean."""
    latency = _latency(lines)
    return np.asarray(latency - latency.mean(axis=-1, keepdims=True))


def _total(values: Floats) -> Floats:
    return np.asarray(values.sum(axis=-1, keepdims=True))


def _log_density(monomials: Floats, gaussians: Floats) -> Floats:
    """[..., line]: of the mixture of all slices."""
    densities = gaussians.swapaxes(-1, -2) @ monomials.swapaxes(-1, -2)
    # Far slices are clipped, since subnormal numbers are slow.
    np.exp(np.clip(densities, -60, 60, out=densities), out=densities)
    return np.asarray(np.log(densities.sum(axis=-2) + math.exp(_UNKNOWN_SLICE)))
