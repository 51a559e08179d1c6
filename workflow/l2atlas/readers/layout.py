"""Where the table in a text starts, and what separates its cells.

Dialect sniffers often take a decimal comma for the separator, so the cells' content decides.
"""

import csv
import re
from collections import Counter
from typing import NamedTuple

from l2atlas.errors import InputError
from l2atlas.readers.headers import CURVE_ROLES, MAP_ROLES, folded, roles_among
from l2atlas.readers.options import ReadOptions

PADDING = " \t\u00a0\ufeff\x1a\"',:"
GROUP_MARKS = " '\u2019_\u00a0\u202f\u2009"
_DIGITS = f"[.]?[0-9][0-9.,]*([{GROUP_MARKS}][0-9]{{3}})*([.,][0-9]*)?([eE][+-]?[0-9]+)?"
NUMBER = f"0[xX][0-9a-fA-F]+|[+-]?{_DIGITS}( ?[A-Za-zµ]{{1,6}})?"


class Layout(NamedTuple):
    separator: str  # A space stands for any run of spaces and tabs.
    lines_above: int
    names: list[str]
    first_row: list[str]


def find_layout(head: list[str], options: ReadOptions) -> Layout:
    """The table lies under a known header, or else it is the most common kind of line."""
    votes: Counter[tuple[str, int, bool]] = Counter()
    starts: dict[tuple[str, int, bool], int] = {}
    for separator in ",;\t| ":
        lines = [_split(line, separator) for line in head]
        header = None
        for at, cells in enumerate(lines):
            numbers = [bool(re.fullmatch(NUMBER, cell)) for cell in cells]
            if not options.columns and not any(numbers[:2]) and _is_header(cells):
                header = at
            elif header is not None and sum(numbers) > 1:
                return Layout(separator, header + 1, lines[header], cells)
            elif any(numbers) and not head[at].lstrip().startswith("#"):
                kind = (separator, 0 if options.has_range else len(cells), numbers[0])
                votes[kind] += (sum(numbers) > 1) * 100 * sum(numbers) // len(cells)
                starts.setdefault(kind, at)
    if not +votes:
        raise InputError("no rows: no line near the start has two numbers")
    kind = votes.most_common(1)[0][0]
    *above, first = (_split(line, kind[0]) for line in head[: starts[kind] + 1])
    return Layout(kind[0], len(above), _likeliest_header(above, first, options), first)


def _is_header(cells: list[str]) -> bool:
    roles = roles_among(cells) if len(cells) > 1 else set()
    return roles.issuperset(MAP_ROLES) or roles.issuperset(CURVE_ROLES)


def _likeliest_header(above: list[list[str]], first: list[str], options: ReadOptions) -> list[str]:
    """Of the lines with a name for each column, the last that has the most known names."""
    given = {folded(name) for name in (*options.where, *(c.name for c in options.columns.values()))}
    fitting = [
        names
        for names in reversed(above)
        if len(names) in (len(first), len(first) - (not first[-1]))
        if not any(re.fullmatch(NUMBER, name) for name in names[:2])
    ]
    return max(fitting, key=lambda n: len(roles_among(n) | given & set(map(folded, n))), default=[])


def _split(line: str, separator: str) -> list[str]:
    line = re.sub(r"^\s*#+", "", line)
    if separator == " ":
        if not re.search(r"\b\d", line):
            line = re.sub(r" (?=[(\[])", "", line)  # `Latency (ns)` is one name.
        line = " ".join(line.split())
    return [cell.strip(PADDING) for cell in next(csv.reader([line], delimiter=separator)) or [""]]
