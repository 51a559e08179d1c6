"""Loads from another SM's shared memory: the host side of kernels/sm_to_sm.cuh."""

from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Columns, flatten_grid, select_rows
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.screening import stalled
from l2atlas.settings import Timing

_CLUSTER_BLOCKS = 8  # As in the kernel.


def time_sm_to_sm(gpu: Gpu, clusters: int, timing: Timing) -> Iterator[Columns]:
    """Rows for the windows that nothing interrupted; none if the GPU runs no such cluster."""
    if not gpu.attribute("CLUSTER_LAUNCH"):
        return
    steps = (timing.short_loads, timing.loads)
    sms = gpu.cupy.zeros((clusters, _CLUSTER_BLOCKS, 2), np.uint32)
    windows = gpu.cupy.zeros((clusters, _CLUSTER_BLOCKS, _CLUSTER_BLOCKS, 2), np.uint32)
    kernel, shared_bytes = gpu.kernel("traffic.cu", "sm_to_sm"), gpu.shared_bytes_of_lone_block
    kernel.function.max_dynamic_shared_size_bytes = shared_bytes
    blocks = clusters * _CLUSTER_BLOCKS
    try:
        kernel(blocks, 1, *map(np.int32, steps), sms, windows, shared_bytes=shared_bytes)
    except gpu.cupy.cuda.driver.CUDADriverError:
        return  # No GPC can hold the cluster. Any other error is raised again by the next call.

    before, after = np.moveaxis(sms.get(), -1, 0)
    cycles = windows.get()
    short, long = cycles.reshape(-1, 2, 1).swapaxes(0, 1)
    interrupted = stalled(short, long, *steps, timing.stall_cycles).reshape(cycles.shape[:-1])
    undisturbed = ~interrupted & (before == after).all(axis=1)[:, None, None]
    rows = flatten_grid(
        case=np.arange(clusters)[:, None, None, None],
        sm=before[:, :, None, None],
        target=before[:, None, :, None],
        amount=np.array(steps),
        cycles=cycles,
    )
    yield select_rows(rows, np.repeat(undisturbed, len(steps)))
