"""What changed between two maps of the same SMs, once a change of clock is taken out."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.slices.matching import Alignment
from l2atlas.models.statistics import rms_distances

# On other pages of one die, the loads of a few slices move by up to this much. Atomics stay.
_LOAD_DRIFT_CYCLES = 1.0


@dataclass(frozen=True)
class Changes:
    """Slices have the numbers of the map that holds them, or of the first if both do."""

    only_in_first: list[int]
    only_in_second: list[int]
    slice_shifts: dict[int, float]  # Cycles by which a slice is slower in the second map.
    sm_shifts: dict[int, float]
    most_agree: bool  # Whether the typical slice and the typical SM are unchanged.


def find_changes(
    first: Fingerprint, second: Fingerprint, clocks: dict[str, Alignment], tolerance: float
) -> Changes:
    """A slice is known by its shape: which SMs are near it. Its level may then have changed.

    `clocks` holds the alignment of each operation, and the first of them decides the shapes.
    """
    expected = [clock.apply(first.cycles[op].T) for op, clock in clocks.items()]
    found = [second.cycles[op].T for op in clocks]
    rows, columns = pair_slices(expected, found, tolerance)
    residuals = np.array([b[columns] - a[rows] for a, b in zip(expected, found, strict=True)])
    shape_errors, slice_shifts = residuals.std(axis=2), residuals.mean(axis=2)
    sm_shifts = np.array([c.sm_offsets - np.median(c.sm_offsets) for c in clocks.values()])

    least_change = tolerance + _LOAD_DRIFT_CYCLES
    paired = shape_errors[0] <= (tolerance if "atomic" in clocks else least_change)
    typical = [np.median(np.abs(part), axis=1) for part in (shape_errors, slice_shifts, sm_shifts)]
    return Changes(
        only_in_first=np.setdiff1d(range(first.slices), rows[paired]).tolist(),
        only_in_second=np.setdiff1d(range(second.slices), columns[paired]).tolist(),
        slice_shifts=_large_shifts(rows[paired], slice_shifts[:, paired], least_change),
        sm_shifts=_large_shifts(first.sms, sm_shifts, least_change),
        most_agree=bool(np.max(typical) <= tolerance),
    )


def pair_slices(first: list[Floats], second: list[Floats], tolerance: float) -> tuple[Ints, Ints]:
    """One to one, given a [slice, sm] matrix for each operation.

    Neighbouring slices can have the same shape, so an unchanged level breaks the tie.
    """
    from scipy.optimize import linear_sum_assignment

    cost = np.zeros((len(first[0]), len(second[0])))
    for a, b in zip(first, second, strict=True):
        level_a, level_b = a.mean(axis=1, keepdims=True), b.mean(axis=1, keepdims=True)
        cost += rms_distances(a - level_a, b - level_b)
        cost += np.minimum(np.abs(level_a - level_b.T), tolerance)
    rows, columns = linear_sum_assignment(cost)
    return rows, columns


def _large_shifts(names: Ints, shifts: Floats, least: float) -> dict[int, float]:
    """Each column's shift in the operation that moved most, if it is large."""
    largest = shifts[np.abs(shifts).argmax(axis=0), np.arange(len(names))]
    return {int(names[i]): float(largest[i]) for i in np.flatnonzero(np.abs(largest) > least)}


def describe_shifts(unit: str, shifts: dict[int, float]) -> str:
    """As in "slices 3 and 17 are up to 25 cycles slower". The shifts all have one sign."""
    largest = max(shifts.values(), key=abs)
    verb = "is" if len(shifts) == 1 else "are up to"
    direction = "slower" if largest > 0 else "faster"
    return f"{name_units(unit, sorted(shifts))} {verb} {abs(largest):.0f} cycles {direction}"


def name_units(unit: str, numbers: list[int]) -> str:
    *others, last = numbers
    return f"{unit}s {', '.join(map(str, others))} and {last}" if others else f"{unit} {last}"
