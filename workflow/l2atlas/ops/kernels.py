"""Building and launching one variant of an op's kernel."""

import math
import string
import struct
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache
from itertools import cycle
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from l2atlas.gpu.compiler import cached_cubin
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.devices import Device
from l2atlas.mapping.partition_probe import PARTITIONS
from l2atlas.placement.arrivals import arrivals_on

Op = Literal["take", "scatter_add", "embedding_bag"]

_INTEGERS = {"int8": "char", "int16": "short", "int32": "int", "int64": "long long"}
INDEX_TYPES = {
    sign + name: ("unsigned " if sign else "signed ") + c_name
    for name, c_name in _INTEGERS.items()
    for sign in ("", "u")
}
_FLOAT_TYPES = {"float16": "Half", "bfloat16": "BFloat16", "float32": "float", "float64": "double"}
NUMBER_TYPES = _FLOAT_TYPES | {name: INDEX_TYPES["u" + name.lstrip("u")] for name in INDEX_TYPES}
_UNITS = {1: "unsigned char", 2: "unsigned short", 4: "unsigned", 8: "uint2", 16: "uint4"}
_JOB = np.dtype(
    [(name, "u8") for name in ("table", "indices", "moved", "offsets")]
    + [(name, "u8") for name in ("rows", "index_count", "bags", "bag_length", "kept_rows")]
    + [(name, "u8") for name in ("rows_per_pass", "first_pass", "end_pass")]
    + [(name, "u8") for name in ("descends", "prefetches")]
)
_JOB_WORDS = struct.Struct(f"{_JOB.itemsize // 8}Q")
# CuPy takes ten microseconds longer over an argument that has fields.
_OPAQUE_JOB, _OPAQUE_MAP = (np.dtype(f"V{own.itemsize}") for own in (_JOB, PARTITIONS))
_NO_MAP = np.zeros(1, PARTITIONS)
_NARROW_LIMIT = 1 << 30  # Smaller arrays are indexed in 32 bits, with room to step past the end.
_WARP, _MAX_THREADS, _MAX_BLOCKS = 32, 1024, 1 << 20
_FEW_REGISTERS_BYTES = 32  # A thread with no more in flight gets by on 32 registers.


class Sizes(NamedTuple):
    """All of a call that bears on how to run it."""

    op: Op
    element: str
    index_type: str
    offset_type: str
    alignment: int  # Of every row, in the table and in what is moved; at most 16.
    rows: int
    row_bytes: int
    index_count: int
    bags: int = 0
    smaller_share: Fraction = Fraction(1, 2)  # Of the SMs, in the partition that has fewer.

    @property
    def table_bytes(self) -> int:
        return self.rows * self.row_bytes

    @property
    def can_add_partial_sums(self) -> bool:
        """Narrower elements would be rounded more than once, or have no atomic add."""
        return _bytes_of(self.element) >= 4


class Pointers(NamedTuple):
    table: int
    indices: int
    moved: int  # The output, or the values to add.
    offsets: int = 0


class KernelVariant(NamedTuple):
    partitioned: bool = False
    in_flight: int = 4  # Loads of each thread.
    threads: int = 256
    resident: bool = True  # No more blocks than fit at once; otherwise one for each piece of work.
    passes: int = 1  # Over the indices, each for one range of the table.
    apart: bool = False  # Each pass is a launch; in embedding_bag, a loop over all the bags.
    kept: float | None = None  # In L2s: the part of the table beyond it is marked evict-first.
    through_l1: bool = True
    prefetches: bool = False  # In scatter_add, each pass asks for the next one's rows.
    sorts: bool = False  # In embedding_bag, rows are read in order, in the place of passes.

    def __str__(self) -> str:
        notes = [
            "partitioned" * self.partitioned,
            f"{self.in_flight} in flight",
            f"{self.threads} threads" + " resident" * self.resident,
            f"{self.passes} passes{' apart' * self.apart}" * (self.passes > 1),
            f"{self.kept} of L2 kept" * (self.kept is not None),
            "past L1" * (not self.through_l1),
            "prefetching" * self.prefetches,
            "sorting" * self.sorts,
        ]
        return ", ".join(filter(None, notes))


class Launcher:
    """One variant, ready for calls of one size. The GPU must be current whenever it is used."""

    def __init__(self, gpu: Gpu, sizes: Sizes, variant: KernelVariant) -> None:
        self.variant = variant
        self._gpu = gpu
        self._kernel = _kernel(gpu, sizes.op, defines(gpu, sizes, variant))

        row_units = sizes.row_bytes // unit_bytes_of(gpu.device, sizes)
        if sizes.op == "embedding_bag":
            threads = sizes.bags * -(-row_units // _WARP) * _WARP
        else:
            threads = -(-sizes.index_count * row_units // variant.in_flight)
        blocks = -(-threads // variant.threads)
        if variant.partitioned:  # Or the smaller partition needs a second round for its last few.
            blocks = math.ceil(blocks / sizes.smaller_share)
        most = _resident_blocks(gpu, self._kernel, variant.threads)
        self._shape = (min(blocks, most if variant.resident else _MAX_BLOCKS),), (variant.threads,)

        kept_rows = sizes.rows
        if variant.kept is not None:
            kept_rows = min(kept_rows, int(variant.kept * gpu.device.l2_bytes) // sizes.row_bytes)
        rows_per_pass = max(1, -(-sizes.rows // variant.passes))
        passes = max(1, -(-sizes.rows // rows_per_pass))
        launches = variant.apart and sizes.op != "embedding_bag"
        counts = sizes.rows, sizes.index_count, sizes.bags, sizes.index_count // max(sizes.bags, 1)
        ranges = [(n, n + 1) for n in range(passes)] if launches else [(0, passes)]
        fixed = *counts, kept_rows, rows_per_pass
        # Calls go up and down the table in turn, so that each starts where L2 is warm.
        self._jobs_of_call = cycle(
            [
                [(*fixed, *own, step < 0, variant.prefetches) for own in ranges[::step]]
                for step in (1, -1)
            ]
        )
        self._zeroed_bytes = sizes.bags * sizes.row_bytes if variant.partitioned else 0

    def __call__(self, pointers: Pointers, stream: Any, pages: NDArray[Any] | None = None) -> None:
        """A partitioned variant needs `pages`, the table's `Partitions`."""
        partitions = _NO_MAP
        if self.variant.partitioned:
            assert pages is not None
            partitions = arrivals_on(self._gpu.device.index).argument(pages, stream.ptr)
        if self._zeroed_bytes:
            runtime = self._gpu.cupy.cuda.runtime
            runtime.memsetAsync(pointers.moved, 0, self._zeroed_bytes, stream.ptr)
        for job in next(self._jobs_of_call):
            argument = np.frombuffer(_JOB_WORDS.pack(*pointers, *job), _OPAQUE_JOB)
            self._kernel(*self._shape, (partitions.view(_OPAQUE_MAP), argument), stream=stream)


def compile_ahead(gpu: Gpu, builds: Iterable[tuple[Sizes, KernelVariant]]) -> None:
    """Put these kernels in the cache on disk, several at a time. Any thread may call it."""
    distinct = {(f"ops_{sizes.op}.cu", defines(gpu, sizes, variant)) for sizes, variant in builds}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda own: cached_cubin(own[0], gpu.device.architecture, own[1]), distinct))


def unit_bytes_of(device: Device, sizes: Sizes) -> int:
    """As wide as the alignment allows; for scatter_add, no wider than one atomic."""
    if sizes.op != "scatter_add":
        return sizes.alignment
    element_bytes = _bytes_of(sizes.element)
    if sizes.element not in _FLOAT_TYPES or element_bytes == 8:
        return element_bytes
    vectors = sizes.alignment == 16 and device.compute_capability >= (9, 0)
    return 16 if vectors else min(sizes.alignment, 4)


def defines(gpu: Gpu, sizes: Sizes, variant: KernelVariant) -> str:
    """The macros of ops.cuh."""
    unit_bytes = unit_bytes_of(gpu.device, sizes)
    row_units = sizes.row_bytes // unit_bytes
    narrow = max(sizes.rows, sizes.index_count, sizes.bags) * row_units < _NARROW_LIMIT
    few_registers = (
        narrow
        and variant.in_flight * max(unit_bytes, _bytes_of(sizes.index_type), 4)
        <= _FEW_REGISTERS_BYTES
        and (sizes.op == "take" or _bytes_of(sizes.element) == 4)
    )
    # One pass takes whichever loop costs least.
    bags = sizes.op == "embedding_bag"
    sorts = bags and variant.sorts
    apart = (variant.apart and not sorts) if variant.passes > 1 else not bags
    macros = {
        "ELEMENT": "void" if sizes.op == "take" else NUMBER_TYPES[sizes.element],
        "UNIT": _UNITS[unit_bytes],
        "ROW_UNITS": row_units,
        "INDEX": INDEX_TYPES[sizes.index_type],
        "OFFSET": INDEX_TYPES[sizes.offset_type],
        "SIZE": "unsigned" if narrow else "unsigned long long",
        "PARTITIONED": int(variant.partitioned),
        "IN_FLIGHT": variant.in_flight,
        "THROUGH_L1": int(variant.through_l1 or sizes.op == "scatter_add"),  # It loads no rows.
        "APART": int(apart),
        "SORTS": int(sorts),
        "BLOCKS_PER_SM": _largest_blocks_per_sm(gpu) if few_registers else 1,
    }
    return "".join(f"#define {name} {value}\n" for name, value in macros.items())


def _bytes_of(number_type: str) -> int:
    return int(number_type.lstrip(string.ascii_lowercase)) // 8


@cache
def _largest_blocks_per_sm(gpu: Gpu) -> int:
    return max(1, gpu.attribute("MAX_THREADS_PER_MULTIPROCESSOR") // _MAX_THREADS)


@cache
def _kernel(gpu: Gpu, op: Op, macros: str) -> Any:
    return gpu.kernel(f"ops_{op}.cu", op, defines=macros).function.kernel


@cache
def _resident_blocks(gpu: Gpu, kernel: Any, threads: int) -> int:
    per_sm = gpu.cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(kernel.ptr, threads, 0)
    return int(per_sm * gpu.device.sms)
