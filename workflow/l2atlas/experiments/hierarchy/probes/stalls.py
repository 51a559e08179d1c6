"""What whole warps pay for hits: throughput, loads that spread, and row against column sums."""

from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Columns, Ints
from l2atlas.experiments.hierarchy.probes.bench import WARP, Bench
from l2atlas.sizes import LINE_BYTES

_PASSES = (4, 20)
_READS_PER_PASS, _CHAINS = 8, 4  # As in kernels/hierarchy_warps.cu.
_FULL_BLOCK = 1024
_LANES = np.arange(WARP)
_FLOAT_BYTES = 4
_SPAN = np.dtype([("first_ns", "u8"), ("last_ns", "u8")])
_WAVES = 2.5  # Grids grow to this many blocks for each SM.


def measure(bench: Bench) -> Iterator[Columns]:
    yield from _throughput(bench)
    yield from _spread(bench)
    for threads in bench.settings.block_sizes:
        yield from _sums(bench, threads)


def _throughput(bench: Bench) -> Iterator[Columns]:
    for width in (4, 16):
        # The control uses every other word, and so half of the banks.
        for case, space, stride in (
            ("l1", "l1", 1),
            ("shared", "shared", 1),
            ("conflict", "shared", 2),
        ):
            windows, loads = _time(bench, f"stream_{space}_{width}", stride * width * _LANES)
            yield bench.rows("throughput", case, windows, width, loads)


def _spread(bench: Bench) -> Iterator[Columns]:
    for count in range(1, WARP + 1):
        group = _LANES % count
        layouts = {
            "one_line": group * _FLOAT_BYTES,
            "own_banks": group * (LINE_BYTES + _FLOAT_BYTES),
            "one_bank": group * LINE_BYTES,
        }
        for case, offsets in layouts.items():
            for test, kernel in (("spread_alone", "chase_l1_4"), ("spread_busy", "stream_l1_4")):
                windows, loads = _time(bench, kernel, offsets)
                yield bench.rows(test, case, windows, count, loads)


def _time(bench: Bench, kernel: str, offset_of_lane: Ints) -> tuple[Ints, Ints]:
    """The cycles of the short and the long window, and the warp-wide loads in each."""
    threads, chains = (WARP, 1) if kernel.startswith("chase") else (_FULL_BLOCK, _CHAINS)
    windows = bench.cupy.zeros(2, np.uint32)
    offsets = bench.cupy.asarray(offset_of_lane.astype(np.uint32))
    arguments = (bench.zeros_address, offsets, *map(np.int32, _PASSES), np.uint64(0), windows)
    bench.run_pinned("hierarchy_warps.cu", kernel, threads, *arguments)
    return windows.get(), np.array(_PASSES) * _READS_PER_PASS * chains * (threads // WARP)


def _sums(bench: Bench, threads: int) -> Iterator[Columns]:
    cupy, length = bench.cupy, bench.settings.sum_length
    grids = np.arange(1, int(_WAVES * bench.gpu.device.sms) + 1)
    matrix = cupy.zeros(len(grids) * threads * length, np.float32)
    sums = cupy.zeros(len(grids) * threads, np.float32)
    kernel = bench.gpu.kernel("hierarchy_sums.cu", "sum_each")
    kernel.function.preferred_shared_memory_carveout = 0
    for case in ("rows", "overlapping_rows", "columns"):
        spans = cupy.asarray(np.tile(np.array([2**64 - 1, 0], np.uint64), (len(grids), 1)))
        for blocks in grids.tolist():
            strides = {
                "rows": (length, 1),
                # These load L1 as much as plain rows do, but slow DRAM cannot hide that.
                "overlapping_rows": (min(LINE_BYTES // _FLOAT_BYTES, length), 1),
                "columns": (1, blocks * threads),
            }[case]
            bench.empty_l2()  # Or the time would also step up where the matrix outgrows L2.
            shape = (*map(np.uint64, strides), np.int32(length))
            kernel(blocks, threads, matrix, *shape, sums, spans[blocks - 1])
        timed = spans.get().view(_SPAN).ravel()
        yield bench.rows("sums", case, timed["last_ns"] - timed["first_ns"], threads, grids)
