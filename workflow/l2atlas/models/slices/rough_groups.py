"""Grouping lines by slice from noisy timings, in a few milliseconds.

SMs that time lines at once collide, which adds noise with heavy tails. That noise is larger than
the distance between the closest slices. But wire delay gives the true profiles a low rank, so
keeping only their principal components removes most of it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.models.blas import one_blas_thread
from l2atlas.models.statistics import distances_to_others

_MAX_COMPONENTS = 18
# A component is kept if its rms over all lines, or for any one line, is above what collisions make.
_COLLISION_RMS_CYCLES, _COLLISION_PEAK_CYCLES = 0.125, 0.6
_LEADERS_AT_ONCE = 64  # One matrix product for all costs little more than for one.
_CLIP_OVER_MEDIAN = 3.0  # For normal residuals, this is two standard deviations.


class RoughGroups(NamedTuple):
    labels: Ints
    typical: Ints  # The row nearest to the centre of each group.
    profiles: Floats  # [group, cell], with most of the noise removed.


def group_rough_profiles(profiles: Floats, radius: float) -> RoughGroups:
    """Group the rows of [line, cell] that lie within about `radius` cycles rms of each other.

    Noise beyond the radius can split a slice, but does not join two.
    """
    mean = profiles.mean(axis=0, dtype=float)
    with one_blas_thread():
        points, basis = _denoise(np.subtract(profiles, mean, dtype=np.float32))
        labels, typical = _group(points, radius * np.sqrt(len(mean)))
        return RoughGroups(labels, typical, mean + label_means(points, labels) @ basis.T)


def group_rough_sweeps(sweeps: Iterable[Floats], radius: float) -> tuple[Ints, Ints]:
    """The same labels and typical lines, from sweeps of [cell, line].

    Each sweep is reduced before the next is read, so the GPU can still be timing the next.
    """
    parts, cells = [], 0
    with one_blas_thread():
        for sweep in sweeps:
            parts.append(_denoise(np.subtract(sweep.T, sweep.mean(axis=1), dtype=np.float32))[0])
            cells += len(sweep)
        points = np.hstack(parts)
        if len(points) > _MAX_COMPONENTS:  # The sweeps share most components, but not their noise.
            points = points @ _components_above_noise(points, cells)
        return _group(points, radius * np.sqrt(cells))


def label_means(rows: Floats, labels: Ints) -> Floats:
    """The mean of the rows with each label. No row may hold a NaN."""
    sizes, width = np.bincount(labels), rows.shape[1]
    cells = (labels[:, None] * width + np.arange(width)).ravel()
    return np.asarray(np.bincount(cells, rows.ravel()).reshape(len(sizes), width) / sizes[:, None])


def steady_mean(rounds: Floats, limit: float) -> Floats:
    """The mean of those of three rounds that lie within `limit` of their median."""
    first, second, third = rounds
    median = np.clip(third, np.minimum(first, second), np.maximum(first, second))  # Needs no sort.
    close = np.abs(rounds - median) <= limit
    return np.asarray((rounds * close).sum(axis=0) / close.sum(axis=0))


def close_pairs(profiles: Floats, radius: float) -> Ints:
    """[pair, 2]: the rows within `radius` cycles rms of each other, closest first."""
    distances = distances_to_others(profiles)
    pairs = np.argwhere(np.triu(distances <= radius))
    return pairs[np.argsort(distances[tuple(pairs.T)], kind="stable")]


def join_unconfirmed(count: int, pairs: Ints, apart: Mask) -> Ints:
    """Label `count` rows by joining, in order, each pair that is not known to be `apart`.

    A join is skipped if it would also join an earlier pair that is apart.
    """
    labels = np.arange(count)
    for index in np.flatnonzero(~apart):
        first, second = labels[pairs[index]]
        must_differ = np.sort(labels[pairs[:index][apart[:index]]], axis=1)
        if not (must_differ == sorted((first, second))).all(axis=1).any():
            labels[labels == second] = first
    return np.unique(labels, return_inverse=True)[1]


def _group(points: Floats, radius: float) -> tuple[Ints, Ints]:
    """Leader clustering and one step of k-means. SciPy's linkage takes ten times as long."""
    squares = np.einsum("ij,ij->i", points, points)
    centres = label_means(points, _leader_labels(points, squares, radius))
    # This is each squared distance to a centre, less the point's own square.
    distances = points @ (-2 * centres.T)
    distances += np.einsum("ij,ij->i", centres, centres)
    nearest = distances.argmin(axis=1)
    order = np.argsort(squares + distances[np.arange(len(points)), nearest])
    _, first, labels = np.unique(nearest[order], return_index=True, return_inverse=True)
    return labels[np.argsort(order)], order[first]


def _leader_labels(points: Floats, squares: Floats, radius: float) -> Ints:
    """Each row that is still free leads a new group, of all the free rows within `radius`."""
    labels, free, count = np.empty(len(points), np.int64), np.arange(len(points)), 0
    while len(free):
        candidates = free[:_LEADERS_AT_ONCE]
        distances = points[free] @ (-2 * points[candidates].T)
        distances += squares[candidates]
        near = distances <= radius**2 - squares[free, None]
        np.fill_diagonal(near, val=True)
        leaders, taken = [], np.zeros(len(candidates), np.bool_)
        for candidate in range(len(candidates)):
            if not taken[candidate]:
                leaders.append(candidate)
                taken |= near[: len(candidates), candidate]
        near = near[:, leaders]
        labels[free] = count + near.argmax(axis=1)
        free, count = free[~near.any(axis=1)], count + len(leaders)
    return labels


def _denoise(cells: NDArray[np.float32]) -> tuple[Floats, Floats]:
    """The rows' coordinates along the components that stand above the noise, and those components.

    Rows that are too few, or whose rank is too high to tell noise from signal, stay as they are.
    """
    if min(cells.shape) > _MAX_COMPONENTS:
        basis = _leading_subspace(cells)
        kept = _components_above_noise(np.asarray(cells @ basis, float), len(basis))
        if kept.shape[1] < _MAX_COMPONENTS:
            basis = basis @ kept.astype(np.float32)
            return _huber_coordinates(cells, basis), np.asarray(basis, float)
    return np.asarray(cells, float), np.eye(cells.shape[1])


def _leading_subspace(cells: NDArray[np.float32]) -> NDArray[np.float32]:
    """[cell, component], by subspace iteration. LAPACK and ARPACK take 3 to 16 times as long."""
    basis = np.linalg.qr(cells[:: len(cells) // _MAX_COMPONENTS][:_MAX_COMPONENTS].T)[0]
    for _ in range(2):
        basis = np.linalg.qr(cells.T @ (cells @ basis))[0]
    return np.asarray(basis)


def _components_above_noise(points: Floats, cells: int) -> Floats:
    """[coordinate, component]. One component too many would split off the noisiest line."""
    squares, components = np.linalg.eigh(points.T @ points)
    peaks = np.abs(components.T @ points.T).max(axis=1)
    large = squares > _COLLISION_RMS_CYCLES**2 * cells * len(points)
    return np.asarray(components[:, large | (peaks > _COLLISION_PEAK_CYCLES * np.sqrt(cells))])


def _huber_coordinates(cells: NDArray[np.float32], basis: NDArray[np.float32]) -> Floats:
    """Project with clipped residuals, so that a few large errors do not move a row."""
    points = cells @ basis
    residual = np.empty_like(cells)  # It is reused, since allocating costs more than the sums.
    for _ in range(2):
        np.subtract(cells, np.matmul(points, basis.T, out=residual), out=residual)
        limit = _CLIP_OVER_MEDIAN * np.median(np.abs(residual[:: 1 + len(cells) // 16]))
        points += residual.clip(-limit, limit, out=residual) @ basis
    return np.asarray(points, float)
