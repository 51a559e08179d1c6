"""The judges and the sharing loop of the public headers, compiled for the host."""

import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from l2atlas import paths
from l2atlas.gpu import compiler
from l2atlas.mapping.partition_probe import _DIE, bits
from l2atlas.placement import header, include_dir, partition_header
from tests import sass
from tests.fake_gpu.kernels.partitions import DISTURBED, FOUND, NO_MASK, ONE_PARTITION

MASK, SMS, FLIPS = 0xB3000, 20, 0x9E_3779_B97F
NO_PAGE = 99


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    folder = tmp_path_factory.mktemp("headers")
    text = compiler.expand_includes('#include "l2atlas_partition_probe.cuh"')
    text = re.sub(r"asm .*%%smid.*", "id = current_sm;", text)
    text = re.sub(r"asm.*%%gridid.*", "id = current_launch;", text)
    text = text.replace("const unsigned long long now =", "while_waiting(); const auto now =")
    text = text.replace("~Share() {", "~Share() noexcept(false) {")
    (folder / "headers.h").write_text(re.sub(r"asm volatile.*", "", text))
    source, library = Path(__file__).with_name("partition_headers_on_host.cpp"), folder / "host.so"
    flags = ["-std=c++17", "-shared", "-fPIC", "-I", folder]
    subprocess.run(["g++", *flags, source, "-o", library], check=True)
    return ctypes.CDLL(library)


def judged_die(host, mask=MASK, far_extra=200, noise=3, met=SMS):
    die = np.zeros(1, _DIE)
    host.judge_planted_die(mask, far_extra, noise, met, die.ctypes)
    return die


def judged_pages(host, slowed=0, odd_page=NO_PAGE):
    flips, planted = np.zeros(1, np.uint64), ctypes.c_uint64(FLIPS)
    die = judged_die(host)
    misfits = host.judge_planted_pages(die.ctypes, planted, slowed, odd_page, flips.ctypes)
    return misfits, flips[0]


@pytest.mark.parametrize("mask", [0xB3000, 0xAB000, 0x100080])
def test_a_planted_mask_and_an_unequal_split_are_recovered(host, mask):
    (die,) = judged_die(host, mask)
    assert (die["verdict"], die["page"]["mask"]) == (FOUND, mask)
    assert die["page"]["sms"].tolist() == [13, 7]
    assert np.array_equal(bits(die["page"]["sm_bits"])[:SMS], np.arange(SMS) % 3 == 1)


@pytest.mark.parametrize(
    ("planted", "verdict"),
    [
        ({"far_extra": 0}, ONE_PARTITION),
        ({"mask": 0}, NO_MASK),
        ({"noise": 900}, DISTURBED),
        ({"noise": 900, "far_extra": 0}, DISTURBED),
        ({"met": SMS - 1}, DISTURBED),
    ],
    ids=str,
)
def test_no_partitions_are_found_in_other_times(host, planted, verdict):
    (die,) = judged_die(host, **planted)
    assert (die["verdict"], die["page"]["mask"]) == (verdict, 0)


def test_planted_flips_are_recovered(host):
    assert judged_pages(host) == (0, FLIPS)


@pytest.mark.parametrize("fault", [{"slowed": 180}, {"slowed": 900}, {"odd_page": 11}], ids=str)
def test_a_slowed_partition_or_a_page_off_the_mask_gives_misfits(host, fault):
    assert judged_pages(host, **fault)[0] > 0


def visited(host, arrivals, blocks, count, mask=0x30, skipping=0, lost=-1, repeated=-1):
    """`arrivals` are (launch, %gridid, block, SM). The visits are None if an assertion failed.

    Blocks with a bit in `skipping` return after their claim. Each partition locates the item
    `lost` in the other one, and the item `repeated` in itself.
    """
    host.plant_mistakes(skipping, lost, repeated)
    partitions, arrivals = judged_die(host)["page"].copy(), np.array(arrivals, np.uint32)
    partitions["mask"] = mask
    visits = np.zeros((arrivals[:, 0].max() + 1, count), np.int32)
    far = host.visit(
        partitions.ctypes, arrivals.ctypes, len(arrivals), blocks, visits.ctypes, count
    )
    return None if far < 0 else visits, far


def one_launch(sms):
    return [(0, 7, block, sm) for block, sm in enumerate(sms)], len(sms)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 300), min_size=1, max_size=50), st.integers(0, 500), st.booleans())
def test_each_item_is_served_once_wherever_blocks_land(host, sms, count, one_partition):
    visits, _ = visited(host, *one_launch(sms), count, 0 if one_partition else 0x30)
    assert (visits == 1).all()


def test_blocks_that_land_evenly_serve_only_their_own_partition(host):
    even = np.random.default_rng(0).permutation(3 * SMS) % SMS
    assert visited(host, *one_launch(even), 1000)[1] == 0
    assert visited(host, *one_launch([0] * 3 * SMS), 1024)[1] == 512


def test_launches_whose_blocks_arrive_in_any_order_do_not_disturb_each_other(host):
    rng = np.random.default_rng(0)
    arrivals = [(n, 5 + n, block, rng.integers(SMS)) for n in range(3) for block in range(9)]
    for _ in range(50):
        assert (visited(host, rng.permutation(arrivals), 9, 100)[0] == 1).all()


def test_a_launch_never_counts_in_a_slot_that_another_holds(host):
    first, second = ([(n, 5 + 1024 * n, block, block) for block in range(2)] for n in range(2))
    assert (visited(host, first + second, 2, 100)[0] == 1).all()
    # Here no other block runs while one waits for the slot, so it waits in vain.
    assert visited(host, [first[0], second[1], first[1], second[0]], 2, 100)[0] is None


@pytest.mark.parametrize("present", [[0, 1, 2], [8], [1, 2, 3, 4, 5, 6, 7, 8]], ids=str)
@pytest.mark.parametrize("mask", [0x30, 0])
def test_blocks_that_return_early_fail_the_launch(host, present, mask):
    assert visited(host, [(0, 7, block, block) for block in present], 9, 100, mask)[0] is None


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize("mask", [0x30, 0])
def test_blocks_that_return_after_their_claim_fail_the_launch(host, count, mask):
    for skipping in range(1, 2**6 - 1):
        assert visited(host, *one_launch(range(6)), count, mask, skipping)[0] is None


def test_an_item_that_the_partitions_locate_differently_fails_the_launch(host):
    for item in range(64):
        assert visited(host, *one_launch(range(6)), 64, lost=item)[0] is None


def test_a_repeated_item_does_not_make_up_for_a_lost_one(host):
    for lost in range(0, 500, 5):
        assert visited(host, *one_launch(range(6)), 600, lost=lost, repeated=lost + 8)[0] is None


def test_two_claims_in_each_block_give_right_results_or_fail(host):
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(300):
        order = rng.permutation(2 * [0, 1, 2]).tolist()
        arrivals = [(order[:n].count(b), 7, b, rng.integers(SMS)) for n, b in enumerate(order)]
        visits, _ = visited(host, arrivals, 3, 100)
        outcomes.add("failed" if visits is None else (visits == 1).all())
    assert outcomes == {"failed", True}


def test_a_timed_window_holds_one_atomic_and_no_other_access():
    kernels = sass.disassemble("locality.cu", 90)
    for name in ("time_die", "time_pages", "time_lines"):
        (window,) = sass.timed_windows(kernels[name])
        assert [access[:4] for access in sass.memory_accesses(window)] == ["ATOM"]


def test_the_plans_header_leaves_this_ones_assertion_alone():
    kernel = '__global__ void check(int n) { L2ATLAS_REQUIRE(n > 0, "n is too small"); }'
    assert b"n is too small" in compiler.compile_source(partition_header() + header() + kernel, 90)


def test_the_cupy_example_compiles():
    example = (paths.ROOT / "examples" / "partitions" / "histogram_cupy.py").read_text()
    source = example.split('SOURCE = """')[1].split('"""')[0]
    assert b"count" in compiler.compile_source(partition_header() + source, 75)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_cpp_example_compiles(tmp_path):
    example = paths.ROOT / "examples" / "partitions" / "histogram.cu"
    flags = ["-std=c++17", "-arch=sm_90", "-Werror", "all-warnings", "-I", include_dir(), "-c"]
    subprocess.run(["nvcc", *flags, example, "-o", tmp_path / "histogram.o"], check=True)
