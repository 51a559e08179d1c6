"""From rough groups to slices: time a line of each with care, and join those that are alike."""

from collections.abc import Callable

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.steadiness import Sentinel, require_quiet
from l2atlas.models.slices.rough_groups import (
    close_pairs,
    group_rough_profiles,
    join_unconfirmed,
    label_means,
    steady_mean,
)

_CAREFUL_STEPS, _CONFIRMING_STEPS = 16, 32
_CAREFUL_PHASES = 3  # With half of the SMs at once, collisions nearly double the error.
_CAREFUL_RADIUS = 0.18  # Cycles rms; Hopper's closest slices differ by 0.29.
_UNCERTAIN_RADIUS = 1.0  # Collisions can put two lines of one slice nearly this far apart.
_CONFIRMING_SMS = 6
_CONFIRMED_CYCLES = 0.25  # This is about five times the noise of that many serial turns.
_OUTLIER_CYCLES = 0.5  # Undisturbed windows of one cell differ by less.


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
        groups = group_rough_profiles(profiles, _CAREFUL_RADIUS)
        pairs = close_pairs(groups.profiles, _UNCERTAIN_RADIUS)
        differences = groups.profiles[pairs[:, 0]] - groups.profiles[pairs[:, 1]]
        apart = _differences_repeat(timetable, lines[groups.typical[pairs]], differences)
        labels = join_unconfirmed(len(groups.profiles), pairs, apart)[groups.labels]
        return labels, label_means(groups.profiles[groups.labels], labels)

    return joined


def _queue_carefully(
    timetable: Timetable, op: str, lines: Ints, phases: int, rng: np.random.Generator
) -> Callable[[], Floats]:
    """Time three rounds in different orders, so that no collision repeats."""
    orders = [rng.permutation(len(lines)) for _ in range(3)]
    waits = [
        timetable.queue_sweep("in_place", op, lines[order], _CAREFUL_STEPS, phases)
        for order in orders
    ]

    def mean() -> Floats:
        rounds = [wait()[:, np.argsort(order)] for wait, order in zip(waits, orders, strict=True)]
        return steady_mean(np.array(rounds, np.float32) / _CAREFUL_STEPS, _OUTLIER_CYCLES)

    return mean


def _differences_repeat(timetable: Timetable, pairs: Ints, differences: Floats) -> Mask:
    """Whether serial turns also tell the two lines of each pair apart.

    Each pair is timed with the operation that differed more, and with the other if that fails.
    """
    by_op = differences.reshape(len(pairs), len(OPERATIONS), len(timetable.sms))
    apart = np.zeros(len(pairs), np.bool_)
    for op_of_pair in np.argsort(-np.square(by_op).sum(axis=2)).T:
        queued = []
        for index, op in enumerate(OPERATIONS):
            if len(due := np.flatnonzero(~apart & (op_of_pair == index))):
                queued.append((due, _queue_pairs(timetable, op, pairs[due], by_op[due, index])))
        for due, wait in queued:
            apart[due] = wait() > _CONFIRMED_CYCLES
    return apart


def _queue_pairs(
    timetable: Timetable, op: str, pairs: Ints, differences: Floats
) -> Callable[[], Floats]:
    """Time each pair twice from the SMs that saw it differ most. A repeat of that is positive."""
    rows = np.argsort(-np.abs(differences))[:, :_CONFIRMING_SMS]
    lines = np.tile(np.repeat(pairs, rows.shape[1], axis=0), 2)
    wait = timetable.queue_visits("in_place", op, rows.ravel(), lines, _CONFIRMING_STEPS)
    signs = np.sign(np.take_along_axis(differences, rows, axis=1))

    def measured() -> Floats:
        cycles = wait().reshape(*rows.shape, -1) / _CONFIRMING_STEPS
        once, again = cycles[..., :2], cycles[..., 2:]
        require_quiet((again - once).reshape(len(pairs), -1))
        mean = (once + again) / 2
        return np.asarray(np.median((mean[..., 0] - mean[..., 1]) * signs, axis=1))

    return measured
