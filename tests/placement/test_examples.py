"""What the examples do on the host. test_on_gpu.py runs them whole."""

import runpy

import numpy as np
import pytest

from l2atlas import paths
from l2atlas.gpu import compiler
from l2atlas.placement import Layout, header

COUNTERS, LISTS = (
    runpy.run_path(str(paths.ROOT / "examples" / f"{name}.py"))
    for name in ("sharded_counters", "list_lookups")
)


@pytest.mark.parametrize("architecture", [75, 90, 120])
def test_the_kernels_compile(architecture):
    assert b"planned" in compiler.compile_source(header() + LISTS["SOURCE"], architecture)
    source = "#define AT_ONCE 4\n" + COUNTERS["SOURCE"]
    assert b"draw" in compiler.compile_source(source, architecture)


@pytest.mark.parametrize(
    ("tickets", "right"),
    [([0, 1, 2, 0], True), ([0, 0, 1, 0], False), ([0, 4, 1, 0], False), ([0, 1, 3, 2], False)],
)
def test_the_check_of_tickets_finds_repeats_and_gaps(tickets, right):
    keys = np.array([5, 5, 5, 9], np.uint32)
    assert COUNTERS["are_tickets"](keys, np.array(tickets, np.uint32), 2) == right


@pytest.mark.parametrize("lines_per_run", [1, 32])
def test_each_shard_lies_in_its_partition(lines_per_run):
    home = np.random.default_rng(0).integers(2, size=4096 // lines_per_run).repeat(lines_per_run)
    sides = np.arange(2)
    layout = Layout(sides, {}, sides, sides, home, 4096 * 128, 0, 0, 0, 0.0, 0.0)
    runs, run_bits = COUNTERS["place_shards"](layout, per_shard=1 << 15)
    assert 1 << run_bits == 32 * lines_per_run
    assert len(set(runs)) == len(runs)
    assert np.array_equal(home[runs // 32], sides.repeat(len(runs) // 2))
