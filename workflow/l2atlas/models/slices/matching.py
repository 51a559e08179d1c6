"""The change of clock between two maps, which number their slices differently."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.models.statistics import rms_distances

_FLAT_ROW = 1e-6  # Cycles.
_REFINEMENTS = 3
_RELATED_SHARE = 0.3  # Of each map's slices must agree for a fitted clock to mean anything.


@dataclass(frozen=True)
class Alignment:
    """second = scale * first + offset + sm_offsets, once the slices are paired."""

    scale: float
    offset: float
    sm_offsets: Floats

    def apply(self, first: Floats) -> Floats:
        return np.asarray(self.scale * first + self.offset + self.sm_offsets)


def align_slices(first: Floats, second: Floats, tolerance: float) -> Alignment:
    """The change of clock under which most rows of two [slice, sm] matrices agree.

    Neighbouring slices differ by little more than a constant, so refining a rough offset could
    lock onto the neighbours. Instead the shapes of the rows give the scale, and pairs of one
    shape vote on the offset. Unrelated maps get the clock that equates their mean and spread.
    """
    shapes = [rows - rows.mean(axis=1, keepdims=True) for rows in (first, second)]
    sizes = [np.maximum(shape.std(axis=1), _FLAT_ROW) for shape in shapes]
    alike = rms_distances(shapes[0] / sizes[0][:, None], shapes[1] / sizes[1][:, None]).argmin(1)
    scale = float(np.median(sizes[1][alike] / sizes[0]))
    sm_offsets = np.median(shapes[1][alike] - scale * shapes[0], axis=0)
    apart = rms_distances(scale * shapes[0] + sm_offsets, shapes[1])
    rows, columns = np.nonzero(apart <= max(tolerance, 2 * float(np.median(apart.min(axis=1)))))
    votes = second.mean(axis=1)[columns] - scale * first.mean(axis=1)[rows]
    alignment = Alignment(scale, _densest(votes, tolerance), sm_offsets)

    for _ in range(_REFINEMENTS):
        distances = rms_distances(alignment.apply(first), second)
        nearest = distances.min(axis=1)
        close = nearest <= max(tolerance, float(np.median(nearest)))
        alignment = _fit_clock(first[close], second[distances.argmin(axis=1)[close]])

    agree = rms_distances(alignment.apply(first), second) <= tolerance
    if min(agree.any(axis=0).mean(), agree.any(axis=1).mean()) >= _RELATED_SHARE:
        return alignment
    scale = float(second.std() / max(first.std(), _FLAT_ROW))
    return Alignment(scale, float(second.mean() - scale * first.mean()), np.zeros(first.shape[1]))


def _densest(values: Floats, width: float) -> float:
    """The middle of the stretch of this width that holds the most values."""
    ordered = np.sort(values)
    ends = np.searchsorted(ordered, ordered + width, side="right")
    start = int(np.argmax(ends - np.arange(len(ordered))))
    return float(np.median(ordered[start : ends[start]]))


def _fit_clock(first: Floats, second: Floats) -> Alignment:
    """The scale comes from differences between slices, which no offset of an SM disturbs."""
    axis = 0 if np.ptp(first, axis=0).max() > _FLAT_ROW else None
    a, b = first - first.mean(axis=axis), second - second.mean(axis=axis)
    scale = float((a * b).sum() / (a * a).sum()) if a.any() else 1.0
    residual = (second - scale * first).mean(axis=0)
    return Alignment(scale, float(residual.mean()), residual - residual.mean())
