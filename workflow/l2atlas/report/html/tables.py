"""Tables for reading: a caption, headings in words, and one rounded figure in each cell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from l2atlas import paths
from l2atlas.config import read_yaml
from l2atlas.experiments.findings import Quantity, Rows
from l2atlas.report.numbers import SILENT_UNITS, format_value, is_lower_bound
from l2atlas.report.wording import capitalised, span

MAX_ROWS = 24
_WIDE_COLUMNS, _FEW_ROWS = 8, 4  # A wider table of so few rows is turned on its side.

_UNIT_OF_ENDING = {
    "bytes": "bytes",
    "mib": "MiB",
    "cycles": "cycles",
    "mhz": "MHz",
    "gb_per_s": "GB/s",
    "seconds": "s",
    "s": "s",
    "ms": "ms",
    "us": "µs",
    "ns": "ns",
}
_IDENTIFIER = re.compile(r"[a-z]+(_[a-z]+)+")


@dataclass(frozen=True)
class PageTable:
    caption: str
    headings: list[str]
    rows: list[list[str]]  # What one would type is between backquotes.
    csv: str = ""  # Relative to the page.
    rows_left_out: int = 0


@cache
def _wording() -> dict[str, Any]:
    return dict(read_yaml(paths.TEMPLATES / "tables.yaml"))


def readable_table(name: str, rows: Rows) -> PageTable:
    """`name` is that of its CSV in results/tables, as "map/fits"."""
    described = _wording()["tables"].get(name, {})
    columns = _wording()["columns"] | described.get("columns", {})
    frame = pd.DataFrame(rows, dtype=object)
    texts = []  # Of each column that is not empty, from its heading down.
    for column, values in frame.head(MAX_ROWS).items():
        entry = columns.get(column, _from_name(str(column)))
        heading, unit = (entry, "") if isinstance(entry, str) else entry
        if any(cells := ["" if pd.isna(value) else _cell(value, unit) for value in values]):
            texts.append([heading, *cells])
    on_its_side = len(texts) > _WIDE_COLUMNS and len(frame) <= _FEW_ROWS
    headings, *body = texts if on_its_side else map(list, zip(*texts, strict=True))
    caption = described.get("caption", _words(name.rpartition("/")[2]))
    return PageTable(caption, headings, body, f"tables/{name}.csv", max(0, len(frame) - MAX_ROWS))


def _from_name(column: str) -> tuple[str, str]:
    """The heading and unit of a column that tables.yaml does not describe."""
    for ending, unit in _UNIT_OF_ENDING.items():
        if column.endswith(f"_{ending}"):
            return _words(column.removesuffix(f"_{ending}")), unit
    return _words(column), "fraction" if "share" in column.split("_") else ""


def _words(name: str) -> str:
    words = re.sub(
        r"\b(sm|gpc|tpc|dram|l[12])(?=s?\b)", lambda m: m[0].upper(), name.replace("_", " ")
    )
    return capitalised(words)


def _cell(value: Any, unit: str) -> str:
    if unit == "code":
        return f"`{value}`"
    if isinstance(value, bool):
        return format_value(value, "boolean")
    if isinstance(value, str):
        return value.replace("_", " ") if _IDENTIFIER.fullmatch(value) else value
    return span([value], unit).removeprefix("R² ").removeprefix("r ")  # The heading says so.


def quantity_table(experiment: str, quantities: Sequence[Quantity]) -> PageTable:
    return PageTable(
        "Every quantity, under its name in the CSV tables and the LaTeX macros. The interval is "
        "95%; for a knee or a step, it is the range over repeats.",
        ["Name", "Value", "Interval"],
        [[f"`{own.name}`", _value(own), _interval(own)] for own in quantities],
        f"tables/{experiment}/quantities.csv",
    )


def _value(quantity: Quantity) -> str:
    if quantity.value is None:
        return "not determined"
    lower_bound = is_lower_bound(quantity.low, quantity.high)
    return "at least " * lower_bound + format_value(quantity.value, quantity.unit) + _unit(quantity)


def _interval(quantity: Quantity) -> str:
    """Empty if it does not show at the value's precision."""
    if quantity.low is None or quantity.high is None:
        return ""
    low, high = (format_value(end, quantity.unit) for end in (quantity.low, quantity.high))
    return "" if low == high else f"{low} to {high}{_unit(quantity)}"


def _unit(quantity: Quantity) -> str:
    return "" if quantity.unit in SILENT_UNITS else f" {quantity.unit}"
