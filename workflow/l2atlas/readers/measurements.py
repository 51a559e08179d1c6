"""The schema check: a table holds a complete map or one capacity curve, or it is refused."""

import math
import re

import numpy as np
import pandas as pd

from l2atlas.arrays import Floats
from l2atlas.errors import InputError
from l2atlas.latency_map import OPERATIONS, LatencyMap
from l2atlas.models.curves.points import Curve
from l2atlas.readers import cells, series
from l2atlas.readers.headers import assign_roles, folded, positions_of, slice_columns, unit_in
from l2atlas.readers.options import Column, ReadOptions
from l2atlas.readers.tables import refuse_if_too_large


def measurement_in(table: pd.DataFrame, options: ReadOptions) -> LatencyMap | Curve:
    names, where = list(table.columns), dict(options.where)
    roles = assign_roles(names, options.columns)
    counts_sweeps = "bytes" in roles and series.SWEEP not in map(folded, names)
    sweep = where.pop(series.SWEEP, None) if counts_sweeps else None
    table = _data_rows(series.pick_series(table, where), [found[0] for found in roles.values()])
    columns = {role: table.iloc[:, found[0]] for role, found in roles.items()}
    used = {at for found in roles.values() for at in found}
    used |= {positions_of(column, names)[0] for column in where}

    def unit_of(role: str) -> Column:
        given, name = options.columns.get(role), names[roles[role][0]]
        return given if given and given.unit else Column(name, unit_in(role, name))

    if "bytes" in roles and _holds_units(table, after := roles["bytes"][0] + 1):
        columns["bytes"] = columns["bytes"].str.cat(table.iloc[:, after])
        used.add(after)
    others = (table.iloc[:, at] for at in range(len(names)) if at not in used)
    labels = [label for label in others if 1 < label.nunique() <= series.MOST_SERIES]

    # Each latency in a range of columns becomes a reading of its own.
    refuse_if_too_large(rows=len(table) * len(roles["cycles"]))
    latencies = table.iloc[:, roles["cycles"]].to_numpy()
    row, place = np.nonzero(latencies != "")
    readings = pd.Series(latencies[row, place], table.index[row], str, columns["cycles"].name)
    cycles = cells.latencies(readings, unit_of("cycles"))

    if "bytes" in roles:
        cycles = np.bincount(row, cycles) / np.bincount(row)
        sizes = cells.sizes(columns["bytes"], unit_of("bytes"), cycles)
        kept = series.one_curve(sizes, cycles, labels, sweep, series.ANY in options.where.values())
        return Curve(sizes[kept], cycles[kept])
    keys = _map_keys(columns).iloc[row]
    if len(roles["cycles"]) > 1:  # The columns are a row's lines or, beside an address, its reps.
        keys = keys.assign(**{"rep" if "address" in roles else "address": place})
    _require_each_cell_once(keys, [label.iloc[row] for label in labels])
    listed = roles["cycles"] == slice_columns(names) and "address" not in roles
    return _map(keys, cycles, listed)


def _data_rows(table: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """Without blank rows, and without the headers of files that were joined with `cat`."""
    needed = table.iloc[:, positions]
    empty = (needed == "").to_numpy()
    is_header = (needed == list(needed.columns)).to_numpy() & ~needed.columns.str.isdigit()
    kept = ~(empty.all(axis=1) | is_header.all(axis=1))
    if not kept.any():
        raise InputError("no rows below the header")
    for row, column in np.argwhere(empty & kept[:, None])[:1]:
        raise InputError(
            f"row {table.index[row]}: the cell of {needed.columns[column]!r} is missing"
        )
    return table.loc[np.asarray(kept, bool)]


def _holds_units(table: pd.DataFrame, position: int) -> bool:
    """A log may give each size's unit as the next word."""
    words = table.iloc[:, position : position + 1].to_numpy().ravel()
    return bool(len(words)) and all(re.fullmatch("(?i)[kmg]i?b|bytes|b", word) for word in words)


def _map_keys(columns: dict[str, pd.Series]) -> pd.DataFrame:
    keys = pd.DataFrame(0, columns["sm"].index, ["op", "rep", "sm", "address"])
    keys["sm"] = cells.integers(columns["sm"])
    if "address" in columns:
        keys["address"] = cells.integers(columns["address"], may_be_bare_hex=True)
    if "op" in columns:
        keys["op"] = cells.operations(columns["op"])
    if "rep" in columns:
        keys["rep"] = columns["rep"].str.zfill(20).factorize(sort=True)[0]  # So 9 is before 10.
    return keys


def _require_each_cell_once(keys: pd.DataFrame, labels: list[pd.Series]) -> None:
    for label in filter(series.names_devices, labels):
        # A `die` or `node` that follows from the SM is a part of one GPU.
        if label.groupby(keys["sm"].to_numpy()).nunique().max() > 1:
            raise series.several_series(label, is_map=keys["rep"].nunique() == 1)
    timed = keys.drop(columns="rep").drop_duplicates()
    if missing := math.prod(timed.nunique()) - len(timed):
        sm = timed["sm"].value_counts().idxmin()
        raise InputError(
            f"{missing:,} cells of the map are missing, and SM {sm} lacks the most. Every SM must "
            "time the same addresses with each operation."
        )
    if math.prod(keys.nunique()) > 8 * len(keys):
        raise InputError(f"most cells of the {keys['rep'].nunique()} reps are missing")
    if (repeated := keys.duplicated().to_numpy()).any():
        pair = np.flatnonzero((keys == keys.iloc[repeated.argmax()]).all(axis=1))[:2]
        for label in labels:
            if label.iloc[pair].nunique() > 1:
                raise series.several_series(label, is_map=True)
        first, second = keys.index[pair]
        raise InputError(
            f"ambiguous: rows {first} and {second} time the same SM and address. Remove one, or "
            "add a column `rep` or `op` that tells them apart."
        )


def _map(keys: pd.DataFrame, cycles: Floats, one_line_per_slice: bool) -> LatencyMap:
    axes, places = zip(*(np.unique(keys[name], return_inverse=True) for name in keys), strict=True)
    grid = np.full([len(axis) for axis in axes], np.nan)
    grid[places] = cycles
    ops, _, sms, addresses = axes
    by_op = {str(OPERATIONS[op]): of_op for op, of_op in zip(ops, grid, strict=True)}
    return LatencyMap(sms, addresses, by_op, one_line_per_slice)
