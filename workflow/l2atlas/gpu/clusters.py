"""Finding which SMs share a GPC: the host side of kernels/topology.cu."""

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.gpu.context import Gpu

# These match kernels/topology.cu. Small clusters alone tend to fall on the same SMs each time.
_CLUSTER_SIZES = (3, 4, 8)


def read_counters(gpu: Gpu) -> Ints:
    """Rows of %smid, cycle counter and nanosecond timer, each clock less its minimum."""
    readings = gpu.cupy.zeros((gpu.device.sms, 3), np.uint64)
    gpu.kernel_per_sm("topology.cu", "read_counters")(readings)
    rows = readings.get()
    rows[:, 1:] -= rows[:, 1:].min(axis=0)
    return np.asarray(rows[np.argsort(rows[:, 0])], np.int64)


def cluster_members(gpu: Gpu, count: int) -> list[list[int]]:
    """Each distinct set of SMs that ran one thread-block cluster."""
    seen: set[tuple[int, ...]] = set()
    for size in _CLUSTER_SIZES if gpu.attribute("CLUSTER_LAUNCH") else ():
        kernel = gpu.kernel("topology.cu", f"clusters_of_{size}")
        sms = gpu.cupy.zeros((count, size), np.uint32)
        try:
            kernel(count * size, 1, sms)
        except gpu.cupy.cuda.driver.CUDADriverError:
            continue  # No GPC is that large. Any other fault comes back with the next call.
        seen |= {tuple(sorted(set(members))) for members in sms.get().tolist()}
    return [list(members) for members in sorted(seen)]
