"""A map reduced to physical slices: the form in which maps of different pages can be compared."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.latency_map import LatencyMap
from l2atlas.models.slices.clustering import group_means
from l2atlas.models.slices.false_slices import CLOCK_STEP, come_in_a_run, doubtful_lines
from l2atlas.models.slices.finding import Slices, find_slices
from l2atlas.models.slices.stray_cells import without_strays

# Each fold reads the whole map, so holding out every launch of many would take quadratic time.
_MOST_FOLDS = 8


@dataclass(frozen=True)
class SliceMap:
    lines: LatencyMap  # The complete lines without stray cells, in the order of `slices.of_line`.
    slices: Slices

    def by_rep(self, op: str) -> Floats:
        """[rep, sm, slice]."""
        return self.slices.average(self.lines.cycles[op])

    def mean(self, op: str) -> Floats:
        """[sm, slice]."""
        return self.slices.average(self.lines.mean(op))

    def profiles(self) -> Floats:
        """[slice, operation x sm], operations in alphabetical order."""
        return np.concatenate([self.mean(op) for op in sorted(self.lines.cycles)]).T

    def per_sm_by_rep(self, op: str) -> Floats:
        """[rep, sm], with slices weighted equally, so that the choice of pages drops out."""
        return np.asarray(self.by_rep(op).mean(axis=-1))


def reduce_to_slices(latency: LatencyMap) -> SliceMap:
    lines = latency.with_lines(latency.complete_lines())
    if lines.one_line_per_slice:
        return SliceMap(lines, find_slices(lines))
    measured = lines
    lines, strays = without_strays(measured)
    slices = find_slices(lines, strays)
    doubtful = doubtful_lines(lines, slices.of_line, slices.noise)
    if strays.many:
        # A line that was mended only in part can end up as a group of its own.
        mended = [np.abs(grid - measured.cycles[op]) > 0 for op, grid in lines.cycles.items()]
        lone = np.bincount(slices.of_line) == 1
        doubtful |= np.any(mended, axis=(0, 1, 2)) & lone[slices.of_line]
    if come_in_a_run(doubtful):
        slices = replace(slices, status="unresolved", reason=CLOCK_STEP, disturbed=True)
    elif doubtful.any() and (slices.status != "unresolved" or slices.disturbed):
        lines = lines.with_lines(~doubtful)
        slices = find_slices(lines, replace(strays, lines=int(doubtful.sum())))
    return SliceMap(lines, slices)


def slice_folds(die: SliceMap) -> Iterator[tuple[Floats, Floats]]:
    """Pairs of [sm, slice] load matrices that share no measurement.

    Up to eight launches are held out in turn, from the search for slices too, unless the rest are
    too noisy to find the same number. One launch holds out every second line of each slice instead.
    """
    if die.lines.reps == 1:
        yield from _line_folds(die)
        return
    for train, test in _held_out_launches(die.lines):
        if len(train.addresses) > 1:
            slices = find_slices(train)
            if slices.count != die.slices.count:
                labels = die.slices.of_line[np.isin(die.lines.addresses, train.addresses)]
                slices = replace(die.slices, of_line=np.unique(labels, return_inverse=True)[1])
            yield slices.average(train.mean("load")), slices.average(test)


def address_folds(latency: LatencyMap) -> Iterator[tuple[Floats, Floats]]:
    """The same with each address as a slice, as in our reconstruction of the paper's method."""
    if latency.reps > 1:
        for train, test in _held_out_launches(latency):
            if len(train.addresses) > 1:
                yield train.mean("load"), test


def _held_out_launches(latency: LatencyMap) -> Iterator[tuple[LatencyMap, Floats]]:
    for held_out in range(0, latency.reps, -(-latency.reps // _MOST_FOLDS)):
        train = latency.with_reps([rep for rep in range(latency.reps) if rep != held_out])
        complete = train.complete_lines()
        yield train.with_lines(complete), latency.cycles["load"][held_out][:, complete]


def _line_folds(die: SliceMap) -> Iterator[tuple[Floats, Floats]]:
    labels = die.slices.of_line
    loads = die.lines.mean("load").T
    second = np.zeros(len(labels), np.bool_)
    second[np.argsort(labels, kind="stable")[1::2]] = True
    shared = np.bincount(labels) > 1
    if shared.any():
        first_half, second_half = (
            group_means(np.where(half[:, None], loads, np.nan), labels)[shared].T
            for half in (~second, second)
        )
        yield first_half, second_half
        yield second_half, first_half
