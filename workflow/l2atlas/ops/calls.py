"""The ops as their callers see them.

Each takes CuPy arrays or PyTorch tensors, and is queued on that library's current stream. A row is
`table[i]`. An index out of range fails an assertion on the GPU, which CUDA's next call reports.
"""

import sys
from typing import Any

import numpy as np

from l2atlas.ops import for_cupy

_NUMBERS = (int, float, np.integer, np.floating)


def take(table: Any, indices: Any, *, out: Any = None) -> Any:
    """The rows `table[indices]`. A negative index counts from the end."""
    return _library_of(table).run("take", table, indices, out, None)


def scatter_add(table: Any, indices: Any, values: Any) -> Any:
    """Add each row of `values` to `table[index]`, atomically and in place; returns the table.

    `values` is a number, or broadcasts to one row for each index. A negative index counts from the
    end.
    """
    library = _library_of(table)
    if isinstance(values, _NUMBERS):
        values = library.filled(table, indices, values)
    library.run("scatter_add", table, indices, values, None)
    return table


def embedding_bag(table: Any, indices: Any, offsets: Any = None, *, out: Any = None) -> Any:
    """The sum of each bag's rows. No index may be negative.

    As in PyTorch, each row of two-dimensional `indices` is a bag; or they are one-dimensional, and
    `offsets` says where each bag starts.
    """
    return _library_of(table).run("embedding_bag", table, indices, out, offsets)


def _library_of(table: Any) -> Any:
    if "torch" in sys.modules and isinstance(table, sys.modules["torch"].Tensor):
        import l2atlas.ops.for_torch as for_torch  # PyTorch is optional.

        return for_torch
    return for_cupy
