"""What the user says about a table: `--columns` and `--where`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from l2atlas.errors import InputError
from l2atlas.sizes import GIB, KIB, MIB

ROLES = ("sm", "address", "op", "rep", "bytes", "cycles")
BYTES_PER_UNIT = {"": 1, "b": 1, "bytes": 1, "kib": KIB, "mib": MIB, "gib": GIB}
_MICROSECONDS_PER_UNIT = {"ps": 1e-6, "ns": 1e-3, "us": 1.0, "µs": 1.0, "ms": 1e3, "s": 1e6}
_UNIT_HELP = {
    "bytes": "B, KiB, MiB, GiB or a multiple such as 1000B. KB and MB are ambiguous",
    "cycles": "cycles, or a time with the SM clock, such as ns@1410MHz",
}


@dataclass(frozen=True)
class Column:
    name: str  # Or a position counted from 1, or `N-` for every column from the Nth on.
    unit: str = ""
    factor: float | None = None  # Bytes or cycles in one of its numbers, if the user has said.


@dataclass(frozen=True)
class ReadOptions:
    columns: dict[str, Column] = field(default_factory=dict)  # By role.
    where: dict[str, str] = field(default_factory=dict)  # A column, and the value of its series.

    @property
    def has_range(self) -> bool:
        return any(is_range(column.name) for column in self.columns.values())

    @classmethod
    def parse(cls, columns: Sequence[str] = (), where: Sequence[str] = ()) -> Self:
        # A comma that no further `ROLE=` follows is part of a name.
        items = [item for text in columns for item in re.split(r",(?=\s*\w+\s*=)", text)]
        pairs = _pairs(items, "--columns", "bytes=1:KiB,cycles=2")
        named = {role.lower(): _column(role, text) for role, text in pairs.items()}
        if "bytes" in named and named.keys() - {"bytes", "cycles"}:
            raise InputError("--columns: a curve has only bytes and cycles, and a map has no bytes")
        return cls(named, _pairs(where, "--where", "gpu=A100"))


def is_range(column: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+-", column))


def _pairs(items: Sequence[str], option: str, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        key, _, value = (part.strip() for part in item.partition("="))
        if not (key and value):
            raise InputError(f"{option}: {item!r} is not of the form {example}")
        if key.lower() in map(str.lower, pairs):
            raise InputError(f"{option}: {key!r} is given twice")
        pairs[key] = value
    return pairs


def _column(role: str, text: str) -> Column:
    if role.lower() not in ROLES:
        raise InputError(f"--columns: {role!r} is none of {', '.join(ROLES)}")
    role = role.lower()
    name, colon, unit = (part.strip() for part in text.rpartition(":"))
    column = Column(name, *_unit(role, unit)) if colon and role in _UNIT_HELP else Column(text)
    if is_range(column.name) and role != "cycles":
        raise InputError(f"--columns: only cycles can have a range of columns, not {role}")
    return column


def _unit(role: str, text: str) -> tuple[str, float]:
    size = re.fullmatch(r"([1-9][0-9]{0,9})?([a-z]+)", text.lower())
    time = re.fullmatch(r"(\w+)@([1-9][0-9]{2,3}(?:\.[0-9]+)?)mhz", text.lower())
    if role == "bytes" and size and size[2] in BYTES_PER_UNIT:
        return size[2], float(size[1] or 1) * BYTES_PER_UNIT[size[2]]
    if role == "cycles" and time and time[1] in _MICROSECONDS_PER_UNIT:
        return time[1], _MICROSECONDS_PER_UNIT[time[1]] * float(time[2])
    if role == "cycles" and text.lower() == "cycles":
        return "cycles", 1.0
    raise InputError(f"--columns: the unit of {role} is not {text!r}, but {_UNIT_HELP[role]}")
