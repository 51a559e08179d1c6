"""How well each SM's slices explain the lines of a probe."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask, flat_index
from l2atlas.models.identity.slice_clock import LEAST_STEP, fit_clock, fit_shared_clock

QUARTERS = 4
_LEAST_SCATTER = 0.02  # Cycles.
_TAILS = 30  # Degrees of freedom of the t distribution that a slice's lines follow.
# The shortlist: from this many lines, the best SMs if the clock stood, and if it did not.
_SHORTLIST_LINES = 16
_SHORTLIST = ((3, 1.0), (5, 0.03))  # How many SMs, and the weight of a line's mean.
_NEAREST_SLICES = 2
# In log likelihood. A line may lie in a slice that training missed, so it counts for only so much.
_UNKNOWN_LINE, _MOST_PER_LINE, _COST_OF_CLOCK_STEP = 20.0, 6.0, 6.0
# Mirrored TPCs differ slightly in every slice, and clearly in just those few that move between
# processes. So between SMs that explain nearly the same share of lines, a clear miss counts less.
_CLEAR_MISS, _CLEAR_MISS_COUNTS, _NEARLY_THE_SAME = 10.0, 1.0, 0.2
_MOST_MOVE, _SHAPE_IF_MOVED = 1.4, 0.4  # Cycles, in the mean and around it.
_COST_OF_DISTANCE = 3.0  # Of a line that is out of reach of every slice.
_SURE_MARGIN, _SURE_SHARE = 30.0, 0.7  # Over the next SM; and of the lines, that are explained.
# A drift is a change of shape that an SM's lines share. At one clock it is under 0.1 cycles.
_LEAST_DRIFT, _LINES_FOR_NO_DRIFT = 0.1, 2
_DRIFT_BY_SLICE = 0.5  # Each slice's shape also changes on its own, by this share of the drift.
_MANY_PROBES, _LINES_AT_ONCE = 8, 384


@dataclass(frozen=True)
class SliceTemplates:
    means: Floats  # [sm, slice]
    shapes: Floats  # [sm, slice, quarter], around those means.
    precision: Floats  # [sm, slice, quarter, quarter]
    log_peak: Floats  # [sm, slice]
    reach: float  # Cycles, beyond which a line is not in a slice.
    knows_scatter: bool  # If not, only distances count.

    @classmethod
    def of(cls, quarters: Floats, covariance: Floats, reach: float) -> Self:
        padded = covariance + _LEAST_SCATTER**2 * np.eye(QUARTERS)
        return cls(*_mean_and_shape(quarters), *_gaussian(padded), reach, bool(covariance.any()))

    def widened(self, variance: float) -> Self:
        """With that much more scatter in each slice's shape, and none more in its mean."""
        more = variance * (np.eye(QUARTERS) - 1 / QUARTERS)
        precision, log_peak = _gaussian(np.linalg.inv(self.precision) + more)
        return replace(self, precision=precision, log_peak=log_peak)

    @cached_property
    def shape_factors(self) -> Floats:
        """[sm, factor, slice]"""
        return _right_factors(self.shapes)

    @cached_property
    def shortlist_factors(self) -> list[Floats]:
        """For each part of the shortlist, [slice, factor, sm]."""
        means = (self.means - self.means.mean())[..., None]
        return [_right_factors((self.shapes + w * means).swapaxes(0, 1)) for _, w in _SHORTLIST]


class Evidence(NamedTuple):
    best: Ints  # For each probe, an index into the templates' SMs.
    sure: Mask
    shift: Floats  # The change of clock under that SM, as in FittedClock.
    slope: Floats


def weigh(templates: SliceTemplates, quarters: Floats) -> Evidence:
    """From [probe, line, quarter]. Each probe is judged on its own, and may have its own clock.

    A step of the clock that most of many probes show is first taken out of all, since it is
    known better from many. A real step also changes the shapes, each SM's in its own way. If they
    show such a drift, it is fitted out of each probe.
    """
    evidence = _weigh_each(templates, quarters)
    if len(quarters) < _MANY_PROBES or abs(np.median(evidence.shift)) < LEAST_STEP:
        return evidence
    means, shapes = _mean_and_shape(quarters)
    slices = evidence.best[:, None], _nearest_slices(templates, evidence, means, shapes)
    offset, stretch = fit_shared_clock(templates.means[slices], means)
    drifts = _drift(shapes / stretch - templates.shapes[slices])
    variance = (drifts**2).sum(axis=-1).mean() - templates.reach**2 / quarters.shape[1]
    if drifted := variance > _LEAST_DRIFT**2:
        templates = templates.widened(_DRIFT_BY_SLICE**2 * variance)
    return _weigh_each(templates, (quarters - offset) / stretch, drifted)


def _nearest_slices(
    templates: SliceTemplates, evidence: Evidence, means: Floats, shapes: Floats
) -> Ints:
    """[probe, line], among those of each probe's best SM, and at its own clock."""
    away = means - means.mean(axis=1, keepdims=True)
    means = means - evidence.shift[:, None] - evidence.slope[:, None] * away
    gaps = means[..., None] - templates.means[evidence.best, None]
    unlike = _left_factors(shapes) @ templates.shape_factors[evidence.best]
    return np.asarray((unlike + QUARTERS * gaps**2).argmin(axis=-1))


def _drift(changes: Floats) -> Floats:
    """[..., 1, quarter]: what the [..., line, quarter] changes of shape have in common."""
    lines, usual = changes.shape[-2], np.median(changes, axis=-2, keepdims=True)
    return np.asarray(_mean_and_shape(usual)[1] * lines / (lines + _LINES_FOR_NO_DRIFT))


def _weigh_each(templates: SliceTemplates, quarters: Floats, drifted: bool = False) -> Evidence:
    if not len(quarters):
        return Evidence(np.zeros(0, np.int64), np.zeros(0, np.bool_), np.zeros(0), np.zeros(0))
    means, shapes = _mean_and_shape(quarters)
    listed = _shortlist(templates, means, shapes)
    step = max(1, _LINES_AT_ONCE // quarters.shape[1])
    batches = (slice(at, at + step) for at in range(0, len(quarters), step))
    parts = [_weigh(templates, listed[own], means[own], shapes[own], drifted) for own in batches]
    return Evidence(*(np.concatenate(own) for own in zip(*parts, strict=True)))


def _weigh(
    templates: SliceTemplates, listed: Ints, means: Floats, shapes: Floats, drifted: bool
) -> Evidence:
    """`listed` is [probe, candidate], and a line's pairs are [probe, candidate, line, slice]."""
    gaps = means[:, None, :, None] - templates.means[listed][:, :, None]
    unlike = _left_factors(shapes)[:, None] @ templates.shape_factors[listed]
    alike = 1 / (1 + unlike / np.float32(templates.reach**2)) ** 2
    clock = fit_clock(
        np.broadcast_to(means[:, None], gaps.shape[:3]), gaps, alike, templates.reach / 2
    )
    gaps -= clock.moved[..., None]
    stretched = shapes[:, None] / (1 + clock.slope[..., None])
    if drifted:
        nearest = (unlike + QUARTERS * gaps**2).argmin(axis=-1)
        stretched -= _drift(stretched - templates.shapes[listed[..., None], nearest])
        unlike = _left_factors(stretched) @ templates.shape_factors[listed]
    squares = unlike + QUARTERS * gaps**2
    least = squares.take(flat_index(squares, squares.argmin(axis=-1)))  # Quicker than `min`.
    distances = np.sqrt(np.maximum(least, 0)) / templates.reach
    share = (distances < 2).mean(axis=-1)
    costs = _COST_OF_DISTANCE * np.minimum(distances, 1).sum(axis=-1)
    if templates.knows_scatter:
        fits = _log_likelihoods(templates, listed, stretched, gaps, squares)
        movable = ((np.abs(gaps) < _MOST_MOVE) & (unlike < _SHAPE_IF_MOVED**2)).any(axis=-1)
        costs += _costs_of_lines(fits, share, np.asarray(movable)).sum(axis=-1)
    step = _COST_OF_CLOCK_STEP if templates.knows_scatter else _COST_OF_DISTANCE / 2
    costs += step * (clock.shift[..., 0] != 0)
    probe, order = np.arange(len(costs)), costs.argsort(axis=1, kind="stable")
    first, second = order[:, 0], order[:, min(1, order.shape[1] - 1)]
    margin = costs[probe, second] - costs[probe, first]
    best = (probe, first)
    shift, slope = clock.shift[best][:, 0], clock.slope[best][:, 0]
    # One probe cannot tell what a step did to its shapes from the shapes of a mirrored TPC.
    sure = (margin > _SURE_MARGIN) & (share[best] > _SURE_SHARE) & (shift == 0)
    return Evidence(listed[best], sure, shift, slope)


def _costs_of_lines(fits: Floats, share: Floats, movable: Mask) -> Floats:
    """[probe, candidate, line]: how much less likely than under its best candidate."""
    lost = fits.max(axis=1, keepdims=True) - fits
    rivals = share > share.max(axis=1, keepdims=True) - _NEARLY_THE_SAME
    may_have_moved = (lost > _CLEAR_MISS) & rivals[..., None] & movable
    return np.where(may_have_moved, _CLEAR_MISS_COUNTS, np.minimum(lost, _MOST_PER_LINE))


def _shortlist(templates: SliceTemplates, means: Floats, shapes: Floats) -> Ints:
    lines = slice(None, None, -(-means.shape[1] // _SHORTLIST_LINES))
    sms, centre = len(templates.means), templates.means.mean()
    chosen = np.zeros((len(means), 0), np.int64)
    for (count, weight), known in zip(_SHORTLIST, templates.shortlist_factors, strict=True):
        probes = (shapes + weight * (means - centre)[..., None])[:, lines]
        nearest = _least_products(_left_factors(probes), known)
        costs = np.minimum(np.sqrt(np.maximum(nearest, 0)), 3 * templates.reach).sum(axis=1)
        np.put_along_axis(costs, chosen, np.inf, axis=1)
        best = costs.argsort(axis=1, kind="stable")[:, : min(count, sms - chosen.shape[1])]
        chosen = np.hstack([chosen, best])
    return chosen


def _least_products(left: Floats, right: Floats) -> Floats:
    """[..., sm]: the least over the slices, from [..., factor] and [slice, factor, sm]."""
    rows = left.reshape(-1, left.shape[-1])
    least = np.full((len(rows), right.shape[-1]), np.inf, rows.dtype)
    for at in range(0, len(rows), _LINES_AT_ONCE):  # So that the products stay in the cache.
        own, lowest = rows[at : at + _LINES_AT_ONCE], least[at : at + _LINES_AT_ONCE]
        for of_slice in right:
            np.minimum(lowest, own @ of_slice, out=lowest)
    return least.reshape(*left.shape[:-1], -1)


def _log_likelihoods(
    templates: SliceTemplates, listed: Ints, shapes: Floats, gaps: Floats, squares: Floats
) -> Floats:
    """[probe, candidate, line], under the nearest slices. It uses up `squares`."""
    total = np.full(gaps.shape[:-1], np.median(templates.log_peak) - _UNKNOWN_LINE)
    for _ in range(min(_NEAREST_SLICES, gaps.shape[-1])):
        nearest = squares.argmin(axis=-1)
        pair, at = flat_index(squares, nearest), listed[..., None] * gaps.shape[-1] + nearest
        squares.put(pair, np.inf)
        shape, precision, log_peak = (
            own.reshape(-1, *own.shape[2:]).take(at, axis=0)
            for own in (templates.shapes, templates.precision, templates.log_peak)
        )
        rest = shapes - shape + gaps.take(pair)[..., None]
        distance = np.einsum("...i,...i", np.einsum("...ij,...j", precision, rest), rest)
        fit = log_peak - (_TAILS + QUARTERS) / 2 * np.log1p(distance / _TAILS)
        total = np.logaddexp(total, fit)
    return total


def _gaussian(covariance: Floats) -> tuple[Floats, Floats]:
    """Its precision, and the log of its peak."""
    return np.linalg.inv(covariance).astype(np.float32), -np.linalg.slogdet(covariance)[1] / 2


def _mean_and_shape(quarters: Floats) -> tuple[Floats, Floats]:
    means = quarters.mean(axis=-1)
    return means.astype(np.float32, "C"), (quarters - means[..., None]).astype(np.float32, "C")


def _left_factors(rows: Floats) -> Floats:
    """Times the right factors of other rows, they give the squared distance of every two."""
    squares = (rows**2).sum(axis=-1, keepdims=True)
    return np.concatenate([rows, squares, np.ones_like(squares)], axis=-1)


def _right_factors(rows: Floats) -> Floats:
    squares = (rows**2).sum(axis=-1, keepdims=True)
    factors = np.concatenate([-2 * rows, np.ones_like(squares), squares], axis=-1)
    return np.ascontiguousarray(factors.swapaxes(-1, -2))
