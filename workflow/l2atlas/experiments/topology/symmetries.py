"""The paper's two halves of the SM numbers, and the mirror between partitions."""

import math

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.models.slices.slice_map import SliceMap
from l2atlas.models.statistics import correlation, mean_interval, rms_distances

_SHUFFLES = 8
_ROUNDS = 5


def halves_findings(die: SliceMap) -> Findings:
    by_launch, sm_means = die.by_rep("load").mean(axis=2), die.mean("load").mean(axis=1)
    half = 2 * math.ceil(len(sm_means) / 4)  # In whole TPCs, as in the paper: 72 of 142.
    # A shift of 1 would mostly compare the two SMs of a TPC.
    best = max(range(2, half + 1), key=lambda by: np.nan_to_num(_shifted_r(sm_means, by), nan=-1))
    halves_r, best_r = (
        mean_interval([_shifted_r(launch, by) for launch in by_launch], -1, 1)
        for by in (half, best)
    )
    return Findings(
        quantities=[
            Quantity("halves_r", "r", *halves_r),
            Quantity("best_shift", "SMs", best),
            Quantity("best_shift_r", "r", *best_r),
        ],
        model={"halves": [sm_means[:-half], sm_means[half:]]},
    )


def _shifted_r(sm_means: Floats, shift: int) -> float:
    return correlation(sm_means[:-shift], sm_means[shift:]) if shift < len(sm_means) - 1 else np.nan


def mirror_findings(
    loads: Floats, partition_of_tpc: Ints, partition_of_slice: Ints, rng: np.random.Generator
) -> Findings:
    """How alike the two partitions are, TPC by TPC. `loads` is [launch, tpc, slice]."""
    if partition_of_tpc.max() != 1 or len(np.unique(partition_of_slice)) != 2:
        return Findings(quantities=[Quantity("mirror_r", "r", None)])
    mean = np.nanmean(loads, axis=0)
    tpc_means = mean.mean(axis=1)
    tpcs, slices = find_mirror(mean, partition_of_tpc, partition_of_slice)
    # The search never sees a partition's latency to the other's slices.
    far_cells = tpcs[:, :, None], slices[::-1, None]

    # Any search for pairs finds some likeness, so search again with the TPC means shuffled.
    shuffled = []
    for _ in range(_SHUFFLES):
        permuted = rng.permutation(tpc_means)
        null = mean + (permuted - tpc_means)[:, None]
        shuffled.append(permuted[find_mirror(null, partition_of_tpc, partition_of_slice)[0]])
    pairs = {
        "mirror_r": [launch.mean(axis=1)[tpcs] for launch in loads],
        "mirror_r_shuffled": shuffled,
        "mirror_r_far_cells": [launch[far_cells] for launch in loads],
    }
    return Findings(
        quantities=[
            Quantity(name, "r", *mean_interval([correlation(a, b) for a, b in repeats], -1, 1))
            for name, repeats in pairs.items()
        ],
        model={"mirror": tpc_means[tpcs]},
    )


def find_mirror(cycles: Floats, side_of_row: Ints, side_of_column: Ints) -> tuple[Ints, Ints]:
    """The rows, and the columns, that mirror each other, each as [partition, pair].

    Rows are first paired by their sorted latencies. Columns and rows are then paired in turn.
    """
    from scipy.optimize import linear_sum_assignment

    rows = [np.flatnonzero(side_of_row == side) for side in (0, 1)]
    columns = [np.flatnonzero(side_of_column == side) for side in (0, 1)]
    a, b = (cycles[np.ix_(rows[side], columns[side])] for side in (0, 1))
    levels = np.linspace(0, 1, min(a.shape[1], b.shape[1]))
    sorted_a, sorted_b = (np.quantile(block, levels, axis=1).T for block in (a, b))
    rows_a, rows_b = linear_sum_assignment(rms_distances(sorted_a, sorted_b))
    for _ in range(_ROUNDS):
        columns_a, columns_b = linear_sum_assignment(rms_distances(a[rows_a].T, b[rows_b].T))
        rows_a, rows_b = linear_sum_assignment(rms_distances(a[:, columns_a], b[:, columns_b]))
    paired_rows = np.array([rows[0][rows_a], rows[1][rows_b]])
    return paired_rows, np.array([columns[0][columns_a], columns[1][columns_b]])
