"""Bad indices and misused claims. A failed assertion ends a CUDA context, so each has a process."""

import os
import subprocess
import sys

import pytest

from l2atlas.placement import partition_header

CALL = """
import sys, numpy as np
from l2atlas import ops
if sys.argv[1] == "cupy":
    from cupy import asarray as array
else:
    import torch
    array = lambda values: torch.tensor(values, device="cuda")
    torch.use_deterministic_algorithms(sys.argv[1] == "deterministic")
table = array(np.ones((5, 64), np.float32))
print("Result:", ops.{}.tolist())
"""
HISTOGRAM = """
import sys, cupy, numpy as np
from l2atlas.placement import map_partitions
bins = cupy.zeros(int(sys.argv[2]), np.int32)
arguments = map_partitions(bins).argument(), bins, np.int32(bins.size)
cupy.RawKernel(sys.argv[1], "count")((2048,), (256,), arguments)
print(*np.unique(bins.get()))
"""
KERNEL = 'extern "C" __global__ void count(l2atlas::Partitions map, int* bins, int n) { BODY }'
GUARD = "if (blockIdx.x * blockDim.x + threadIdx.x >= n) return;"
COUNT = """l2atlas::for_each_item(map, n, [&](size_t i) { return bins + i; },
                                  [&](size_t, int* bin) { atomicAdd(bin, 1); });"""
CLAIM = "const auto share = l2atlas::claim_share(map);"
COUNT_SHARE = COUNT.replace("(map, n,", "(map, share, n,")


def outcome(program, *arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


@pytest.mark.parametrize(
    ("library", "call", "message"),
    [
        ("cupy", "take(table, array([0, 5]))", "out of range"),
        ("cupy", "take(table, array([2**32]))", "out of range"),
        ("cupy", "scatter_add(table, array([-6]), 1)", "out of range"),
        ("cupy", "embedding_bag(table, array([[0, -1]]))", "out of range"),
        ("cupy", "embedding_bag(table, array([0, 1, 2]), array([0, 2, 1]))", "offsets must"),
        ("cupy", "embedding_bag(table, array([0, 1, 2]), array([0, 4]))", "offsets must"),
        ("cupy", "embedding_bag(table, array([0, 1, 2]), array([1, 2]))", "offsets must"),
        ("torch", "take(table, array([0, 5]))", "out of range"),
        ("deterministic", "scatter_add(table, array([-6]), 1)", "assert"),
        ("deterministic", "embedding_bag(table, array([[0, -1]]))", "assert"),
        ("deterministic", "embedding_bag(table, array([0, 1, 2]), array([0, 2, 1]))", "assert"),
        ("deterministic", "embedding_bag(table, array([0, 1, 2]), array([1, 2]))", "assert"),
    ],
)
def test_a_bad_index_or_offset_is_an_error(gpu, library, call, message):
    if library != "cupy":
        pytest.importorskip("torch")
    ended = outcome(CALL.format(call), library)
    assert ended.returncode != 0
    assert "Result:" not in ended.stdout
    assert message in ended.stderr


@pytest.mark.parametrize(
    ("body", "items", "right", "message"),
    [
        (GUARD + COUNT, 100_000, "1", "some threads returned"),
        (GUARD + COUNT, 400 * 256, "1", "a block never claimed"),
        (COUNT + COUNT, 100_000, "2", "claimed two shares"),
        (CLAIM + GUARD + COUNT_SHARE, 400 * 256, "1", "items were lost"),
        (COUNT.replace("bins + i", "bins + (i + blockIdx.x) % n"), 100_000, "1", "items were lost"),
    ],
    ids=["threads return", "blocks return", "two claims", "late return", "impure locate"],
)
def test_a_misused_claim_gives_the_right_result_or_an_error(gpu, body, items, right, message):
    source = (
        "#define L2ATLAS_MAX_POLLS 200000\n" + partition_header() + KERNEL.replace("BODY", body)
    )
    ended = outcome(HISTOGRAM, source, str(items))
    assert ended.stdout.strip() == right or (ended.returncode != 0 and message in ended.stderr)


def test_one_share_serves_several_loops(gpu):
    source = partition_header() + KERNEL.replace("BODY", CLAIM + 3 * COUNT_SHARE)
    assert outcome(HISTOGRAM, source, "100000").stdout.strip() == "3"
