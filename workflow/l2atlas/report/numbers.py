"""Numbers as people read them. The CSV tables keep the full precision."""

from collections.abc import Sequence

from l2atlas.experiments.findings import Quantity
from l2atlas.sizes import format_size

# Units that `format_value` writes into the number, or that need no word.
SILENT_UNITS = ("", "bytes", "fraction", "count", "boolean", "R2", "r", "ratio", "bits")
_THOUSANDTH = {"s": "ms", "ms": "µs"}


def format_value(value: float, unit: str = "", *, brief: bool = False) -> str:
    """Four significant digits, or three below 10. `brief` drops one more, for sentences.

    A share or a correlation is never rounded to the end of its scale: 99.996% is not 100%.
    """
    if unit == "bytes":
        number, size_unit = format_size(value).split()
        return f"{format_value(float(number), brief=True) if brief else number} {size_unit}"
    if unit == "boolean":
        return "yes" if value else "no"
    if unit == "fraction":
        places = 0 if brief and not 0 < abs(value) < 0.1 else 1
        return _short_of_ends(100 * value, places, ends=(0, 100)) + "%"
    if unit == "ratio" and abs(value) < 10:
        return f"{value:.{2 if brief or value > 1 else 3}f}x"
    if unit in ("r", "R2") and brief:
        return _short_of_ends(value, 3, ends=(-1, 1))
    suffix, separator = "x" * (unit == "ratio"), "," * brief
    if float(value).is_integer():
        return f"{int(value):{separator}}{suffix}"
    if abs(value) < 1e-4:
        return f"{value:.1e}"
    if 0.99 < abs(value) < 1:
        return _short_of_ends(value, 5, ends=(-1, 1))
    digits = (4 if abs(value) >= 10 else 3) - brief
    return f"{value:{separator}.{_places(value, digits)}f}{suffix}"


def _short_of_ends(value: float, places: int, ends: Sequence[int]) -> str:
    distance = min(abs(value - end) for end in ends)
    return f"{value:z.{max(places, _places(distance, 1))}f}"


def _places(value: float, digits: int) -> int:
    """The decimal places that hold this many significant digits."""
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return max(0, digits - 1 - exponent)


def format_range(values: Sequence[float], unit: str, *, brief: bool = True) -> str:
    """As "24 to 32 cycles", or "24 cycles" if both ends read the same."""
    if brief and unit in _THOUSANDTH and 0 < max(map(abs, values)) < 0.1:
        return format_range([1e3 * value for value in values], _THOUSANDTH[unit])
    low, text = (format_value(end(values), unit, brief=brief) for end in (min, max))
    if low != text:
        low = low.removesuffix(f" {text.rpartition(' ')[2]}")  # "24 to 29 MiB".
        text = f"{low} {'or' if unit == 'boolean' else 'to'} {text}"
    return text if unit in SILENT_UNITS else f"{text} {unit}"


def format_quantities(quantities: Sequence[Quantity], *, brief: bool = True) -> str:
    """The range of their values. Empty if none has a value."""
    values = [quantity.value for quantity in quantities if quantity.value is not None]
    if not values:
        return ""
    open_ended = any(quantity.low is not None and quantity.high is None for quantity in quantities)
    return "at least " * open_ended + format_range(values, quantities[0].unit, brief=brief)


def format_estimate(quantity: Quantity) -> str:
    """The value, with its interval if that shows at this precision."""
    text = format_quantities([quantity], brief=False)
    if quantity.low is None or quantity.high is None:
        return text
    low, high = (format_value(end, quantity.unit) for end in (quantity.low, quantity.high))
    return text if low == high else f"{text} [{low}, {high}]"
