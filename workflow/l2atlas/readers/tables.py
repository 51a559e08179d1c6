"""A text or Parquet file as a DataFrame of strings, indexed by the row that an editor shows."""

import io
import re
from json import detect_encoding
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from l2atlas.arrays import Ints
from l2atlas.errors import InputError
from l2atlas.readers.layout import NUMBER, PADDING, find_layout
from l2atlas.readers.options import ReadOptions
from l2atlas.sizes import GIB

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = GIB, 20_000_000, 20_000
_HEAD_CHARACTERS, _HEAD_LINES = 1 << 19, 250  # The part in which the table must start.
# A spreadsheet's `#N/A`, `#DIV/0!` or `#NAME?` is a damaged cell, and no comment.
_COMMENT = r'^[ \t]*"?#(?!N/A|[A-Z][A-Z/0]+[!?]).*'


def refuse_if_too_large(size: int = 0, rows: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"too large: the limit is {MAX_BYTES // GIB} GiB, {MAX_ROWS:,} readings and "
            f"{MAX_COLUMNS:,} columns. A thousand lines from every SM are enough for a map."
        )


def read_parquet(content: bytes) -> pd.DataFrame:
    file = pq.ParquetFile(pa.BufferReader(content))
    refuse_if_too_large(rows=file.metadata.num_rows, columns=file.metadata.num_columns)
    batches, size = [], 0
    for batch in file.iter_batches(4096):  # A small file can decode to gigabytes.
        refuse_if_too_large(size := size + batch.nbytes)
        batches.append(batch)
    table = pa.Table.from_batches(batches, file.schema_arrow)
    return _frame(table.columns, table.column_names, 1 + np.arange(len(table)))


def read_text(content: bytes, options: ReadOptions) -> tuple[pd.DataFrame, list[int]]:
    """Also returns the lines that were skipped for being unlike the rows, as --columns allows."""
    text = io.TextIOWrapper(io.BytesIO(content), detect_encoding(content), "replace").read()
    refuse_if_too_large(rows=text.count("\n") - _HEAD_LINES)
    head = text[:_HEAD_CHARACTERS].split("\n")[:_HEAD_LINES]
    if "\0" in "".join(head[:5]):
        raise InputError("not a Parquet, CSV or TSV file. Unpack it, or export it as CSV.")
    if not text.strip():
        raise InputError("the file is empty")
    separator, above, names, first = find_layout(head, options)

    body = _cleaned("".join(text.split("\n", above)[above:]), separator, options)
    # Programs often print a separator after each cell, but not after the header's last.
    width = len(names) if names and first[-1] else max(len(names), len(first))
    if options.has_range:  # Rows may then differ in length, so the short ones are padded.
        lines = body.split("\n")
        width = 1 + max(line.count(separator) for line in lines)
        refuse_if_too_large(rows=(width - 1) * len(lines))
        body = "\n".join(line + separator * (width - 1 - line.count(separator)) for line in lines)
    refuse_if_too_large(columns=width)
    numbered = [*names, *map(str, range(len(names) + 1, width + 1))][:width]
    table, others = _parse(body, separator, numbered, above)

    if others and names and not options.columns:
        row, count = next(iter(others.items()))
        cause = "a cell is missing" if count < width else "a number holds the separator"
        raise InputError(
            f"row {row} has {count} cells and the header has {width}: {cause}, or it is no row. "
            "Any --columns, such as cycles=2, skips the lines that are unlike the rows."
        )
    if not options.columns:
        return table, []
    # A row has a number, and starts with one if the first row does. Blank rows are no warning.
    leading = table.iloc[:, :1] if re.fullmatch(NUMBER, first[0]) else table
    is_row = leading.apply(lambda cells: cells.str.fullmatch(NUMBER)).any(axis=1)
    is_row |= (leading == "").all(axis=1)
    return table[is_row], sorted([*others, *table.index[~is_row]])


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
    skipped: list[Any] = []

    def skip(row: Any) -> str:
        skipped.append(row)
        return "skip"

    keys = list(map(str, range(len(names))))
    table = pa.csv.read_csv(
        pa.BufferReader(f"{body}\n".encode()),
        pa.csv.ReadOptions(column_names=keys, use_threads=False),  # Threads do not number rows.
        pa.csv.ParseOptions(
            delimiter=separator, ignore_empty_lines=False, invalid_row_handler=skip
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )
    rows = 1 + np.delete(np.arange(len(table) + len(skipped)), [row.number - 1 for row in skipped])
    if len(rows) and str(table.column(-1)[-1]).endswith("\n"):
        raise InputError(f"row {above + rows[-1]} opens a quote that is never closed")
    others = [row for row in skipped if row.text.strip(PADDING + separator)]
    widths = {above + row.number: row.actual_columns for row in others}
    return _frame(table.columns, names, above + rows), widths


def _frame(columns: list[Any], names: list[str], rows: Ints) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(map(_as_text, columns))))
    return frame.set_axis(names, axis="columns").set_axis(rows)


def _as_text(column: Any) -> Any:
    try:
        return pc.utf8_trim(column.cast(pa.string()).fill_null(""), PADDING).to_pandas()
    except pa.ArrowException:  # A list or a blob in a Parquet file matters only if it is needed.
        return [""] * len(column)
