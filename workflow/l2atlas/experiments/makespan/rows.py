"""Building and selecting the experiment's rows."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, padded_grid, select_rows
from l2atlas.experiments.makespan.spec import EXPERIMENT

NANO, MILLI = 1e9, 1e3


def rows(part: str, **values: Any) -> Columns:
    """Values broadcast together and are rounded; columns that a part does not use stay empty."""
    columns = padded_grid(EXPERIMENT.columns, part=part, **values)
    return {
        name: np.rint(cells).astype(np.int64) if cells.dtype.kind == "f" else cells
        for name, cells in columns.items()
    }


def rows_where(columns: Columns, **values: object) -> Columns:
    matches = [columns[name] == value for name, value in values.items()]
    return select_rows(columns, np.logical_and.reduce(matches))
