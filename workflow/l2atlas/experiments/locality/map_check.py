"""What a partition map costs, and whether it holds for lines that it never timed."""

from typing import Any

import numpy as np

from l2atlas.experiments.locality.spec import Settings
from l2atlas.experiments.shared.probing import ProbeJob
from l2atlas.mapping.partition_probe import KERNELS
from l2atlas.placement import PartitionMap, map_partitions
from l2atlas.sizes import LINE_BYTES

_LINES_PER_LAUNCH = 10_000  # Far below a display's watchdog.


def check_map(job: ProbeJob[Settings]) -> dict[str, Any]:
    cupy = job.gpu.cupy
    job.gpu.kernel(KERNELS, "time_die")  # Compiled now, so that the first map finds it cached.
    first = map_partitions(cupy.zeros(job.gpu.page_bytes, np.uint8))
    free, _ = cupy.cuda.runtime.memGetInfo()
    array = cupy.empty(min(job.settings.map_bytes, free // 2), np.uint8)
    maps = [map_partitions(array) for _ in range(job.settings.trials)]
    return {
        "first_map_seconds": first.seconds,
        "map_bytes": array.size,
        "map_seconds": [partitions.seconds for partitions in maps],
        "mask": first.mask,
        "sms": np.bincount(first.partition_of_sm),
        "no_partitions": first.reason,
        "lines_by_cycles": None if first.reason else _time_lines(job, array, maps[-1]),
    }


def _time_lines(job: ProbeJob[Settings], array: Any, partitions: PartitionMap) -> dict[str, Any]:
    """For the lines that the map calls near, and far: each time in cycles, and its count."""
    cupy, time_lines = job.gpu.cupy, job.gpu.kernel("locality.cu", "time_lines")
    count = job.settings.checked_lines
    offsets = job.rng("lines", job.repeat).integers(array.size // LINE_BYTES, size=count)
    cycles, far = [], []
    for part in np.array_split(offsets * LINE_BYTES, -(-count // _LINES_PER_LAUNCH)):
        times, sm = cupy.zeros(len(part), np.uint32), cupy.zeros(1, np.uint32)
        time_lines(1, 1, array, cupy.asarray(part), np.uint32(len(part)), times, sm, np.uint32(0))
        complements = times.get()
        timed = complements != 0
        cycles.append(~complements[timed])
        home = partitions.partition_of_sm[partitions.sms == sm.get()]
        far.append(partitions.partition_of(part[timed]) != home)
    all_cycles, is_far = np.concatenate(cycles), np.concatenate(far)
    return {
        side: np.array(np.unique(all_cycles[chosen], return_counts=True))
        for side, chosen in (("near", ~is_far), ("far", is_far))
    }
