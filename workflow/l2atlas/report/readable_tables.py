"""An experiment's tables for the pages: a caption, plain headings and rounded figures."""

import re
from dataclasses import dataclass
from typing import Any

from l2atlas.experiments.findings import Result, Rows
from l2atlas.report.groups import is_known
from l2atlas.report.labels import in_words
from l2atlas.report.numbers import format_range, format_value
from l2atlas.report.rendering import wording_of
from l2atlas.report.tables import columns_of

MAX_ROWS = 30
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
class ReadableTable:
    name: str  # That of its CSV in results/tables, as "map/fits".
    caption: str
    headings: list[str]
    rows: list[list[str]]  # What one would type is between backquotes.
    rows_left_out: int


def readable_tables(result: Result) -> list[ReadableTable]:
    tables = result.findings.tables.items()
    return [readable_table(f"{result.experiment}/{name}", rows) for name, rows in tables if rows]


def readable_table(name: str, rows: Rows) -> ReadableTable:
    """Empty columns are left out."""
    wording = wording_of("tables")
    described = wording["tables"].get(name, {})
    entries = wording["columns"] | described.get("columns", {})
    columns = []
    for column in columns_of(rows):
        entry = entries.get(column) or _heading_and_unit(column)
        heading, unit = (entry, "") if isinstance(entry, str) else entry
        if any(cells := [_cell(row.get(column), unit) for row in rows[:MAX_ROWS]]):
            columns.append([heading, *cells])
    on_its_side = len(columns) > _WIDE_COLUMNS and len(rows) <= _FEW_ROWS
    headings, *body = columns if on_its_side else map(list, zip(*columns, strict=True))
    caption = described.get("caption") or in_words(name.rpartition("/")[2])
    return ReadableTable(name, caption, headings, body, max(0, len(rows) - MAX_ROWS))


def _heading_and_unit(column: str) -> tuple[str, str]:
    """Of a column that tables.yaml does not describe."""
    for ending, unit in _UNIT_OF_ENDING.items():
        if column.endswith(f"_{ending}"):
            return in_words(column.removesuffix(f"_{ending}")), unit
    return in_words(column), "fraction" if "share" in column.split("_") else ""


def _cell(value: Any, unit: str) -> str:
    if isinstance(value, bool):
        return format_value(value, "boolean")
    if isinstance(value, str):
        if value and unit == "code":
            return f"`{value}`"
        return value.replace("_", " ") if _IDENTIFIER.fullmatch(value) else value
    return format_range([value], unit) if is_known(value) else ""
