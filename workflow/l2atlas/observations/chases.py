"""From the raw counts of chases to cycles per load."""

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints, select_rows


def good_rows(columns: Columns, **wanted: int | str) -> Columns:
    """The undisturbed rows that have these values."""
    matches = [columns[name] == value for name, value in ({"status": 0} | wanted).items()]
    return select_rows(columns, np.all(matches, axis=0))


def cycles_per_load(rows: Columns) -> Floats:
    return np.asarray((rows["cycles"] - rows["windows"] * rows["timer_cycles"]) / rows["loads"])


def curve(columns: Columns, **wanted: int | str) -> tuple[Ints, Floats]:
    """The size and latency of each good row that has these values."""
    rows = good_rows(columns, **wanted)
    return rows["bytes"], cycles_per_load(rows)


def by_rep(rows: Columns, key: str = "bytes") -> tuple[Ints, Floats]:
    """The values of `key`, and the latency at each as [rep, value]; NaN where there is none."""
    values, column = np.unique(rows[key], return_inverse=True)
    reps, row = np.unique(rows["rep"], return_inverse=True)
    grid = np.full((len(reps), len(values)), np.nan)
    grid[row, column] = cycles_per_load(rows)
    return values, grid
