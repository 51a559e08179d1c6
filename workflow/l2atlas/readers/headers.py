"""Which column holds what, from the names that people give them and from --columns."""

import re
import reprlib
from collections.abc import Mapping, Sequence

from l2atlas.errors import InputError
from l2atlas.readers.options import BYTES_PER_UNIT, RANGE, Column

MAP_ROLES, CURVE_ROLES = {"sm", "address", "cycles"}, {"bytes", "cycles"}
CYCLE_UNITS = ("", "cycles", "cycle", "cyc", "clocks", "clk")
TIME_UNITS = ("ps", "ns", "nsec", "nanoseconds", "us", "µs", "microseconds", "ms", "s", "seconds")
_UNITS = {
    "cycles": (*CYCLE_UNITS, *TIME_UNITS),
    "bytes": (*BYTES_PER_UNIT, "kb", "mb", "gb"),
    "address": ("b", "bytes", "hex"),
}
# The surest names come first. They are compared in lower case, without punctuation or a unit.
_NAMES = {
    "sm": ("sm|smid|smindex|smidx",),
    "address": ("address|addr|offset|byteoffset|lineaddress|lineoffset", "line|pointer|ptr"),
    "op": ("op|operation|optype", "kind|type|access|mode"),
    "rep": ("rep|repeat|repetition", "launch|trial|run|iteration|iter"),
    "bytes": ("|bytes|size|footprint|workingset|(workingset|buffer|data|array)size",),
    "cycles": (
        "(mean|avg)?(cycles|clocks)per(load|access|op|operation)",
        "|cycle|clocks|lat|(mean|avg)?(cycles|latency(per(load|access|op|operation))?)",
        "time|clk",
    ),
}


def unit_in(role: str, name: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub(r"[\W_]per[\W_]+[a-z]+$", "", name.lower()))
    return words[-1] if words and words[-1] in _UNITS.get(role, ()) else ""


def rank(role: str, name: str) -> int | None:
    """How well a name fits a role: 0 is best, and None is not at all. A time comes last."""
    words, unit = re.findall(r"[^\W_]+", name.lower()), unit_in(role, name)
    stems = ["".join(words)] if words else []
    stems += ["".join(words[:-1]).removesuffix("in")] if unit else []
    fits = [i for i, known in enumerate(_NAMES[role]) for s in stems if re.fullmatch(known, s)]
    return min(fits) + len(_NAMES[role]) * (unit in TIME_UNITS) if fits else None


def roles_among(names: Sequence[str]) -> set[str]:
    names = [name for name in names if re.search("[A-Za-z]", name)]
    roles = {role for role in _NAMES if any(rank(role, name) is not None for name in names)}
    return roles | {"address", "cycles"} if slice_columns(names) else roles


def slice_columns(names: Sequence[str]) -> list[int]:
    """Those of the topology experiment's latencies.csv, which has a column for each slice."""
    found = [at for at, name in enumerate(names) if re.fullmatch(r"(?i)slice_\d+", name)]
    return found if len(found) > 1 and all(rank("cycles", n) is None for n in names) else []


def named(column: str, names: Sequence[str]) -> list[int]:
    """The positions of this name, whatever its case and spaces."""
    wanted = column.lower().replace(" ", "")
    return [at for at, name in enumerate(names) if name.lower().replace(" ", "") == wanted]


def positions_of(column: str, names: Sequence[str]) -> list[int]:
    """Of a column that the user has named or numbered, or of a range of columns."""
    number = re.fullmatch(r"([0-9]{1,9})-?", column)
    found = [int(number[1]) - 1] if number else named(column, names)
    if len(found) != 1 or not 0 <= found[0] < len(names):
        raise InputError(f"no single column {column!r} among {len(names)}: {reprlib.repr(names)}")
    return list(range(found[0], len(names))) if RANGE.fullmatch(column) else found


def assign_roles(names: Sequence[str], given: Mapping[str, Column]) -> dict[str, list[int]]:
    """The positions of a map's columns if they are there, and otherwise those of a curve's."""
    chosen = {role: positions_of(column.name, names) for role, column in given.items()}
    if slice_columns(names):
        chosen.setdefault("cycles", slice_columns(names))
    taken = {at for positions in chosen.values() for at in positions}
    if len(taken) < sum(map(len, chosen.values())):
        raise InputError("--columns gives one column two roles")
    free = {at: name for at, name in enumerate(names) if at not in taken}
    present = chosen.keys() | roles_among(list(free.values()))
    if len(chosen.get("cycles", ())) > 1:
        present.add("address")  # Each column can be a line.
    is_map = "bytes" not in chosen and ({"sm", "address"} <= present or "bytes" not in present)
    if absent := (MAP_ROLES if is_map else CURVE_ROLES) - present:
        raise InputError(
            f"no column `{max(absent)}` among {reprlib.repr(names)}. A map needs sm, address and "
            "cycles, and a curve bytes and cycles. Name them, as in --columns bytes=1,cycles=2."
        )
    for role in sorted((MAP_ROLES | {"op", "rep"} if is_map else CURVE_ROLES) - chosen.keys()):
        if ranks := {at: fit for at, name in free.items() if (fit := rank(role, name)) is not None}:
            chosen[role] = [at for at in ranks if ranks[at] == min(ranks.values())]
            if len(rivals := [repr(names[at]) for at in chosen[role]]) > 1:
                both = f"both {rivals[0]} and {rivals[1]} could be `{role}`"
                raise InputError(f"ambiguous: {both}. Choose one with --columns {role}=COLUMN.")
    return chosen
