"""The ops on CuPy's arrays. They are never handed to CuPy, whose ops wrap bad indices around."""

from functools import cache
from typing import Any

from l2atlas.errors import InputError
from l2atlas.gpu.compiler import import_cupy
from l2atlas.mapping.streams import is_current, on_device
from l2atlas.ops.checks import Layout, check_number, dense_shape, type_name
from l2atlas.ops.kernels import Op
from l2atlas.ops.plans import plan_for

_cupy = cache(import_cupy)


def run(op: Op, table: Any, indices: Any, dense: Any, offsets: Any) -> Any:
    """`dense` is the values to add, or the output, which is allocated if it is None."""
    cupy = _cupy()
    plan = plan_for(
        op,
        _layout(table),
        _layout(indices),
        None if dense is None else _layout(dense),
        None if offsets is None else _layout(offsets),
    )
    if not is_current(plan.device):
        with on_device(plan.device):
            return run(op, table, indices, dense, offsets)
    if plan.needs_copies:
        indices = indices.copy()
        offsets = None if offsets is None else offsets.copy()
        if op == "scatter_add":
            dense = cupy.broadcast_to(dense, plan.shape).copy()
    if dense is None:
        dense = cupy.empty(plan.shape, table.dtype)
    starts = 0 if offsets is None else offsets.data.ptr
    pointers = table.data.ptr, indices.data.ptr, dense.data.ptr, starts
    plan.launch(pointers, cupy.cuda.get_current_stream().ptr)
    return dense


def filled(table: Any, indices: Any, number: Any) -> Any:
    """A row of `number` for each index."""
    shape = dense_shape("take", _layout(table), _layout(indices), None, None)
    check_number(number, type_name(table.dtype))
    with on_device(table.data.device_id):
        return _cupy().full(shape, number, table.dtype)


def _layout(array: Any) -> Layout:
    if not isinstance(array, _cupy().ndarray):
        raise InputError(
            "the arrays must be all CuPy's or all PyTorch's, "
            f"but one is a {type(array).__module__}.{type(array).__name__}"
        )
    return array.shape, array.dtype, array.data.device_id, array.flags.c_contiguous
