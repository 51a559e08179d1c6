"""Grouping lines by slice from rough timings, in milliseconds.

Timing many SMs at once adds noise with heavy tails, larger than the distance between the closest
slices. But wire delay gives the true profiles a low rank, so most noise can be projected out.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.models.blas import one_blas_thread
from l2atlas.models.resistant_line import median
from l2atlas.models.statistics import distances_to_others

_STRAY_RADIUS = 0.5  # Cycles rms; a lone line further than this from all others is a slice.
_SPOILT_OVER_MEDIAN = 1.4
_TERMS_TRIED = 18
_SEEDS_AT_ONCE = 64  # One product for all of them costs little more than for one.
# Cycles rms. Collisions make terms below both: over all lines, and for the line they hit most.
_LEAST_TERM, _LEAST_PEAK = 0.125, 0.6
_REACH_OVER_MEDIAN = 3.0  # Two standard deviations, were the noise normal.


class RoughGroups(NamedTuple):
    labels: Ints
    typical: Ints  # The most typical row of each label.
    profiles: Floats  # [label, cell], with most of the noise taken out.


def group_rough_profiles(profiles: Floats, radius: float) -> RoughGroups:
    """Groups of the rows of [line, cell] that reach about `radius` cycles rms.

    Noise beyond that splits a slice, and never joins two. But a difference that lies outside the
    main terms, and is under `_LEAST_PEAK`, is taken for noise.
    """
    mean = profiles.mean(axis=0, dtype=float)
    with one_blas_thread():
        points, basis = _denoise(np.subtract(profiles, mean, dtype=np.float32))
        labels, typical = _group(points, radius * np.sqrt(len(mean)))
        return RoughGroups(labels, typical, mean + label_means(points, labels) @ basis.T)


def group_rough_sweeps(sweeps: Iterable[Floats], radius: float) -> tuple[Ints, Ints]:
    """The same labels and typical lines from sweeps of [cell, line].

    Most of the work on a sweep is done before the next is asked for, which may be under way.
    """
    parts, cells = [], 0
    with one_blas_thread():
        for sweep in sweeps:
            parts.append(_denoise(np.subtract(sweep.T, sweep.mean(axis=1), dtype=np.float32))[0])
            cells += len(sweep)
        points = np.hstack(parts)
        if len(points) > _TERMS_TRIED:  # The sweeps share many terms, but not their noise.
            points = points @ _real_terms(points, cells)
        return _group(points, radius * np.sqrt(cells))


def label_means(rows: Floats, labels: Ints) -> Floats:
    """The mean of the rows with each label. For finite rows it is faster than `group_means`."""
    sizes, width = np.bincount(labels), rows.shape[1]
    cells = (labels[:, None] * width + np.arange(width)).ravel()
    return np.asarray(np.bincount(cells, rows.ravel()).reshape(len(sizes), width) / sizes[:, None])


def close_pairs(profiles: Floats, radius: float) -> Ints:
    """[pair, 2]: the rows within `radius` cycles rms of each other, closest first."""
    distances = distances_to_others(profiles)
    pairs = np.argwhere(np.triu(distances <= radius))
    return pairs[np.argsort(distances[tuple(pairs.T)], kind="stable")]


def join_unconfirmed(count: int, pairs: Ints, apart: Mask) -> Ints:
    """A label for each row. Pairs are joined in turn, unless that joins a closer pair `apart`."""
    labels = np.arange(count)
    for place in np.flatnonzero(~apart):
        first, second = labels[pairs[place]]
        joined = np.where(labels == second, first, labels)
        kept_apart = pairs[:place][apart[:place]]
        if np.all(
            (np.ptp(joined[kept_apart], axis=1) > 0) | (np.ptp(labels[kept_apart], axis=1) == 0)
        ):
            labels = joined
    return np.unique(labels, return_inverse=True)[1]


def _seed_groups(points: Floats, squares: Floats, radius: float) -> Ints:
    """Each row that is still free starts a group, of all the free rows within `radius`."""
    labels, free, count = np.empty(len(points), np.int64), np.arange(len(points)), 0
    while len(free):
        tried = free[:_SEEDS_AT_ONCE]
        beyond = points[free] @ (-2 * points[tried].T)
        beyond += squares[tried]
        near = beyond <= radius**2 - squares[free, None]  # [free, tried]
        np.fill_diagonal(near, val=True)
        near = near[:, _first_come(near[: len(tried)].T)]
        labels[free] = count + near.argmax(axis=1)
        free, count = free[~near.any(axis=1)], count + near.shape[1]
    return labels


def _first_come(near: Mask) -> list[int]:
    """The rows that no earlier row of the result is near to."""
    taken, seeds = 0, []
    for seed, bits in enumerate(np.packbits(near, axis=1, bitorder="little").tolist()):
        if not taken >> seed & 1:
            seeds.append(seed)
            taken |= int.from_bytes(bits, "little")
    return seeds


def _group(points: Floats, radius: float) -> tuple[Ints, Ints]:
    squares = np.einsum("ij,ij->i", points, points)
    centres = label_means(points, _seed_groups(points, squares, radius))
    beyond_squares = points @ (-2 * centres.T)
    beyond_squares += np.einsum("ij,ij->i", centres, centres)
    nearest = beyond_squares.argmin(axis=1)
    sizes = np.bincount(nearest)
    order = np.lexsort((squares + beyond_squares[np.arange(len(points)), nearest], nearest))
    return np.cumsum(sizes > 0)[nearest] - 1, order[(np.cumsum(sizes) - sizes)[sizes > 0]]


def spoilt_lines(profiles: Floats) -> Mask:
    """Rows of [line, cell] that no other row matches within the noise, though one comes close.

    A few large errors do that, and clustering would take each such line for a slice of its own.
    """
    nearest = distances_to_others(profiles).min(axis=1)
    return np.asarray(
        (nearest > _SPOILT_OVER_MEDIAN * np.median(nearest)) & (nearest < _STRAY_RADIUS)
    )


def middle_of_three(first: ArrayLike, second: ArrayLike, third: ArrayLike) -> NDArray[Any]:
    return np.asarray(np.clip(third, np.minimum(first, second), np.maximum(first, second)))


def steady_mean(rounds: Floats, reach: float) -> Floats:
    """The mean of those of three rounds that lie within `reach` of the middle one."""
    close = np.abs(rounds - middle_of_three(*rounds)) <= reach
    return np.asarray((rounds * close).sum(axis=0) / close.sum(axis=0))


def _denoise(cells: NDArray[np.float32]) -> tuple[Floats, Floats]:
    """Coordinates in the main subspace, with outlying cells cut back; and its basis."""
    if min(cells.shape) <= _TERMS_TRIED:
        return np.asarray(cells, float), np.eye(cells.shape[1])
    basis = _largest_terms(cells)
    points = cells @ basis
    turn = _real_terms(np.asarray(points, float), len(basis)).astype(np.float32)
    if turn.shape[1] == basis.shape[1]:  # There may be more, so none is taken for noise.
        return np.asarray(cells, float), np.eye(len(basis))
    points, basis = points @ turn, basis @ turn
    residual = np.empty_like(cells)  # Fresh pages cost more than the sums.
    for _ in range(2):
        np.subtract(cells, np.matmul(points, basis.T, out=residual), out=residual)
        reach = _REACH_OVER_MEDIAN * median(np.abs(residual[:: 1 + len(cells) // 16]))
        points += residual.clip(-reach, reach, out=residual) @ basis
    return np.asarray(points, float), np.asarray(basis, float)


def _largest_terms(cells: NDArray[np.float32]) -> NDArray[np.float32]:
    """[cell, term], by subspace iteration: several times faster than a full decomposition."""
    basis = np.linalg.qr(cells[:: len(cells) // _TERMS_TRIED][:_TERMS_TRIED].T)[0]
    for _ in range(2):
        basis = np.linalg.qr(cells.T @ (cells @ basis))[0]
    return np.asarray(basis)


def _real_terms(points: Floats, cells: int) -> Floats:
    """[coordinate, term]. One term too many would hold the noisiest line's errors, and split it."""
    squares, turn = np.linalg.eigh(points.T @ points)
    peaks = np.abs(turn.T @ points.T).max(axis=1)
    large = squares > _LEAST_TERM**2 * cells * len(points)
    return np.asarray(turn[:, large | (peaks > _LEAST_PEAK * np.sqrt(cells))])
