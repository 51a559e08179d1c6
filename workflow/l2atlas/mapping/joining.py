"""From rough groups to slices: time a line of each with care, and join those that are alike."""

from math import ceil

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.errors import DisturbedError
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.steadiness import DISTURBED
from l2atlas.models.slices.rough_groups import (
    close_pairs,
    group_rough_profiles,
    join_unconfirmed,
    label_means,
    steady_mean,
)

_CAREFUL_STEPS, _CONFIRMING_STEPS = 16, 32
_CAREFUL_PHASES = 3  # With half of the SMs at once, collisions nearly double the error.
_OUTLIER_CYCLES = 0.5  # Undisturbed windows of one cell differ by less.
_CAREFUL_RADIUS = 0.18  # Cycles rms; Hopper's closest slices differ by 0.29.
_UNCERTAIN_RADIUS = 1.0  # Collisions can put two lines of one slice nearly this far apart.
_CONFIRMING_SMS = 6
_CONFIRMED_CYCLES = 0.25  # This is about five times the noise of that many serial turns.
# A cell's windows differ by at most 0.3 cycles on an idle Hopper, and by 10 beside another stream.
_QUIET_CYCLES = 0.7


def time_carefully(
    timetable: Timetable, op: str, lines: Ints, rng: np.random.Generator, serial: bool
) -> Floats:
    """[sm, line], from three rounds in different orders, so that no collision repeats."""
    sms = len(timetable.sms)
    phases = sms if serial else max(_CAREFUL_PHASES, ceil(sms / len(lines)))  # One SM to a line.
    rounds = np.empty((3, sms, len(lines)), np.float32)
    for cycles in rounds:
        order = rng.permutation(len(lines))
        cycles[:, order] = timetable.sweep(op, lines[order], _CAREFUL_STEPS, phases)
    return steady_mean(rounds, _OUTLIER_CYCLES)


def join_alike(timetable: Timetable, lines: Ints, profiles: Floats) -> tuple[Ints, Floats]:
    """Each line's slice, and each slice's profile. A profile is a line's careful timings."""
    groups = group_rough_profiles(profiles, _CAREFUL_RADIUS)
    pairs = close_pairs(groups.profiles, _UNCERTAIN_RADIUS)
    differences = groups.profiles[pairs[:, 0]] - groups.profiles[pairs[:, 1]]
    apart = np.zeros(len(pairs), np.bool_)
    for op, by_sm in zip(OPERATIONS, np.hsplit(differences, len(OPERATIONS)), strict=True):
        if len(due := np.flatnonzero(~apart)):
            apart[due] = _confirm(timetable, op, lines[groups.typical[pairs[due]]], by_sm[due])
    labels = join_unconfirmed(len(groups.profiles), pairs, apart)[groups.labels]
    return labels, label_means(groups.profiles[groups.labels], labels)


def _confirm(timetable: Timetable, op: str, pairs: Ints, differences: Floats) -> Mask:
    """Whether each pair's difference repeats in serial turns, on the SMs that saw most of it."""
    rows = np.argsort(-np.abs(differences))[:, :_CONFIRMING_SMS]
    lines = np.tile(np.repeat(pairs, rows.shape[1], axis=0), 2)
    cycles = timetable.turns(op, rows.ravel(), lines, _CONFIRMING_STEPS).reshape(*rows.shape, -1)
    once, again = cycles[..., :2], cycles[..., 2:]
    if np.median(np.abs(again - once), axis=(1, 2)).max() > _QUIET_CYCLES:
        raise DisturbedError(DISTURBED)
    mean, signs = (once + again) / 2, np.sign(np.take_along_axis(differences, rows, axis=1))
    return np.asarray(np.median((mean[..., 0] - mean[..., 1]) * signs, axis=1) > _CONFIRMED_CYCLES)
