"""The partitions of the tables that the ops have met, found once for each run of pages."""

import logging
import math
import time
from functools import cache, lru_cache
from typing import Any

from l2atlas.errors import MeasurementError
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.devices import driver
from l2atlas.mapping.memory import DEVICE_MEMORY
from l2atlas.mapping.partition_probe import find_die_partitions, find_page_partitions
from l2atlas.mapping.streams import as_cupy_stream, is_capturing, on_device, using

_RETRY_SECONDS = 60
_OUT_OF_MEMORY = 2  # The status in CUDA's runtime and in its driver.


class _Known:
    partitions: bytes | None = None
    next_try = 0.0


def partitions_of(gpu: Gpu, pointer: int, size: int, stream: int) -> bytes | None:
    """The table's `Partitions`, or None if there are none to be had now.

    Finding them waits for the stream. They hold no memory alive, and only speed depends on them.
    """
    failed, allocation = driver().cuPointerGetAttribute(_allocation_id(), pointer)
    if failed:  # Not CUDA's memory: some systems let kernels use the host's own.
        return None
    # An address can come back on other physical pages, but an allocation's id never does.
    page_bytes = gpu.page_bytes
    known = _known(int(allocation), pointer // page_bytes, (pointer + size - 1) // page_bytes)
    if not known.partitions and time.monotonic() >= known.next_try and not is_capturing(stream):
        try:
            with using(as_cupy_stream(stream)):
                known.partitions = _find(gpu, pointer, size)
            known.next_try = math.inf
        except (MeasurementError, MemoryError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and getattr(error, "status", 0) != _OUT_OF_MEMORY:
                raise
            logging.getLogger("l2atlas.ops").warning("using plain kernels for now: %s", error)
            known.next_try = time.monotonic() + _RETRY_SECONDS
    return known.partitions


@cache
def _allocation_id() -> Any:
    return driver().CUpointer_attribute.CU_POINTER_ATTRIBUTE_BUFFER_ID


@lru_cache(maxsize=4096)
def _known(allocation: int, first_page: int, last_page: int) -> _Known:
    return _Known()


def _find(gpu: Gpu, pointer: int, size: int) -> bytes | None:
    if gpu.cupy.cuda.runtime.pointerGetAttributes(pointer).type != DEVICE_MEMORY:
        return None
    with on_device(gpu.device.index):
        die = find_die_partitions(gpu.device.index)
        return None if die.reason else find_page_partitions(die, pointer, size).struct.tobytes()
