"""The references, the checks of a call, the choice of a kernel, and that each build compiles."""

import contextlib
from itertools import count
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from l2atlas import ops
from l2atlas.errors import InputError, MeasurementError
from l2atlas.gpu import compiler
from l2atlas.ops import for_cupy, plans, reference, table_maps
from l2atlas.ops.kernels import NUMBER_TYPES, KernelVariant, Sizes, defines
from tests.ops.card import L2, Card

TABLE = np.arange(1, 7, dtype=np.float32).reshape(3, 2)


def test_the_references_count_negative_indices_from_the_end():
    indices = np.array([2, -3, 2])
    assert reference.take(TABLE, indices).tolist() == [[5, 6], [1, 2], [5, 6]]
    assert reference.scatter_add(TABLE.copy(), indices, 10).tolist() == [[11, 12], [3, 4], [25, 26]]
    sums = reference.embedding_bag(TABLE, indices % 3, np.array([0, 2, 2]))
    assert sums.tolist() == [[6, 8], [0, 0], [5, 6]]
    assert reference.embedding_bag(TABLE, indices[None] % 3).tolist() == [[11, 14]]


@pytest.mark.parametrize(
    ("op", "arguments"),
    [
        ("take", ([3],)),
        ("take", ([-4],)),
        ("scatter_add", ([0, 3], 1)),
        ("embedding_bag", ([[0, -1]],)),
        ("embedding_bag", ([0, 1, 2], [0, 2, 1])),
        ("embedding_bag", ([0, 1, 2], [1, 2])),
        ("embedding_bag", ([0, 1, 2], [0, 4])),
    ],
    ids=str,
)
def test_the_references_refuse_bad_indices_and_offsets(op, arguments):
    table = TABLE.copy()
    with pytest.raises(InputError, match=r"out of range|offsets must"):
        getattr(reference, op)(table, *map(np.array, arguments))
    assert np.array_equal(table, TABLE)


@pytest.fixture
def array(monkeypatch):
    """array(shape, dtype) is CuPy's, on memory that does not exist."""
    cupy, starts = compiler.import_cupy(), count(1 << 40, 1 << 36)
    monkeypatch.setattr(cupy.cuda, "get_current_stream", lambda: SimpleNamespace(ptr=0))
    monkeypatch.setattr(for_cupy, "is_current", lambda device: True)
    monkeypatch.setattr(plans, "open_gpu", lambda device: Card())

    def make(shape, dtype="f4", start=None, device=0, order="C"):
        memory = cupy.cuda.UnownedMemory(start or next(starts), 1 << 36, None, device)
        return cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, 0), order=order)

    yield make
    plans.plan_for.cache_clear()
    plans._kernels_for.cache_clear()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: ops.take(TABLE, a(4, "i4")), "one is a numpy.ndarray"),
        (lambda a: ops.take(a(4), [1, 2]), "one is a builtins.list"),
        (lambda a: ops.take(a(4), a(4)), "indices must be integers"),
        (lambda a: ops.take(a(4), a(4, "?")), "indices must be integers"),
        (lambda a: ops.take(a(0), a(4, "i4")), "table is empty"),
        (lambda a: ops.scatter_add(a(4), a(4, "i4"), None), "not None"),
        (lambda a: ops.take(a(()), a(4, "i4")), "at least one dimension"),
        (lambda a: ops.take(a((4, 2), order="F"), a(4, "i4")), "must be contiguous"),
        (lambda a: ops.take(a(4), a(4, "i4", device=1)), "different devices"),
        (lambda a: ops.take(a((4, 2)), a(3, "i4"), out=a(6)), r"shape \(3, 2\)"),
        (lambda a: ops.take(a(4, "i4"), a(4, "i4", 64), out=a(4, "i4", 76)), "overlap"),
        (lambda a: ops.scatter_add(a(4, "c8"), a(4, "i4"), a(4, "c8")), "not complex64"),
        (lambda a: ops.scatter_add(a(4), a(4, "i4"), a(4, "f8")), "values are float64"),
        (lambda a: ops.scatter_add(a((4, 2)), a(3, "i4"), a(3)), r"\(3, 2\) is needed"),
        (lambda a: ops.scatter_add(a(4, "i4"), a(4, "i4"), 0.5), "cannot hold 0.5"),
        (lambda a: ops.scatter_add(a(4, "u1"), a(4, "i4"), 256), "cannot hold 256"),
        (lambda a: ops.scatter_add(table := a(4), a(4, "i4"), table), "overlap"),
        (lambda a: ops.take(a(4), a(4, "i8", 68), out=a(4)), "starts at"),
        (lambda a: ops.scatter_add(a(4, start=66), a(4, "i4"), a(4)), "starts at"),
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
    used, die = [], SimpleNamespace(fewest_sms=fewest_sms)
    monkeypatch.setattr(plans, "partitions_of", lambda *_: fewest_sms and b"found")
    monkeypatch.setattr(plans, "find_die_partitions", lambda _: die)
    monkeypatch.setattr(plans, "Launcher", lambda _, __, variant: lambda *_: used.append(variant))
    dense = {"out" if op == "take" else "values": array(batch)}
    getattr(ops, op)(array(int(size * L2) // 4), array(batch, "i4"), **dense)
    assert [variant.partitioned for variant in used] == [partitioned]


def test_calls_of_nearly_one_size_share_a_launcher_and_pass_their_own_counts(array, monkeypatch):
    built, counts = [], []

    def launcher(gpu, sizes, variant):
        built.append(sizes)
        return lambda pointers, given, stream: counts.append(given)

    monkeypatch.setattr(plans, "Launcher", launcher)
    for rows in range(4090, 4097):
        ops.take(array(rows), array(rows - 1, "i4"), out=array(rows - 1))
    assert [(sizes.rows, sizes.index_count) for sizes in built] == [(4096, 4096)]
    assert counts == [(rows, rows - 1, 0) for rows in range(4090, 4097)]


@pytest.fixture
def mapped(monkeypatch):
    """mapped(answers, *changes) asks for a table's map after each change of the circumstances."""
    now = SimpleNamespace(allocation=1, seconds=0, capturing=False, size=100)
    driver = SimpleNamespace(cuPointerGetAttribute=lambda *_: (not now.allocation, now.allocation))
    monkeypatch.setattr(table_maps, "driver", lambda: driver)
    monkeypatch.setattr(table_maps, "_allocation_id", int)
    monkeypatch.setattr(table_maps, "as_cupy_stream", int)
    monkeypatch.setattr(table_maps, "using", contextlib.nullcontext)
    monkeypatch.setattr(table_maps, "is_capturing", lambda _: now.capturing)
    monkeypatch.setattr(table_maps, "time", SimpleNamespace(monotonic=lambda: now.seconds))

    def ask(answers, *changes):
        monkeypatch.setattr(table_maps, "_find", Mock(side_effect=answers))
        for change in changes:
            vars(now).update(change)
            yield table_maps.partitions_of(Card(), 4096, now.size, 0)

    yield ask
    table_maps._known.cache_clear()


def test_a_table_is_mapped_again_only_on_other_pages(mapped):
    changes = {"capturing": True}, {"capturing": False}, {"size": 5000}, {"size": Card.page_bytes}
    found = mapped("abc", *changes, {"size": 77}, {"allocation": 2}, {"allocation": None})
    assert list(found) == [None, "a", "a", "b", "a", "c", None]


class CudaOutOfMemoryError(RuntimeError):
    status = 2


@pytest.mark.parametrize("failure", [MeasurementError, MemoryError, CudaOutOfMemoryError])
def test_after_a_failure_to_map_it_falls_back_and_tries_again_later(mapped, failure):
    assert list(mapped([failure, "a"], {}, {}, {"seconds": 100})) == [None, None, "a"]


def test_another_cuda_error_while_mapping_is_raised(mapped):
    with pytest.raises(RuntimeError, match="assert"):
        list(mapped([RuntimeError("device-side assert triggered")], {}))


@pytest.mark.parametrize(("architecture", "row_bytes"), [(75, 8), (90, 48)])
@pytest.mark.parametrize("element", [name for name in NUMBER_TYPES if not name.startswith("u")])
def test_the_kernels_that_add_compile_for_each_type(element, architecture, row_bytes):
    card = Card(divmod(architecture, 10))
    for op in ("scatter_add", "embedding_bag"):
        sizes = Sizes(op, element, "int64", "uint8", row_bytes, 1 << 31, 99, 9)
        source = defines(card, sizes, KernelVariant(True, 2)) + compiler.source_of(f"ops_{op}.cu")
        assert op.encode() in compiler.compile_source(source, architecture)
