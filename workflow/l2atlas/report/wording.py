"""Figures as they stand in a sentence: with their unit, and no more digits than matter."""

from collections.abc import Iterable, Sequence

from l2atlas.experiments.findings import Quantity
from l2atlas.report.numbers import short_of, significant
from l2atlas.sizes import MIB, format_size

_BEFORE = {"R2": "R² ", "r": "r "}
_AFTER = {"fraction": "%", "ratio": "x", "count": "", "bytes": "", "": ""}


def _digits(value: float, unit: str) -> str:
    if unit == "bytes":
        return format_size(_whole_mebibytes(value))
    if unit in _BEFORE:
        return short_of(value, 3, ends=(-1, 1))
    if unit == "fraction":
        return short_of(100 * value, 1 if abs(value) < 0.1 else 0, ends=(0, 100))
    if unit == "ratio":
        return f"{value:,.{0 if value >= 10 else 1 if value >= 3 else 2}f}"
    if float(value).is_integer() or abs(value) >= 10:
        return f"{value:,.0f}"
    return significant(value, 2)


def _whole_mebibytes(size: float) -> float:
    return round(size / MIB) * MIB if size >= 10 * MIB else size


def span(values: Iterable[float], unit: str) -> str:
    """As "R² 0.134 to 0.197" or "24 cycles"."""
    ordered = sorted(values)
    ends = dict.fromkeys(_digits(end, unit) for end in (ordered[0], ordered[-1]))
    if unit in _BEFORE:
        return _BEFORE[unit] + " to ".join(ends)
    if unit == "bytes" and len({end.split()[1] for end in ends}) < len(ends):
        low, high = ends
        return f"{low.split()[0]} to {high}"
    if unit in _AFTER:
        return " to ".join(end + _AFTER[unit] for end in ends)
    return f"{' to '.join(ends)} {unit}"


def span_of(quantities: Sequence[Quantity]) -> str:
    """Empty if none has a value."""
    values = [quantity.value for quantity in quantities if quantity.value is not None]
    return span(values, quantities[0].unit) if values else ""


def time_change(cuts: Sequence[float]) -> str:
    """Shares of time saved, as "12% to 13% less", "71% more" or "1.8% more to 2.5% less"."""
    least, most = min(cuts), max(cuts)
    if least < 0 < most:
        return f"{span([-least], 'fraction')} more to {span([most], 'fraction')} less"
    return f"{span(map(abs, cuts), 'fraction')} {'more' if least < 0 else 'less'}"


def on_dies(outcomes: Sequence[bool]) -> str:
    """As " on all 6 dies" or " on 2 of 6 dies". Empty for one die."""
    if len(outcomes) == 1:
        return ""
    return f" on {'all' if all(outcomes) else f'{sum(outcomes)} of'} {len(outcomes)} dies"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves "SM" and "L2" as they are."""
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return capitalised(text) + "." * (not text.endswith("."))
