"""The schema check: a table holds a complete map or one capacity curve, or it is refused."""

import math
import re
import reprlib
import shlex

import numpy as np
import pandas as pd

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.errors import InputError
from l2atlas.latency_map import OPERATIONS, LatencyMap
from l2atlas.models.curves.agreement import groups_differ, zigzags
from l2atlas.models.curves.points import MIN_SIZES, Curve
from l2atlas.readers import cells
from l2atlas.readers.headers import assign_roles, named, positions_of, rank, slice_columns, unit_in
from l2atlas.readers.options import Column, ReadOptions
from l2atlas.readers.tables import refuse_if_too_large

_ANY = "any"  # As a value of --where: the column only tells repeats apart.
_SWEEP = "sweep"  # As a column of --where: the first pass over a curve's sizes, the second, ...
_MOST_SERIES = 256
_DEVICE = re.compile(r"(?i)\W*(gpu|device|card|die|host|node)[\W_]*(name|id|model|index|uuid)?\W*")
# Two repeats of a curve are closer than this share. Words usually name what was measured.
_APART, _APART_IF_WORDS = 0.05, 0.01
_SAME_ADDRESSES = "Every SM must time the same addresses with each operation."


def measurement_in(table: pd.DataFrame, options: ReadOptions) -> LatencyMap | Curve:
    names, where = list(table.columns), dict(options.where)
    roles = assign_roles(names, options.columns)
    counts_sweeps = "bytes" in roles and not named(_SWEEP, names)
    sweep = where.pop(_SWEEP, None) if counts_sweeps else None
    table = _data_rows(_picked(table, where), [found[0] for found in roles.values()])
    columns = {role: table.iloc[:, found[0]] for role, found in roles.items()}
    used = {positions_of(column, names)[0] for column in where}.union(*roles.values())
    others = {at: table.iloc[:, at] for at in range(len(names)) if at not in used}
    after = roles["bytes"][0] + 1 if "bytes" in roles else -1  # It may hold the sizes' units.
    if after in others and others[after].str.fullmatch("[kmg]i?b|bytes|b", case=False).all():
        columns["bytes"] = columns["bytes"].str.cat(others.pop(after))
    labels = [label for label in others.values() if 1 < label.nunique() <= _MOST_SERIES]
    units = {role: Column("", unit_in(role, str(column.name))) for role, column in columns.items()}
    units |= {role: column for role, column in options.columns.items() if column.unit}

    # Each latency in a range of columns becomes a reading of its own.
    refuse_if_too_large(rows=len(table) * len(roles["cycles"]))
    readings = pd.concat(table.iloc[:, at] for at in roles["cycles"]).rename(columns["cycles"].name)
    place, row = np.divmod(np.flatnonzero(readings != ""), len(table))
    cycles = cells.latencies(readings[readings != ""], units["cycles"])

    if "bytes" in roles:
        cycles = np.bincount(row, cycles) / np.bincount(row)
        sizes = cells.sizes(columns["bytes"], units["bytes"], cycles)
        kept = _one_curve(sizes, cycles, labels, sweep, _ANY in options.where.values())
        return Curve(sizes[kept], cycles[kept])
    keys = _map_keys(columns).iloc[row]
    if len(roles["cycles"]) > 1:  # The columns are a row's lines or, beside an address, its reps.
        keys = keys.assign(**{"rep" if "address" in roles else "address": place})
    listed = roles["cycles"] == slice_columns(names) and "address" not in roles
    return _map(keys, cycles, [label.iloc[row] for label in labels], listed)


def _picked(table: pd.DataFrame, where: dict[str, str]) -> pd.DataFrame:
    for column, value in where.items():
        label = table.iloc[:, positions_of(column, list(table.columns))[0]]
        if (label == value).any():
            table = table[label == value]
        elif value != _ANY:
            known = reprlib.repr(label[label != ""].unique().tolist())
            raise InputError(f"no row has {value!r} in column {column!r}, which holds {known}")
    return table


def _data_rows(table: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """Without blank rows, and without the headers of files that were joined with `cat`."""
    needed = table.iloc[:, positions]
    is_header = (needed == list(needed.columns)).to_numpy() & ~needed.columns.str.isdigit()
    kept = np.asarray(~((needed == "").to_numpy().all(axis=1) | is_header.all(axis=1)), bool)
    if not kept.any():
        raise InputError("no rows below the header")
    for _, column in needed.items():
        cells.require(column, (column != "") | ~kept, "is missing")
    return table.loc[kept]


def _map_keys(columns: dict[str, pd.Series]) -> pd.DataFrame:
    keys = pd.DataFrame(0, columns["sm"].index, ["op", "rep", "sm", "address"])
    for role in columns.keys() & {"sm", "address"}:
        keys[role] = cells.integers(columns[role], may_be_bare_hex=role == "address")
    if "op" in columns:
        keys["op"] = cells.operations(columns["op"])
    if "rep" in columns:  # The padding puts 9 before 10.
        keys["rep"] = columns["rep"].str.pad(20, fillchar="0").factorize(sort=True)[0]
    return keys


def _map(keys: pd.DataFrame, cycles: Floats, labels: list[pd.Series], listed: bool) -> LatencyMap:
    places, axes = zip(*(keys[name].factorize(sort=True) for name in keys), strict=True)
    (ops, reps, sms, addresses), shape = map(np.array, axes), [len(axis) for axis in axes]
    for label in labels:  # A `die` or `node` that follows from the SM is a part of one GPU.
        if _DEVICE.fullmatch(str(label.name)) and label.groupby(places[2]).nunique().max() > 1:
            raise _several_series(label, is_map=len(reps) == 1)
    if math.prod(shape) > 8 * len(keys):
        raise InputError(f"most cells of the map's {len(reps)} reps are missing. {_SAME_ADDRESSES}")
    grid = np.full(shape, np.nan)
    grid[places] = cycles
    if (missing := np.isnan(grid).all(axis=1).sum(axis=(0, 2))).any():
        which = f"{missing.sum():,} cells of the map are missing, and SM {sms[missing.argmax()]}"
        raise InputError(f"{which} lacks the most. {_SAME_ADDRESSES}")
    if np.isfinite(grid).sum() < len(keys):
        pair = np.flatnonzero((keys == keys[keys.duplicated()].iloc[0]).all(axis=1))[:2]
        for label in labels:
            if label.iloc[pair].nunique() > 1:
                raise _several_series(label, is_map=True)
        raise InputError(
            f"ambiguous: rows {keys.index[pair[0]]} and {keys.index[pair[1]]} time the same SM and "
            "address. Remove one, or add a column `rep` or `op` that tells them apart."
        )
    by_op = {str(OPERATIONS[op]): of_op for op, of_op in zip(ops, grid, strict=True)}
    return LatencyMap(sms, addresses, by_op, one_line_per_slice=listed)


def _one_curve(
    sizes: Ints, cycles: Floats, labels: list[pd.Series], sweep: str | None, merged: bool
) -> Mask:
    """The points to keep: all, unless a sweep is chosen. `merged`: the user says they are one."""
    numbered = False  # Whether a column such as `rep` tells all equal sizes apart.
    for label in labels:
        is_rep = rank("rep", str(label.name)) is not None
        if not (is_rep and pd.MultiIndex.from_arrays([sizes, label]).has_duplicates):
            numbered |= is_rep
            if _DEVICE.fullmatch(str(label.name)) or _curves_differ(sizes, cycles, label, is_rep):
                raise _several_series(label)
    sweeps = _sweeps(sizes)
    if sweep and sweep != _ANY:
        return sweeps.index.isin(_picked(sweeps.to_frame(), {_SWEEP: sweep}).index)
    if not merged and not numbered and _curves_differ(sizes, cycles, sweeps):
        raise _several_series(sweeps)
    if not merged and zigzags(sizes, cycles):
        advice = f"Add a column that tells series apart, or --where {_SWEEP}={_ANY} if it is noise."
        raise InputError(f"ambiguous: latency jumps up and down from size to size. {advice}")
    return np.ones(len(sizes), np.bool_)


def _sweeps(sizes: Ints) -> pd.Series:
    """A new one starts where the sizes start again; or else, wherever a size comes again."""
    steps = np.sign(np.diff(sizes))
    number = np.append(0, np.cumsum(steps == (-1 if steps.sum() >= 0 else 1)))
    if not number.any() or np.median(np.bincount(number)) < MIN_SIZES:
        number = pd.Series(sizes).groupby(sizes).cumcount().to_numpy()
    return pd.Series(number + 1, name=_SWEEP).astype(str)


def _curves_differ(sizes: Ints, cycles: Floats, label: pd.Series, is_rep: bool = False) -> bool:
    """Whether the values of a column belong to different curves. Reps may outvote a cold one."""
    (codes, values), numeric = label.factorize(), label.str.fullmatch(cells.NUMBER).all()
    # A column that follows from the latency, such as a rounded time, is no label.
    changes = np.count_nonzero(np.diff(codes[np.argsort(cycles, kind="stable")]))
    derived = numeric and len(values) > MIN_SIZES and changes < 2 * len(values)
    if derived or len(values) > _MOST_SERIES or rank("cycles", str(label.name)) is not None:
        return False
    margin = _APART if numeric or is_rep else _APART_IF_WORDS
    return groups_differ(sizes, cycles, codes, margin, vote=is_rep)


def _several_series(label: pd.Series, is_map: bool = False) -> InputError:
    name, values = label.name, label.unique().tolist()
    merge = ["--columns", f"rep={name}"] if is_map else ["--where", f"{name}={_ANY}"]
    return InputError(
        f"ambiguous: {name!r} tells {len(values)} series apart: {reprlib.repr(values)}. Pick one "
        f"with --where {shlex.quote(f'{name}={values[0][:80]}')}, or give {shlex.join(merge)} if "
        "they are repeats."
    )
