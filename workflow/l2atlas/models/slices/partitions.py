"""Which SMs and lines share an L2 partition, from the near and far latency of atomics."""

import math
from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.models.statistics import rms_distances

# Share of the variance that a split into two levels must explain. One hump gives 0.64, a flat
# distribution 0.75.
_TWO_LEVELS = 0.8
_MIN_AGREEMENT = 0.95
_WINSORISED = 0.02  # The share of latencies at either end that cannot move the threshold.
_SAME_PATTERN = 0.75  # Two SMs of one partition agree on near or far for this share of the lines.
_OUTLYING_SMS = 1 / 8  # The share of the SMs that may fit no partition.
_SMALLEST_PARTITION = 1 / 6  # The least share of the SMs that a partition has.
_MIN_SMS_FOR_OUTLIERS = 6
_MAX_SMS_COMPARED = 256


@dataclass(frozen=True)
class Partitions:
    of_sm: Ints  # Numbered in the order of their lowest SM.
    of_line: Ints

    @property
    def count(self) -> int:
        return int(self.of_sm.max()) + 1

    @property
    def sizes(self) -> list[int]:
        """SMs in each."""
        return [int(size) for size in np.bincount(self.of_sm)]


def find_partitions(atomic: Floats) -> Partitions:
    """From [sm, line] latencies. There is one partition unless each line is near one SM group."""
    found = _by_two_levels(atomic)
    if found.count > 1 or len(atomic) < _MIN_SMS_FOR_OUTLIERS:
        return found
    # One disturbed SM fits no partition and would hide them all, so try without the outlying SMs.
    distances = rms_distances(atomic, atomic[:: math.ceil(len(atomic) / _MAX_SMS_COMPARED)])
    apart = np.quantile(distances, _SMALLEST_PARTITION, axis=1, method="higher")
    usual = np.argsort(apart, kind="stable")[: -max(1, int(_OUTLYING_SMS * len(atomic)))]
    without = _by_two_levels(atomic[usual])
    if without.count == 1:
        return found
    homes = [without.of_line == partition for partition in range(without.count)]
    of_sm = np.argmin([np.median(atomic[:, lines], axis=1) for lines in homes], axis=0)
    of_sm[usual] = without.of_sm
    number = np.argsort(np.argsort(np.unique(of_sm, return_index=True)[1]))
    return Partitions(number[of_sm], number[without.of_line])


def _by_two_levels(atomic: Floats) -> Partitions:
    single = Partitions(np.zeros(atomic.shape[0], np.int64), np.zeros(atomic.shape[1], np.int64))
    threshold, explained = _best_split(atomic.ravel())
    if explained < _TWO_LEVELS:
        return single

    near = atomic <= threshold
    of_sm = np.full(len(near), -1)
    while (of_sm < 0).any():
        alike = (near == near[np.argmin(of_sm)]).mean(axis=1) > _SAME_PATTERN
        of_sm[alike & (of_sm < 0)] = of_sm.max() + 1
    votes = np.array([near[of_sm == group].mean(axis=0) for group in range(of_sm.max() + 1)])
    of_line = votes.argmax(axis=0)
    agreement = np.mean(near == (of_sm[:, None] == of_line))
    near_one_group = (votes > 0.5).sum(axis=0) == 1
    every_group_has_lines = len(np.unique(of_line[near_one_group])) == len(votes)
    if agreement < _MIN_AGREEMENT or not every_group_has_lines:
        return single
    return Partitions(of_sm, of_line)


def _best_split(values: Floats) -> tuple[float, float]:
    """Otsu's threshold, and the share of the variance that it explains."""
    ordered = np.sort(values)
    tail = int(_WINSORISED * len(ordered))
    ordered = ordered.clip(ordered[tail], ordered[-1 - tail])
    if ordered[0] == ordered[-1]:
        return float(ordered[0]), 0.0
    below = np.arange(1, len(ordered))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (len(ordered) - below))
    return float(ordered[between.argmax()]), float(between.max() / ordered.var())
