"""Memory that lies in one partition.

The partitions take turns every few KiB of any allocation, so such memory cannot be contiguous. A
shard is every run of its partition in one array; kernels index it with `l2atlas::in_partition`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.errors import InputError
from l2atlas.gpu.compiler import import_cupy
from l2atlas.gpu.context import DeviceArray
from l2atlas.mapping.partition_probe import find_die_partitions
from l2atlas.mapping.streams import on_device
from l2atlas.placement.partition_map import PartitionMap, map_partitions


@dataclass(frozen=True, eq=False)
class Shards:
    """`length` elements in each partition. `array[positions(p)]` reads or writes those of one."""

    array: DeviceArray
    map: PartitionMap
    length: int

    def positions(self, partition: int) -> DeviceArray:
        """The index in `array` of each element of that partition's shard."""
        if partition not in (0, 1):
            raise InputError(f"the partition must be 0 or 1, not {partition!r}")
        run = self.map.run_bytes // self.array.itemsize
        pairs = np.arange(0, self.array.size, 2 * run)
        starts = pairs + run * (self.map.partition_of(pairs * self.array.itemsize) != partition)
        with on_device(self.map.device):
            return import_cupy().asarray((starts[:, None] + np.arange(run)).ravel()[: self.length])


def allocate_shards(length: int, dtype: Any) -> Shards:
    """Zeroed memory on CuPy's current device, with `length` elements in each partition."""
    cupy, item_bytes = import_cupy(), np.dtype(dtype).itemsize
    if not isinstance(length, int | np.integer) or length < 1:
        raise InputError(f"the length must be a whole number of at least 1, not {length!r}")
    with on_device(device := cupy.cuda.runtime.getDevice()):
        run_bytes = find_die_partitions(device).run_bytes
    if not item_bytes or run_bytes % item_bytes:
        raise InputError(f"an element's {item_bytes} bytes must divide a run's {run_bytes}")
    pair_bytes = 2 * run_bytes
    size = -(-int(length) * item_bytes // run_bytes) * pair_bytes
    room = cupy.zeros(size + pair_bytes, np.uint8)
    array = room[-room.data.ptr % pair_bytes :][:size].view(dtype)
    return Shards(array, map_partitions(array), int(length))
