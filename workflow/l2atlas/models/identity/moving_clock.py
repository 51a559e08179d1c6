"""Whether a clock that moved from one SM's turn to the next explains how two maps differ."""

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.models.identity.changes import pair_slices
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.slices.matching import align_slices


def clock_explains(first: Fingerprint, second: Fingerprint, tolerance: float) -> bool:
    """Whether the maps agree if each SM was timed at a clock of its own.

    In a single launch the clock can also move within a turn, so most SMs then suffice.
    """
    if not np.array_equal(first.sms, second.sms):
        return False
    operations = first.cycles.keys() & second.cycles.keys()
    errors = np.max(
        [_errors(first.cycles[op].T, second.cycles[op].T, tolerance) for op in operations], axis=0
    )
    repeated = first.launches > 1 and second.launches > 1
    return bool((errors.max() if repeated else np.median(errors)) <= tolerance)


def _errors(first: Floats, second: Floats, tolerance: float) -> Floats:
    """For each SM of two [slice, sm] matrices, the cycles that its clock cannot explain."""
    rescaled = first * second.std(axis=0) / first.std(axis=0)
    expected = align_slices(rescaled, second, tolerance).apply(rescaled)
    rows, columns = pair_slices([expected], [second], tolerance)
    first, second = first[rows], second[columns]
    scale = second.std(axis=0) / first.std(axis=0)
    shape_error = (second - scale * first).std(axis=0)
    # A clock scales the differences between slices, and anything from none to all of the mean.
    before, after = first.mean(axis=0), second.mean(axis=0)
    low, high = np.sort([before, scale * before], axis=0)
    # An error in the scale is magnified in the mean.
    magnified = np.hypot(1, before / first.std(axis=0) / np.sqrt(len(rows)))
    level_error = np.abs(after - np.clip(after, low, high)) / magnified
    return np.asarray(np.maximum(shape_error, level_error))
