"""Building and launching one variant of an op's kernel."""

import ctypes
import math
import string
import struct
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import cycle
from typing import Any, Literal, NamedTuple

from l2atlas.gpu.compiler import cached_cubin
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.devices import Device
from l2atlas.mapping.partition_probe import FLIPS_BY_VALUE, PARTITIONS, find_die_partitions

Op = Literal["take", "scatter_add", "embedding_bag"]
Pointers = tuple[int, int, int, int]  # Of the table, indices, dense array, and offsets or 0.
Counts = tuple[int, int, int]  # Of rows, indices and bags.

_INTEGERS = {"int8": "char", "int16": "short", "int32": "int", "int64": "long long"}
INDEX_TYPES = {
    sign + name: ("unsigned " if sign else "signed ") + c_name
    for name, c_name in _INTEGERS.items()
    for sign in ("", "u")
}
_FLOAT_TYPES = {"float16": "Half", "bfloat16": "BFloat16", "float32": "float", "float64": "double"}
NUMBER_TYPES = _FLOAT_TYPES | {name: INDEX_TYPES["u" + name.lstrip("u")] for name in INDEX_TYPES}
_UNITS = {1: "unsigned char", 2: "unsigned short", 4: "unsigned", 8: "uint2", 16: "uint4"}
WIDEST_UNIT, MAX_THREADS = max(_UNITS), 1024
_NARROW_LIMIT = 1 << 30  # Smaller arrays are indexed in 32 bits, with room to step past the end.
_WARP, _MAX_BLOCKS = 32, 1 << 19
_FEW_REGISTERS_BYTES = 32  # A thread with no more in flight gets by on 32 registers.

# A kernel's parameters: `Partitions`, and the `Job` of ops.cuh, which ends with `_PASSES`.
_PASSES = struct.Struct("6Q")
_PARAMETERS = struct.Struct(f"{PARTITIONS.itemsize}s7Q{_PASSES.size}s")


class Sizes(NamedTuple):
    """All of a call that bears on how to run it."""

    op: Op
    element: str
    index_type: str
    offset_type: str
    row_bytes: int
    rows: int
    index_count: int
    bags: int = 0
    alignment: int = WIDEST_UNIT  # Of the table and of the dense array.

    @property
    def table_bytes(self) -> int:
        return self.rows * self.row_bytes

    @property
    def element_bytes(self) -> int:
        return _bytes_of(self.element)

    def unit_bytes(self, device: Device) -> int:
        """What a thread moves at once: as much as is aligned, and no more than one atomic adds."""
        aligned = math.gcd(self.alignment, self.row_bytes)
        if self.op != "scatter_add":
            return aligned
        if self.element not in _FLOAT_TYPES or self.element_bytes == 8:
            return self.element_bytes
        has_vectors = aligned == WIDEST_UNIT and device.compute_capability >= (9, 0)
        return aligned if has_vectors else min(aligned, 4)

    def threads(self, device: Device) -> int:
        """How many the call has work for: one for each unit, or a warp for each strip of a bag."""
        row_units = self.row_bytes // self.unit_bytes(device)
        if self.op == "embedding_bag":
            return self.bags * -(-row_units // _WARP) * _WARP
        return self.index_count * row_units


class KernelVariant(NamedTuple):
    partitioned: bool = False
    in_flight: int = 4  # Loads of each thread.
    threads: int = 256
    resident: bool = True  # No more blocks than fit at once; otherwise one for each piece of work.
    passes: int = 1  # Over the indices, each for one range of the table.
    apart: bool = False  # Each pass is a launch; in embedding_bag, a loop over all the bags.
    kept: float | None = None  # In L2s: the part of the table beyond it is marked evict-first.
    prefetches: bool = False  # In scatter_add, each pass asks for the next one's rows.
    sorts: bool = False  # In embedding_bag, rows are read in order, in the place of passes.

    def __str__(self) -> str:
        notes = [
            "partitioned" * self.partitioned,
            f"{self.in_flight} in flight",
            f"{self.threads} threads" + " resident" * self.resident,
            f"{self.passes} passes{' apart' * self.apart}" * (self.passes > 1),
            f"{self.kept} of L2 kept" * (self.kept is not None),
            "prefetching" * self.prefetches,
            "sorting" * self.sorts,
        ]
        return ", ".join(filter(None, notes))


class _ParameterBuffer(threading.local):
    """Each thread has one, since others run while CUDA copies it."""

    def __init__(self) -> None:
        values = ctypes.create_string_buffer(_PARAMETERS.size)
        start = ctypes.addressof(values)
        self.fill = partial(_PARAMETERS.pack_into, values, 0)
        self._starts = (ctypes.c_void_p * 2)(start, start + PARTITIONS.itemsize)
        self.address = ctypes.addressof(self._starts)


_BUFFER = _ParameterBuffer()


class Launcher:
    """One variant, for calls of up to `sizes`. The GPU must be current whenever it is used."""

    def __init__(self, gpu: Gpu, sizes: Sizes, variant: KernelVariant) -> None:
        self.variant = variant
        self._cuda, device = gpu.cupy.cuda, gpu.device
        kernel = _kernel(gpu, sizes.op, defines(gpu, sizes, variant))
        sums_bags = sizes.op == "embedding_bag"

        each_block = variant.threads * (1 if sums_bags else variant.in_flight)
        blocks = -(-sizes.threads(device) // each_block)
        if variant.partitioned:  # The smaller partition must also cover the batch in one round.
            blocks = -(-blocks * device.sms // find_die_partitions(device.index).fewest_sms)
        most = _resident_blocks(gpu, kernel, variant.threads) if variant.resident else _MAX_BLOCKS
        grid, block = (min(blocks, most), 1, 1), (variant.threads, 1, 1)
        # Calling CuPy's kernel object would take microseconds longer.
        self._launch = partial(self._cuda.driver.launchKernel, kernel.ptr, *grid, *block, 0)
        self._zeroed_row_bytes = sizes.row_bytes if sums_bags and variant.partitioned else 0

        kept_rows = sizes.rows
        if variant.kept is not None:
            kept_rows = min(kept_rows, int(variant.kept * device.l2_bytes) // sizes.row_bytes)
        rows_per_pass = max(1, -(-sizes.rows // variant.passes))
        passes = max(1, -(-sizes.rows // rows_per_pass))
        launches = [(0, passes)]
        if variant.apart and not sums_bags:
            launches = [(number, number + 1) for number in range(passes)]
        # Calls go up and down the table in turn, so that each starts where L2 is warm.
        self._passes_of_call = cycle(
            [
                [
                    _PASSES.pack(kept_rows, rows_per_pass, first, end, step < 0, variant.prefetches)
                    for first, end in launches[::step]
                ]
                for step in (1, -1)
            ]
        )

    def __call__(
        self, pointers: Pointers, counts: Counts, stream: int, partitions: bytes = b""
    ) -> None:
        """A partitioned variant needs the table's `Partitions`."""
        if self._zeroed_row_bytes:
            zeroed_bytes = counts[2] * self._zeroed_row_bytes
            self._cuda.runtime.memsetAsync(pointers[2], 0, zeroed_bytes, stream)
        (table, indices, dense, offsets), (rows, count, bags) = pointers, counts
        for passes in next(self._passes_of_call):
            _BUFFER.fill(partitions, table, indices, dense, offsets, rows, count, bags, passes)
            self._launch(stream, _BUFFER.address, 0)


def compile_ahead(gpu: Gpu, builds: Iterable[tuple[Sizes, KernelVariant]]) -> None:
    """Put these kernels in the cache on disk, several at a time. Any thread may call it."""

    def build(source: tuple[Op, str]) -> None:
        op, macros = source
        cached_cubin(f"ops_{op}.cu", gpu.device.architecture, macros)

    distinct = {(sizes.op, defines(gpu, sizes, variant)) for sizes, variant in builds}
    with ThreadPoolExecutor() as pool:
        list(pool.map(build, distinct))


def defines(gpu: Gpu, sizes: Sizes, variant: KernelVariant) -> str:
    """The macros of ops.cuh."""
    unit_bytes = sizes.unit_bytes(gpu.device)
    row_units = sizes.row_bytes // unit_bytes
    narrow = max(sizes.rows, sizes.index_count, sizes.bags) * row_units < _NARROW_LIMIT
    held_bytes = variant.in_flight * max(unit_bytes, _bytes_of(sizes.index_type), 4)
    few_registers = (
        narrow
        and held_bytes * (2 if sizes.op == "scatter_add" else 1) <= _FEW_REGISTERS_BYTES
        and (sizes.op == "take" or sizes.element_bytes == 4)
    )
    sums_bags = sizes.op == "embedding_bag"
    sorts = sums_bags and variant.sorts
    # One pass takes whichever loop costs least.
    apart = (variant.apart and not sorts) if variant.passes > 1 else not sums_bags
    many_pages = sizes.table_bytes > (FLIPS_BY_VALUE - 1) * gpu.page_bytes
    macros = {
        "ELEMENT": "void" if sizes.op == "take" else NUMBER_TYPES[sizes.element],
        "UNIT": _UNITS[unit_bytes],
        "ROW_UNITS": row_units,
        "INDEX": INDEX_TYPES[sizes.index_type],
        "OFFSET": INDEX_TYPES[sizes.offset_type],
        "SIZE": "unsigned" if narrow else "unsigned long long",
        "PARTITIONED": int(variant.partitioned),
        "MANY_PAGES": int(variant.partitioned and many_pages),
        "IN_FLIGHT": variant.in_flight,
        "APART": int(apart),
        "SORTS": int(sorts),
        "BLOCKS_PER_SM": _largest_blocks_per_sm(gpu) if few_registers else 1,
    }
    return "".join(f"#define {name} {value}\n" for name, value in macros.items())


def _bytes_of(number_type: str) -> int:
    return int(number_type.lstrip(string.ascii_lowercase)) // 8


@cache
def _largest_blocks_per_sm(gpu: Gpu) -> int:
    return max(1, gpu.attribute("MAX_THREADS_PER_MULTIPROCESSOR") // MAX_THREADS)


@cache
def _kernel(gpu: Gpu, op: Op, macros: str) -> Any:
    return gpu.kernel(f"ops_{op}.cu", op, defines=macros).function.kernel


@cache
def _resident_blocks(gpu: Gpu, kernel: Any, threads: int) -> int:
    per_sm = gpu.cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(kernel.ptr, threads, 0)
    return int(per_sm * gpu.device.sms)
