"""Numbers as people read them. The CSV tables keep the full precision."""

from collections.abc import Sequence
from math import floor, log10
from typing import Any

_BYTE_UNITS = (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10), ("B", 1))
# Units that `format_value` writes into the number, or that need no word.
_SILENT_UNITS = ("", "bytes", "fraction", "count", "boolean", "R2", "r", "x")


def format_number(value: float) -> str:
    """Four significant digits, or three below 10, and never an exponent above 0.0001."""
    if float(value).is_integer():
        return str(int(value))
    if abs(value) < 1e-4:
        return f"{value:.1e}"
    if 0.99 < abs(value) < 1:
        return f"{value:.5f}"
    digits = 4 if abs(value) >= 10 else 3
    return f"{value:.{max(0, digits - 1 - floor(log10(abs(value))))}f}"


def format_value(value: float, unit: str) -> str:
    if unit == "fraction":
        nearly_whole = 0 < abs(value) < 0.001 or 0.999 < value < 1  # Must not round to 0 or 100.
        return f"{100 * value:z.{2 if nearly_whole else 1}f}%"
    if unit == "bytes":
        name, size = next((pair for pair in _BYTE_UNITS if abs(value) >= pair[1]), _BYTE_UNITS[-1])
        return f"{value / size:.4g} {name}"
    if unit == "boolean":
        return "yes" if value else "no"
    return format_number(value) + "x" * (unit == "x")


def format_estimate(row: dict[str, Any], unit: str) -> str:
    """A summary row's value, with its interval if that shows at this precision."""
    if row["value"] is None:
        return ""
    value, low, high = (
        None if row[key] is None else format_value(row[key], unit)
        for key in ("value", "low", "high")
    )
    if low is not None and high is None:
        return f"at least {low}"
    return f"{value}" if low is None or low == high else f"{value} [{low}, {high}]"


def format_span(values: Sequence[float], unit: str) -> str:
    """The range of one quantity over several dies."""
    low, high = format_value(min(values), unit), format_value(max(values), unit)
    return low if low == high else f"{low} to {high}"


def format_cell(value: Any) -> str:
    if isinstance(value, bool):
        return format_value(value, "boolean")
    if isinstance(value, float):
        return format_number(value)
    return "" if value is None else str(value)


def with_unit(quantity: str, unit: str) -> str:
    return quantity if unit in _SILENT_UNITS else f"{quantity} ({unit})"
