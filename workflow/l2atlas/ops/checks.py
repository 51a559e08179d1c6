"""What the ops require of their arrays' shapes and types, whichever library made them."""

from functools import cache
from typing import Any

import numpy as np

from l2atlas.errors import InputError
from l2atlas.ops.kernels import INDEX_TYPES, NUMBER_TYPES, Op

Shape = tuple[int, ...]
# Shape, dtype, device and whether it is contiguous. A named tuple takes too long to build.
Layout = tuple[Shape, Any, Any, bool]


def dense_shape(
    op: Op, table: Layout, indices: Layout, dense: Layout | None, offsets: Layout | None
) -> Shape:
    """Check a call, and return the shape of its dense array: the output, or the values to add."""
    table_shape, table_type, device, contiguous = table
    if not table_shape:
        raise InputError("the table needs at least one dimension")
    if not contiguous:
        raise InputError("the table must be contiguous, row after row")
    if op != "take" and type_name(table_type) not in NUMBER_TYPES:
        raise InputError(f"{op} adds real floats and integers, not {type_name(table_type)}")
    for name, layout in (("indices", indices), ("offsets", offsets)):
        if layout and type_name(layout[1]) not in INDEX_TYPES:
            raise InputError(f"{name} must be integers, not {type_name(layout[1])}")
    if any(layout and layout[2] != device for layout in (indices, dense, offsets)):
        raise InputError("the arrays are on different devices")

    rows = indices[0]
    if op == "embedding_bag":
        if (len(rows), offsets and len(offsets[0])) not in ((2, None), (1, 1)):
            raise InputError(
                "give two-dimensional indices and no offsets, or one-dimensional ones of both"
            )
        rows = (offsets or indices)[0][:1]
    shape = (*rows, *table_shape[1:])
    if dense and op == "scatter_add":
        _check_values(dense, shape, table_type)
    elif dense and dense != (shape, table_type, device, True):
        raise InputError(f"out must be contiguous {type_name(table_type)} of the shape {shape}")
    elif op == "scatter_add":
        raise InputError("values must be an array or a number, not None")
    return shape


def check_number(number: Any, table_type: str) -> None:
    if table_type in INDEX_TYPES:
        bits = int(table_type.lstrip("uint"))
        least = 0 if table_type.startswith("u") else -(2 ** (bits - 1))
        if not isinstance(number, int | np.integer) or not least <= int(number) < least + 2**bits:
            raise InputError(f"a table of {table_type} cannot hold {number}")


@cache
def type_name(dtype: Any) -> str:
    """As NumPy names it."""
    return str(dtype).removeprefix("torch.")


def _check_values(values: Layout, shape: Shape, table_type: Any) -> None:
    given, dtype, _, _ = values
    if dtype != table_type:
        raise InputError(f"values are {type_name(dtype)}, but the table is {type_name(table_type)}")
    lengths = zip(reversed(given), reversed(shape), strict=False)
    if len(given) > len(shape) or any(length not in (needed, 1) for length, needed in lengths):
        raise InputError(f"values have the shape {tuple(given)}, but {shape} is needed")
