"""The distance model of each partition, scored beside its baselines on held-out cells."""

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.experiments.findings import Quantity
from l2atlas.models.geometry.distance import FloorPlan, complete_low_rank, fit_floor_plan
from l2atlas.models.geometry.lowrank import fit_low_rank
from l2atlas.models.slices.clustering import group_means
from l2atlas.models.statistics import mean_interval, r_squared

_COMPONENTS = 3
_MODELS = (
    *("r2_distance", "r2_distance_1d", "r2_cells_additive"),
    *(f"r2_cells_rank{rank}" for rank in range(1, _COMPONENTS + 1)),
)


def fit_floor_plans(by_tpc: Floats, partition_of_tpc: Ints) -> list[FloorPlan]:
    """One for each partition, since a far line is served from a copy in the near one."""
    blocks = (
        by_tpc[partition_of_tpc == partition] for partition in range(partition_of_tpc.max() + 1)
    )
    return [fit_floor_plan(block, np.ones(block.shape, np.bool_)) for block in blocks]


def distance_quantities(
    loads: Floats, tpcs: Ints, partition_of_tpc: Ints, folds: int, rng: np.random.Generator
) -> list[Quantity]:
    """`loads` is [sm, slice]. A held-out cell is a TPC and a slice, so both its SMs are unseen."""
    by_tpc = group_means(loads, tpcs)
    fold_of_cell = np.zeros(by_tpc.shape, np.int64)
    members = [partition_of_tpc == partition for partition in range(partition_of_tpc.max() + 1)]
    for rows in members:
        fold_of_cell[rows] = rng.permutation(by_tpc[rows].size).reshape(-1, loads.shape[1]) % folds

    scores = np.zeros((folds, len(_MODELS)))
    for fold in range(folds):
        predicted = np.zeros((len(_MODELS), *by_tpc.shape))
        for rows in members:
            predicted[:, rows] = _predictions(by_tpc[rows], fold_of_cell[rows] != fold)
        unseen = fold_of_cell[tpcs] == fold
        scores[fold] = [r_squared(loads[unseen], model[tpcs][unseen]) for model in predicted]

    r2 = {name: mean_interval(scores[:, i], highest=1) for i, name in enumerate(_MODELS)}
    nulls = [_null_score(by_tpc, members, fold_of_cell != fold, rng) for fold in range(folds)]
    r2["r2_distance_null"] = mean_interval(nulls, highest=1)
    return [Quantity(name, "R2", *estimate) for name, estimate in r2.items()]


def _null_score(
    by_tpc: Floats, members: list[Mask], known: Mask, rng: np.random.Generator
) -> float:
    """The distance model's R² on a map without geometry: additive, plus a shuffled rank-1 term."""
    null, predicted = np.zeros((2, *by_tpc.shape))
    for rows in members:
        fit = fit_low_rank(by_tpc[rows], 1)
        null[rows] = fit.predict(0) + np.outer(rng.permutation(fit.u[0]), rng.permutation(fit.v[0]))
        predicted[rows] = fit_floor_plan(null[rows], known[rows]).predict()
    return r_squared(null[~known], predicted[~known])


def _predictions(cycles: Floats, known: Mask) -> list[Floats]:
    """In the order of _MODELS."""
    low_rank = complete_low_rank(cycles, known, _COMPONENTS)
    floor_plans = [fit_floor_plan(cycles, known, depths, low_rank[1]) for depths in (True, False)]
    return [*(floor_plan.predict() for floor_plan in floor_plans), *low_rank]
