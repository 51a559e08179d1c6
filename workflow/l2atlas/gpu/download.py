"""Copies to the host that wait for the work queued before them, and not for the work after."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.gpu.context import DeviceArray, Gpu

# CuPy stages uploads in the same pool of pinned memory, so a buffer must not go back to it while
# a copy is under way, even one that nobody waits for.
_under_way: dict[Any, NDArray[np.uint8]] = {}


def queue_download(gpu: Gpu, data: DeviceArray) -> Callable[[], NDArray[np.uint8]]:
    """Copy these bytes on the current stream. The function returned waits for them."""
    cuda = gpu.cupy.cuda
    host = np.frombuffer(cuda.alloc_pinned_memory(data.nbytes), np.uint8, data.nbytes)
    done = cuda.Event(disable_timing=True)
    data.get(out=host, blocking=False)
    done.record()
    _under_way[done] = host

    def wait() -> NDArray[np.uint8]:
        done.synchronize()
        _under_way.pop(done, None)
        return host

    return wait


def release_finished() -> None:
    """Free the buffers of finished copies that nobody waited for."""
    for event in list(_under_way):
        if event.done:
            _under_way.pop(event, None)
