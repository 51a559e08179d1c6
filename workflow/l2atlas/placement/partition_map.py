"""Which L2 partition each SM is in, and each address of a caller's array."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Ints
from l2atlas.errors import InputError
from l2atlas.gpu.compiler import expand_includes
from l2atlas.gpu.context import DeviceArray
from l2atlas.mapping.memory import Memory, borrow, working_on
from l2atlas.mapping.partition_probe import (
    KERNELS,
    DiePartitions,
    PagePartitions,
    bits,
    find_die_partitions,
    find_page_partitions,
)
from l2atlas.mapping.streams import is_capturing, on_device, stream_handle
from l2atlas.models.hashes.address_hash import parity
from l2atlas.placement.layout import checked_offsets

_THREADS = 256


@dataclass(frozen=True, eq=False, repr=False)
class PartitionMap:
    """It keeps its array alive. Offsets are in bytes from the start of the array."""

    seconds: float  # What mapping took.
    _memory: Memory
    _die: DiePartitions
    _pages: PagePartitions

    def __repr__(self) -> str:
        split = "{} + {} SMs".format(*np.bincount(self.partition_of_sm, minlength=2))
        found = self.reason or f"{split}, mask {self.mask:#x}"
        return f"<partitions of {self._memory.size} bytes on device {self._memory.device}: {found}>"

    @property
    def device(self) -> int:
        return self._memory.device

    @property
    def partitions(self) -> int:
        """2, or 1 if there are none to use; then `reason` says why, and everything is in 0."""
        return 1 if self.reason else 2

    @property
    def reason(self) -> str | None:
        return self._die.reason

    @property
    def sms(self) -> Ints:
        """The %smid of each entry of `partition_of_sm`."""
        return self._die.sms

    @property
    def partition_of_sm(self) -> Ints:
        return bits(self._die.page["sm_bits"])[self.sms].astype(np.int64)

    @property
    def mask(self) -> int:
        """The bits of an address whose parity picks its partition within a page."""
        return int(self._die.page["mask"][0])

    @property
    def run_bytes(self) -> int:
        """Aligned runs of this length lie in one partition."""
        return self._die.run_bytes

    @property
    def page_flips(self) -> Ints:
        """For each page that the array touches, 1 if its partitions are swapped."""
        return self._pages.flips

    def partition_of(self, offsets: Any) -> Any:
        """The partition of each offset: a CuPy array if they are on the GPU, or else NumPy's."""
        if hasattr(offsets, "__cuda_array_interface__"):
            return self._partition_on_device(offsets)
        wanted = checked_offsets(np.asarray(offsets), self._memory.size).astype(np.int64)
        page_bytes = self._die.gpu.page_bytes
        wanted += self._memory.pointer % page_bytes
        return (parity(wanted, self.mask) ^ self.page_flips[wanted // page_bytes]).astype(np.uint8)

    def argument(self, stream: Any = None) -> NDArray[Any]:
        """The `l2atlas::Partitions` to pass to a kernel, on any stream and in any graph."""
        return self._pages.struct.copy()

    def _partition_on_device(self, offsets: Any) -> DeviceArray:
        gpu, cupy = self._die.gpu, self._die.gpu.cupy
        with on_device(self.device):
            # Through DLPack, PyTorch orders its current stream before ours.
            given = cupy.from_dlpack(offsets) if hasattr(offsets, "data_ptr") else offsets
            wanted: DeviceArray = checked_offsets(cupy.asarray(given), self._memory.size)
            wanted = wanted.astype(np.int64, order="C", copy=False)
            found = cupy.zeros(wanted.shape, np.uint8)
            if wanted.size:
                arguments = np.uint64(self._memory.pointer), wanted, np.int64(wanted.size), found
                launch = gpu.kernel(KERNELS, "partitions_at")
                launch(-(-wanted.size // _THREADS), _THREADS, self._pages.struct, *arguments)
        return found


def map_partitions(array: Any, stream: Any = None) -> PartitionMap:
    """Find the L2 partition of each SM, and of each address of a CUDA array, by timing.

    The contents stay as they are. The work is queued on `stream` (by default CuPy's current one),
    and done on return. If other work keeps the times unclear, it raises `MeasurementError`.
    """
    started = time.perf_counter()
    memory = borrow(array)
    if any(is_capturing(s) for s in (stream_handle(stream), memory.producer) if s is not None):
        raise InputError("mapping waits for the GPU, so do it before capturing a graph")
    with working_on(memory, stream):
        die = find_die_partitions(memory.device)
        pages = find_page_partitions(die, memory.pointer, memory.size)
    return PartitionMap(time.perf_counter() - started, memory, die, pages)


def partition_header() -> str:
    """The text of l2atlas_partitions.cuh. Unlike an #include, CuPy's compile cache sees it."""
    return expand_includes('#include "l2atlas_partitions.cuh"')
