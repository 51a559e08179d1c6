"""Which SMs share a TPC or a GPC."""

from collections.abc import Iterable, Sequence

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.statistics import distances_to_others

UNKNOWN = -1
# Two SMs are a pair if every other SM is this many times farther from both.
_PAIR_MARGIN = 2.0
_SMS_PER_TPC = 2
# Counters this close run in step. Reading one at a tick of the timer errs by some hundred cycles.
_IN_STEP_CYCLES = 2000


def find_tpcs(profiles: Floats) -> Ints:
    """A label for each row of [sm, cell], shared by two SMs that only timing shows to be a pair."""
    rows = np.arange(len(profiles))
    distances = distances_to_others(profiles)
    partner = distances.argmin(axis=1)
    nearest, next_nearest = np.sort(distances, axis=1)[:, :2].T
    clear = np.isfinite(next_nearest) & (next_nearest > _PAIR_MARGIN * nearest)
    paired = clear & clear[partner] & (partner[partner] == rows)
    return _renumber(np.where(paired, np.minimum(rows, partner), rows))


def tpcs_by_numbering(sms: Ints) -> Ints:
    """The convention that %smid 2k and 2k + 1 share a TPC. It only scores `find_tpcs`."""
    return _renumber(sms // _SMS_PER_TPC)


def gpcs_from_clusters(sms: Ints, clusters: Iterable[Sequence[int]]) -> Ints:
    """The blocks of a cluster run in one GPC, so clusters that share an SM do too.

    The GPC of a TPC that never met another stays UNKNOWN.
    """
    labels = np.arange(len(sms))
    for members in clusters:
        met = labels[np.searchsorted(sms, members)]
        labels[np.isin(labels, met)] = met.min()
    known = np.bincount(labels)[labels] > _SMS_PER_TPC
    gpcs = np.full(len(sms), UNKNOWN)
    gpcs[known] = _renumber(labels[known])
    return gpcs


def counter_groups(cycles: Ints, ns: Ints, mhz: float) -> Ints:
    """Labels for SMs whose cycle counters, read at times `ns`, run in step."""
    at_one_time = cycles - ns * mhz / 1e3
    order = np.argsort(at_one_time)
    labels = np.zeros(len(order), np.int64)
    labels[order[1:]] = np.cumsum(np.diff(at_one_time[order]) > _IN_STEP_CYCLES)
    first_member = np.unique(labels, return_index=True)[1]
    return _renumber(first_member[labels])


def complete_gpcs(gpcs: Ints, counters: Ints) -> Ints:
    """Give an UNKNOWN SM the GPC of those that share its counter, if they are one whole GPC."""
    completed = gpcs.copy()
    for group in np.unique(counters[gpcs == UNKNOWN]):
        placed = (counters == group) & (gpcs != UNKNOWN)
        if placed.any() and np.array_equal(placed, gpcs == gpcs[placed][0]):
            completed[counters == group] = gpcs[placed][0]
    return completed


def same_groups(first: Ints, second: Ints) -> Floats:
    """For each item, 1 if both labelings put it with exactly the same others, else 0."""
    return np.asarray(((first[:, None] == first) == (second[:, None] == second)).all(axis=1), float)


def _renumber(labels: Ints) -> Ints:
    """0, 1, ... in the order of the labels."""
    return np.unique(labels, return_inverse=True)[1]
