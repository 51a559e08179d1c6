"""All that follows from a call's shapes and types, worked out once for calls that share them."""

import math
from functools import cached_property, lru_cache

from l2atlas.errors import InputError
from l2atlas.gpu.context import open_gpu
from l2atlas.mapping.partition_probe import find_die_partitions
from l2atlas.ops import choice
from l2atlas.ops.checks import Layout, dense_shape, type_name
from l2atlas.ops.kernels import WIDEST_UNIT, Launcher, Op, Pointers, Sizes
from l2atlas.ops.table_maps import partitions_of

_MISALIGNED = "an array starts at an address that is no multiple of its item size"
_SIZE_BITS = 6  # Sizes that agree in this many leading bits share their kernels.


class Plan:
    def __init__(
        self, op: Op, table: Layout, indices: Layout, dense: Layout | None, offsets: Layout | None
    ) -> None:
        self.shape = dense_shape(op, table, indices, dense, offsets)
        self.strides = tuple(math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))
        (rows, *row_shape), dtype, self.device, _ = table
        self.needs_copies = not (
            indices[3]
            and (offsets is None or offsets[3])
            and (dense is None or (dense[3] and dense[0] == self.shape))
        )
        count = math.prod(indices[0])
        bags = self.shape[0] if op == "embedding_bag" else 0
        if count and not rows:
            raise InputError("the table is empty, so every index is out of range")
        index_type, offset_type = indices[1], (offsets or indices)[1]
        row_bytes = math.prod(row_shape) * dtype.itemsize
        table_bytes, dense_bytes = rows * row_bytes, math.prod(self.shape) * dtype.itemsize

        self._counts = rows, count, bags
        self._table_bytes, self._is_empty = table_bytes, not dense_bytes
        self._least_alignment = 1 if op == "take" else dtype.itemsize
        self._index_bytes, self._offset_bytes = index_type.itemsize, offset_type.itemsize
        # The number in `Pointers` of each array, and its bytes.
        extents = [(0, table_bytes), (1, count * index_type.itemsize), (2, dense_bytes)]
        extents += [(3, bags * offset_type.itemsize)] if offsets else []
        self._written = extents.pop(0 if op == "scatter_add" else 2)
        # A new output overlaps nothing.
        self._read = [extent for extent in extents if extent[1] and dense]
        types = type_name(dtype), type_name(index_type), type_name(offset_type)
        self._sizes = op, *types, row_bytes, *map(_rounded_up, self._counts)
        self._kernels: dict[int, _Kernels] = {}

    def launch(self, pointers: Pointers, stream: int) -> None:
        """The arrays must be contiguous, and their GPU current."""
        if self._is_empty:
            return
        table, indices, dense, offsets = pointers
        if indices % self._index_bytes or offsets % self._offset_bytes:
            raise InputError(_MISALIGNED)
        written, written_bytes = self._written
        start = pointers[written]
        for array, size in self._read:
            if -size < pointers[array] - start < written_bytes:
                raise InputError("the array that is written must not overlap the others")

        low_bits = (table | dense) % WIDEST_UNIT
        kernels = self._kernels.get(low_bits) or self._find_kernels(low_bits)
        if kernels.wants_partitions and (
            partitions := partitions_of(kernels.gpu, table, self._table_bytes, stream)
        ):
            kernels.with_map(pointers, self._counts, stream, partitions)
        else:
            kernels.plain(pointers, self._counts, stream)

    def _find_kernels(self, low_bits: int) -> "_Kernels":
        alignment = math.gcd(WIDEST_UNIT, low_bits)
        if alignment < self._least_alignment:
            raise InputError(_MISALIGNED)
        self._kernels[low_bits] = _kernels_for(self.device, *self._sizes, alignment)
        return self._kernels[low_bits]


plan_for = lru_cache(maxsize=4096)(Plan)


class _Kernels:
    """For calls of up to one size. Each is compiled only if it is used."""

    def __init__(self, device: int, *sizes: object) -> None:
        self.gpu, self._sizes = open_gpu(device), Sizes._make(sizes)
        half = self.gpu.device.sms // 2
        self.wants_partitions = choice.chosen(self.gpu.device, self._sizes, half).partitioned

    @cached_property
    def plain(self) -> Launcher:
        return Launcher(self.gpu, self._sizes, choice.chosen(self.gpu.device, self._sizes, None))

    @cached_property
    def with_map(self) -> Launcher:
        """Only now is it known how the SMs are split, and that can take the gain away."""
        sms = find_die_partitions(self.gpu.device.index).fewest_sms
        return Launcher(self.gpu, self._sizes, choice.chosen(self.gpu.device, self._sizes, sms))


_kernels_for = lru_cache(maxsize=4096)(_Kernels)


def _rounded_up(count: int) -> int:
    shift = max(0, count.bit_length() - _SIZE_BITS)
    return -(-count >> shift) << shift
