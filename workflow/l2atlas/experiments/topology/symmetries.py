"""The paper's two halves, and the symmetry that a search finds instead."""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.models.geometry import symmetry
from l2atlas.models.slices.slice_map import SliceMap
from l2atlas.models.statistics import correlation, mean_interval

_SHUFFLES = 8


def halves_findings(die: SliceMap) -> Findings:
    by_launch = die.per_sm_by_rep("load")
    sm_means = die.mean("load").mean(axis=1)
    half, shift = symmetry.half_length(len(sm_means)), symmetry.best_shift(sm_means)
    halves, best = (
        mean_interval([symmetry.shifted_r(launch, by) for launch in by_launch], -1, 1)
        for by in (half, shift)
    )
    return Findings(
        quantities=[
            Quantity("halves_r", "r", *halves),
            Quantity("best_shift", "SMs", shift),
            Quantity("best_shift_r", "r", *best),
        ],
        model={"halves": [sm_means[:-half], sm_means[half:]]},
    )


def mirror_findings(
    loads: Floats, partition_of_tpc: Ints, partition_of_slice: Ints, rng: np.random.Generator
) -> Findings:
    """`loads` is [launch, tpc, slice]."""
    if partition_of_tpc.max() != 1 or len(np.unique(partition_of_slice)) != 2:
        return Findings(quantities=[Quantity("mirror_r", "r", None)])
    mean = np.nanmean(loads, axis=0)
    mirror = symmetry.find_mirror(mean, partition_of_tpc, partition_of_slice)
    tpc_means = mean.mean(axis=1)
    of_means = mean_interval([correlation(*rep.mean(axis=1)[mirror.rows]) for rep in loads], -1, 1)
    of_cells = mean_interval([correlation(*mirror.far_cells(rep)) for rep in loads], -1, 1)

    # Any search for pairs finds some likeness, so search again with the TPC means shuffled.
    shuffled = []
    for _ in range(_SHUFFLES):
        permuted = rng.permutation(tpc_means)
        found = symmetry.find_mirror(
            mean + (permuted - tpc_means)[:, None], partition_of_tpc, partition_of_slice
        )
        shuffled.append(correlation(*permuted[found.rows]))
    control = mean_interval(shuffled, -1, 1)
    return Findings(
        quantities=[
            Quantity("mirror_r", "r", *of_means),
            Quantity("mirror_r_shuffled", "r", *control),
            Quantity("mirror_r_far_cells", "r", *of_cells),
        ],
        model={"mirror": tpc_means[mirror.rows]},
    )
