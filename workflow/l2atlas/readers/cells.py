"""Numbers as people spell them: with decimal commas, digit groups, in hex, or with a unit."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.readers.headers import CYCLE_UNITS, TIME_UNITS
from l2atlas.readers.options import BYTES_PER_UNIT, Column
from l2atlas.sizes import KIB, SECTOR_BYTES

_GROUP_MARK = "[ '\u2019_\u00a0\u202f\u2009]"
_DIGITS = f"[.]?[0-9][0-9.,]*({_GROUP_MARK}[0-9]{{3}})*([.,][0-9]*)?([eE][+-]?[0-9]+)?"
NUMBER = f"0[xX][0-9a-fA-F]+|[+-]?{_DIGITS}( ?[A-Za-zµ]{{1,6}})?"
_LOAD, _ATOMIC = r"loads?|read|ldg?([._]\w+)*", r"atomics?|atomg?([._]\w+)*|atomic[ _]?add"
_PLAUSIBLE_CYCLES = (10, 5000)  # The median latency of any level of any GPU lies well within this.
_IN_CYCLES = "Give SM cycles per operation, or the SM clock, as in --columns cycles=2:ns@1410MHz."


def require(cells: pd.Series, good: Any, problem: str) -> None:
    """Refuse the first cell that is not good."""
    if not np.all(good):
        row, cell = next(cells.iloc[int(np.argmin(good)) :].items())
        raise InputError(f"row {row}, column {cells.name!r}: {cell[:40]!r} {problem}")


def operations(cells: pd.Series) -> Ints:
    """Indices into OPERATIONS."""
    is_load, is_atomic = (cells.str.fullmatch(names, case=False) for names in (_LOAD, _ATOMIC))
    require(cells, is_load | is_atomic, "is neither `load` nor `atomic`")
    return np.array(is_atomic, np.int64)


def integers(cells: pd.Series, may_be_bare_hex: bool = False) -> Ints:
    # One word among decimal numbers is an error, and no reason to read them all as hex.
    texts = cells.drop_duplicates().str.lower()
    is_hex = texts.str.contains("[a-df]").sum() > 1 and texts.str.fullmatch("[0-9a-f]+").all()
    readings, units = _numbers("0x" + cells if may_be_bare_hex and is_hex else cells)
    values = min(readings, key=lambda found: np.any(found % 1))
    require(cells, (values >= 0) & (values % 1 == 0) & (units == ""), "is not a whole number")
    require(cells, values < 2**53, "is too large")
    return values.astype(np.int64)


def sizes(cells: pd.Series, column: Column, cycles: Floats) -> Ints:
    """In bytes, from the unit in each cell or else the column's."""
    readings, units = _numbers(cells)
    bare = (units == "").to_numpy()
    units = units.mask(bare, column.unit)
    if "i" in column.unit:  # The column's KiB says that a cell's MB counts in 1024s too.
        units = units.str.replace(r"^([kmg])b?$", r"\1ib", regex=True)
    factors = np.where(bare & bool(column.factor), column.factor or 0, units.map(BYTES_PER_UNIT))
    require(cells, factors > 0, "has an ambiguous unit. Use B, KiB, MiB or GiB, or --columns.")
    if not cells.str.contains(".", regex=False).all():
        clear = (factors == 1) | (readings[0] == readings[-1])
        require(cells, clear, "is ambiguous: its mark may be a decimal point, or group thousands")
    values = min(readings, key=lambda found: np.any(found[factors == 1] % 1))
    require(cells, (factors > 1) | (values % 1 == 0), "is not a whole number of bytes")
    found = np.round(values * factors)
    require(cells, (found > 0) & (found < 2**53), "is not a size")
    if column.factor is None and found.max() < 16 * KIB:
        require(cells, found < found.max(), "is the largest, so the unit is not bytes. Name it.")
    if not column.unit and bare.all():
        require(cells, found >= SECTOR_BYTES, "is no footprint in bytes. Name the unit.")
        tiny = np.sort(cycles[found < KIB])
        if len(tiny) > 2 and tiny[-2] > 1.5 * tiny[0]:
            require(cells, found >= KIB, "cannot be bytes: no cache ends below 1 KiB.")
    return np.asarray(found.astype(np.int64))


def latencies(cells: pd.Series, column: Column) -> Floats:
    is_time = column.unit in TIME_UNITS
    require(cells, column.factor or not is_time, f"has the wrong unit, {column.unit}. {_IN_CYCLES}")
    readings, units = _numbers(cells)
    allowed = ("", column.unit) if is_time else CYCLE_UNITS
    require(cells, units.isin(allowed), f"has the wrong unit. {_IN_CYCLES}")
    require(cells, np.isfinite(readings[0]) & (readings[0] > 0), "is not a latency")
    low, high = _PLAUSIBLE_CYCLES
    decimal, grouped = (readings[at] * (column.factor or 1) for at in (0, -1))
    # `1,234` beside `987` is 1234, but `281,375` is no latency in thousands.
    found = grouped if np.any(decimal == grouped) and decimal.min() < low else decimal
    if not low <= (median := np.median(found)) <= high:
        problem = f"has the wrong unit: the median is {median:g}, not {low} to {high} cycles."
        require(cells, (low <= found) & (found <= high), f"{problem} {_IN_CYCLES}")
    return found


def _numbers(cells: pd.Series) -> tuple[list[Floats], pd.Series]:
    """The values under each decimal mark that fits every cell, the smaller first, and the units."""
    codes, distinct = cells.factorize()
    texts = pc.utf8_normalize(pa.array(distinct), "NFKC").to_pandas().str.lower()
    if texts.str.startswith("0x").any():
        texts = texts.str.replace("^0x[0-9a-f]{1,32}$", lambda h: str(int(h[0], 16)), regex=True)
    units = texts.str.replace("\u03bc", "µ").str.replace("^.*[^a-zµ]", "", regex=True)
    texts = texts.str.replace(f"{_GROUP_MARK}([0-9]{{3}})| ?[a-z\u03bc]+$", r"\1", regex=True)
    fits = {}
    for point, group in (".,", ",."):
        whole = f"([0-9]+|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+)"
        number = f"[+-]?({whole}([{point}][0-9]*)?|[{point}][0-9]+)(e[+-]?[0-9]{{1,2}})?"
        fits[point, group] = texts.str.fullmatch(number).to_numpy(bool)[codes]
    require(cells, fits[".", ","] | fits[",", "."], "is not a number")
    require(cells, max(fits.values(), key=np.sum), "is ambiguous: others have another decimal mark")
    plain = [texts.str.replace(g, "").str.replace(p, ".") for p, g in fits if fits[p, g].all()]
    readings = [pa.array(numbers).cast(pa.float64()).to_numpy()[codes] for numbers in plain]
    return sorted(readings, key=np.sum), units.iloc[codes]
