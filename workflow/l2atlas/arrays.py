"""Names for the array types that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]


def stack_rows(parts: list[Columns]) -> Columns:
    """One table from several with the same columns."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def select_rows(columns: Columns, rows: Mask | Ints) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def flatten_grid(**grids: Any) -> Columns:
    """One row per cell of arrays (or scalars) that broadcast together."""
    cells = np.broadcast_arrays(*grids.values())
    return {name: values.ravel() for name, values in zip(grids, cells, strict=True)}


def padded_grid(kinds: dict[str, str], **grids: Any) -> Columns:
    """The same with all the columns of `kinds`; those that are not given are empty or zero."""
    blanks = {name: "" if kind == "str" else 0 for name, kind in kinds.items()}
    return flatten_grid(**(blanks | grids))
