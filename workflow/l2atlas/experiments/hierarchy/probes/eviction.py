"""What gets evicted: latency histograms of three kinds of walk around each capacity."""

import math
from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Columns, Ints
from l2atlas.experiments.hierarchy.probes.bench import Bench
from l2atlas.sizes import LINE_BYTES

_WALK = np.dtype(
    [("first_line", "u8")]
    + [(name, "u4") for name in ("lines", "stride", "stream_lines", "seed", "warm_up", "samples")]
    + [("bin_cycles", "u4"), ("padding", "u4")]
)
_BINS = 256  # As in kernels/hierarchy_eviction.cu.
_BIN_CYCLES = 16
_GOLDEN = (5**0.5 - 1) / 2


def measure(bench: Bench) -> Iterator[Columns]:
    # CUDA reports no L1 size, but L1 and shared memory divide one array.
    array_bytes = bench.gpu.attribute("MAX_SHARED_MEMORY_PER_MULTIPROCESSOR")
    for cache, threads, smallest, largest in (
        ("l1", 1, array_bytes / 3, 3.5 * array_bytes),
        ("l2", 512, bench.gpu.device.l2_bytes / 5, 2.5 * bench.gpu.device.l2_bytes),
    ):
        sizes = np.geomspace(smallest, largest, bench.settings.footprints)
        for lines in (sizes // LINE_BYTES).astype(int).tolist():
            # The pattern's lines, its stride, and the lines of its stream.
            patterns = {
                "cyclic": (lines, cyclic_stride(lines), 0),
                "random": (lines, 0, 0),
                "hot_set": (lines // 2, cyclic_stride(lines // 2), int(largest) // LINE_BYTES),
            }
            for pattern, shape in patterns.items():
                counts = _walk(bench, cache, threads, lines, shape)
                (bins,) = np.nonzero(counts)
                centres = bins * _BIN_CYCLES + _BIN_CYCLES // 2
                yield bench.rows(
                    f"walk_{cache}", pattern, counts[bins], lines * LINE_BYTES, centres
                )


def cyclic_stride(lines: int) -> int:
    """A step that visits every line once a lap, and spreads any stretch over the whole range."""
    stride = max(1, round(lines * _GOLDEN))
    while math.gcd(stride, lines) != 1:
        stride += 1
    return stride


def _walk(bench: Bench, cache: str, threads: int, lap: int, shape: tuple[int, ...]) -> Ints:
    settings = bench.settings
    warm_up = -(-settings.warm_up_laps * lap // threads)
    seed = bench.rng("walk").integers(2**32)
    walk = (bench.zeros_address, *shape, seed, warm_up, settings.samples, _BIN_CYCLES, 0)
    histogram = bench.cupy.zeros(_BINS, np.uint32)
    arguments = (np.array([walk], _WALK), np.uint64(0), histogram)
    bench.run_pinned(
        "hierarchy_eviction.cu", f"walk_{cache}", threads, *arguments, prepare=bench.empty_l2
    )
    return np.asarray(histogram.get())
