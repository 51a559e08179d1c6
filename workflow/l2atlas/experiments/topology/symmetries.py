"""The paper's two halves, and the symmetry that a search finds instead."""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.models.geometry import symmetry
from l2atlas.models.slices.slice_map import SliceMap
from l2atlas.models.statistics import correlation, mean_interval

_SHUFFLES = 8


def halves_findings(die: SliceMap) -> Findings:
    terms = die.per_sm_by_rep("load")
    term = die.mean("load").mean(axis=1)
    half, shift = symmetry.half_length(len(term)), symmetry.best_shift(term)
    halves, best = (
        mean_interval([symmetry.shifted_r(launch, by) for launch in terms], -1, 1)
        for by in (half, shift)
    )
    return Findings(
        [
            Quantity("halves_r", "r", *halves),
            Quantity("best_shift", "SMs", shift),
            Quantity("best_shift_r", "r", *best),
        ],
        [
            f"The paper's symmetry: the mean latencies of the first {half} SMs and of the rest "
            f"correlate at r {halves.value:.3f}. The best shift of the SM numbers, by {shift}, "
            f"gives {best.value:.3f}."
        ],
        model={"halves": [term[:-half], term[half:]]},
    )


def mirror_findings(
    loads: Floats, partition_of_tpc: Ints, partition_of_slice: Ints, rng: np.random.Generator
) -> Findings:
    """`loads` is [launch, tpc, slice]."""
    if partition_of_tpc.max() != 1 or len(np.unique(partition_of_slice)) != 2:
        return Findings([Quantity("mirror_r", "r", None)])
    mean = np.nanmean(loads, axis=0)
    mirror = symmetry.find_mirror(mean, partition_of_tpc, partition_of_slice)
    terms = mean.mean(axis=1)
    of_terms = mean_interval([correlation(*rep.mean(axis=1)[mirror.rows]) for rep in loads], -1, 1)
    of_cells = mean_interval([correlation(*mirror.far_cells(rep)) for rep in loads], -1, 1)

    # Any search for pairs finds some likeness, so search again with the SM terms dealt at random.
    shuffled = []
    for _ in range(_SHUFFLES):
        dealt = rng.permutation(terms)
        found = symmetry.find_mirror(
            mean + (dealt - terms)[:, None], partition_of_tpc, partition_of_slice
        )
        shuffled.append(correlation(*dealt[found.rows]))
    control = mean_interval(shuffled, -1, 1)
    return Findings(
        [
            Quantity("mirror_r", "r", *of_terms),
            Quantity("mirror_r_shuffled", "r", *control),
            Quantity("mirror_r_far_cells", "r", *of_cells),
        ],
        [
            "A search for each TPC's counterpart in the other partition finds mean latencies that "
            f"correlate at r {of_terms.value:.3f}; on shuffled means it finds {control.value:.3f}. "
            f"Latencies that the search did not use agree at {of_cells.value:.3f}."
        ],
        model={"mirror": terms[mirror.rows]},
    )
