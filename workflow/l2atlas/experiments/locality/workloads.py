"""The arrays of each point of the sweep, and the ways to run an op on them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from l2atlas import ops
from l2atlas.errors import MeasurementError
from l2atlas.experiments.locality.spec import BAG_LENGTH, MAX_BATCH, UNIFORM, Case, Data
from l2atlas.gpu.context import DeviceArray, Gpu
from l2atlas.ops.kernels import KernelVariant, Launcher, Sizes
from l2atlas.placement import map_partitions
from l2atlas.sizes import SECTOR_BYTES

Run = Callable[[int], Any]  # Queues the call of that number, and returns its result.

_MAX_CALLS = 64
_THREADS = 256
_BYTES_PER_REPLAY = 1 << 31  # Of wide rows. Scalars use all the indices, which is 512 MiB.
_BAGS_AT_ONCE = 1 << 14  # CuPy has no embedding_bag, and gathers every row first.
# How CuPy stores each type, and the largest entry of a table. Every sum is then exact in any order.
_STORAGE = {"float32": (np.float32, 65_521), "bfloat16": (np.int16, 4)}


class Point(NamedTuple):
    case: Case
    table_size: float  # In L2s.
    batch: int
    data: Data = UNIFORM

    def sizes(self, l2_bytes: int) -> Sizes:
        op, element = self.case.op, self.data.element
        row_bytes = self.case.row_elements * np.dtype(_STORAGE[element][0]).itemsize
        rows = int(self.table_size * l2_bytes) // row_bytes
        bags = self.batch // BAG_LENGTH if op == "embedding_bag" else 0
        return Sizes(op, element, "int32", "int32", row_bytes, rows, self.batch, bags)


class Workload:
    """`calls` calls in a row, each with other indices, so that no batch stays in L2 by itself.

    Everything runs on CuPy's current stream, which must be PyTorch's too. `torch` may be None.
    """

    def __init__(self, gpu: Gpu, torch: Any, point: Point, room: DeviceArray, seed: int) -> None:
        """The table lies in the bytes of `room`."""
        self.gpu, self._torch, self.sizes = gpu, torch, point.sizes(gpu.device.l2_bytes)
        cupy, sizes, batch = gpu.cupy, self.sizes, point.batch
        wanted = min(MAX_BATCH, _BYTES_PER_REPLAY // max(sizes.row_bytes, SECTOR_BYTES))
        self.calls = min(max(wanted // batch, 1), _MAX_CALLS)

        dtype, largest = _STORAGE[sizes.element]
        row_shape = (point.case.row_elements,) if point.case.row_elements > 1 else ()
        self.table = room[: sizes.table_bytes].view(dtype).reshape(sizes.rows, *row_shape)
        self._fill(self.table, largest)
        self._indices = cupy.empty((self.calls, batch), np.int32)
        law = np.uint64(seed), np.uint64(sizes.rows), np.float64(point.data.zipf_exponent)
        self._for_each("draw", self._indices.size, self._indices, *law)
        self._offsets = cupy.asarray(np.arange(0, batch, BAG_LENGTH, dtype=np.int32))
        # The values of each call, or the output of all.
        copies = self.calls if sizes.op == "scatter_add" else 1
        self._dense = cupy.empty((copies, sizes.bags or batch, *row_shape), dtype)
        self._fill(self._dense, 1)

    def by_ops(self) -> Run:
        return self._calling(getattr(ops, self.sizes.op))

    def by_library(self) -> Run:
        if self._torch:
            return self._calling(_pytorch_ops(self._torch)[self.sizes.op])
        return self._calling(_cupy_ops(self.gpu.cupy)[self.sizes.op])

    def by_variant(self, variant: KernelVariant, *, swapped: bool = False) -> Run:
        launcher, sizes = Launcher(self.gpu, self.sizes, variant), self.sizes
        stream = self.gpu.cupy.cuda.get_current_stream().ptr
        partitions = b""
        if variant.partitioned:
            struct = map_partitions(self.table).argument()
            if swapped:
                struct["sm_bits"], struct["sms"] = ~struct["sm_bits"], struct["sms"][:, ::-1]
            partitions = struct.tobytes()

        def run(call: int) -> DeviceArray:
            dense = self._dense[call % len(self._dense)]
            arrays = self.table, self._indices[call], dense, self._offsets
            pointers = tuple(array.data.ptr for array in arrays)
            launcher(pointers, (sizes.rows, sizes.index_count, sizes.bags), stream, partitions)
            return self.table if sizes.op == "scatter_add" else dense

        return run

    def check(self, name: str, run: Run) -> None:
        """Against the library's op, bit for bit."""
        expected, found = self._expected, self._result_of(run)
        differ = self.gpu.cupy.zeros(1, np.uint32)
        self._for_each("compare", min(found.nbytes, expected.nbytes) // 2, found, expected, differ)
        if found.shape != expected.shape or differ.get().any():
            raise MeasurementError(f"`{name}` gave a wrong result for {self.sizes}")

    @cached_property
    def _expected(self) -> DeviceArray:
        return self._result_of(self.by_library()).copy()

    def _result_of(self, run: Run) -> DeviceArray:
        """Of the last call, on arrays that hold nothing of earlier ones."""
        self._fill(self.table, _STORAGE[self.sizes.element][1])
        self._fill(self._dense, 1)
        result = run(self.calls - 1)
        if self._torch and isinstance(result, self._torch.Tensor):
            is_bfloat16 = self.sizes.element == "bfloat16"
            return self.gpu.cupy.from_dlpack(
                result.view(self._torch.int16) if is_bfloat16 else result
            )
        return result

    def _calling(self, function: Callable[..., Any]) -> Run:
        """As a user would: on the library's arrays, with a new output each time."""
        table, indices = self._native(self.table), list(self._native(self._indices))
        if self.sizes.op == "take":
            return lambda call: function(table, indices[call])
        third = [self._native(self._offsets)] * self.calls
        if self.sizes.op == "scatter_add":
            third = list(self._native(self._dense))
        return lambda call: function(table, indices[call], third[call])

    def _native(self, array: DeviceArray) -> Any:
        if not self._torch:
            return array
        tensor = self._torch.from_dlpack(array)
        return tensor.view(self._torch.bfloat16) if array.dtype == np.int16 else tensor

    def _fill(self, array: DeviceArray, largest: int) -> None:
        self._for_each("fill", array.size, array, np.uint32(array.itemsize), np.uint32(largest))

    def _for_each(self, kernel: str, count: int, *arguments: Any) -> None:
        launch = self.gpu.kernel("locality.cu", kernel)
        launch(-(-count // _THREADS), _THREADS, np.uint64(count), *arguments)


def _pytorch_ops(torch: Any) -> dict[str, Callable[..., Any]]:
    bag = torch.nn.functional.embedding_bag
    return {
        "take": lambda table, indices: table.index_select(0, indices),
        "scatter_add": lambda table, indices, values: table.index_add_(0, indices, values),
        "embedding_bag": lambda table, indices, offsets: bag(indices, table, offsets, mode="sum"),
    }


def _cupy_ops(cupy: Any) -> dict[str, Callable[..., Any]]:
    def scatter_add(table: DeviceArray, indices: DeviceArray, values: DeviceArray) -> DeviceArray:
        cupy.add.at(table, indices, values)
        return table

    def embedding_bag(table: DeviceArray, indices: DeviceArray, offsets: Any) -> DeviceArray:
        bags = indices.reshape(-1, BAG_LENGTH)
        sums = cupy.empty((len(bags), *table.shape[1:]), table.dtype)
        for first in range(0, len(bags), _BAGS_AT_ONCE):
            part = slice(first, first + _BAGS_AT_ONCE)
            table.take(bags[part], axis=0).sum(axis=1, out=sums[part])
        return sums

    return {
        "take": lambda table, indices: table.take(indices, axis=0),
        "scatter_add": scatter_add,
        "embedding_bag": embedding_bag,
    }
