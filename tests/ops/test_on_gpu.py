"""The ops against their references. Run the tests named `kernel` under compute-sanitizer too."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import Mock

import numpy as np
import pytest

from l2atlas import ops
from l2atlas.gpu.devices import checked, driver
from l2atlas.mapping.partition_probe import PARTITIONS
from l2atlas.ops import reference, table_maps
from l2atlas.ops.choice import is_timed_gpu
from l2atlas.ops.kernels import KernelVariant, Launcher, Sizes
from l2atlas.placement import map_partitions, partition_header

OPS = ("take", "scatter_add", "embedding_bag")
BATCH = 1 << 20


def problem(op, dtype, row_shape, index="int32", rows=3001, count=5003):
    """The arguments, with the first and last rows, a popular one, and empty bags."""
    rng = np.random.default_rng(0)
    table = rng.integers(-4, 5, (rows, *row_shape)).astype(dtype)
    limits = np.iinfo(index)
    least, most = max(0 if op == "embedding_bag" else -rows, limits.min), min(rows - 1, limits.max)
    indices = rng.integers(least, most, count, index, endpoint=True)
    indices[:2], indices[2:1000:3] = (least, most), 7
    if op == "scatter_add":
        return table, indices, rng.integers(-2, 3, (count, *row_shape)).astype(dtype)
    if op == "embedding_bag":
        starts = np.r_[0, 0, np.sort(rng.integers(count, size=120)), count]
        return table, indices, starts
    return table, indices


def expected_of(op, arguments):
    return getattr(reference, op)(*(array.copy() for array in arguments))


@pytest.fixture
def unpooled(gpu):
    """Each array is an allocation of its own, so that compute-sanitizer sees its end."""
    with gpu.cupy.cuda.using_allocator(lambda size: gpu.cupy.cuda.memory._malloc(size)):
        yield gpu.cupy


@pytest.fixture
def launched(monkeypatch):
    """The variant of each call."""
    variants, launch = [], Launcher.__call__

    def recording(self, *arguments):
        variants.append(self.variant)
        launch(self, *arguments)

    monkeypatch.setattr(Launcher, "__call__", recording)
    return variants


@pytest.mark.parametrize(
    ("dtype", "row_shape", "index"),
    [
        ("float32", (), "int64"),
        ("float32", (2, 70), "int32"),
        ("float64", (3,), "uint32"),
        ("float16", (), "int16"),
        ("int8", (), "int8"),
        ("float16", (6,), "int32"),
        ("float16", (24,), "uint64"),
        ("int64", (4,), "int64"),
        ("int32", (33,), "int32"),
        ("int16", (5,), "uint8"),
        ("uint8", (16,), "int32"),
    ],
)
@pytest.mark.parametrize("op", OPS)
def test_the_kernel_for_each_type_equals_the_reference(unpooled, op, dtype, row_shape, index):
    arguments = problem(op, dtype, row_shape, index, rows=3008)
    found = getattr(ops, op)(*map(unpooled.asarray, arguments))
    np.testing.assert_array_equal(found.get(), expected_of(op, arguments), strict=True)


@pytest.mark.parametrize(
    ("variant", "width"),
    [
        (KernelVariant(True, 8, 1024), 1),
        (KernelVariant(True, 2, resident=False, passes=3, kept=0.001), 128),
        (KernelVariant(True, 4, passes=4, apart=True), 5),
        (KernelVariant(False, 1, passes=6, apart=True, kept=0.0001), 12),
        (KernelVariant(True, 16, 1024, passes=16, prefetches=True), 1),
        (KernelVariant(True, 2, passes=5, prefetches=True, sorts=True), 132),
        (KernelVariant(False, 4, resident=False, passes=2, sorts=True), 12),
    ],
    ids=str,
)
@pytest.mark.parametrize("op", OPS)
def test_every_kernel_variant_is_right_even_with_a_wrong_map(gpu, unpooled, op, variant, width):
    arguments = problem(op, "float32", (width,))
    expected = expected_of(op, arguments)
    table, indices, *rest = map(unpooled.asarray, arguments)
    dense = rest[0] if op == "scatter_add" else unpooled.full(expected.shape, -1, np.float32)
    offsets, bags = (rest[0].data.ptr, len(dense)) if op == "embedding_bag" else (0, 0)
    counts, pages = (len(table), len(indices), bags), np.zeros(1, PARTITIONS)
    pages[["first_flips", "page_shift", "mask"]] = 0x9E3779B97F4A7C15, 14, 0x3400
    pages["sms"], pages["sm_bits"] = (90, 42), 0x0F0F0F0F
    launch = Launcher(gpu, Sizes(op, "float32", "int32", "int64", 4 * width, *counts), variant)
    pointers = table.data.ptr, indices.data.ptr, dense.data.ptr, offsets
    written = table if op == "scatter_add" else dense
    before = written.get()
    for _ in ("up the table", "and down"):
        written.set(before)
        launch(pointers, counts, unpooled.cuda.get_current_stream().ptr, pages.tobytes())
        np.testing.assert_array_equal(written.get(), expected)


def test_views_numbers_and_empty_arrays(gpu):
    cupy = gpu.cupy
    table, indices = cupy.arange(13, dtype=np.float32)[1:].reshape(3, 4), cupy.arange(6) % 3
    strided = indices.reshape(2, 3).T
    assert cupy.array_equal(ops.take(table, strided), table[strided])
    assert cupy.array_equal(ops.embedding_bag(table, strided), table[strided].sum(axis=1))
    assert ops.take(table, indices[:0]).shape == (0, 4)
    assert not ops.embedding_bag(table, indices[:0], cupy.zeros(2, int)).any()
    expected = table + 2 * (0.5 + cupy.arange(4))
    ops.scatter_add(table, indices, 0.5)
    assert cupy.array_equal(ops.scatter_add(table, indices, cupy.arange(4, dtype="f4")), expected)


def test_a_table_of_over_2_to_the_32_units(gpu):
    table = gpu.cupy.zeros(2**32 + 8, np.uint8)
    indices = gpu.cupy.asarray([2**32 + 5, -3, 5, 2**32 + 7])
    ops.scatter_add(table, indices, 2)
    assert ops.take(table, indices).tolist() == [4, 4, 2, 2]
    assert ops.embedding_bag(table, indices[None, ::2]).tolist() == [6]


class NearL2:
    """A table and batches for which the op keeps even to unequal partitions, and CuPy's answers."""

    def __init__(self, gpu, op):
        if not is_timed_gpu(gpu.device.index):
            pytest.skip("the ops keep to partitions only on models that were timed")
        cupy = self.cupy = gpu.cupy
        size, width = {"take": (1.1, 1), "scatter_add": (0.8, 1), "embedding_bag": (1.3, 128)}[op]
        rows = int(size * gpu.device.l2_bytes) // (4 * width)
        rng = np.random.default_rng(0)
        self.op, self.batch = op, BATCH // {"take": 1, "scatter_add": 4, "embedding_bag": 8}[op]
        self.table = cupy.asarray(rng.integers(100, size=(rows, width)).astype(np.float32))
        self.drawn = cupy.asarray(rng.integers(rows, size=2 * BATCH, dtype=np.int32))
        self.shadow, self.ones = self.table.copy(), cupy.ones((self.batch, 1), np.float32)
        cupy.cuda.Device().synchronize()

    def indices(self, number):
        return self.drawn[997 * number :][: self.batch].reshape(-1, 64)

    def run(self, indices):
        if self.op == "scatter_add":
            return ops.scatter_add(self.table, indices.ravel(), self.ones)
        return getattr(ops, self.op)(self.table, indices)

    def expected(self, indices):
        if self.op == "scatter_add":
            self.cupy.add.at(self.shadow, indices.ravel(), self.ones)
            return self.shadow
        return self.table[indices] if self.op == "take" else self.table[indices].sum(axis=1)


# Blocks of it come and go on most SMs, so the op's blocks land unevenly.
HOG = """extern "C" __global__ void hog(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles * (1 + blockIdx.x % 3);) {}
}"""


@pytest.mark.parametrize("op", OPS)
def test_a_thousand_launches_beside_a_busy_stream(gpu, launched, op):
    cupy, work = gpu.cupy, NearL2(gpu, op)
    hog, busy = cupy.RawKernel(HOG, "hog"), cupy.cuda.Stream(non_blocking=True)
    wrong, overlapped = cupy.zeros((), np.int64), 0
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for number in range(1001):
            indices = work.indices(number)
            found = work.run(indices)
            with busy:
                hog((gpu.device.sms + number % 97,), (1024,), (np.int64(300_000),))
            overlapped += not busy.done
            wrong += (found != work.expected(indices)).any()
        stream.synchronize()
    busy.synchronize()
    assert int(wrong) == 0
    assert overlapped > 500
    assert all(variant.partitioned for variant in launched)


def test_graphs_and_threads_on_one_table_at_once(gpu, launched):
    cupy, work = gpu.cupy, NearL2(gpu, "take")
    work.run(work.indices(0))
    graphs, outputs = [], [cupy.zeros((BATCH // 64, 64, 1), np.float32) for _ in range(2)]
    with cupy.cuda.Stream(non_blocking=True) as capturing:
        for number, out in enumerate(outputs):
            capturing.begin_capture()
            ops.take(work.table, work.indices(number), out=out)
            graphs.append(capturing.end_capture())
    cupy.cuda.Device().synchronize()

    def is_right(number):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            expected, wrong = work.expected(work.indices(number)), 0
            for _ in range(200):
                if number < len(graphs):
                    outputs[number].fill(-1)
                    graphs[number].launch(stream)
                found = outputs[number] if number < len(graphs) else work.run(work.indices(number))
                wrong = wrong + (found != expected).any()
            return not wrong

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(4)))
        pool.submit(work.run, work.indices(0)).result()
    assert all(variant.partitioned for variant in launched)


def test_two_instances_of_one_graph_at_once(gpu, launched):
    cupy, runtime, work = gpu.cupy, gpu.cupy.cuda.runtime, NearL2(gpu, "scatter_add")
    indices, streams = work.indices(0), [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
    work.run(indices)
    cupy.cuda.Device().synchronize()
    with streams[0]:
        streams[0].begin_capture()
        work.run(indices)
        graph = runtime.streamEndCapture(streams[0].ptr)
    instances = [runtime.graphInstantiate(graph) for _ in streams]
    for _ in range(500):
        for instance, stream in zip(instances, streams, strict=True):
            runtime.graphLaunch(instance, stream.ptr)
    cupy.cuda.Device().synchronize()
    work.ones *= 1001
    assert cupy.array_equal(work.table, work.expected(indices))
    assert [variant.partitioned for variant in launched] == [True, True]


def test_a_table_whose_length_changes_is_mapped_once(gpu, launched, monkeypatch):
    work, find = NearL2(gpu, "take"), Mock(wraps=table_maps._find)
    monkeypatch.setattr(table_maps, "_find", find)
    for shorter in range(50):
        ops.take(work.table[: len(work.table) - shorter], work.indices(0) % 1000)
    assert find.call_count <= 2  # The end may cross into another page.
    assert all(variant.partitioned for variant in launched)


@contextmanager
def new_green_context(gpu):
    cuda = driver()
    device, kind = checked(cuda.cuDeviceGet(gpu.device.index)), cuda.CUdevResourceType
    sms = checked(cuda.cuDeviceGetDevResource(device, kind.CU_DEV_RESOURCE_TYPE_SM))
    resources = checked(cuda.cuDevResourceGenerateDesc([sms], 1))
    flags = cuda.CUgreenCtxCreate_flags.CU_GREEN_CTX_DEFAULT_STREAM
    green = checked(
        cuda.cuCtxFromGreenCtx(checked(cuda.cuGreenCtxCreate(resources, device, flags)))
    )
    checked(cuda.cuCtxPushCurrent(green))
    try:
        yield green
        checked(cuda.cuCtxSynchronize())
    finally:
        cuda.cuCtxPopCurrent()


def test_a_green_context_stays_current(gpu):
    table, indices = gpu.cupy.arange(9.0), gpu.cupy.arange(3)
    map_partitions(table)
    with new_green_context(gpu) as green:
        found = ops.take(table, indices)
        map_partitions(table)
        assert int(checked(driver().cuCtxGetCurrent())) == int(green)
    assert found.tolist() == [0, 1, 2]


IDENTIFY = """extern "C" __global__ void identify(unsigned long long* id) {
  *id = l2atlas::partition_detail::launch_id();
}"""


def test_launches_in_green_contexts_have_distinct_ids(gpu):
    """Those contexts share the claim's slots, so equal ids would mix two launches' counts."""
    identify = gpu.cupy.RawKernel(partition_header() + IDENTIFY, "identify")
    ids = gpu.cupy.zeros((3, 1), np.uint64)
    identify((1,), (1,), (ids[0],))
    gpu.cupy.cuda.Device().synchronize()
    for number in (1, 2):
        with new_green_context(gpu):
            identify((1,), (1,), (ids[number],))
    assert 0 < ids[0].item() < ids[1].item() < ids[2].item()


def test_cupy_still_works_in_a_thread_that_began_with_an_op(gpu):
    table, indices = gpu.cupy.arange(9), gpu.cupy.arange(6)[::2]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: ops.take(table, indices) + 1).result().tolist() == [1, 3, 5]


def test_a_table_first_met_in_a_capture_is_not_mapped_there(gpu, launched):
    cupy, work = gpu.cupy, NearL2(gpu, "take")
    table_maps._known.cache_clear()
    table, indices = work.table, work.indices(0) % 1000
    out = cupy.zeros((*indices.shape, 1), np.float32)
    cupy.cuda.Device().synchronize()
    stream = cupy.cuda.Stream(non_blocking=True).use()
    try:
        stream.begin_capture()
        ops.take(table, indices, out=out)
        stream.end_capture().launch(stream)
        assert cupy.array_equal(out, ops.take(table, indices))
        assert cupy.cuda.get_current_stream() is stream
    finally:
        cupy.cuda.Stream.null.use()
    assert [variant.partitioned for variant in launched] == [False, True]


@pytest.mark.parametrize(("dtype", "width"), [("float32", 1), ("bfloat16", 1), ("bfloat16", 64)])
def test_pytorch_tensors_on_their_own_stream(gpu, dtype, width):
    torch = pytest.importorskip("torch")
    dtype, functional = getattr(torch, dtype), torch.nn.functional
    rows = int(0.8 * gpu.device.l2_bytes) // (dtype.itemsize * width)
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            table = torch.randint(-2, 3, (rows, width), device="cuda").to(dtype)
            indices = torch.zeros((BATCH // 16, 16), dtype=torch.int64, device="cuda")
            ops.take(table, indices)
            torch.cuda._sleep(20_000_000)  # An op on another stream would see only zeros.
            indices.random_(rows)
            assert torch.equal(ops.take(table, indices), table[indices])
            sums = functional.embedding_bag(indices, table, mode="sum")
            assert torch.equal(ops.embedding_bag(table, indices), sums)
            ones = table.new_ones(BATCH, width)
            added = table.index_add(0, indices.flatten(), ones)
            assert torch.equal(ops.scatter_add(table, indices.flatten(), ones), added)


def test_pytorch_graphs(gpu, launched):
    torch = pytest.importorskip("torch")
    table = torch.rand(gpu.device.l2_bytes // 4, device="cuda", requires_grad=True)
    indices = torch.randint(len(table), (BATCH,), device="cuda")
    with torch.no_grad():
        ops.take(table, indices)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            found = ops.take(table, indices)
        indices.random_(len(table))
        graph.replay()
        assert torch.equal(found, table[indices])
    assert [variant.partitioned for variant in launched] == [True, True]
