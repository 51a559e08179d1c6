"""The references, the checks of a call, the choice of a kernel, and that each build compiles."""

import contextlib
from fractions import Fraction
from itertools import count, product
from types import SimpleNamespace

import numpy as np
import pytest

from l2atlas import ops
from l2atlas.errors import InputError, MeasurementError
from l2atlas.gpu import compiler
from l2atlas.ops import calls, choice, reference, table_maps
from l2atlas.ops.kernels import NUMBER_TYPES, KernelVariant, Sizes, defines
from tests.ops.card import L2, Card

TABLE = np.arange(1, 7, dtype=np.float32).reshape(3, 2)


def test_the_references_wrap_negative_indices_and_skip_those_out_of_range():
    indices = np.array([2, -3, 3, -4, 2])
    assert reference.take(TABLE, indices).tolist() == [[5, 6], [1, 2], [0, 0], [0, 0], [5, 6]]
    assert reference.scatter_add(TABLE.copy(), indices, 10).tolist() == [[11, 12], [3, 4], [25, 26]]
    sums = reference.embedding_bag(TABLE, indices, np.array([0, 3, 3]))
    assert sums.tolist() == [[6, 8], [0, 0], [5, 6]]
    assert reference.embedding_bag(TABLE, indices[None]).tolist() == [[11, 14]]


@pytest.fixture
def array(monkeypatch):
    """array(shape, dtype) is CuPy's, on memory that does not exist."""
    cupy, starts = compiler.import_cupy(), count(1 << 40, 1 << 36)
    monkeypatch.setattr(cupy.cuda, "Device", contextlib.nullcontext)
    monkeypatch.setattr(cupy.cuda, "get_current_stream", lambda: None)
    monkeypatch.setattr(calls, "open_gpu", lambda device: Card())

    def make(shape, dtype="f4", start=None, device=0, order="C"):
        memory = cupy.cuda.UnownedMemory(start or next(starts), 1 << 36, None, device)
        return cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, 0), order=order)

    yield make
    calls._choice.cache_clear()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: ops.take(TABLE, a(4, "i4")), "CuPy array or a PyTorch tensor, not numpy"),
        (lambda a: ops.take(a(4), [1, 2]), "indices must be a CuPy array"),
        (lambda a: ops.take(a(4), a(4)), "indices must be integers"),
        (lambda a: ops.take(a(4), a(4, "?")), "indices must be integers"),
        (lambda a: ops.take(a(()), a(4, "i4")), "at least one dimension"),
        (lambda a: ops.take(a((4, 2), order="F"), a(4, "i4")), "must be contiguous"),
        (lambda a: ops.take(a(4), a(4, "i4", device=1)), "different GPUs"),
        (lambda a: ops.take(a((4, 2)), a(3, "i4"), out=a(6)), r"shape \(3, 2\)"),
        (lambda a: ops.take(a(4, "i4"), a(4, "i4", 64), out=a(4, "i4", 76)), "overlap"),
        (lambda a: ops.scatter_add(a(4, "c8"), a(4, "i4"), a(4, "c8")), "not complex64"),
        (lambda a: ops.scatter_add(a(4), a(4, "i4"), a(4, "f8")), "values are float64"),
        (lambda a: ops.scatter_add(a((4, 2)), a(3, "i4"), a(3)), r"\(3, 2\) is needed"),
        (lambda a: ops.scatter_add(a(4, "i4"), a(4, "i4"), 0.5), "cannot hold 0.5"),
        (lambda a: ops.scatter_add(a(4, "u1"), a(4, "i4"), 256), "cannot hold 256"),
        (lambda a: ops.scatter_add(table := a(4), a(4, "i4"), table), "overlap"),
        (lambda a: ops.take(a(4), a(4, "i8", 68), out=a(4)), "indices starts at an address"),
        (lambda a: ops.scatter_add(a(4, start=66), a(4, "i4"), a(4)), "float32 starts at"),
        (lambda a: ops.embedding_bag(a(4), a((1, 4), "i4"), out=a(1, start=65)), "starts at"),
        (lambda a: ops.embedding_bag(a(4), a(4, "i4")), "two-dimensional"),
        (lambda a: ops.embedding_bag(a(4), a((2, 2), "i4"), a(2, "i4")), "two-dimensional"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(array, call, message):
    with pytest.raises(InputError, match=message):
        call(array)


@pytest.mark.parametrize(
    ("op", "size", "batch", "fewest_sms", "partitioned"),
    [
        ("take", 1.1, 1 << 20, 66, True),
        ("take", 1.1, 1 << 20, 62, True),
        ("take", 1.1, 1 << 20, None, False),
        ("take", 1.1, 1000, 66, False),
        ("take", 0.3, 1 << 20, 66, False),
        ("take", 16, 1 << 20, 66, False),
        ("scatter_add", 1.1, 1 << 20, 64, True),
        ("scatter_add", 1.1, 1 << 20, 63, False),  # Its registers cannot hold the batch.
        ("scatter_add", 1.1, 1 << 19, 63, True),
    ],
)
def test_partitions_are_used_near_l2_if_there_are_any_that_suit(
    array, monkeypatch, op, size, batch, fewest_sms, partitioned
):
    used, die = [], SimpleNamespace(smaller_share=Fraction(fewest_sms or 0, 132))
    monkeypatch.setattr(calls, "pages_of", lambda *_: fewest_sms and "found")
    monkeypatch.setattr(calls, "find_die_partitions", lambda _: die)
    monkeypatch.setattr(calls, "Launcher", lambda _, __, variant: lambda *_: used.append(variant))
    moved = {"out" if op == "take" else "values": array(batch)}
    getattr(ops, op)(array(int(size * L2) // 4), array(batch, "i4"), **moved)
    assert [variant.partitioned for variant in used] == [partitioned]


def test_a_table_is_mapped_once_for_each_allocation_and_later_again_after_a_refusal(monkeypatch):
    now = SimpleNamespace(allocation=1, seconds=0, capturing=True)
    answers = iter([MeasurementError("busy"), "first", "second"])

    def find(*_):
        if isinstance(answer := next(answers), Exception):
            raise answer
        return answer

    driver = SimpleNamespace(
        cuPointerGetAttribute=lambda *_: (now.allocation is None, now.allocation),
        CUpointer_attribute=SimpleNamespace(CU_POINTER_ATTRIBUTE_BUFFER_ID=7),
    )
    monkeypatch.setattr(table_maps, "driver", lambda: driver)
    monkeypatch.setattr(table_maps, "_find_pages", find)
    monkeypatch.setattr(table_maps, "using", contextlib.nullcontext)
    monkeypatch.setattr(table_maps, "is_capturing", lambda _: now.capturing)
    monkeypatch.setattr(table_maps, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    found = []
    changes = [{}, {"capturing": False}, {}, {"seconds": 100}, {}, {"allocation": 2}]
    for change in [*changes, {"allocation": None}]:
        vars(now).update(change)
        found.append(table_maps.pages_of(Card(), 4096, 100, SimpleNamespace(ptr=0)))
    assert found == [None, None, None, "first", "first", "second", None]


def test_bags_are_summed_in_a_fixed_order_and_narrow_floats_rounded_once():
    device = Card().device
    for element, size, bags, length in product(
        ("float16", "float32"), np.geomspace(0.01, 30, 40), 4 ** np.arange(11), (1, 64, 1000)
    ):
        rows = int(size * L2) // 512
        sizes = Sizes(
            "embedding_bag", element, "int32", "int32", 16, rows, 512, bags * length, bags
        )
        if choice.partitions_pay(device, sizes):
            assert element == "float32"
            assert not choice.partitioned_variant(device, sizes).apart
        assert element == "float32" or not choice.plain_variant(device, sizes).apart


@pytest.mark.parametrize("size", [0.3, 1.1, 2, 16])
def test_a_few_bags_past_one_for_each_warp_get_no_round_of_their_own(size):
    device = Card().device
    rows, bags = int(size * L2) // 512, 70 * device.sms
    sizes = Sizes("embedding_bag", "float32", "int32", "int32", 16, rows, 512, 64 * bags, bags)
    assert choice.plain_variant(device, sizes).resident


@pytest.mark.parametrize(("architecture", "row_bytes"), [(75, 8), (90, 48)])
@pytest.mark.parametrize("element", [name for name in NUMBER_TYPES if not name.startswith("u")])
def test_the_kernels_that_add_compile_for_each_type(element, architecture, row_bytes):
    card = Card(divmod(architecture, 10))
    for op in ("scatter_add", "embedding_bag"):
        sizes = Sizes(op, element, "int64", "uint8", min(16, row_bytes), 1 << 31, row_bytes, 99, 9)
        source = defines(card, sizes, KernelVariant(True, 1)) + compiler.source_of(f"ops_{op}.cu")
        assert op.encode() in compiler.compile_source(source, architecture)
