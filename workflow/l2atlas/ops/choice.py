"""Which variant of a kernel to run, looked up by the call's load and the size of its table.

The load is the call's work for each thread, if every SM that reads the batch runs 1,024 threads.
A million words are a load of 8 on 132 SMs, and of 16 on the 66 of one partition. The entries were
read off the locality experiment and benchmarks/ops_variants.py, on the GPUs of `TIMED_MODELS`.
"""

from functools import cache
from math import inf
from typing import Any

from l2atlas.gpu.context import open_gpu
from l2atlas.gpu.devices import Device
from l2atlas.ops.kernels import MAX_THREADS, KernelVariant, Sizes

TIMED_MODELS = ("NVIDIA H100 80GB HBM3", "NVIDIA H200")
ONE_PASS = KernelVariant(in_flight=2, resident=False)
_FITS = 0.58  # A table up to this many L2s stays there even with a copy in each partition.
_LONG_BAG, _WIDE_ROW_BYTES = 32, 256

# {kind of call: {largest load: {largest table in L2s: variant}}}. The first that is large enough
# applies.
_Table = dict[str, dict[float, dict[float, KernelVariant | None]]]


def _resident(in_flight: int, threads: int = 256, **options: Any) -> KernelVariant:
    return KernelVariant(False, in_flight, threads, **options)


def _covering(in_flight: int, **options: Any) -> KernelVariant:
    return KernelVariant(False, in_flight, resident=False, **options)


# Passes within a launch stay in step only if the threads hold the whole batch, so the loads in
# flight follow the load. Where there is no entry, the op makes one plain pass.
_PLAIN: _Table = {
    "take words": {
        3: {_FITS: _covering(2, kept=0.45), inf: _covering(2, kept=0.3)},
        16: {
            _FITS: _covering(1, kept=0.45),
            1.45: _covering(8, passes=8, kept=0.2),
            3: _covering(4, passes=16, kept=0.2),
            inf: _covering(8, passes=16, kept=0.45),
        },
        # More passes or hints gain a little on uniform indices, and lose more on skewed ones.
        inf: {_FITS: _covering(1), inf: _covering(16, passes=8)},
    },
    "scatter_add words": {
        0.05: {inf: _covering(1)},  # Too few indices to repay the search for repeated ones.
        0.5: {},
        2: {_FITS: None, inf: _resident(2, 1024, passes=6, kept=0.45)},
        4: {_FITS: None, inf: _resident(4, 1024, passes=16)},
        8: {_FITS: None, inf: _resident(16, 512, passes=16)},
        16: {_FITS: None, inf: _resident(16, 1024, passes=8)},
        inf: {
            _FITS: None,
            0.95: _covering(2, passes=2, apart=True),
            1.4: _covering(2, passes=3, apart=True),
            1.8: _covering(2, passes=4, apart=True),
            3: _covering(2, passes=5, apart=True),
        },
    },
    "embedding_bag long and wide": {
        1: {0.7: _resident(8, sorts=True), inf: _covering(8, kept=0.6)},
        2.5: {inf: _resident(4, sorts=True)},
        16: {1.45: _covering(2, sorts=True), inf: _resident(2, sorts=True)},
        inf: {inf: _covering(2, sorts=True)},
    },
    "embedding_bag": {1: {inf: _covering(4, kept=0.6)}},
}
# Where there is no entry, partitions do not pay.
_PARTITIONED: _Table = {
    "take words": {
        3: {},
        6: {_FITS: None, 1.8: _resident(4, kept=0.9)},
        24: {_FITS: None, 1.45: _resident(4, 1024, kept=0.75)},
        inf: {_FITS: None, 0.95: _resident(2, 1024), 1.25: _resident(2, 1024, kept=0.75)},
    },
    "scatter_add words": {
        2: {},
        4: {_FITS: None, 0.85: _resident(4)},
        8: {_FITS: None, 1.45: _resident(8, passes=4, prefetches=True)},
        16: {
            _FITS: None,
            0.7: _resident(4, 1024, passes=2),
            0.85: _resident(16, 1024, passes=3, prefetches=True),
            1: _resident(16, 1024, passes=4, prefetches=True),
            1.45: _resident(16, 1024, passes=8, prefetches=True, kept=0.9),
            2.05: _resident(16, 1024, passes=16, prefetches=True, kept=0.9),
        },
    },
    "embedding_bag long and wide": {0.5: {}, 1.1: {1.2: None, 2.05: _covering(8, kept=0.9)}},
}


def chosen(device: Device, sizes: Sizes, fewest_sms: int | None) -> KernelVariant:
    """`fewest_sms` are in the smaller partition, which sets the pace; None if there is no map."""
    if not _is_timed(device):
        return ONE_PASS
    return (partitioned(device, sizes, fewest_sms) if fewest_sms else None) or plain(device, sizes)


def plain(device: Device, sizes: Sizes) -> KernelVariant:
    return _look_up(_PLAIN, device, sizes, device.sms) or ONE_PASS


def partitioned(device: Device, sizes: Sizes, fewest_sms: int) -> KernelVariant | None:
    if sizes.op == "embedding_bag" and sizes.element_bytes < 4:
        return None  # Each partition would round its part of a sum.
    variant = _look_up(_PARTITIONED, device, sizes, fewest_sms)
    return variant and variant._replace(partitioned=True)


@cache
def is_timed_gpu(index: int) -> bool:
    return _is_timed(open_gpu(index).device)


def _is_timed(device: Device) -> bool:
    return device.model in TIMED_MODELS and not device.mig


def _look_up(table: _Table, device: Device, sizes: Sizes, sms: int) -> KernelVariant | None:
    load = sizes.threads(device) / (sms * MAX_THREADS)
    by_size = _first_from(load, table.get(_kind(device, sizes), {})) or {}
    variant: KernelVariant | None = _first_from(sizes.table_bytes / device.l2_bytes, by_size)
    return variant


def _first_from(least: float, entries: dict[float, Any]) -> Any:
    return next((entry for limit, entry in entries.items() if limit >= least), None)


def _kind(device: Device, sizes: Sizes) -> str:
    if sizes.op == "embedding_bag":
        is_long = sizes.index_count >= _LONG_BAG * sizes.bags
        return sizes.op + " long and wide" * (is_long and sizes.row_bytes >= _WIDE_ROW_BYTES)
    return sizes.op + " words" * (sizes.row_bytes == sizes.unit_bytes(device) <= 4)
