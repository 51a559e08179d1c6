"""What the rule and the launcher ask of a kernel, which no kernel checks."""

import ctypes
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from l2atlas.mapping.partition_probe import PARTITIONS, DiePartitions
from l2atlas.ops import choice, kernels
from l2atlas.ops.kernels import KernelVariant, Launcher, Sizes
from tests.ops.card import L2, Card

OPS = ("take", "scatter_add", "embedding_bag")
JOB_FIELDS = "table indices dense offsets rows index_count bags kept_rows rows_per_pass"
JOB = np.dtype([(name, "u8") for name in f"{JOB_FIELDS} first end descends prefetches".split()])


def many_sizes(op):
    kinds = [("int8", 1), ("bfloat16", 2), ("float32", 4), ("float32", 16)]
    kinds += [("float32", 512), ("bfloat16", 512)]
    batches = (2 ** np.arange(8, 27)).tolist()
    for (element, row_bytes), table, batch in product(kinds, np.geomspace(0.05, 20, 25), batches):
        rows, bags = int(table * L2) // row_bytes, batch // 64 * (op == "embedding_bag")
        yield Sizes(op, element, "int32", "int32", row_bytes, rows, batch, bags)


@pytest.mark.parametrize("op", OPS)
def test_the_rule_asks_only_for_what_the_kernel_can_do(op):
    device, kinds = Card().device, set()
    for sizes, fewest_sms in product(many_sizes(op), (None, 62, 66)):
        variant = choice.chosen(device, sizes, fewest_sms)
        kinds.add((fewest_sms, variant.partitioned))
        assert variant.in_flight * sizes.unit_bytes(device) <= 128  # With more, registers spill.
        assert not variant.sorts or (op == "embedding_bag" and variant.passes == 1)
        assert not variant.prefetches or (op == "scatter_add" and not variant.apart)
        if op == "embedding_bag" and sizes.element_bytes < 4:  # The sum must be rounded once.
            assert (variant.partitioned, variant.apart) == (False, False)
    assert kinds == set(product((None, 62, 66), (False, True))) - {(None, True)}


@pytest.mark.parametrize("op", OPS)
def test_a_gpu_that_was_not_timed_gets_one_plain_pass(op):
    device = Card((8, 9), 96 << 20, "NVIDIA L40").device
    assert {choice.chosen(device, sizes, 66) for sizes in many_sizes(op)} == {choice.ONE_PASS}


@pytest.mark.parametrize(("pages", "loads_flips"), [(63, 0), (64, 1), (500, 1)])
def test_a_table_of_any_size_can_keep_to_partitions(pages, loads_flips):
    sizes = Sizes("take", "float32", "int32", "int32", 4, pages * Card.page_bytes // 4, 99)
    assert f"MANY_PAGES {loads_flips}" in kernels.defines(Card(), sizes, KernelVariant(True))


@pytest.mark.parametrize(("sms", "fewest"), [((70, 62), 62), ((62, 70), 62), ((132, 0), 132)])
def test_the_fewest_sms_are_of_a_partition_that_exists(sms, fewest):
    page = np.zeros(1, PARTITIONS)
    page["sms"] = sms
    assert DiePartitions(Card(), page, None, np.arange(132), None).fewest_sms == fewest


@pytest.fixture
def launches(monkeypatch):
    """launches(variant, rows, ...) lists, for each call, the blocks and `Job` of each launch."""
    seen, card = [], Card()

    def launch_kernel(kernel, blocks, *rest):
        job = (ctypes.c_void_p * 2).from_address(rest[-2])[1]
        seen[-1].append((blocks, np.frombuffer(ctypes.string_at(job, JOB.itemsize), JOB)[0]))

    driver = SimpleNamespace(launchKernel=launch_kernel)
    card.cupy = SimpleNamespace(cuda=SimpleNamespace(driver=driver))
    monkeypatch.setattr(kernels, "_kernel", lambda *_: SimpleNamespace(ptr=0))
    monkeypatch.setattr(kernels, "_resident_blocks", lambda *_: 264)

    def launch(variant, rows, calls=1, count=1000):
        launcher = Launcher(
            card, Sizes("take", "float32", "int32", "int32", 4, rows, count), variant
        )
        for _ in range(calls):
            seen.append([])
            launcher((1, 2, 3, 0), (rows, count, 0), 0)
        return seen[-calls:]

    return launch


@pytest.mark.parametrize("fewest_sms", [66, 62, 40])
@pytest.mark.parametrize("needed", [1, 7, 1000])
def test_the_smaller_partition_gets_blocks_for_the_batch(launches, monkeypatch, fewest_sms, needed):
    die = SimpleNamespace(fewest_sms=fewest_sms)
    monkeypatch.setattr(kernels, "find_die_partitions", lambda _: die)
    (((blocks, _),),) = launches(KernelVariant(True, resident=False), 1000, count=1024 * needed)
    assert blocks * fewest_sms // 132 == needed


def test_calls_go_up_and_down_the_table_in_turn(launches):
    apart = launches(KernelVariant(passes=3, apart=True), 1000, calls=3)
    assert [[job["first"] for _, job in call] for call in apart] == [
        [0, 1, 2],
        [2, 1, 0],
        [0, 1, 2],
    ]
    together = launches(KernelVariant(passes=3), 1000, calls=3)
    assert [[job["descends"] for _, job in call] for call in together] == [[0], [1], [0]]


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(("rows", "passes"), [(1, 16), (5, 4), (17, 16), (1000, 1), (1000, 3)])
def test_the_passes_serve_each_row_once_and_none_is_empty(launches, rows, passes, apart):
    for call in launches(KernelVariant(passes=passes, apart=apart), rows, calls=2):
        ranges = [
            range(rows)[number * job["rows_per_pass"] : (number + 1) * job["rows_per_pass"]]
            for _, job in call
            for number in range(job["first"], job["end"])
        ]
        assert all(ranges)
        assert sorted(row for served in ranges for row in served) == list(range(rows))
