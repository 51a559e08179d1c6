"""Numbers as people spell them: decimal commas, digit groups, hex, and units after them."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.readers import headers
from l2atlas.readers.options import BYTES_PER_TYPED_UNIT
from l2atlas.readers.tables import Column, matches
from l2atlas.sizes import SECTOR_BYTES

_OPERATION_NAMES = (
    re.compile(r"loads?|read|ldg?([._]\w+)*"),
    re.compile(r"atomics?|atomg?([._]\w+)*|atomic[ _]?add"),
)
_GROUPING = "[ '\u2019_\u00a0\u202f\u2009]"  # Marks that are never a decimal point.
_DECIMAL = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?"
_GROUPED = r"\+?[1-9]\d{0,2}(MARK\d{3})+"
# The median latency of any level of any GPU's memory lies well within this.
_PLAUSIBLE_CYCLES = (10, 5000)
_SMALLEST_CURVE_BYTES = 16 << 10
_SMALLEST_CACHE_BYTES, _LEAST_STEP = 1024, 1.5
_IN_CYCLES = (
    "Latency must be in SM cycles per operation, or a time with its SM clock in --columns, such "
    "as cycles=2:ns@1410MHz."
)


def operations(column: Column) -> Ints:
    """Indices into OPERATIONS."""

    def parse(text: str) -> int:
        for index, names in enumerate(_OPERATION_NAMES):
            if names.fullmatch(text.lower()):
                return index
        raise ValueError("is neither `load` nor `atomic`")

    return _parse_distinct(column, parse)


def labels(column: Column) -> Ints:
    """Equal numbers for equal cells, in the order of the cells' values."""
    try:
        return integers(column)
    except InputError:
        texts = sorted(_distinct(column))
        return _parse_distinct(column, {text: i for i, text in enumerate(texts)}.__getitem__)


def integers(column: Column, may_be_bare_hex: bool = False) -> Ints:
    texts = _distinct(column)
    if may_be_bare_hex and _are_bare_hex(texts):
        return _parse_distinct(column, lambda text: int(text, 16))
    mark = _grouping_mark(texts)
    return _parse_distinct(column, lambda text: _whole(_number(text, mark)))


def sizes(column: Column, cycles: Floats) -> Ints:
    """In bytes, from the unit in each cell or else the column's."""
    heading = column.heading

    def split(text: str) -> tuple[str, str]:
        parts = re.fullmatch(r"(?i)(?!0x)(.*?)\s*([kmg]i?b|[kmg]|b|bytes)", text)
        return (parts[1], parts[2].lower()) if parts else (text, heading.unit)

    spelled = [split(text) for text in _distinct(column)]
    in_bytes = [number for number, unit in spelled if unit in ("", "b", "bytes")]
    mark = _grouping_mark(in_bytes)

    def parse(text: str) -> int:
        number, unit = split(text)
        if unit not in BYTES_PER_TYPED_UNIT:
            if "i" not in heading.unit:
                raise ValueError(
                    f"has an ambiguous unit: {unit.upper()} may count in 1000s or 1024s."
                )
            unit = f"{unit[0]}ib"  # The column's KiB says that a cell's MB counts in 1024s too.
        factor = int(
            heading.factor if heading.factor and number == text else BYTES_PER_TYPED_UNIT[unit]
        )
        if factor == 1:
            return _whole(_number(number, mark))
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
            raise ValueError("is ambiguous: its comma may be a decimal point. Give bytes.")
        return round(_number(number, None) * factor)

    found = _parse_distinct(column, parse)
    column.require(found > 0, "is not a size")
    if heading.factor is None:
        has_unit = any(unit for _, unit in spelled)
        _require_likely_sizes(column, found, cycles, has_unit)
    return found


def _require_likely_sizes(column: Column, found: Ints, cycles: Floats, has_unit: bool) -> None:
    if found.max() < _SMALLEST_CURVE_BYTES:
        raise column.error(
            found.argmax(), "is the largest size, so the unit is not bytes. Name it."
        )
    if not has_unit:
        column.require(found >= SECTOR_BYTES, "is no footprint in bytes. Name the unit.")
        tiny = cycles[found < _SMALLEST_CACHE_BYTES]
        if len(tiny) > 2 and np.sort(tiny)[-2] > _LEAST_STEP * tiny.min():
            raise column.error(found.argmin(), "cannot be bytes: no cache ends below 1 KiB.")


def cycles(column: Column) -> Floats:
    if column.heading.unit in headers.TIME_UNITS and column.heading.factor is None:
        raise column.error(0, f"has the wrong unit, {column.heading.unit}. {_IN_CYCLES}")
    is_text = pa.types.is_string(column.cells.type)
    numbers = _with_decimal_points(column) if is_text else column.cells
    found = np.array(np.from_dlpack(pc.cast(numbers, pa.float64(), safe=False)))
    found *= column.heading.factor or 1.0
    column.require(np.isfinite(found) & (found > 0), "is not a latency")
    low, high = _PLAUSIBLE_CYCLES
    if not low <= (median := np.median(found)) <= high:
        raise column.error(
            np.argmax((found < low) | (found > high)),
            f"seems to have the wrong unit: the median is {median:g}, and a GPU takes {low} to "
            f"{high} cycles. {_IN_CYCLES} Divide a window's total by its number of operations.",
        )
    return found


def _with_decimal_points(column: Column) -> Any:
    texts = column.cells
    if matches(texts, _DECIMAL).all():
        return texts
    if column.heading.factor is not None:
        texts = pc.replace_substring_regex(texts, rf"(?i)\s*{column.heading.unit}$", "")
    column.require(
        ~matches(texts, rf"(?i).*\d\s*({'|'.join(headers.TIME_UNITS)})"),
        f"has the wrong unit. {_IN_CYCLES}",
    )
    unit = rf"(?i)\s*({'|'.join(filter(None, headers.CYCLE_UNITS))})$"
    texts = pc.replace_substring_regex(texts, f"{unit}|{_GROUPING}", "")
    column.require(matches(texts, r"[+-]?[\d.,]*\d[.,]?([eE][+-]?\d{1,3})?"), "is not a number")

    point = _decimal_mark(column, texts)
    group = "," if point == "." else "."
    grouped = _GROUPED.replace("MARK", f"[{group}]") + rf"([{point}]\d*)?"
    ungrouped = _DECIMAL.replace(r"\.", f"[{point}]")
    column.require(
        matches(texts, f"{ungrouped}|{grouped}"),
        f"is ambiguous: other rows have {point!r} as their decimal mark",
    )
    return pc.replace_substring(pc.replace_substring(texts, group, ""), point, ".")


def _decimal_mark(column: Column, texts: Any) -> str:
    """`281,375` cannot be a latency in thousands, and `1,234` beside `987` must be."""
    undecided = matches(texts, r"\+?[1-9]\d?[.,]\d{3}")
    commas, points = (matches(texts, rf".*[{m}][^.,]*") & ~undecided for m in ",.")
    if commas.any() or points.any():
        return "," if commas.sum() > points.sum() else "."
    if undecided.all():
        raise column.error(0, "is ambiguous: its mark may be a decimal point, or group thousands")
    return "." if matches(texts, r".*,.*").any() else ","


def _distinct(column: Column) -> list[str]:
    return [str(value) for value in pc.unique(column.cells).to_pylist()]


def _parse_distinct(column: Column, parse: Callable[[str], int]) -> Ints:
    """A column of keys has few distinct cells, so each can be looked at in Python."""
    encoded = pc.dictionary_encode(column.cells, "encode")
    which = np.from_dlpack(encoded.indices).astype(np.intp)
    values = np.zeros(len(encoded.dictionary), np.int64)
    for index, cell in enumerate(encoded.dictionary.to_pylist()):
        try:
            values[index] = parse(str(cell))
        except (ValueError, OverflowError) as error:
            problem = str(error) if isinstance(error, ValueError) else "is too large"
            raise column.error(np.argmax(which == index), problem) from None
    return values[which]


def _are_bare_hex(texts: list[str]) -> bool:
    """A stray word among decimal numbers is an error, and no reason to read them all as hex."""
    lettered = [text for text in texts if re.search("[a-dfA-DF]", text)]
    return len(lettered) > 1 and all(re.fullmatch(r"[0-9a-fA-F]+", text) for text in texts)


def _grouping_mark(texts: list[str]) -> str | None:
    """`1.024` is a whole number only if its point groups digits, but `128.000` may be 128."""
    for mark in ",.":
        marked = [text for text in texts if mark in text]
        whole_parts = [re.sub(rf"[{',.'.replace(mark, '')}]0*$", "", text) for text in marked]
        all_grouped = all(
            re.fullmatch(_GROUPED.replace("MARK", f"[{mark}]"), t) for t in whole_parts
        )
        only_zeros = len(marked) == len(texts) and all(t.endswith(f"{mark}000") for t in marked)
        if marked and all_grouped and not (only_zeros and all(t.count(mark) == 1 for t in marked)):
            return mark
    return None


def _number(text: str, grouping_mark: str | None) -> Decimal:
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,32}", text):
        return Decimal(int(text, 16))
    plain = re.sub(_GROUPING, "", text).replace(grouping_mark or " ", "").replace(",", ".")
    if not re.fullmatch(_DECIMAL, plain):
        raise ValueError("is not a number")
    return Decimal(plain)


def _whole(number: Decimal) -> int:
    if number < 0 or number != number.to_integral_value():
        raise ValueError("is not a whole number of zero or more")
    return int(number)
