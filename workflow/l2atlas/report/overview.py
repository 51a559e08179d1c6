"""The summary's rows arranged for reading: the headline table, and quantities by die."""

from collections.abc import Callable, Sequence
from typing import Any

from l2atlas import paths
from l2atlas.config import read_yaml
from l2atlas.experiments.findings import ALL, Rows
from l2atlas.report.longest_runs import of_longest_runs
from l2atlas.report.numbers import format_estimate, format_span, with_unit

MAX_DIE_COLUMNS = 8

Grid = list[list[str]]  # A header row, then the body.


def _grouped(rows: Rows, key: Callable[[dict[str, Any]], str]) -> dict[str, Rows]:
    groups: dict[str, Rows] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def headline_grid(summary: Rows) -> Grid:
    """A column for each GPU model and origin, with the range over its dies and runs."""
    known = [row for row in summary if row["device"] != ALL and row["value"] is not None]
    columns = _grouped(known, lambda r: f"{r['device'].rpartition('-')[0].upper()}, {r['origin']}")
    header = ["Finding"]
    header += [f"{name} ({_dies(rows)})" for name, rows in columns.items()]

    grid = [header]
    for label, entry in read_yaml(paths.CONFIG / "headlines.yaml").items():
        headline = entry if isinstance(entry, dict) else {"quantities": entry}
        if any(row["quantity"] in headline["quantities"] for row in known):
            grid.append([label, *(_cell(rows, **headline) for rows in columns.values())])
    return grid


def _dies(rows: Rows) -> str:
    count = len({row["device"] for row in rows})
    return f"{count} {'die' if count == 1 else 'dies'}"


def _cell(rows: Rows, quantities: list[str], longest: str | None = None) -> str:
    rows = [row for row in rows if row["quantity"] in (*quantities, longest)]
    shown = of_longest_runs(rows, longest)
    by_quantity = _grouped(shown, lambda row: row["quantity"])
    text = " / ".join(_span(by_quantity.get(name)) for name in quantities)
    return text if _dies(shown) == _dies(rows) else f"{text} ({_dies(shown)})"


def _span(rows: Rows | None) -> str:
    if not rows:
        return "n/a"
    open_ended = any(row["low"] is not None and row["high"] is None for row in rows)
    return "at least " * open_ended + format_span([row["value"] for row in rows], rows[0]["unit"])


def quantity_grid(summary: Rows) -> Grid:
    """A row for each quantity, and a column for each of the first dies."""

    def heading(row: dict[str, Any]) -> str:
        if row["device"] == ALL:
            return "across dies"
        run = "" if row["run"] == "default" else f", {row['run']}"
        return f"{row['device']}{run} ({row['origin']})"

    columns = list(_grouped([row for row in summary if row["device"] != ALL], heading))
    columns = columns[:MAX_DIE_COLUMNS] + ["across dies"] * any(r["device"] == ALL for r in summary)
    grid = [["Quantity", *columns]]
    for quantity, rows in _grouped(summary, lambda row: row["quantity"]).items():
        cells = {heading(row): format_estimate(row, row["unit"]) for row in rows}
        grid.append([with_unit(quantity, rows[0]["unit"]), *(cells.get(c, "") for c in columns)])
    return grid


def markdown(grid: Sequence[Sequence[str]]) -> str:
    header, *body = ([cell.replace("|", "\\|") for cell in row] for row in grid)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))
