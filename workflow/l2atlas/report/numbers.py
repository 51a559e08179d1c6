"""Numbers as people read them. The CSV tables keep the full precision."""

from collections.abc import Sequence
from typing import Any

from l2atlas.sizes import format_size

# Units that `format_value` writes into the number, or that need no word.
SILENT_UNITS = ("", "bytes", "fraction", "count", "boolean", "R2", "r", "ratio")


def format_number(value: float) -> str:
    """Four significant digits, or three below 10, and never an exponent above 0.0001."""
    if float(value).is_integer():
        return str(int(value))
    if abs(value) < 1e-4:
        return f"{value:.1e}"
    if 0.99 < abs(value) < 1:
        return short_of(value, 5, ends=(-1, 1))
    return significant(value, 4 if abs(value) >= 10 else 3)


def significant(value: float, digits: int) -> str:
    return f"{value:.{_places(value, digits)}f}"


def short_of(value: float, places: int, ends: Sequence[int]) -> str:
    """Near an end of its scale, with the places that show the gap: it must not round to the end."""
    gap = min(abs(value - end) for end in ends)
    return f"{value:z.{max(places, _places(gap, 1))}f}"


def _places(value: float, digits: int) -> int:
    """The decimal places that hold this many significant digits."""
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return max(0, digits - 1 - exponent)


def format_value(value: float, unit: str) -> str:
    if unit == "fraction":
        return short_of(100 * value, 1, ends=(0, 100)) + "%"
    if unit == "ratio" and 0.99 < value < 1:  # Not a score, whose last digits would matter.
        return short_of(value, 3, ends=(1,)) + "x"
    if unit == "bytes":
        return format_size(value)
    if unit == "boolean":
        return "yes" if value else "no"
    return format_number(value) + "x" * (unit == "ratio")


def format_estimate(row: dict[str, Any]) -> str:
    """A summary row's value, with its interval if that shows at this precision."""
    if row["value"] is None:
        return ""
    value, low, high = (
        None if row[key] is None else format_value(row[key], row["unit"])
        for key in ("value", "low", "high")
    )
    if is_lower_bound(low, high):
        return f"at least {low}"
    return f"{value}" if low is None or low == high else f"{value} [{low}, {high}]"


def format_span(rows: Sequence[dict[str, Any]]) -> str:
    """The range of one quantity over its summary rows."""
    values = [row["value"] for row in rows]
    low, high = (format_value(end(values), rows[0]["unit"]) for end in (min, max))
    open_ended = any(is_lower_bound(row["low"], row["high"]) for row in rows)
    return "at least " * open_ended + (low if low == high else f"{low} to {high}")


def is_lower_bound(low: object, high: object) -> bool:
    return low is not None and high is None


def format_cell(value: Any) -> str:
    if isinstance(value, bool):
        return format_value(value, "boolean")
    if isinstance(value, float):
        return format_number(value)
    return "" if value is None else str(value)


def with_unit(quantity: str, unit: str) -> str:
    return quantity if unit in SILENT_UNITS else f"{quantity} ({unit})"
