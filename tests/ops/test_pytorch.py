"""The ops as PyTorch ops. On the CPU all runs as on a GPU, but PyTorch does the arithmetic."""

import pytest

from l2atlas import ops
from l2atlas.errors import InputError

torch = pytest.importorskip("torch")
for_torch = pytest.importorskip("l2atlas.ops.for_torch")
proxy_tensor = pytest.importorskip("torch.fx.experimental.proxy_tensor")
functional = torch.nn.functional


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    torch.manual_seed(0)
    return request.param


@pytest.fixture
def arrays(device):
    """arrays() gives a table, indices and offsets. Small whole numbers make every sum exact."""

    def make(count=12, dtype=torch.float32):
        table = torch.randint(9, (7, 4), device=device).to(dtype)
        offsets = torch.tensor([0, 5, 5, 9], device=device)
        return table, torch.randint(7, (count,), device=device), offsets

    return make


def by_ops(table, indices, offsets):
    added = ops.scatter_add(table.detach().clone(), indices - 7, 2)
    bags = ops.embedding_bag(table, indices, offsets), ops.embedding_bag(table, indices.view(3, -1))
    return ops.take(table, indices - 7), *bags, added


def by_pytorch(table, indices, offsets):
    added = table.detach().index_add(0, indices, table.new_full((len(indices), 4), 2))
    bags = functional.embedding_bag(indices, table, offsets, mode="sum")
    return table[indices], bags, table[indices.view(3, -1)].sum(1), added


class Model(torch.nn.Module):
    def forward(self, table, indices, offsets):
        return by_ops(table, indices, offsets)


RECORDERS = {
    "eager": lambda example: by_ops,
    "compile": lambda example: torch.compile(by_ops, fullgraph=True, dynamic=True),
    "export": lambda example: torch.export.export(Model(), example).module(),
    "make_fx": lambda example: proxy_tensor.make_fx(by_ops)(*example),
    "pre_dispatch": lambda example: proxy_tensor.make_fx(by_ops, pre_dispatch=True)(*example),
    "jit.trace": lambda example: torch.jit.trace(by_ops, example),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("recorder", RECORDERS)
def test_a_recorded_program_has_pytorchs_values_and_gradients_on_other_inputs(arrays, recorder):
    program = RECORDERS[recorder](arrays())
    table, *rest = arrays()
    table.requires_grad_()
    found, expected = program(table, *rest), by_pytorch(table, *rest)
    torch.testing.assert_close(tuple(found), expected)
    losses = [sum(part.square().sum() for part in parts[:3]) for parts in (found, expected)]
    torch.testing.assert_close(*(torch.autograd.grad(loss, table) for loss in losses))


def test_opcheck(arrays):
    table, indices, offsets = arrays()
    torch.library.opcheck(torch.ops.l2atlas.scatter_add, (table, indices, table[indices]))
    table.requires_grad_()
    torch.library.opcheck(torch.ops.l2atlas.take, (table, indices))
    torch.library.opcheck(torch.ops.l2atlas.embedding_bag, (table, indices, offsets))
    torch.library.opcheck(torch.ops.l2atlas.embedding_bag, (table, indices.view(3, 4), None))


def test_the_gradient_of_a_popular_bfloat16_row_is_not_cut_short(arrays):
    table, indices, _ = arrays(4096, torch.bfloat16)
    ops.take(table.requires_grad_(), 0 * indices).sum().backward()
    assert table.grad[0].tolist() == [4096] * 4


def test_what_has_no_derivative_raises(arrays):
    table, indices, _ = arrays()
    forward_ad = torch.autograd.forward_ad
    for take in (ops.take, torch.ops.l2atlas.take):
        with pytest.raises(InputError, match="forward-mode"):
            torch.func.jvp(lambda x, take=take: take(x, indices[:7]) + x, (table,), (table,))
        with forward_ad.dual_level(), pytest.raises(InputError, match="forward-mode"):
            take(forward_ad.make_dual(table, table), indices)
    for scatter_add in (ops.scatter_add, torch.ops.l2atlas.scatter_add):
        with pytest.raises(InputError, match="no gradient"):
            scatter_add(table, indices, table[indices].requires_grad_())


@pytest.mark.filterwarnings("ignore")
def test_vmap_lazy_views_and_a_subclass_without_storage(arrays):
    table, indices, _ = arrays()
    mapped = torch.vmap(ops.take, (None, 0))(table, indices.view(3, 4))
    assert torch.equal(mapped, table[indices.view(3, 4)])
    lazy = torch.complex(table, table).conj()
    assert torch.equal(ops.take(lazy, indices), lazy[indices])
    with pytest.raises((InputError, RuntimeError), match="contiguous"):
        ops.take(table.to_sparse(), indices)
    with pytest.raises(InputError, match="PyTorch tensors"):
        ops.take(table, [1, 2])
    two_tensor = pytest.importorskip("torch.testing._internal.two_tensor")
    pair = ops.take(two_tensor.TwoTensor(table, 2 * table), indices)
    assert torch.equal(pair.a + pair.b, 3 * table[indices])


def test_deterministic_algorithms_give_one_result(arrays, request):
    _, indices, offsets = arrays(100_000)
    values = torch.randn(100_000, 4, device=indices.device)
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    torch.use_deterministic_algorithms(True)
    tables = [ops.scatter_add(values.new_zeros(7, 4), indices - 3, values) for _ in range(10)]
    assert all(torch.equal(table, tables[0]) for table in tables)
    arguments = arrays()[0], indices[:12], offsets
    torch.testing.assert_close(by_ops(*arguments), by_pytorch(*arguments))


@pytest.mark.parametrize("index_type", [torch.uint8, torch.int32])
def test_on_a_gpu_that_was_not_timed_the_results_are_the_same(arrays, monkeypatch, index_type):
    monkeypatch.setattr(for_torch, "is_timed_gpu", lambda _: False)
    table, indices, offsets = arrays()
    narrow, out = indices.to(index_type), torch.empty_like(table[indices])
    assert torch.equal(ops.take(table, narrow, out=out), table[indices])
    assert torch.equal(ops.take(table, narrow[0]), table[indices[0]])
    expected = by_pytorch(table, indices, offsets)[1]
    assert torch.equal(ops.embedding_bag(table, narrow, offsets), expected)


def test_autograd_learns_of_what_the_ops_write(device):
    indices = torch.arange(4, device=device)
    for write in (
        lambda saved: ops.scatter_add(saved, indices, 1),
        lambda saved: ops.take(2 * saved, indices, out=saved),
    ):
        saved = torch.ones(4, device=device)
        loss = (saved * torch.ones_like(saved, requires_grad=True)).sum()
        write(saved)
        with pytest.raises(RuntimeError, match="inplace operation"):
            loss.backward()
        with torch.inference_mode():
            assert write(torch.ones(4, device=device)).tolist() == [2] * 4
