"""What each op computes, in plain NumPy. What fails an assertion on the GPU raises here."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Ints
from l2atlas.errors import InputError


def take(table: NDArray[Any], indices: Ints) -> NDArray[Any]:
    _check_range(indices, -len(table), len(table))
    return np.asarray(table[indices])


def scatter_add(table: NDArray[Any], indices: Ints, values: Any) -> NDArray[Any]:
    _check_range(indices, -len(table), len(table))
    np.add.at(table, indices, np.asarray(values, table.dtype))
    return table


def embedding_bag(table: NDArray[Any], indices: Ints, offsets: Ints | None = None) -> NDArray[Any]:
    _check_range(indices, 0, len(table))
    if offsets is None:
        bags = list(indices)
    else:
        edges = [*offsets.tolist(), len(indices)]
        if offsets[:1].any() or edges != sorted(edges):
            raise InputError("offsets must start at 0, never fall, and stay within the indices")
        bags = [indices[start:end] for start, end in pairwise(edges)]
    wide = np.float64 if table.dtype.kind == "f" else table.dtype
    sums = [table[bag].sum(axis=0, dtype=wide) for bag in bags]
    return np.array(sums, table.dtype).reshape(len(bags), *table.shape[1:])


def _check_range(indices: Ints, least: int, end: int) -> None:
    outside = indices[(indices < least) | (indices >= end)]
    if outside.size:
        raise InputError(f"the index {outside[0]} is out of range for a table of {end} rows")
