"""Several series in one file: picking one, and refusing to blend them."""

import re
import shlex
from collections.abc import Mapping

import numpy as np
import pandas as pd

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.errors import InputError
from l2atlas.models.curves.agreement import groups_differ, zigzags
from l2atlas.models.curves.points import MIN_SIZES
from l2atlas.readers.headers import positions_of, quoted, rank
from l2atlas.readers.layout import NUMBER

ANY = "any"  # As a value of --where: the column only tells repeats apart.
SWEEP = "sweep"  # As a column of --where: the first pass over a curve's sizes, the second, ...
MOST_SERIES = 256
_DEVICE = r"(?i)\W*(gpu|device|card|die|host|node)[\W_]*(name|id|model|index|uuid)?\W*"
# Two repeats of a curve are closer than this share. Words usually name what was measured.
_APART, _APART_IF_WORDS = 0.05, 0.01


def names_devices(label: pd.Series) -> bool:
    return bool(re.fullmatch(_DEVICE, str(label.name)))


def several_series(label: pd.Series, is_map: bool = False) -> InputError:
    values = label.unique().tolist()
    pick = shlex.quote(f"{label.name}={values[0][:80]}")
    merge = ["--columns", f"rep={label.name}"] if is_map else ["--where", f"{label.name}={ANY}"]
    return InputError(
        f"ambiguous: {label.name!r} tells {len(values)} series apart: {quoted(values)}. Pick one "
        f"with --where {pick}, or give {shlex.join(merge)} if they are repeats."
    )


def pick_series(table: pd.DataFrame, where: Mapping[str, str]) -> pd.DataFrame:
    for column, value in where.items():
        cells = table.iloc[:, positions_of(column, list(table.columns))[0]]
        if (cells == value).any():
            table = table[cells == value]
        elif value != ANY:
            known = quoted(cells[cells != ""].unique().tolist()) or "nothing"
            raise InputError(f"no row has {value!r} in column {column!r}, which holds {known}")
    return table


def one_curve(
    sizes: Ints, cycles: Floats, labels: list[pd.Series], sweep: str | None, merged: bool
) -> Mask:
    """The points to keep: all, unless a sweep is chosen. `merged`: the user says they are one."""
    numbered = False  # Whether a column such as `rep` tells all equal sizes apart.
    for label in labels:
        if is_rep := rank("rep", str(label.name)) is not None:
            if pd.MultiIndex.from_arrays([sizes, label]).has_duplicates:
                continue
            numbered = True
        if names_devices(label) or _curves_differ(sizes, cycles, label, is_rep):
            raise several_series(label)
    sweeps = _sweeps(sizes)
    if sweep and sweep != ANY:
        return sweeps.index.isin(pick_series(sweeps.to_frame(), {SWEEP: sweep}).index)
    if not merged and not numbered and _curves_differ(sizes, cycles, sweeps):
        raise several_series(sweeps)
    if not merged and zigzags(sizes, cycles):
        raise InputError(
            "ambiguous: latency jumps up and down from size to size. Add a column that tells the "
            f"series apart, or give --where {SWEEP}={ANY} if it is noise."
        )
    return np.ones(len(sizes), np.bool_)


def _sweeps(sizes: Ints) -> pd.Series:
    """A new one starts where the sizes start again; or else, wherever a size comes again."""
    steps = np.sign(np.diff(sizes))
    number = np.append(0, np.cumsum(steps == (-1 if steps.sum() >= 0 else 1)))
    if not number.any() or np.median(np.bincount(number)) < MIN_SIZES:
        number = pd.Series(sizes).groupby(sizes).cumcount().to_numpy()
    return pd.Series(number + 1, name=SWEEP).astype(str)


def _curves_differ(sizes: Ints, cycles: Floats, label: pd.Series, is_rep: bool = False) -> bool:
    """Whether the values of a column belong to different curves. Reps may outvote a cold one."""
    codes, values = label.factorize()
    numeric = label.str.fullmatch(NUMBER).all()
    # A column that follows from the latency, such as a rounded time, is no label.
    changes = np.count_nonzero(np.diff(codes[np.argsort(cycles, kind="stable")]))
    derived = numeric and len(values) > MIN_SIZES and changes < 2 * len(values)
    if derived or len(values) > MOST_SERIES or rank("cycles", str(label.name)) is not None:
        return False
    margin = _APART if numeric or is_rep else _APART_IF_WORDS
    return groups_differ(sizes, cycles, codes, margin, vote=is_rep)
