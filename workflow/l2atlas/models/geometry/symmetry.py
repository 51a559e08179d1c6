"""Symmetries of a map: in the order of %smid, and between the two partitions."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.statistics import correlation, rms_distances

_ROUNDS = 5


def half_length(sms: int) -> int:
    """Half of the SMs, rounded up to whole TPCs as in the paper: 72 of 142."""
    return 2 * -(-sms // 4)


def shifted_r(sm_term: Floats, shift: int) -> float:
    """The correlation of the SM term with itself, `shift` SMs on."""
    return correlation(sm_term[:-shift], sm_term[shift:]) if shift < len(sm_term) - 1 else np.nan


def best_shift(sm_term: Floats) -> int:
    """The shift, from 2 to half of the SMs, at which the term repeats best.

    A shift of 1 is left out, as it mostly compares the two SMs of a TPC.
    """
    scores = [shifted_r(sm_term, shift) for shift in range(2, half_length(len(sm_term)) + 1)]
    return 2 + int(np.argmax(np.nan_to_num(scores, nan=-1)))


@dataclass(frozen=True)
class Mirror:
    """Pairs of rows and of columns of a map, [partition, pair]."""

    rows: Ints
    columns: Ints

    def far_cells(self, cycles: Floats) -> tuple[Floats, Floats]:
        """Each partition's latency to the other's slices, which the search never saw."""
        rows, columns = self.rows, self.columns
        return cycles[np.ix_(rows[0], columns[1])], cycles[np.ix_(rows[1], columns[0])]


def find_mirror(cycles: Floats, partition_of_row: Ints, partition_of_column: Ints) -> Mirror:
    """Pair the SMs and slices of two partitions one to one, by the latency within each."""
    from scipy.optimize import linear_sum_assignment

    rows = [np.flatnonzero(partition_of_row == side) for side in (0, 1)]
    columns = [np.flatnonzero(partition_of_column == side) for side in (0, 1)]
    a, b = (cycles[np.ix_(rows[side], columns[side])] for side in (0, 1))
    levels = np.linspace(0, 1, min(a.shape[1], b.shape[1]))
    sorted_a, sorted_b = (np.quantile(block, levels, axis=1).T for block in (a, b))
    rows_a, rows_b = linear_sum_assignment(rms_distances(sorted_a, sorted_b))
    for _ in range(_ROUNDS):
        columns_a, columns_b = linear_sum_assignment(rms_distances(a[rows_a].T, b[rows_b].T))
        rows_a, rows_b = linear_sum_assignment(rms_distances(a[:, columns_a], b[:, columns_b]))
    return Mirror(
        np.array([rows[0][rows_a], rows[1][rows_b]]),
        np.array([columns[0][columns_a], columns[1][columns_b]]),
    )
