"""What people call the columns of a map or a curve, and the units that they add to the names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from l2atlas.errors import InputError
from l2atlas.readers.options import BYTES_PER_TYPED_UNIT, NamedColumn, position_in

MAP_ROLES, CURVE_ROLES = ("sm", "address", "cycles"), ("bytes", "cycles")

# For each role, the surest names and then those that count only if no surer one is there.
# They are compared in lower case, without punctuation or a unit.
_NAMES = {
    "sm": ("sm|smid|smindex|smidx",),
    "address": ("address|addr|offset|byteoffset|lineaddress|lineoffset", "line|pointer|ptr"),
    "op": ("op|operation|optype", "kind|type|access|mode"),
    "rep": ("rep|repeat|repetition", "launch|trial|run|iteration|iter"),
    "cycles": (
        "(mean|avg)?(cycles|clocks)per(load|access|op|operation)",
        "cycles|cycle|clocks|latency|lat|meanlatency|avglatency|meancycles|avgcycles"
        "|(mean|avg)?latencyper(load|access|op|operation)",
        "time|clk",
    ),
    "bytes": ("bytes|size|footprint|workingset|workingsetsize|buffersize|datasize|arraysize",),
}
CYCLE_UNITS = ("", "cycles", "cycle", "cyc", "clocks", "clk")
TIME_UNITS = ("ps", "ns", "nsec", "nanoseconds", "us", "µs", "microseconds", "ms", "s", "seconds")
UNCLEAR_SIZE_UNITS = ("kb", "mb", "gb")  # People mean 1000 or 1024.
_UNITS = {
    "cycles": (*CYCLE_UNITS, *TIME_UNITS),
    "bytes": (*BYTES_PER_TYPED_UNIT, *UNCLEAR_SIZE_UNITS),
    "address": ("b", "bytes", "hex"),
}
_LETTER = re.compile("[A-Za-z]")
_SLICE = "slice_"  # With its number, as in the topology experiment's latencies.csv.


class HeaderError(InputError):
    """The header does not say which column holds what."""


@dataclass(frozen=True)
class Heading:
    position: int
    name: str
    unit: str = ""
    rank: int = 0  # Lower is a surer match.
    factor: float | None = None  # Bytes or cycles in one of its numbers, if the user has said.
    width: int = 1  # Columns from `position` on that all hold latencies.

    @property
    def positions(self) -> range:
        return range(self.position, self.position + self.width)


def roles_among(names: Sequence[str]) -> set[str]:
    roles = {role for role in _NAMES if candidates(role, names)}
    return roles | {"address", "cycles"} if slice_columns(names) else roles


def is_header(names: Sequence[str]) -> bool:
    present = roles_among(names)
    return any(present.issuperset(roles) for roles in (MAP_ROLES, CURVE_ROLES))


def slice_columns(names: Sequence[str]) -> Heading | None:
    """Of a table with a row for each SM and a column for each slice."""
    found = [at for at, name in enumerate(names) if re.fullmatch(rf"{_SLICE}\d+", _folded(name))]
    adjacent = len(found) > 1 and found[-1] - found[0] == len(found) - 1
    if adjacent and not candidates("cycles", names):
        return Heading(found[0], names[found[0]].strip(), width=len(found))
    return None


def position_of(column: str, names: Sequence[str]) -> int:
    """Of a column that the user has named, or numbered from 1."""
    position = position_in(column)
    matches = positions_named(column, names) if position is None else [position]
    if len(matches) > 1:
        raise InputError(
            f"ambiguous: {len(matches)} columns are named {column!r}. Give a position."
        )
    if not matches or not 0 <= matches[0] < len(names):
        raise InputError(f"no column {column!r} among the {len(names)}: {quoted(names, 12)}")
    return matches[0]


def positions_named(column: str, names: Sequence[str]) -> list[int]:
    return [at for at, name in enumerate(names) if _folded(name) == _folded(column)]


def assign_roles(names: Sequence[str], named: Mapping[str, NamedColumn]) -> dict[str, Heading]:
    """The columns of a map if they are there, and otherwise those of a curve."""
    chosen = {role: _named_heading(role, column, names) for role, column in named.items()}
    if "cycles" not in chosen and (slices := slice_columns(names)):
        chosen["cycles"] = slices
    taken = [at for heading in chosen.values() for at in heading.positions]
    if len(set(taken)) < len(taken):
        raise InputError("--columns gives one column two roles")
    free = list(names)
    for position in taken:
        free[position] = ""
    present = chosen.keys() | roles_among(free)
    if "cycles" in chosen and chosen["cycles"].width > 1:
        present.add("address")  # Each column can be a line.
    is_map = "bytes" not in chosen and ({"sm", "address"} <= present or "bytes" not in present)
    if absent := [role for role in (MAP_ROLES if is_map else CURVE_ROLES) if role not in present]:
        raise HeaderError(
            f"no column {' or '.join(f'`{role}`' for role in absent)} among {quoted(names, 12)}. A "
            "map needs sm, address and cycles, and a capacity curve bytes and cycles."
        )
    for role in (*MAP_ROLES, "op", "rep") if is_map else CURVE_ROLES:
        if role not in chosen and (found := candidates(role, free)):
            chosen[role] = _surest(role, found)
    return chosen


def candidates(role: str, names: Sequence[str]) -> list[Heading]:
    """The surest first."""
    found = []
    for position, name in enumerate(names):
        if not _LETTER.search(name):
            continue  # A wide row of numbers is searched for a header too.
        words = _words(name)
        readings = [("".join(words), "bytes" if role == "bytes" and words == ["bytes"] else "")]
        if unit := _unit_in(role, name):
            stem = "".join(word for word in words[:-1] if word != "in")
            # A bare `ns` is a latency and a bare `KiB` a size, but `bytes` is no address.
            readings.append((stem or (role if role in CURVE_ROLES else ""), unit))
        matches = [
            Heading(position, name.strip(), unit, rank + len(_NAMES[role]) * (unit in TIME_UNITS))
            for stem, unit in readings
            for rank, known in enumerate(_NAMES[role])
            if re.fullmatch(known, stem)
        ]
        found += matches[:1]
    return sorted(found, key=lambda heading: heading.rank)


def _surest(role: str, found: list[Heading]) -> Heading:
    first, *others = found
    if others and others[0].rank == first.rank:
        raise HeaderError(
            f"ambiguous header: both {first.name!r} and {others[0].name!r} could be `{role}`."
        )
    return first


def _named_heading(role: str, named: NamedColumn, names: Sequence[str]) -> Heading:
    position = position_of(named.column, names)
    heading = Heading(position, names[position].strip(), _unit_in(role, names[position]))
    if named.unit:
        heading = replace(heading, unit=named.unit, factor=named.factor)
    return replace(heading, width=len(names) - position) if named.onwards else heading


def _unit_in(role: str, name: str) -> str:
    words = _words(name)
    if len(words) > 2 and words[-2] == "per":  # As in `ns_per_load`.
        words = words[:-2]
    return words[-1] if words and words[-1] in _UNITS.get(role, ()) else ""


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _folded(name: str) -> str:
    return name.strip(" \t\"'").lower().replace(" (", "(").replace(" [", "[")


def quoted(texts: Sequence[str], most: int = 6) -> str:
    """The first few, for a message."""
    return ", ".join(repr(text[:40]) for text in texts[:most]) + ", ..." * (len(texts) > most)
