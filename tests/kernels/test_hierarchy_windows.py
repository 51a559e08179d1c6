import re

import pytest

from tests import sass

pytestmark = pytest.mark.parametrize("architecture", sass.ARCHITECTURES)

THROUGH_L1, PAST_L1 = r"LDG\.E(\.\d+)?\.STRONG\.(SM|CTA)", r"LDG\.E\.64\.STRONG\.GPU"


def windows(file, kernel, architecture):
    return sass.timed_windows(sass.disassemble(f"hierarchy_{file}.cu", architecture)[kernel])


def matching(pattern, instructions):
    return [instruction for instruction in instructions if re.match(pattern, instruction)]


@pytest.mark.parametrize(
    ("level", "opcode"),
    [
        ("shared", r"LDS"),
        ("constant", r"LDC(\.\d+)? R\d+, c\[0x3\]\[R"),
        ("l1", THROUGH_L1),
        ("read_only", r"LDG\.E\.64\.CONSTANT"),
        ("texture", r"TLD"),
    ],
)
def test_a_pass_of_a_rung_is_32_reads_of_its_own_memory(level, opcode, architecture):
    (window,) = windows("ladder", f"time_{level}", architecture)
    reads = matching(opcode, window)
    assert len(reads) == 32
    assert set(sass.memory_accesses(window)) <= set(reads)


def test_each_window_of_a_script_holds_one_operation(architecture):
    accesses = [sass.memory_accesses(w) for w in windows("script", "play_script", architecture)]
    assert [len(found) for found in accesses] == [1] * 5
    counts = [
        len(matching(kind, [a for (a,) in accesses])) for kind in (THROUGH_L1, PAST_L1, "ATOM")
    ]
    assert counts == [2, 2, 1]


def test_a_script_never_flushes_l1(architecture):
    instructions = sass.disassemble("hierarchy_script.cu", architecture)["play_script"]
    assert not matching("MEMBAR|CCTL", instructions)


def test_the_watched_store_is_a_plain_one_with_a_single_fence_for_its_control(architecture):
    instructions = sass.disassemble("hierarchy_visibility.cu", architecture)["watch_stores"]
    stores = matching(r"STG\.E\.64", instructions)
    assert stores
    assert not [store for store in stores if "STRONG" in store]
    assert len(matching(r"MEMBAR\.SC", instructions)) == 1


@pytest.mark.parametrize(("kernel", "opcode"), [("walk_l1", THROUGH_L1), ("walk_l2", PAST_L1)])
def test_a_walk_computes_its_address_outside_the_window(kernel, opcode, architecture):
    (window,) = windows("eviction", kernel, architecture)
    (access,) = sass.memory_accesses(window)
    assert re.match(opcode, access)
    assert not matching(r"CALL|IMAD\.(WIDE|HI)|MUFU", window)


@pytest.mark.parametrize(
    ("kernel", "opcode", "count"),
    [
        ("chase_l1_4", THROUGH_L1, 8),
        ("stream_l1_4", THROUGH_L1, 32),
        ("stream_l1_16", r"LDG\.E\.128", 32),
        ("stream_shared_4", r"LDS(\.U)? ", 32),
        ("stream_shared_16", r"LDS(\.U)?\.128", 32),
    ],
)
def test_no_read_of_a_warp_is_merged_or_narrowed(kernel, opcode, count, architecture):
    (window,) = windows("warps", kernel, architecture)
    assert len(matching(opcode, window)) == len(matching("LD[GS]", window)) == count


def test_the_sums_load_one_float_at_a_time(architecture):
    loads = matching("LDG", sass.disassemble("hierarchy_sums.cu", architecture)["sum_each"])
    assert loads
    assert not matching(r"LDG\.E\.(64|128)", loads)
