"""From rough groups to slices: time a line of each with care, and join those that are alike."""

from collections.abc import Callable

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.steadiness import Sentinel, require_quiet
from l2atlas.models.resistant_line import median
from l2atlas.models.slices.rough_groups import (
    close_pairs,
    group_rough_profiles,
    join_unconfirmed,
    label_means,
    steady_mean,
)

_CAREFUL_STEPS, _CONFIRMING_STEPS = 16, 32
_CAREFUL_PHASES = 3  # With two, collisions cost more than longer windows would mend.
_CAREFUL_RADIUS = 0.18  # Cycles rms; Hopper's closest slices differ by 0.29.
_DOUBT_RADIUS = 1.0  # Collisions can put two lines of one slice nearly this far apart.
_CONFIRMING_SMS = 6
_CONFIRMED_GAP = 0.25  # Cycles; about five times the noise of that many serial turns.
_STEADY_REACH = 0.5  # Cycles by which undisturbed windows of one cell differ.


def queue_joining(
    timetable: Timetable, lines: Ints, sentinel: Sentinel, rng: np.random.Generator, serial: bool
) -> Callable[[], tuple[Ints, Floats]]:
    """The slice of each of these lines, one from each rough group; and each slice's profile."""
    sms = len(timetable.sms)
    phases = sms if serial else max(_CAREFUL_PHASES, -(-sms // len(lines)))  # One SM to a line.
    careful = [_queue_carefully(timetable, op, lines, phases, rng) for op in OPERATIONS]
    sentinel.queue()

    def joined() -> tuple[Ints, Floats]:
        profiles = np.concatenate([wait() for wait in careful]).T
        sentinel.require_steady()
        return _join(timetable, lines, profiles)

    return joined


def _join(timetable: Timetable, lines: Ints, profiles: Floats) -> tuple[Ints, Floats]:
    groups = group_rough_profiles(profiles, _CAREFUL_RADIUS)

    pairs = close_pairs(groups.profiles, _DOUBT_RADIUS)
    gaps = groups.profiles[pairs[:, 0]] - groups.profiles[pairs[:, 1]]
    apart = _gaps_repeat(timetable, lines[groups.typical[pairs]], gaps)
    labels = join_unconfirmed(len(groups.profiles), pairs, apart)[groups.labels]
    return labels, label_means(groups.profiles[groups.labels], labels)


def _queue_carefully(
    timetable: Timetable, op: str, lines: Ints, phases: int, rng: np.random.Generator
) -> Callable[[], Floats]:
    """Three rounds in different orders, so that no collision repeats."""
    orders = [rng.permutation(len(lines)) for _ in range(3)]
    waits = [
        timetable.queue_sweep("in_place", op, lines[order], _CAREFUL_STEPS, phases)
        for order in orders
    ]

    def mean() -> Floats:
        rounds = [wait()[:, np.argsort(order)] for wait, order in zip(waits, orders, strict=True)]
        return steady_mean(np.array(rounds, np.float32) / _CAREFUL_STEPS, _STEADY_REACH)

    return mean


def _gaps_repeat(timetable: Timetable, pairs: Ints, gaps: Floats) -> Mask:
    """Whether serial turns also tell each two lines apart, from the SMs that saw the widest gap."""
    by_op = gaps.reshape(len(pairs), len(OPERATIONS), len(timetable.sms))
    apart = np.zeros(len(pairs), np.bool_)
    for ops in np.argsort(-np.square(by_op).sum(axis=2)).T:  # The more telling operation first.
        due = [np.flatnonzero(~apart & (ops == op)) for op in range(len(OPERATIONS))]
        waits = [
            (own, _queue_gaps(timetable, OPERATIONS[op], pairs[own], by_op[own, op]))
            for op, own in enumerate(due)
            if len(own)
        ]
        for own, wait in waits:
            apart[own] = wait() > _CONFIRMED_GAP
    return apart


def _queue_gaps(timetable: Timetable, op: str, pairs: Ints, gaps: Floats) -> Callable[[], Floats]:
    rows = np.argsort(-np.abs(gaps))[:, :_CONFIRMING_SMS]
    lines = np.tile(np.repeat(pairs, rows.shape[1], axis=0), 2)
    wait = timetable.queue_visits("in_place", op, rows.ravel(), lines, _CONFIRMING_STEPS)
    signs = np.sign(np.take_along_axis(gaps, rows, axis=1))

    def repeated() -> Floats:
        cycles = wait().reshape(*rows.shape, -1) / _CONFIRMING_STEPS
        once, again = cycles[..., :2], cycles[..., 2:]
        for differences in again - once:
            require_quiet(differences)
        return np.array([median(own) for own in (once + again) @ [0.5, -0.5] * signs])

    return repeated
