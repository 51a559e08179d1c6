"""Where a single load was served from, judged against an atomic on the same line."""

from enum import IntEnum

import numpy as np

from l2atlas.arrays import Ints, Mask

_FAR_OVER_NEAR = 1.25  # A far atomic takes at least this many times as long as a near one.
_MAX_BETWEEN = 0.05  # The largest share of atomics that may lie midway between the two groups.
# A hit takes about as long as the atomic. A trip to DRAM adds about a whole near hit or more.
_MISS_MARGIN = 0.35


class Source(IntEnum):
    NEAR_L2 = 0
    FAR_L2 = 1
    DRAM = 2


def far_homes(home_cycles: Ints) -> Mask:
    """Which lines live in another partition; none, unless the atomics fall into two groups."""
    near, crossing = _levels(home_cycles)
    return np.asarray(home_cycles > near + crossing / 2)


def sources(load_cycles: Ints, home_cycles: Ints) -> Ints:
    """A Source for each load. Both are windows of one operation, from the same SM."""
    near, crossing = _levels(home_cycles)
    missed = load_cycles > home_cycles + _MISS_MARGIN * near
    crossed = far_homes(home_cycles) & (load_cycles > home_cycles - crossing / 2)
    return np.select([missed, crossed], [Source.DRAM, Source.FAR_L2], Source.NEAR_L2)


def _levels(home_cycles: Ints) -> tuple[float, float]:
    """The cycles of a near atomic, and those that a far one adds: infinity if none is far."""
    near, far = np.percentile(home_cycles, [10, 90]).tolist()
    between = np.mean(np.abs(home_cycles - (near + far) / 2) < (far - near) / 8)
    return near, far - near if far > _FAR_OVER_NEAR * near and between < _MAX_BETWEEN else np.inf
