"""The distance model of each partition, scored beside its baselines on held-out cells."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.experiments.findings import Quantity
from l2atlas.models.geometry.distance import complete_low_rank, fit_floor_plan
from l2atlas.models.geometry.lowrank import fit_low_rank
from l2atlas.models.slices.clustering import group_means
from l2atlas.models.statistics import mean_interval, r_squared

_COMPONENTS = 3


def distance_quantities(
    loads: Floats, tpcs: Ints, members: list[Mask], folds: int, rng: np.random.Generator
) -> list[Quantity]:
    """`loads` is [sm, slice], and `members` holds the TPCs of each partition.

    A held-out cell is a TPC and a slice, so both of its SMs are unseen.
    """
    by_tpc = group_means(loads, tpcs)
    fold_of_cell = np.zeros(by_tpc.shape, np.int64)
    for rows in members:
        fold_of_cell[rows] = rng.permutation(by_tpc[rows].size).reshape(-1, loads.shape[1]) % folds

    scores = defaultdict(list)
    for fold in range(folds):
        known = fold_of_cell != fold
        predicted: dict[str, Floats] = defaultdict(lambda: np.zeros(by_tpc.shape))
        null, predicted_null = np.zeros((2, *by_tpc.shape))
        for rows in members:
            for name, cycles in _predictions(by_tpc[rows], known[rows]):
                predicted[name][rows] = cycles
            null[rows] = _without_geometry(by_tpc[rows], rng)
            predicted_null[rows] = fit_floor_plan(null[rows], known[rows]).predict()
        for name, cycles in predicted.items():
            scores[name].append(r_squared(loads[~known[tpcs]], cycles[tpcs][~known[tpcs]]))
        scores["r2_distance_null"].append(r_squared(null[~known], predicted_null[~known]))
    return [Quantity(name, "R2", *mean_interval(r2, highest=1)) for name, r2 in scores.items()]


def _predictions(cycles: Floats, known: Mask) -> Iterator[tuple[str, Floats]]:
    yield "r2_distance", fit_floor_plan(cycles, known).predict()
    yield "r2_distance_1d", fit_floor_plan(cycles, known, depths=False).predict()
    for rank, fitted in enumerate(complete_low_rank(cycles, known, _COMPONENTS)):
        yield f"r2_cells_rank{rank}" if rank else "r2_cells_additive", fitted


def _without_geometry(cycles: Floats, rng: np.random.Generator) -> Floats:
    """The additive model, plus a shuffled rank-1 term."""
    fit = fit_low_rank(cycles, 1)
    shuffled = np.outer(rng.permutation(fit.u[0]), rng.permutation(fit.v[0]))
    return np.asarray(fit.predict(0) + shuffled)
