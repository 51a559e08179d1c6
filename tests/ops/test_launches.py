"""What the rule and the launcher ask of a kernel, which no kernel checks."""

from fractions import Fraction
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from l2atlas.mapping.partition_probe import PARTITIONS, DiePartitions
from l2atlas.ops import choice, kernels
from l2atlas.ops.kernels import KernelVariant, Launcher, Pointers, Sizes, unit_bytes_of
from tests.ops.card import L2, Card


def chosen_variants(op, l2_bytes, fewest_sms):
    device = Card(l2_bytes=l2_bytes).device
    tables, batches = np.geomspace(0.05, 20, 40), 2 ** np.arange(8, 27)
    for row_bytes, table, batch in product((1, 4, 8, 16, 512), tables, batches.tolist()):
        element = "float32" if row_bytes > 1 else "int8"
        shape = min(16, row_bytes), int(table * l2_bytes) // row_bytes, row_bytes, batch
        sizes = Sizes(op, element, "int32", "int32", *shape, batch // 64 * (op == "embedding_bag"))
        plain = choice.plain_variant(device, sizes)
        sizes = sizes._replace(smaller_share=Fraction(fewest_sms, device.sms))
        assert choice.plain_variant(device, sizes) == plain  # It is chosen with no map.
        yield unit_bytes_of(device, sizes), plain
        if choice.partitions_pay(device, sizes):
            yield unit_bytes_of(device, sizes), choice.partitioned_variant(device, sizes)


@pytest.mark.parametrize(("l2_bytes", "fewest_sms"), [(L2, 66), (60 << 20, 62)])
@pytest.mark.parametrize("op", ["take", "scatter_add", "embedding_bag"])
def test_the_rule_asks_only_for_what_the_kernel_can_do(op, l2_bytes, fewest_sms):
    chosen = set(chosen_variants(op, l2_bytes, fewest_sms))
    assert {variant.partitioned for _, variant in chosen} == {False, True}
    for unit_bytes, variant in chosen:
        assert variant.in_flight in (1, 2, 4, 8, 16)
        assert variant.in_flight * unit_bytes <= 128  # With more, registers spill.
        assert variant.passes >= 1
        assert not variant.sorts or (op == "embedding_bag" and variant.passes == 1)
        assert not variant.prefetches or (op == "scatter_add" and not variant.apart)


@pytest.mark.parametrize(("sms", "fewest"), [((70, 62), 62), ((62, 70), 62), ((132, 0), 132)])
def test_the_smaller_share_is_of_a_partition_that_exists(sms, fewest):
    page = np.zeros(1, PARTITIONS)
    page["sms"] = sms
    die = DiePartitions(Card(), page, None, np.arange(132), None)
    assert die.smaller_share == Fraction(fewest, 132)


@pytest.mark.parametrize("fewest_sms", [66, 64, 62, 40])
@pytest.mark.parametrize("needed", [1, 7, 128, 1000])
def test_the_smaller_partition_gets_blocks_for_the_whole_batch(monkeypatch, fewest_sms, needed):
    grids, share = [], Fraction(fewest_sms, 132)
    arrivals = SimpleNamespace(argument=lambda pages, _: pages)
    monkeypatch.setattr(kernels, "_kernel", lambda *_: lambda grid, *_, **__: grids.extend(grid))
    monkeypatch.setattr(kernels, "_resident_blocks", lambda *_: 264)
    monkeypatch.setattr(kernels, "arrivals_on", lambda _: arrivals)
    sizes = Sizes("take", "float32", "int32", "int32", 4, 1000, 4, 1024 * needed, 0, share)
    variant = KernelVariant(partitioned=True, in_flight=4, threads=256, resident=False)
    Launcher(Card(), sizes, variant)(Pointers(1, 2, 3), SimpleNamespace(ptr=0), kernels._NO_MAP)
    assert [int(blocks * share) for blocks in grids] == [needed]


@pytest.fixture
def launches(monkeypatch):
    """launches(variant, rows, calls) lists, for each call, the `Job` of each launch."""
    seen = []

    def kernel(blocks, threads, arguments, stream):
        seen[-1].append(np.frombuffer(arguments[1], kernels._JOB)[0])

    monkeypatch.setattr(kernels, "_kernel", lambda *_: kernel)
    monkeypatch.setattr(kernels, "_resident_blocks", lambda *_: 264)

    def launch(variant, rows, calls=1):
        sizes = Sizes("take", "float32", "int32", "int32", 4, rows, 4, 1000)
        launcher = Launcher(Card(), sizes, variant)
        for _ in range(calls):
            seen.append([])
            launcher(Pointers(1, 2, 3), SimpleNamespace(ptr=0))
        return seen[-calls:]

    return launch


def test_calls_go_up_and_down_the_table_in_turn(launches):
    apart = launches(KernelVariant(passes=3, apart=True), 1000, calls=3)
    order = [[job["first_pass"] for job in call] for call in apart]
    assert order == [[0, 1, 2], [2, 1, 0], [0, 1, 2]]
    together = launches(KernelVariant(passes=3), 1000, calls=3)
    assert [[job["descends"] for job in call] for call in together] == [[0], [1], [0]]


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(("rows", "passes"), [(1, 16), (5, 4), (17, 16), (1000, 1), (1000, 3)])
def test_the_passes_serve_each_row_once_and_none_is_empty(launches, rows, passes, apart):
    for call in launches(KernelVariant(passes=passes, apart=apart), rows, calls=2):
        ranges = [
            range(rows)[own * job["rows_per_pass"] : (own + 1) * job["rows_per_pass"]]
            for job in call
            for own in range(job["first_pass"], job["end_pass"])
        ]
        assert all(ranges)
        assert sorted(row for own in ranges for row in own) == list(range(rows))
