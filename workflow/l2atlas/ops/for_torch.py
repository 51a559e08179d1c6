"""The ops on PyTorch's tensors. Importing this registers them as `torch.ops.l2atlas`.

The dispatcher takes longer than most of the kernels, so a call goes through it only if PyTorch
has something to do there, such as to trace or transform the call.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from l2atlas.errors import InputError
from l2atlas.mapping.streams import is_current, on_device
from l2atlas.ops.checks import Layout, check_number, dense_shape
from l2atlas.ops.choice import is_timed_gpu
from l2atlas.ops.kernels import Op
from l2atlas.ops.plans import Plan, plan_for

_PLAIN_TYPES = {Tensor, torch.nn.Parameter, type(None)}
# Every mode, tracer and transform adds a dispatch key to the two that a thread starts with.
_KEYS, _KEY = torch._C.DispatchKeySet, torch._C.DispatchKey
_OTHER_KEYS = ~(_KEYS(_KEY.BackendSelect) | _KEYS(_KEY.ADInplaceOrView)).raw_repr()
_keys_of_thread = torch._C._dispatch_tls_local_include_set
_empty_on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda


def run(op: Op, table: Tensor, indices: Any, dense: Any, offsets: Any) -> Any:
    """`dense` is the values to add, or the output, which is allocated if it is None."""
    if (
        is_dynamo_compiling()
        or not {type(table), type(indices), type(dense), type(offsets)} <= _PLAIN_TYPES
        or _keys_of_thread().raw_repr() & _OTHER_KEYS
        or forward_ad._current_level >= 0
        or _is_lazy_view(table)
        or (dense is not None and _is_lazy_view(dense))
    ):
        return _dispatch(op, table, indices, dense, offsets)
    if dense is None:
        if table.requires_grad and torch.is_grad_enabled():
            return _Recorded.apply(table, indices, offsets, op)
    elif (table.requires_grad or dense.requires_grad) and torch.is_grad_enabled():
        return _dispatch(op, table, indices, dense, offsets)
    else:  # So that autograd refuses a backward pass that needs the old contents.
        torch.autograd.graph.increment_version(table if op == "scatter_add" else dense)
    return _compute(op, table, indices, dense, offsets)


def filled(table: Tensor, indices: Any, number: Any) -> Tensor:
    """A row of `number` for each index."""
    _check_tensors(indices)
    check_number(number, str(table.dtype).removeprefix("torch."))
    return table.new_full((*indices.shape, *table.shape[1:]), number)


def _is_lazy_view(tensor: Tensor) -> Any:
    return tensor.is_neg() or tensor.is_conj()


def _compute(op: Op, table: Tensor, indices: Tensor, dense: Any, offsets: Any) -> Any:
    plan = plan_for(op, _layout(table), _layout(indices), _layout(dense), _layout(offsets))
    if not table.is_cuda or _prefers_pytorch(op, table, plan.device):
        found = _by_pytorch(op, table, indices, dense, offsets)
        return found if dense is None or op == "scatter_add" else dense.copy_(found)
    if not is_current(plan.device):
        with on_device(plan.device):
            return _compute(op, table, indices, dense, offsets)
    if plan.needs_copies:
        indices = indices.contiguous()
        offsets = None if offsets is None else offsets.contiguous()
        if op == "scatter_add":
            dense = dense.broadcast_to(plan.shape).contiguous()
    if dense is None:
        dense = _new_output(table, plan)
    starts = 0 if offsets is None else offsets.data_ptr()
    pointers = table.data_ptr(), indices.data_ptr(), dense.data_ptr(), starts
    # As Triton asks for the stream. The public way builds an object, which takes microseconds.
    plan.launch(pointers, torch._C._cuda_getCurrentRawStream(plan.device))
    return dense


def _new_output(table: Tensor, plan: Plan) -> Tensor:
    """The allocator of torch.compile's code takes under half the time of `new_empty`."""
    # It uses PyTorch's current GPU, which can differ from that of the current CUDA context.
    if torch._C._cuda_getDevice() != plan.device:
        return table.new_empty(plan.shape)
    return _empty_on_current_gpu(plan.shape, plan.strides, table.dtype)


def _prefers_pytorch(op: Op, table: Tensor, device: int) -> bool:
    if op == "take":
        return not is_timed_gpu(device)
    # On any GPU our simplest scatter_add is the algorithm of `index_add_`, and unlike that it takes
    # negative indices. Sums of integers do not depend on their order.
    untimed = op == "embedding_bag" and not is_timed_gpu(device)
    wanted = untimed or torch.are_deterministic_algorithms_enabled()
    return bool(wanted and table.is_floating_point())


def _by_pytorch(op: Op, table: Tensor, indices: Tensor, values: Any, offsets: Any) -> Any:
    if indices.itemsize < 8 and indices.dtype != torch.int32:
        indices = indices.long()  # PyTorch reads uint8 as a mask, and refuses the others.
    if op == "take":
        return table[indices].contiguous() if indices.ndim else table[indices[None]][0].clone()
    if op == "scatter_add":
        return table.index_put_((indices,), values, accumulate=True)
    if offsets is not None:
        offsets = offsets.to(indices.dtype) if offsets.itemsize < 4 else offsets
        torch._assert_async((offsets[:1] == 0).all(), "the first offset must be 0")
    rows = table.reshape(table.shape[0], table.shape[1:].numel())
    sums = torch.nn.functional.embedding_bag(indices, rows, offsets, mode="sum")
    return sums.reshape(sums.shape[0], *table.shape[1:])


def _layout(tensor: Any) -> Any:
    if tensor is None:
        return None
    return tensor.shape, tensor.dtype, tensor.get_device(), tensor.is_contiguous()


def _check_tensors(*tensors: Any) -> None:
    for tensor in tensors:
        if tensor is not None and not (
            isinstance(tensor, Tensor) and tensor.layout == torch.strided and not tensor.is_nested
        ):
            raise InputError("the arrays must all be dense PyTorch tensors, like the table")


def _dispatch(op: Op, table: Tensor, indices: Any, dense: Any, offsets: Any) -> Any:
    _check_tensors(table, indices, dense, offsets)
    if op == "scatter_add":
        return _scatter_add(table, indices, dense)
    found = _take(table, indices) if op == "take" else _embedding_bag(table, indices, offsets)
    if dense is None:
        return found
    if dense.shape != found.shape or dense.dtype != found.dtype:
        raise InputError(f"out must be {found.dtype} of the shape {found.shape}")
    return dense.copy_(found)


def _refuse_forward_mode() -> None:
    """PyTorch would drop the tangents of a registered op without a word."""
    if forward_ad._current_level >= 0:
        raise InputError("l2atlas.ops does not support forward-mode differentiation")


@torch.library.custom_op("l2atlas::take", mutates_args=())
def _take(table: Tensor, indices: Tensor) -> Tensor:
    _refuse_forward_mode()
    return _compute("take", table, indices, None, None)


@torch.library.custom_op("l2atlas::scatter_add", mutates_args=("table",))
def _scatter_add(table: Tensor, indices: Tensor, values: Tensor) -> None:
    _refuse_forward_mode()
    _compute("scatter_add", table, indices, values, None)


@torch.library.custom_op("l2atlas::embedding_bag", mutates_args=())
def _embedding_bag(table: Tensor, indices: Tensor, offsets: Tensor | None) -> Tensor:
    _refuse_forward_mode()
    return _compute("embedding_bag", table, indices, None, offsets)


def _fake(op: Op, table: Tensor, indices: Tensor, values: Any, offsets: Any) -> Any:
    _refuse_forward_mode()
    layouts: list[Layout] = [_layout(tensor) for tensor in (table, indices, values, offsets)]
    shape = dense_shape(op, *layouts)
    return None if op == "scatter_add" else table.new_empty(shape)


@torch.library.impl("l2atlas::scatter_add", ["AutogradCPU", "AutogradCUDA"])
def _scatter_add_without_gradient(table: Tensor, indices: Tensor, values: Tensor) -> None:
    """PyTorch would ignore the gradients of an op that writes in place."""
    if torch.is_grad_enabled() and (table.requires_grad or values.requires_grad):
        raise InputError("scatter_add has no gradient; call it under torch.no_grad()")
    with torch._C._AutoDispatchBelowAutograd():
        _scatter_add(table, indices, values)


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    """take and embedding_bag for autograd. The registered ops share its two halves."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, indices: Tensor, offsets: Any, op: Op) -> Any:
        _remember(ctx, op, table, indices, offsets)
        return _compute(op, table, indices, None, offsets)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        indices, offsets = ctx.saved_tensors
        rows = grad.to(
            torch.promote_types(grad.dtype, torch.float32)
        )  # 256 + 1 is 256 in bfloat16.
        if offsets is not None:
            positions = torch.arange(indices.shape[0], device=indices.device)
            rows = rows[torch.bucketize(positions, offsets.long().contiguous(), right=True) - 1]
        elif ctx.op == "embedding_bag":
            rows = rows[:, None]
        gradient = rows.new_zeros(ctx.table_shape)
        run("scatter_add", gradient, indices, rows, None)
        return gradient.to(grad.dtype), *[None] * (len(ctx.needs_input_grad) - 1)


def _remember(ctx: Any, op: Op, table: Tensor, indices: Tensor, offsets: Any = None) -> None:
    ctx.op, ctx.table_shape = op, table.shape
    ctx.save_for_backward(indices, offsets)


_take.register_fake(lambda table, indices: _fake("take", table, indices, None, None))
_take.register_autograd(
    _Recorded.backward, setup_context=lambda ctx, inputs, output: _remember(ctx, "take", *inputs)
)
_scatter_add.register_fake(
    lambda table, indices, values: _fake("scatter_add", table, indices, values, None)
)
_embedding_bag.register_fake(
    lambda table, indices, offsets: _fake("embedding_bag", table, indices, None, offsets)
)
_embedding_bag.register_autograd(
    _Recorded.backward,
    setup_context=lambda ctx, inputs, output: _remember(ctx, "embedding_bag", *inputs),
)
