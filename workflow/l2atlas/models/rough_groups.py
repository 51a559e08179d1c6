"""Grouping lines by slice from rough timings, in milliseconds.

Timing many SMs at once adds noise with heavy tails, larger than the distance between the closest
slices. But wire delay gives the true profiles a low rank, so most noise can be projected out.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped, unused-ignore]

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.models.statistics import rms_distances

_STRAY_RADIUS = 0.5  # Cycles rms; a lone line further than this from all others is a slice.
_SPOILT_OVER_MEDIAN = 1.4
_RANK = 9  # Enough to keep Hopper's closest slices apart; each further term lets in more noise.
_REACH_OVER_MEDIAN = 3.0  # Two standard deviations, were the noise normal.


def group_rough_profiles(profiles: Floats, radius: float) -> tuple[Ints, Ints]:
    """A label for each row of [line, cell], and the most typical row of each label.

    Groups reach about `radius` cycles rms. Noise beyond that splits a slice, and never joins two.
    """
    with _thread_pools().limit(limits=1):  # Waking BLAS's threads takes longer than the work.
        return _group(_denoise(profiles) / np.sqrt(profiles.shape[1]), radius)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _group(points: Floats, radius: float) -> tuple[Ints, Ints]:
    squares = (points**2).sum(axis=1)
    labels = np.full(len(points), -1)
    count = 0
    while (free := labels < 0).any():
        seed = free.argmax()
        labels[free & (squares - points @ (2 * points[seed]) <= radius**2 - squares[seed])] = count
        labels[seed] = count
        count += 1

    sums = np.column_stack([np.bincount(labels, column) for column in points.T])
    centres = sums / np.bincount(labels)[:, None]
    distances = squares[:, None] + (centres**2).sum(axis=1) - points @ (2 * centres.T)
    labels = np.unique(distances.argmin(axis=1), return_inverse=True)[1]
    order = np.lexsort((distances.min(axis=1), labels))
    return labels, order[np.searchsorted(labels[order], np.arange(labels.max() + 1))]


def absorb_strays(labels: Ints, profiles: Floats) -> tuple[Ints, Floats]:
    """Gives a group of one line to a larger one close by; `profiles` has a row per group.

    The hash deals lines evenly, so such a line was more likely mistimed than alone in its slice.
    """
    lone = np.bincount(labels) == 1
    if lone.all() or not lone.any():
        return labels, profiles
    distances = rms_distances(profiles[lone], profiles[~lone])
    target = np.arange(len(profiles))
    close = distances.min(axis=1) <= _STRAY_RADIUS
    target[np.flatnonzero(lone)[close]] = np.flatnonzero(~lone)[distances.argmin(axis=1)[close]]
    kept, labels = np.unique(target[labels], return_inverse=True)
    return labels, profiles[kept]


def spoilt_lines(profiles: Floats) -> Mask:
    """Rows of [line, cell] that no other row matches within the noise, though one comes close.

    A few large errors do that, and clustering would take each such line for a slice of its own.
    """
    distances = rms_distances(profiles, profiles)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.min(axis=1)
    return np.asarray(
        (nearest > _SPOILT_OVER_MEDIAN * np.median(nearest)) & (nearest < _STRAY_RADIUS)
    )


def middle_of_three(first: ArrayLike, second: ArrayLike, third: ArrayLike) -> NDArray[Any]:
    return np.asarray(np.clip(third, np.minimum(first, second), np.maximum(first, second)))


def steady_mean(rounds: Floats, reach: float) -> Floats:
    """The mean of those of three rounds that lie within `reach` of the middle one."""
    close = np.abs(rounds - middle_of_three(*rounds)) <= reach
    return np.asarray((rounds * close).sum(axis=0) / close.sum(axis=0))


def _denoise(profiles: Floats) -> Floats:
    """Coordinates in the profiles' main subspace, with outlying cells cut back."""
    cells = (profiles - profiles.mean(axis=0)).astype(np.float32)
    if min(cells.shape) <= 2 * _RANK:
        return np.asarray(cells, float)
    # Subspace iteration, which is several times faster than a full decomposition.
    basis = np.linalg.qr(cells[:: len(cells) // (2 * _RANK)][: 2 * _RANK].T)[0]
    basis = np.linalg.qr(cells.T @ np.linalg.qr(cells @ basis)[0])[0]
    left = np.linalg.qr(cells @ basis)[0]
    basis = np.linalg.svd(cells.T @ left, full_matrices=False)[0][:, :_RANK]
    points = cells @ basis
    for _ in range(2):
        residual = cells - points @ basis.T
        reach = _REACH_OVER_MEDIAN * np.median(np.abs(residual[:: 1 + len(cells) // 32]))
        points += np.clip(residual, -reach, reach, out=residual) @ basis
    return np.asarray(points, float)
