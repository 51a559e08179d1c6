"""Where the table in a text starts, and what separates its cells, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from l2atlas.errors import InputError
from l2atlas.readers.headers import is_header, positions_named, roles_among
from l2atlas.readers.tables import PADDING

BLANKS = " "  # As a separator: any run of spaces and tabs.
_SEPARATORS = (",", ";", "\t", "|", BLANKS)
# What looks like a number, perhaps with a unit. Whether it is one is decided later.
_DIGITS = "[0-9.,'\u2019_]*[0-9]([ \u00a0\u202f\u2009][0-9]{3})*([.,][0-9]*)?"
NUMBER = f"(0[xX][0-9a-fA-F]+|[+-]?{_DIGITS}([eE][+-]?[0-9]+)?( ?[A-Za-zµ]{{1,6}})?)"


@dataclass(frozen=True)
class TextLayout:
    lines_above: int  # The rows, with the header if there is one.
    separator: str
    names: list[str]
    width: int  # Cells in a row.
    starts_with_number: bool = False


def layout_by_header(lines: list[str]) -> TextLayout:
    """Under the line that names a map's or a curve's columns; failing that, the most like it."""
    readings = [
        (row, separator, _split_line(line, separator))
        for separator in _SEPARATORS
        for row, line in enumerate(lines, start=1)
        if line.strip()
    ]
    # A title may name the columns too, but has no row of numbers right below it.
    headers = (r for r in readings if is_header(r[2]) and _is_data(_first_below(lines, *r[:2])))
    row, separator, names = next(headers, None) or max(
        readings, key=lambda reading: len(roles_among(reading[2]))
    )
    below = _first_below(lines, row, separator)
    # Programs often print a separator after each cell, but not after the header's last.
    width = len(names) if "".join(below[len(names) :]).strip() else max(len(names), len(below))
    return TextLayout(row, separator, names, width)


def layout_by_numbers(lines: list[str], wanted: Sequence[str], *, ragged: bool) -> TextLayout:
    """The rows are the most common kind of line with numbers. `wanted` are names in the header."""
    votes: Counter[tuple[str, int, bool]] = Counter()
    first: dict[tuple[str, int, bool], tuple[int, int]] = {}
    for separator in _SEPARATORS:
        for row, line in enumerate(lines):
            numbers = [_is_number(cell) for cell in _split_line(line, separator)]
            if sum(numbers) > 1 and not line.lstrip().startswith("#"):
                kind = (separator, 0 if ragged else len(numbers), numbers[0])
                votes[kind] += 100 * sum(numbers) // len(numbers)
                first.setdefault(kind, (row, len(numbers)))
    if not votes:
        raise InputError("no line near the start has two numbers")
    separator, _, starts_with_number = kind = votes.most_common(1)[0][0]
    row, width = first[kind]
    # A damaged first row must be refused, and not pass for a title.
    while row and _is_like_a_row(lines[row - 1], separator, width, starts_with_number):
        row -= 1
    names = _header_among(lines[:row], separator, width, wanted)
    return TextLayout(row, separator, names, width, starts_with_number)


def _split_line(line: str, separator: str) -> list[str]:
    line = line.lstrip().lstrip("#") if line.lstrip().startswith("#") else line
    line = line.strip("\r\n")
    if separator == BLANKS:
        line = " ".join(line.split())
        if not re.search(r"\b\d", line):
            line = re.sub(r" (?=[(\[])", "", line)  # `Latency (ns)` is one name.
    return next(csv.reader([line], delimiter=separator))


def _is_like_a_row(line: str, separator: str, width: int, starts_with_number: bool) -> bool:
    cells = _split_line(line, separator)
    return len(cells) == width and any(map(_is_number, cells[: 1 if starts_with_number else None]))


def _header_among(lines: list[str], separator: str, width: int, wanted: Sequence[str]) -> list[str]:
    """Of the lines with a name for each column, the last that has the most known ones."""
    splits = [_split_line(line, separator) for line in reversed(lines)]
    fitting = [
        names
        for names in splits
        if width - 1 <= len(names) <= width
        and len(names) > 1
        and not any(map(_is_number, names[:2]))
        if len(names) == width or separator != BLANKS
    ]
    return max(
        fitting,
        key=lambda names: (
            sum(bool(positions_named(name, names)) for name in wanted),
            len(roles_among(names)),
        ),
        default=[],
    )


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.strip(PADDING)))


def _is_data(cells: list[str]) -> bool:
    return len(cells) > 1 and bool(re.search(r"\d", "".join(cells))) and not is_header(cells)


def _first_below(lines: list[str], row: int, separator: str) -> list[str]:
    line = next((line for line in lines[row:] if re.match(r"[^#\w]*\w", line)), "")
    return _split_line(line, separator)
