"""What the user says about a table: `--columns` and `--where`."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from l2atlas.errors import InputError
from l2atlas.sizes import GIB, KIB, MIB

_ROLES = ("sm", "address", "op", "rep", "bytes", "cycles")
BYTES_PER_UNIT = {"": 1, "b": 1, "bytes": 1, "kib": KIB, "mib": MIB, "gib": GIB}
_MICROSECONDS_PER_UNIT = {"ps": 1e-6, "ns": 1e-3, "us": 1.0, "µs": 1.0, "ms": 1e3, "s": 1e6}
RANGE = re.compile(r"[0-9]{1,9}-")  # Every column from the Nth on.


class Column(NamedTuple):
    name: str  # Or a position counted from 1, or a range.
    unit: str = ""
    factor: float | None = None  # Bytes or cycles in one of its numbers, if the user has said.


class ReadOptions(NamedTuple):
    columns: Mapping[str, Column] = {}  # By role.
    where: Mapping[str, str] = {}  # A column, and the value of its series.

    @classmethod
    def parse(cls, columns: Sequence[str] = (), where: Sequence[str] = ()) -> Self:
        # A comma that no further `ROLE=` follows is part of a name.
        items = [item for text in columns for item in re.split(r",(?=\s*\w+\s*=)", text)]
        pairs = _pairs(items, "--columns", "bytes=1:KiB,cycles=2")
        named = {role.lower(): _column(role.lower(), text) for role, text in pairs.items()}
        if "bytes" in named and named.keys() - {"bytes", "cycles"}:
            raise InputError("--columns: a curve has only bytes and cycles, and a map has no bytes")
        return cls(named, _pairs(where, "--where", "gpu=A100"))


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
    if role not in _ROLES:
        raise InputError(f"--columns: {role!r} is none of {', '.join(_ROLES)}")
    if role != "cycles" and RANGE.fullmatch(text.partition(":")[0].strip()):
        raise InputError(f"--columns: only cycles can have a range of columns, not {role}")
    name, colon, unit = (part.strip() for part in text.rpartition(":"))
    if not colon or role not in ("bytes", "cycles"):
        return Column(text)
    size = re.fullmatch(r"([1-9][0-9]{0,9})?([a-z]+)", unit.lower())
    time = re.fullmatch(r"(\w+)@([1-9][0-9]{2,3}(?:\.[0-9]+)?)mhz", unit.lower())
    if role == "bytes" and size and size[2] in BYTES_PER_UNIT:
        return Column(name, size[2], float(size[1] or 1) * BYTES_PER_UNIT[size[2]])
    if role == "cycles" and time and time[1] in _MICROSECONDS_PER_UNIT:
        return Column(name, time[1], _MICROSECONDS_PER_UNIT[time[1]] * float(time[2]))
    if role == unit.lower() == "cycles":
        return Column(name, "cycles", 1.0)
    raise InputError(
        f"--columns: {unit!r} is no unit of {role}. Sizes take B, KiB, MiB, GiB or a multiple such "
        "as 1000B; KB and MB are ambiguous. A time comes with the SM clock, as in ns@1410MHz."
    )
