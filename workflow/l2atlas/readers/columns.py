"""From a table to the columns of a map or a curve, with no cell missing."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from l2atlas.errors import InputError
from l2atlas.readers.headers import Heading
from l2atlas.readers.tables import (
    Column,
    Table,
    is_empty,
    is_numeric,
    refuse_if_too_large,
    to_mask,
)

PLACE = "place"  # Beside the roles: which of a range of columns each latency stood in.


def columns_by_role(table: Table, headings: dict[str, Heading]) -> dict[str, Column]:
    """A row with a range of latencies becomes one entry for each."""
    cells = {role: table.cells(heading.position) for role, heading in headings.items()}
    empty = {role: is_empty(values) for role, values in cells.items()}
    kept = ~(np.all(list(empty.values()), axis=0) | _repeats_header(cells, headings))
    if not kept.any():
        raise InputError("no rows below the header, but for blank ones")
    for role, heading in headings.items():
        if len(missing := table.rows[kept & empty[role]]):
            more = f", as in {len(missing) - 1} more rows" if len(missing) > 1 else ""
            raise InputError(f"row {missing[0]}: the cell of {heading.name!r} is missing{more}")
    table = table.with_rows(kept)
    columns = {r: Column(headings[r], own.filter(kept), table.rows) for r, own in cells.items()}
    return _with_range(table, columns) if headings["cycles"].width > 1 else columns


def _repeats_header(cells: dict[str, Any], headings: dict[str, Heading]) -> Any:
    """As in files that were joined with `cat`."""
    # A column without a name goes by its number, which a row can hold too.
    if any(is_numeric(cells[role]) or headings[role].name.isdigit() for role in cells):
        return False
    return np.all([to_mask(pc.equal(cells[r], headings[r].name)) for r in cells], axis=0)


def _with_range(table: Table, columns: dict[str, Column]) -> dict[str, Column]:
    heading, count = columns["cycles"].heading, len(table.rows)
    refuse_if_too_large(rows=count * heading.width)
    parts, size = [], 0
    for position in heading.positions:
        parts.append(pc.cast(table.cells(position), pa.string()).fill_null(""))
        refuse_if_too_large(size := size + parts[-1].nbytes)
    latencies = pa.concat_arrays(parts)
    index, places = np.nonzero(~is_empty(latencies).reshape(heading.width, count).T)
    rows = table.rows[index]
    return {
        **{r: Column(c.heading, c.cells.take(index), rows) for r, c in columns.items()},
        "cycles": Column(heading, latencies.take(places * count + index), rows),
        PLACE: Column(heading, pa.array(places), rows),
    }
