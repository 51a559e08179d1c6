"""The partition map, its header and its examples on a real GPU."""

import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest

from l2atlas import paths
from l2atlas.errors import MeasurementError
from l2atlas.mapping.partition_probe import find_die_partitions
from l2atlas.placement import allocate_shards, include_dir, map_partitions, partition_header

EXAMPLES = paths.ROOT / "examples" / "partitions"
SOURCE = """
extern "C" __global__ void visit(l2atlas::Partitions map, int* visits, int* far_visits, int n) {
  l2atlas::for_each_item(map, n, [&](size_t i) { return visits + i; }, [&](size_t, int* item) {
    atomicAdd(item, 1);
    if (l2atlas::partition_of(map, item) != l2atlas::my_partition(map)) atomicAdd(far_visits, 1);
  });
}
extern "C" __global__ void number(l2atlas::Partitions map, long long* shards, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    *l2atlas::in_partition(map, shards, blockIdx.x, i) = 2 * i + blockIdx.x;
}
"""
# Each launch lets the next one start before it has claimed. Then all is repeated in a new context.
DEPENDENT_LAUNCHES = """
#include <cstdio>
#include "l2atlas_partition_map.cuh"
__global__ void visit(l2atlas::Partitions map, int* visits, int n) {
  cudaTriggerProgrammaticLaunchCompletion();
  for (const long long start = clock64(); clock64() - start < blockIdx.x % 7 * 2000;) {}
  l2atlas::for_each_item(map, n, [&](size_t i) { return visits + i; },
                         [&](size_t, int* item) { atomicAdd(item, 1); });
}
int main() {
  for (int context = 0; context < 2; ++context, cudaDeviceReset()) {
    int n = 100000, *visits;
    cudaMalloc(&visits, n * sizeof(int));
    cudaMemset(visits, 0, n * sizeof(int));
    const l2atlas::PartitionMap map(visits, n * sizeof(int));
    cudaLaunchAttribute dependent = {cudaLaunchAttributeProgrammaticStreamSerialization};
    dependent.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {200, 128, 0, nullptr, &dependent, 1};
    for (int launch = 0; launch < 3000; ++launch)
      cudaLaunchKernelEx(&config, visit, map.argument(), visits, n);
    std::vector<int> found(n);
    cudaMemcpy(found.data(), visits, n * sizeof(int), cudaMemcpyDeviceToHost);
    std::printf("%ld ", std::count(found.begin(), found.end(), 3000));
  }
}
"""
NEIGHBOUR = """
import cupy, select, sys
x = cupy.zeros(1 << 26, "f4") + 1
print(flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    for _ in range(50):
        x += 1
    cupy.cuda.Device().synchronize()
"""


@pytest.fixture
def kernels(gpu):
    return gpu.cupy.RawModule(code=partition_header() + SOURCE)


def test_views_of_any_size_agree_with_the_whole_and_keep_their_contents(gpu):
    contents = np.random.default_rng(0).integers(256, size=5 * gpu.page_bytes, dtype=np.uint8)
    array = gpu.cupy.asarray(contents)
    whole = map_partitions(array)
    for start, size in [(5, 1), (3, 4097), (gpu.page_bytes - 3, 9), (77, 3 * gpu.page_bytes)]:
        part, offsets = map_partitions(array[start : start + size]), np.arange(0, size, 61)
        assert np.array_equal(part.partition_of(offsets), whole.partition_of(start + offsets))
    assert np.array_equal(array.get(), contents)


def test_the_device_answers_as_the_host_does(gpu):
    array = gpu.cupy.empty(200 * gpu.page_bytes, np.uint8)
    partitions = map_partitions(array)
    offsets = np.random.default_rng(0).integers(array.size, size=(100, 1000))
    on_device = partitions.partition_of(gpu.cupy.asarray(offsets))
    assert np.array_equal(on_device.get(), partitions.partition_of(offsets))


@pytest.mark.parametrize("sms", [None, (1, 131), (100, 3)])
@pytest.mark.parametrize(
    ("grid", "block"), [((1,), (1,)), ((2,), (33,)), ((7, 3, 2), (8, 4, 2)), ((5000,), (1024,))]
)
def test_each_item_is_served_once_on_any_grid(gpu, kernels, grid, block, sms):
    visits, far_visits = gpu.cupy.zeros(100_003, np.int32), gpu.cupy.zeros(1, np.int32)
    argument = map_partitions(visits).argument()
    if sms:
        argument["sms"] = sms
    for _ in range(3):
        kernels.get_function("visit")(
            grid, block, (argument, visits, far_visits, np.int32(visits.size))
        )
    assert (visits.get() == 3).all()


def test_a_full_grid_keeps_to_its_partitions(gpu, kernels):
    visits, far_visits = gpu.cupy.zeros(1 << 22, np.int32), gpu.cupy.zeros(1, np.int32)
    partitions, visit = map_partitions(visits), kernels.get_function("visit")
    per_sm = gpu.cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
        visit.kernel.ptr, 256, 0
    )
    arguments = partitions.argument(), visits, far_visits, np.int32(visits.size)
    visit((per_sm * gpu.device.sms,), (256,), arguments)
    assert far_visits.get()[0] < 0.02 * visits.size


def test_a_kernel_and_the_host_agree_on_the_shards(gpu, kernels):
    shards = allocate_shards(700_001, np.int64)
    arguments = shards.map.argument(), shards.array, np.int32(shards.length)
    kernels.get_function("number")((2,), (1024,), arguments)
    for partition in (0, 1):
        positions = shards.positions(partition)
        assert np.array_equal(shards.array[positions].get(), 2 * np.arange(700_001) + partition)
        homes = shards.map.partition_of(8 * positions).get()
        assert (homes == partition % shards.map.partitions).all()


def test_beside_another_process_a_map_is_right_or_refused(gpu):
    array = gpu.cupy.empty(500 * gpu.page_bytes, np.uint8)
    quiet, found = map_partitions(array), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR], **pipes) as neighbour:
        neighbour.stdout.readline()
        for _ in range(20):
            find_die_partitions.cache_clear()
            try:
                found.append(map_partitions(array))
            except MeasurementError:
                continue
        assert neighbour.poll() is None
        neighbour.stdin.close()
    assert found
    for beside in found:
        assert (beside.mask, beside.reason) == (quiet.mask, quiet.reason)
        assert np.array_equal(beside.partition_of_sm, quiet.partition_of_sm)
        assert np.array_equal(beside.page_flips, quiet.page_flips)


@pytest.mark.parametrize("library", ["cupy", "triton"])
def test_the_python_examples(gpu, capsys, library):
    pytest.importorskip(library)
    runpy.run_path(str(EXAMPLES / f"histogram_{library}.py"), run_name="__main__")
    assert "The histogram is right." in capsys.readouterr().out


def test_one_triton_argument_serves_two_graphs_at_once(gpu):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("triton")
    example = runpy.run_path(str(EXAMPLES / "histogram_triton.py"))
    bins, keys = torch.zeros(1 << 16, dtype=torch.int32).cuda(), torch.arange(1 << 16).cuda()
    arguments = example["for_triton"].argument(map_partitions(bins)), bins, keys, len(keys)
    example["count"][(100,)](*arguments, BLOCK=256)
    graphs = {torch.cuda.Stream(): torch.cuda.CUDAGraph() for _ in range(2)}
    for graph in graphs.values():
        with torch.cuda.graph(graph):
            example["count"][(100,)](*arguments, BLOCK=256)
    for stream, graph in 500 * list(graphs.items()):
        with torch.cuda.stream(stream):
            graph.replay()
    torch.cuda.synchronize()
    assert (bins == 1001).all()


def output_of(source, folder):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    flags = ["-std=c++17", "-arch=native", "-I", include_dir()]
    subprocess.run(["nvcc", *flags, source, "-o", folder / "program"], check=True)
    return subprocess.check_output([folder / "program"], text=True)


def test_dependent_launches_are_right_and_so_is_a_map_in_a_new_context(gpu, tmp_path):
    if gpu.device.compute_capability < (9, 0):
        pytest.skip("needs programmatic dependent launch")
    (source := tmp_path / "dependent.cu").write_text(DEPENDENT_LAUNCHES)
    assert output_of(source, tmp_path).split() == ["100000"] * 2


def test_the_cpp_example_finds_the_same_partitions(gpu, tmp_path):
    said = output_of(EXAMPLES / "histogram.cu", tmp_path)
    sms = np.bincount(map_partitions(gpu.cupy.zeros(1)).partition_of_sm, minlength=2)
    assert said.startswith("{} + {} SMs".format(*sms))
    assert "The histogram is right." in said
