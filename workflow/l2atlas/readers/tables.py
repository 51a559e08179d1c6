"""A text or Parquet file as a DataFrame of strings, indexed by the row that an editor shows."""

import csv
import io
import re
from collections import Counter
from json import detect_encoding
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from l2atlas.arrays import Ints
from l2atlas.errors import InputError
from l2atlas.readers.cells import NUMBER
from l2atlas.readers.headers import CURVE_ROLES, MAP_ROLES, named, roles_among
from l2atlas.readers.options import RANGE, ReadOptions
from l2atlas.sizes import GIB

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = GIB, 20_000_000, 20_000
_HEAD_CHARACTERS, _HEAD_LINES = 1 << 19, 250  # The part in which the table must start.
_PADDING = " \t\u00a0\ufeff\x1a\"',:"
# A spreadsheet's `#N/A`, `#DIV/0!` or `#NAME?` is a damaged cell, and no comment.
_COMMENT = r'^[ \t]*"?#(?!N/A|[A-Z][A-Z/0]+[!?]).*'


def refuse_if_too_large(size: int = 0, rows: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS or columns > MAX_COLUMNS:
        limits = f"{MAX_BYTES // GIB} GiB, {MAX_ROWS:,} readings and {MAX_COLUMNS:,} columns"
        raise InputError(f"too large: the limit is {limits}. A map needs only a thousand lines.")


def read_table(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, list[int]]:
    """Also returns the lines that were skipped for being unlike the rows, as --columns allows."""
    refuse_if_too_large(path.stat().st_size)
    if (content := path.read_bytes()).startswith(b"PAR1"):
        return _read_parquet(pq.ParquetFile(pa.BufferReader(content))), []
    text = io.TextIOWrapper(io.BytesIO(content), detect_encoding(content), "replace").read()
    refuse_if_too_large(rows=text.count("\n") - _HEAD_LINES)
    head = text[:_HEAD_CHARACTERS].split("\n")[:_HEAD_LINES]
    if "\0" in "".join(head[:5]):
        raise InputError("not a Parquet, CSV or TSV file. Unpack it, or export it as CSV.")
    ragged = any(RANGE.fullmatch(column.name) for column in options.columns.values())
    separator, above, names, first = _layout(head, options, ragged)

    body = _cleaned(text.split("\n", above)[-1], separator, options)
    # Programs often print a separator after each cell, but not after the header's last.
    width = len(names) if names and first[-1] else max(len(names), len(first))
    if ragged:  # The short rows are padded.
        lines = body.split("\n")
        width = 1 + max(line.count(separator) for line in lines)
        refuse_if_too_large(rows=(width - 1) * len(lines))
        body = "\n".join(line + separator * (width - 1 - line.count(separator)) for line in lines)
    refuse_if_too_large(columns=width)
    numbered = [*names, *map(str, range(len(names) + 1, width + 1))][:width]
    table, others = _parse(body, separator, numbered, above)

    if options.columns:
        # A row has a number, and starts with one if the first row does. Blank rows are no warning.
        leading = table.iloc[:, :1] if re.fullmatch(NUMBER, first[0]) else table
        is_row = leading.apply(lambda cells: cells.str.fullmatch(NUMBER)).any(axis=1)
        is_row |= (leading == "").all(axis=1)
        return table[is_row], sorted([*others, *table.index[~is_row]])
    if others and names:
        raise InputError(
            f"row {min(others)} has {others[min(others)]} cells and the header has {width}: a cell "
            "is missing, a number holds the separator, or it is no row. --columns skips such lines."
        )
    return table, []


def _read_parquet(file: Any) -> pd.DataFrame:
    refuse_if_too_large(rows=file.metadata.num_rows, columns=file.metadata.num_columns)
    batches, size = [], 0
    for batch in file.iter_batches(4096):  # A small file can decode to gigabytes.
        refuse_if_too_large(size := size + batch.nbytes)
        batches.append(batch)
    table = pa.Table.from_batches(batches, file.schema_arrow)
    return _frame(table, 1 + np.arange(len(table)))


def _layout(
    head: list[str], options: ReadOptions, ragged: bool
) -> tuple[str, int, list[str], list[str]]:
    """The separator, the number of lines above the first row, the column names, and that row.

    The table lies under a known header, or else it is the most common kind of line. Dialect
    sniffers often take a decimal comma for the separator, so the cells' content decides.
    """
    votes: Counter[tuple[str, int, bool]] = Counter()
    starts: dict[tuple[str, int, bool], int] = {}
    for separator in ",;\t| ":
        header = None
        for at, line in enumerate(head):
            cells = _split(line, separator)
            numbers = [bool(re.fullmatch(NUMBER, cell)) for cell in cells]
            may_be_header = len(cells) > 1 and not options.columns and not any(numbers[:2])
            roles = roles_among(cells) if may_be_header else set()
            if roles >= MAP_ROLES or roles >= CURVE_ROLES:
                header = at
            elif header is not None and sum(numbers) > 1:
                return separator, header + 1, _split(head[header], separator), cells
            elif sum(numbers) and not line.lstrip().startswith("#"):
                kind = (separator, 0 if ragged else len(cells), numbers[0])
                votes[kind] += (sum(numbers) > 1) * 100 * sum(numbers) // len(cells)
                starts.setdefault(kind, at)
    if not +votes:
        raise InputError("no rows: the file is empty, or no line near its start has two numbers")
    kind = votes.most_common(1)[0][0]
    *above, first = (_split(line, kind[0]) for line in head[: starts[kind] + 1])

    # Of the lines with a name for each column, the last that has the most known names is taken.
    given = [*options.where, *(column.name for column in options.columns.values())]
    headers = [
        names
        for names in reversed(above)
        if len(names) in (len(first), len(first) - (not first[-1]))
        if not any(re.fullmatch(NUMBER, name) for name in names[:2])
    ]
    known = [len(roles_among(n)) + sum(bool(named(name, n)) for name in given) for n in headers]
    return kind[0], len(above), headers[int(np.argmax(known))] if headers else [], first


def _split(line: str, separator: str) -> list[str]:
    line = re.sub(r"^\s*#+", "", line)
    if separator == " ":
        if not re.search(r"\b\d", line):
            line = re.sub(r" (?=[(\[])", "", line)  # `Latency (ns)` is one name.
        line = " ".join(line.split())
    return [cell.strip(_PADDING) for cell in next(csv.reader([line], delimiter=separator)) or [""]]


def _cleaned(body: str, separator: str, options: ReadOptions) -> str:
    """The same lines, without comments or alignment."""
    multiline_cell = re.escape(separator) + r'"[^"\n]*\n[^"]*"'
    uncommented = re.sub(f"(?m)({multiline_cell})|{_COMMENT}", r"\1", body) if "#" in body else body
    body = uncommented if uncommented.strip() else body  # Every row has a label such as `#1`.
    if separator == " ":
        body = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", body))
    if options.columns:  # An unpaired quote in a progress line would swallow the rows below it.
        body = re.sub(r'(?m)^([^"\n]*)"([^"\n]*)$', r"\1\2", body)
    return body


def _parse(
    body: str, separator: str, names: list[str], above: int
) -> tuple[pd.DataFrame, dict[int, int]]:
    """Also returns the number of cells in each line that has another width and is not blank."""
    skipped: dict[Any, str] = {}  # The handler records each such line, and answers "skip".
    parsing = pa.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    parsing.invalid_row_handler = lambda row: skipped.setdefault(row, "skip")
    reading = pa.csv.ReadOptions(column_names=names, use_threads=False)  # Threads number no rows.
    as_text = pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    table = pa.csv.read_csv(pa.BufferReader(f"{body}\n".encode()), reading, parsing, as_text)
    rows = 1 + np.delete(np.arange(len(table) + len(skipped)), [row.number - 1 for row in skipped])
    if len(rows) and str(table.column(-1)[-1]).endswith("\n"):
        raise InputError(f"row {above + rows[-1]} opens a quote that is never closed")
    others = [row for row in skipped if row.text.strip(_PADDING + separator)]
    return _frame(table, above + rows), {above + row.number: row.actual_columns for row in others}


def _frame(table: Any, rows: Ints) -> pd.DataFrame:
    texts = pa.table({str(at): _as_text(column) for at, column in enumerate(table.columns)})
    return pd.DataFrame(texts.to_pandas()).set_axis(table.column_names, axis=1).set_axis(rows)


def _as_text(column: Any) -> Any:
    try:
        return pc.utf8_trim(column.cast(pa.string()).fill_null(""), _PADDING)
    except pa.ArrowException:  # A list or a blob in a Parquet file matters only if it is needed.
        return [""] * len(column)
