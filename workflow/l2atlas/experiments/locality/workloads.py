"""The arrays of each point of the sweep, and the ways to run an op on them."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas import ops
from l2atlas.errors import MeasurementError
from l2atlas.experiments.locality.spec import BAG_LENGTH, MAX_BATCH, Case
from l2atlas.gpu.context import DeviceArray, Gpu
from l2atlas.mapping.partition_probe import find_die_partitions
from l2atlas.ops.kernels import KernelVariant, Launcher, Pointers, Sizes
from l2atlas.placement import map_partitions
from l2atlas.sizes import SECTOR_BYTES

Run = Callable[[int], Any]  # Queues the call of that number, and returns its result.

_MAX_CALLS = 64
_THREADS = 256
_DISTINCT_VALUES = 65_521  # Whole and small, so that every sum is exact in any order.
_BYTES_PER_REPLAY = 1 << 31  # Of wide rows. Scalars use all the indices, which is 512 MiB.
_BAGS_AT_ONCE = 1 << 14  # CuPy has no embedding_bag, and gathers every row first.


class Arrays:
    """Allocated once, since replayed graphs hold their addresses."""

    def __init__(self, gpu: Gpu, rng: np.random.Generator, table_bytes: int) -> None:
        cupy = gpu.cupy
        self.gpu = gpu
        self.tables = cupy.empty(table_bytes // 4, np.float32)
        self.draws = cupy.asarray(rng.integers(1 << 31, size=MAX_BATCH, dtype=np.int32))
        self.values = cupy.asarray(rng.integers(1, 4, MAX_BATCH, np.int8).astype(np.float32))

    def refill(self) -> None:
        self.tables[:] = self.gpu.cupy.arange(self.tables.size, dtype=np.int64) % _DISTINCT_VALUES


def sizes_of(case: Case, table_bytes: int, batch: int) -> Sizes:
    rows, alignment = table_bytes // case.row_bytes, math.gcd(16, case.row_bytes)
    bags = batch // BAG_LENGTH if case.op == "embedding_bag" else 0
    return Sizes(case.op, "float32", "int32", "int32", alignment, rows, case.row_bytes, batch, bags)


class OpCalls:
    """A replay is `calls` calls in a row, each with other indices, which are far more than fit L2.

    Everything runs on CuPy's current stream.
    """

    def __init__(self, arrays: Arrays, case: Case, table_size: float, batch: int) -> None:
        self.gpu, self.op = arrays.gpu, case.op
        cupy, width = self.gpu.cupy, case.row_bytes // 4
        die = find_die_partitions(self.gpu.device.index)
        sizes = sizes_of(case, int(table_size * self.gpu.device.l2_bytes), batch)
        self.sizes = sizes._replace(smaller_share=die.smaller_share)
        rows = self.sizes.rows
        row_shape = (width,) if width > 1 else ()
        self.table = arrays.tables[: rows * width].reshape(rows, *row_shape)
        wanted = min(MAX_BATCH, _BYTES_PER_REPLAY // max(case.row_bytes, SECTOR_BYTES))
        self.calls = min(max(wanted // batch, 1), _MAX_CALLS)
        drawn = arrays.draws[: self.calls * batch] % np.int32(rows)
        self._indices = list(drawn.reshape(self.calls, batch))
        bags = self.sizes.bags
        self._offsets = cupy.asarray(np.arange(bags, dtype=np.int32) * BAG_LENGTH)
        if self.op == "scatter_add":
            values = cupy.resize(arrays.values, (self.calls, batch, *row_shape))
            self._moved = list(values)
        else:
            self._moved = [cupy.empty((bags or batch, *row_shape), np.float32)] * self.calls

    def by_ops(self, call: int) -> DeviceArray:
        indices, moved = self._indices[call], self._moved[call]
        if self.op == "take":
            return ops.take(self.table, indices, out=moved)
        if self.op == "scatter_add":
            return ops.scatter_add(self.table, indices, moved)
        return ops.embedding_bag(self.table, indices, self._offsets, out=moved)

    def by_variant(self, variant: KernelVariant, *, swapped: bool = False) -> Run:
        launcher = Launcher(self.gpu, self.sizes, variant)
        stream = self.gpu.cupy.cuda.get_current_stream()
        pages = self._pages.copy() if variant.partitioned else None
        if swapped and pages is not None:
            pages["first_flips"] = ~pages["first_flips"]

        def run(call: int) -> DeviceArray:
            arrays = self.table, self._indices[call], self._moved[call], self._offsets
            launcher(Pointers(*(array.data.ptr for array in arrays)), stream, pages)
            return self.table if self.op == "scatter_add" else self._moved[call]

        return run

    def by_cupy(self, call: int, table: DeviceArray = None) -> DeviceArray:
        cupy, indices = self.gpu.cupy, self._indices[call]
        table = self.table if table is None else table
        if self.op == "take":
            return cupy.take(table, indices, axis=0)
        if self.op == "scatter_add":
            cupy.add.at(table, indices, self._moved[call])
            return table
        bags, sums = indices.reshape(-1, BAG_LENGTH), cupy.empty_like(self._moved[call])
        for first in range(0, len(bags), _BAGS_AT_ONCE):
            part = slice(first, first + _BAGS_AT_ONCE)
            cupy.take(table, bags[part], axis=0).sum(axis=1, out=sums[part])
        return sums

    def by_pytorch(self, torch: Any) -> Run:
        """PyTorch's current stream must be CuPy's."""
        table, offsets = torch.from_dlpack(self.table), torch.from_dlpack(self._offsets)
        indices = [torch.from_dlpack(own) for own in self._indices]
        moved = [torch.from_dlpack(own) for own in self._moved]
        if self.op == "take":
            return lambda call: torch.index_select(table, 0, indices[call], out=moved[call])
        if self.op == "scatter_add":
            return lambda call: table.index_add_(0, indices[call], moved[call])
        bag = torch.nn.functional.embedding_bag
        return lambda call: bag(indices[call], table, offsets, mode="sum")

    def check(self, name: str, run: Run) -> None:
        """Against CuPy's own op, bit for bit."""
        cupy, call = self.gpu.cupy, self.calls - 1
        if self.op == "scatter_add":
            expected = self.by_cupy(call, self.table.copy())
        else:
            expected = self._last_answer
            self._moved[call].fill(-1)
        found, differ = cupy.from_dlpack(run(call)), cupy.zeros(1, np.uint32)
        words = np.uint64(min(found.size, expected.size))
        compare = self.gpu.kernel("locality.cu", "compare")
        compare(int(words) // _THREADS + 1, _THREADS, found, expected, words, differ)
        if found.shape != expected.shape or differ.get().any():
            raise MeasurementError(f"{self.op} by `{name}` gave a wrong result for {self.sizes}")

    @cached_property
    def _last_answer(self) -> DeviceArray:
        """Of an op that leaves the table alone."""
        return self.by_cupy(self.calls - 1)

    @cached_property
    def _pages(self) -> NDArray[Any]:
        return map_partitions(self.table).argument()
