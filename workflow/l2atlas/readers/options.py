"""What the user says about a table: `--columns` and `--where`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

from l2atlas.errors import InputError
from l2atlas.sizes import GIB, KIB, MIB

ROLES = ("sm", "address", "op", "rep", "bytes", "cycles")
BYTES_PER_TYPED_UNIT = {"": 1, "b": 1, "bytes": 1, "kib": KIB, "mib": MIB, "gib": GIB}
_MICROSECONDS_PER_UNIT = {"ps": 1e-6, "ns": 1e-3, "us": 1.0, "µs": 1.0, "ms": 1e3, "s": 1e6}
_UNIT_HELP = {
    "bytes": "B, KiB, MiB, GiB or a multiple such as 1000B. KB and MB are ambiguous",
    "cycles": "cycles, or a time with the SM clock, such as ns@1410MHz",
}


@dataclass(frozen=True)
class NamedColumn:
    column: str  # A name, or a position counted from 1.
    onwards: bool = False  # With all the columns after it.
    unit: str = ""
    factor: float = 1.0  # Bytes or cycles in one of the column's numbers.


@dataclass(frozen=True)
class ReadOptions:
    columns: dict[str, NamedColumn] = field(default_factory=dict)  # By role.
    where: dict[str, str] = field(default_factory=dict)  # A column, and the value of its series.

    @classmethod
    def parse(cls, columns: Sequence[str] = (), where: Sequence[str] = ()) -> Self:
        # A comma that no further `ROLE=` follows is part of a name.
        items = [item for text in columns for item in re.split(r",(?=\s*\w+\s*=)", text)]
        named = {}
        for role, text in _pairs(items, "--columns", "bytes=1:KiB,cycles=2", str.lower).items():
            if role.lower() not in ROLES:
                raise InputError(f"--columns: {role!r} is none of {', '.join(ROLES)}")
            named[role.lower()] = _named_column(role.lower(), text)
        if "bytes" in named and named.keys() - {"bytes", "cycles"}:
            raise InputError("--columns: a curve has only bytes and cycles, and a map has no bytes")
        return cls(named, _pairs(where, "--where", "gpu=A100"))

    def names(self) -> list[str]:
        """The columns that only a header can point to."""
        given = [*(named.column for named in self.columns.values()), *self.where]
        return [column for column in given if position_in(column) is None]


def position_in(column: str) -> int | None:
    """Counted from 0, if the user gave a position."""
    return int(column) - 1 if re.fullmatch(r"[0-9]{1,9}", column) else None


def _pairs(
    items: Sequence[str], option: str, example: str, compared_as: Callable[[str], str] = str
) -> dict[str, str]:
    pairs, seen = {}, set()
    for item in items:
        key, _, value = (part.strip() for part in item.partition("="))
        if not (key and value):
            raise InputError(f"{option}: {item!r} is not of the form {example}")
        if compared_as(key) in seen:
            raise InputError(f"{option}: {key!r} is given twice")
        seen.add(compared_as(key))
        pairs[key] = value
    return pairs


def _named_column(role: str, text: str) -> NamedColumn:
    column, colon, unit = (part.strip() for part in text.rpartition(":"))
    if not colon or role not in _UNIT_HELP:
        column, unit = text, ""
    onwards = bool(re.fullmatch(r"[0-9]+-", column))
    if onwards and role != "cycles":
        raise InputError(f"--columns: only cycles can have a range of columns, not {role}")
    unit, factor = _unit(role, unit) if unit else ("", 1.0)
    return NamedColumn(column[:-1] if onwards else column, onwards, unit, factor)


def _unit(role: str, text: str) -> tuple[str, float]:
    size = re.fullmatch(r"([1-9][0-9]{0,9})?([a-z]+)", text.lower())
    time = re.fullmatch(r"(\w+)@([1-9][0-9]{2,3}(?:\.[0-9]+)?)mhz", text.lower())
    if role == "bytes" and size and size[2] in BYTES_PER_TYPED_UNIT:
        return size[2], float(size[1] or 1) * BYTES_PER_TYPED_UNIT[size[2]]
    if role == "cycles" and time and time[1] in _MICROSECONDS_PER_UNIT:
        return time[1], _MICROSECONDS_PER_UNIT[time[1]] * float(time[2])
    if role == "cycles" and text.lower() == "cycles":
        return "cycles", 1.0
    raise InputError(f"--columns: the unit of {role} is not {text!r}, but {_UNIT_HELP[role]}")
