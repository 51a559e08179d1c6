"""The model's rival: each partition as one LRU cache with no sets, which ignores hints."""

import numpy as np
from numba import njit

from l2atlas.arrays import Ints
from l2atlas.models.cache.levels import DRAM, FAR, NEAR
from l2atlas.models.cache.simulator import sector_masks
from l2atlas.models.cache.workloads import ATOMIC, STORE, Trace


def simulate_fully_associative(sizes: Ints, fill_bytes: int, trace: Trace, homes: Ints) -> Ints:
    """`sizes` is the lines that each partition holds, and `homes` each access's home partition."""
    lines, wanted, filled = sector_masks(trace, fill_bytes)
    return np.asarray(
        _play(sizes.copy(), lines, wanted, filled, trace.ops, trace.partitions, homes)
    )


@njit(cache=True)  # type: ignore[untyped-decorator]
def _play(
    room: Ints, lines: Ints, wanted: Ints, filled: Ints, ops: Ints, sides: Ints, homes: Ints
) -> Ints:
    sectors = np.zeros((len(room), lines.max() + 1), np.uint8)
    last_use = np.zeros(sectors.shape, np.int32)
    oldest = np.zeros(len(room), np.int64)  # No line of the partition was last used before this.

    def touch(partition: int, now: int, needed: int, fill: int) -> bool:
        had, last_use[partition, lines[now]] = sectors[partition, lines[now]], now
        room[partition] -= had == 0
        sectors[partition, lines[now]] |= 0 if had & needed == needed else fill
        while room[partition] < 0:
            line = lines[oldest[partition]]
            if sectors[partition, line] and last_use[partition, line] == oldest[partition]:
                sectors[partition, line], room[partition] = 0, 0
            oldest[partition] += 1
        return bool(had & needed == needed)

    levels = np.full(len(lines), NEAR, np.int8)
    for i in range(len(lines)):
        far, op, sector = sides[i] != homes[i], ops[i], wanted[i]
        needed, fill = sector, sector if op == STORE or (op == ATOMIC and far) else filled[i]
        if far and op != ATOMIC:
            if touch(sides[i], i, sector, fill) and op != STORE:
                continue
            needed = fill
        elif op in (STORE, ATOMIC) and len(room) > 1:
            room[1 - homes[i]] += sectors[1 - homes[i], lines[i]] > 0
            sectors[1 - homes[i], lines[i]] = 0
        levels[i] = DRAM if not touch(homes[i], i, needed, fill) else FAR if far else NEAR
    return levels
