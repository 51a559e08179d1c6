"""The ops as their callers see them: checking the arrays, and running the chosen kernel.

Each takes CuPy arrays or PyTorch tensors, and is queued on that library's current stream. A row is
`table[i]`, and a negative index counts from the end.
"""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from l2atlas.errors import InputError
from l2atlas.gpu.compiler import import_cupy
from l2atlas.gpu.context import Gpu, open_gpu
from l2atlas.mapping.partition_probe import find_die_partitions
from l2atlas.ops.choice import partitioned_variant, partitions_pay, plain_variant
from l2atlas.ops.kernels import INDEX_TYPES, NUMBER_TYPES, Launcher, Op, Pointers, Sizes
from l2atlas.ops.libraries import Array, library_of
from l2atlas.ops.table_maps import can_partition, pages_of

_WIDEST_LOAD = 16
_MISALIGNED = "starts at an address that is no multiple of its elements' size"
_NUMBERS = (int, float, np.integer, np.floating)


def take(table: Any, indices: Any, *, out: Any = None) -> Any:
    """The rows `table[indices]`. An index out of range gives a row of zeros."""
    call = _Call("take", table)
    with call.device:
        keys = call.integers(indices, "indices")
        found = call.output(out, keys.shape + call.row_shape, keys)
        call.run(keys, found)
    return found.owner


def scatter_add(table: Any, indices: Any, values: Any) -> Any:
    """Add each row of `values` to `table[index]`, atomically and in place; returns the table.

    `values` is a number, or broadcasts to one row for each index. An index out of range is skipped.
    """
    call = _Call("scatter_add", table)
    with call.device:
        keys = call.integers(indices, "indices")
        added = call.values(values, keys.shape + call.row_shape)
        call.will_write(call.table, "the table", keys, added)
        call.run(keys, added)
    return table


def embedding_bag(table: Any, indices: Any, offsets: Any = None, *, out: Any = None) -> Any:
    """The sum of each bag's rows. An index out of range adds nothing.

    As in PyTorch, each row of two-dimensional `indices` is a bag; or they are one-dimensional, and
    `offsets` says where each bag starts.
    """
    call = _Call("embedding_bag", table)
    with call.device:
        keys = call.integers(indices, "indices")
        starts = None if offsets is None else call.integers(offsets, "offsets")
        if (len(keys.shape), starts and len(starts.shape)) not in ((2, None), (1, 1)):
            raise InputError(
                "give two-dimensional indices and no offsets, or one-dimensional ones of both"
            )
        bags = (starts or keys).shape[0]
        sums = call.output(out, (bags, *call.row_shape), keys, starts or keys)
        call.run(keys, sums, bags, starts)
    return sums.owner


class _Call:
    def __init__(self, op: Op, table: Any) -> None:
        self._op = op
        self._library = library_of(table)
        self.table = self._library.describe(table, "the table")
        if not self.table.shape:
            raise InputError("the table needs at least one dimension")
        if not self.table.contiguous:
            raise InputError("the table must be contiguous, row after row")
        if op != "take" and self.table.dtype not in NUMBER_TYPES:
            raise InputError(f"{op} adds real floats and integers, not {self.table.dtype}")
        self.row_shape = self.table.shape[1:]
        self.device = import_cupy().cuda.Device(self.table.device)

    def integers(self, array: Any, name: str) -> Array:
        given = self._beside_table(array, name)
        if given.dtype not in INDEX_TYPES:
            raise InputError(f"{name} must be integers, not {given.dtype}")
        if given.pointer % given.item_bytes:
            raise InputError(f"the array of {name} {_MISALIGNED}")
        return self._packed(given, given.shape)

    def values(self, values: Any, shape: tuple[int, ...]) -> Array:
        if isinstance(values, _NUMBERS):
            number = np.asarray(values).item()
            if self.table.dtype in INDEX_TYPES:
                limits = np.iinfo(self.table.dtype)
                if not isinstance(number, int) or not limits.min <= number <= limits.max:
                    raise InputError(f"a table of {self.table.dtype} cannot hold {number}")
            values = self._library.full(shape, number, self.table.owner)
        given = self._beside_table(values, "values")
        if given.dtype != self.table.dtype:
            raise InputError(f"values are {given.dtype}, but the table is {self.table.dtype}")
        if given.shape != shape and not _broadcasts(given.shape, shape):
            raise InputError(f"values have the shape {given.shape}, but {shape} is needed")
        return self._packed(given, shape)

    def output(self, out: Any, shape: tuple[int, ...], *inputs: Array) -> Array:
        if out is None:
            return self._library.describe(self._library.empty(shape, self.table.owner), "out")
        given = self._beside_table(out, "out")
        if (given.shape, given.dtype, given.contiguous) != (shape, self.table.dtype, True):
            raise InputError(f"out must be contiguous {self.table.dtype} of the shape {shape}")
        self.will_write(given, "out", self.table, *inputs)
        return given

    def will_write(self, written: Array, name: str, *read: Array) -> None:
        for other in read:
            ends = written.pointer + written.size, other.pointer + other.size
            if max(written.pointer, other.pointer) < min(ends):
                raise InputError(f"{name} is written, so it must not overlap the other arrays")
        self._library.mark_written(written.owner)

    def run(self, keys: Array, moved: Array, bags: int = 0, starts: Array | None = None) -> None:
        if not moved.size:
            return
        table = self.table
        row_bytes = math.prod(self.row_shape) * table.item_bytes
        alignment = math.gcd(_WIDEST_LOAD, row_bytes, table.pointer, moved.pointer)
        if alignment < table.item_bytes and self._op != "take":
            raise InputError(f"an array of {table.dtype} {_MISALIGNED}")
        choice = _choice(
            table.device,
            self._op,
            table.dtype,
            keys.dtype,
            (starts or keys).dtype,
            alignment,
            table.shape[0],
            row_bytes,
            keys.size // keys.item_bytes,
            bags,
        )
        pointers = Pointers(
            table.pointer, keys.pointer, moved.pointer, starts.pointer if starts else 0
        )
        stream, pages = self._library.stream(table.device), None
        if choice.wants_partitions:
            pages = pages_of(choice.gpu, table.pointer, table.size, stream)
        (choice.plain if pages is None else choice.with_map)(pointers, stream, pages)

    def _beside_table(self, array: Any, name: str) -> Array:
        given = self._library.describe(array, name)
        if given.size and given.device != self.table.device:
            raise InputError(f"{name} and the table are on different GPUs")
        return given

    def _packed(self, given: Array, shape: tuple[int, ...]) -> Array:
        if given.contiguous and given.shape == shape:
            return given
        return self._library.describe(self._library.packed(given.owner, shape), "a copy")


class _Choice:
    """The kernels for calls of one size. Each is compiled only if it is used."""

    def __init__(self, gpu: Gpu, sizes: Sizes) -> None:
        self.gpu, self._sizes = gpu, sizes
        possible = can_partition(gpu, sizes.table_bytes)
        self.wants_partitions = possible and partitions_pay(gpu.device, sizes)

    @cached_property
    def plain(self) -> Launcher:
        return Launcher(self.gpu, self._sizes, plain_variant(self.gpu.device, self._sizes))

    @cached_property
    def with_map(self) -> Launcher:
        """Only now is it known how the SMs are split, and that can take the gain away."""
        device = self.gpu.device
        sizes = self._sizes._replace(smaller_share=find_die_partitions(device.index).smaller_share)
        if not partitions_pay(device, sizes):
            return self.plain
        return Launcher(self.gpu, sizes, partitioned_variant(device, sizes))


@lru_cache(maxsize=1024)
def _choice(device: int, *sizes: Any) -> _Choice:
    return _Choice(open_gpu(device), Sizes(*sizes))


def _broadcasts(given: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    pairs = zip(reversed(given), reversed(shape), strict=False)
    return len(given) <= len(shape) and all(own in (1, needed) for own, needed in pairs)
