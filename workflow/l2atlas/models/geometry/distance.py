"""Latency as wire length: positions for SMs and slices, fitted to the known cells of a map.

    latency = base + |x(sm) - x(slice)| + depth(sm) + depth(slice)

This is the Manhattan distance in a plane whose SMs lie on one side of a line, the crossbar, and
whose slices lie on the other. Without the depths it is a distance on that line alone.
"""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Mask
from l2atlas.models.geometry.lowrank import fit_low_rank

_ROUNDS = 12
_GRID_POINTS = 301
_COMPLETION_ROUNDS = 10
# Beyond the last SM, position and depth trade off freely. This pull on the position, in squared
# cycles of error per squared cycle, picks the innermost of the equally good places.
_INWARD_PULL = 1e-3


@dataclass(frozen=True)
class FloorPlan:
    """All in cycles of round trip. The smallest depth on either side is 0."""

    base: float
    sm_x: Floats
    sm_depth: Floats
    slice_x: Floats
    slice_depth: Floats

    def predict(self) -> Floats:
        across = np.abs(self.sm_x[:, None] - self.slice_x)
        return np.asarray(self.base + across + self.sm_depth[:, None] + self.slice_depth)


def fit_floor_plan(cycles: Floats, known: Mask, depths: bool = True) -> FloorPlan:
    """Move the slices, then the SMs, each to its best place given the others, in rounds."""
    cycles, weights = np.where(known, cycles, 0.0), known.astype(float)
    start = fit_low_rank(complete_low_rank(cycles, known, 1)[-1], 1)
    reach = 0.75 * float(np.ptp(cycles[known]))
    grid = np.linspace(-reach, reach, _GRID_POINTS)
    # A slice beyond every SM sees their positions at full scale, so the largest v sets it.
    sm_x = start.u[0] * np.abs(start.v[0]).max()
    sm_offset = start.mu + start.a if depths else np.full(len(cycles), cycles[known].min())
    for _ in range(_ROUNDS):
        slice_x, slice_offset = _place(cycles.T - sm_offset, weights.T, sm_x, grid, depths)
        if depths:
            sm_x, sm_offset = _place(cycles - slice_offset, weights, slice_x, grid, depths)
        else:
            sm_x, _ = _place(cycles - sm_offset[:, None], weights, slice_x, grid, depths)
            sm_offset[:] = (cycles - np.abs(sm_x[:, None] - slice_x))[known].mean()
    base = float(sm_offset.min() + slice_offset.min())
    sm_depth, slice_depth = sm_offset - sm_offset.min(), slice_offset - slice_offset.min()
    return FloorPlan(base, sm_x, sm_depth, slice_x, slice_depth)


def _place(
    target: Floats, weights: Floats, others: Floats, grid: Floats, depths: bool
) -> tuple[Floats, Floats]:
    """For each row, the x on the grid and the depth that best explain its known cells."""
    across = np.abs(grid[:, None] - others)
    weighted, cells = weights * target, np.maximum(weights.sum(axis=1, keepdims=True), 1)
    error = weights @ (across**2).T - 2 * weighted @ across.T + _INWARD_PULL * grid**2
    if not depths:
        return grid[error.argmin(axis=1)], np.zeros(len(error))
    residual = weighted.sum(axis=1, keepdims=True) - weights @ across.T
    best = np.argmin(error - residual**2 / cells, axis=1)
    return grid[best], residual[np.arange(len(best)), best] / cells[:, 0]


def complete_low_rank(cycles: Floats, known: Mask, components: int) -> list[Floats]:
    """The additive model with 0, 1, ... rank-1 terms, fitted to the known cells only.

    Each model imputes the unknown cells for the next, which would overfit from a poor start.
    """
    fitted, models = np.full(cycles.shape, cycles[known].mean()), []
    for used in range(components + 1):
        for _ in range(_COMPLETION_ROUNDS):
            fitted = fit_low_rank(np.where(known, cycles, fitted), used).predict(used)
        models.append(fitted)
    return models
