"""Grouping lines by slice from noisy timings, in a few milliseconds.

SMs that time lines at once collide, which adds noise with heavy tails. That noise is larger than
the distance between the closest slices. But wire delay gives the true profiles a low rank, so
keeping only their principal components removes most of it.
"""

from typing import NamedTuple

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.models.blas import one_blas_thread
from l2atlas.models.statistics import distances_to_others, rms_distances

_MAX_COMPONENTS = 18
# A component is kept if its rms over all lines, or for any one line, is above what collisions make.
_COLLISION_RMS_CYCLES, _COLLISION_PEAK_CYCLES = 0.125, 0.6
_CLIP_OVER_MEDIAN = 3.0  # For normal residuals, this is two standard deviations.


class RoughGroups(NamedTuple):
    labels: Ints
    typical: Ints  # The row nearest to the centre of each group.
    profiles: Floats  # [group, cell], with most of the noise removed.


def group_rough_profiles(profiles: Floats, radius: float) -> RoughGroups:
    """Group the rows of [line, cell] that lie within about `radius` cycles rms of each other.

    This is leader clustering and one step of k-means, since SciPy's linkage would take as long as
    the measuring. Noise beyond the radius can split a slice, but does not join two.
    """
    mean = profiles.mean(axis=0, dtype=float)
    with one_blas_thread():
        points, basis = _denoise(np.subtract(profiles, mean, dtype=np.float32, order="C"))
        centres = label_means(points, _leader_labels(points, radius * np.sqrt(len(mean))))
        # With no component above the noise, the points have no coordinates, and form one group.
        distances = rms_distances(points, centres) if points.size else np.zeros((len(points), 1))
        kept, labels = np.unique(distances.argmin(axis=1), return_inverse=True)
        order = np.lexsort((distances.min(axis=1), labels))
        typical = order[np.searchsorted(labels[order], np.arange(len(kept)))]
        return RoughGroups(labels, typical, mean + label_means(points, labels) @ basis.T)


def label_means(rows: Floats, labels: Ints) -> Floats:
    members = labels == np.arange(labels.max() + 1)[:, None]
    return np.asarray(members @ rows / members.sum(axis=1, keepdims=True))


def steady_mean(rounds: Floats, limit: float) -> Floats:
    """The mean of those of three rounds that lie within `limit` of their median."""
    first, second, third = rounds
    median = np.clip(third, np.minimum(first, second), np.maximum(first, second))  # Needs no sort.
    return np.asarray(rounds.mean(axis=0, where=np.abs(rounds - median) <= limit))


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


def _leader_labels(points: Floats, radius: float) -> Ints:
    """Each row that is still free leads a new group, of all the free rows within `radius`."""
    labels, squares = np.full(len(points), -1), np.square(points).sum(axis=1)
    for leader, point in enumerate(points):
        if labels[leader] < 0:
            near = squares - points @ (2 * point) <= radius**2 - squares[leader]
            labels[near & (labels < 0)] = leader
    return np.unique(labels, return_inverse=True)[1]


def _denoise(cells: Floats) -> tuple[Floats, Floats]:
    """The rows' coordinates along the components that stand above the noise, and those components.

    Rows that are too few, or whose rank is too high to tell noise from signal, stay as they are.
    """
    basis = _components_above_noise(cells) if min(cells.shape) > _MAX_COMPONENTS else None
    if basis is None or basis.shape[1] == _MAX_COMPONENTS:
        return cells.astype(float), np.eye(cells.shape[1])
    points = cells @ basis
    for _ in range(2):  # Huber's regression: a few large errors must not move a row.
        residuals = cells - points @ basis.T
        limit = _CLIP_OVER_MEDIAN * np.median(np.abs(residuals[:: 1 + len(cells) // 16]))
        points += residuals.clip(-limit, limit, out=residuals) @ basis
    return points.astype(float), basis


def _components_above_noise(cells: Floats) -> Floats:
    """[cell, component]. One component too many would split off the noisiest line."""
    basis = np.linalg.qr(cells[:: len(cells) // _MAX_COMPONENTS][:_MAX_COMPONENTS].T)[0]
    for _ in range(2):  # Subspace iteration. LAPACK and ARPACK take 3 to 16 times as long.
        basis = np.linalg.qr(cells.T @ (cells @ basis))[0]
    points = np.asarray(cells @ basis, float) / np.sqrt(cells.shape[1])
    squares, rotation = np.linalg.eigh(points.T @ points / len(points))
    peaks = np.abs(points @ rotation).max(axis=0)
    kept = (squares > _COLLISION_RMS_CYCLES**2) | (peaks > _COLLISION_PEAK_CYCLES)
    return np.asarray(basis @ rotation[:, kept], np.float32)
