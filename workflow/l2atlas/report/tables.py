"""Results as CSV, LaTeX and JSON tables."""

import csv
import io
import re
from collections.abc import Sequence
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from l2atlas import files
from l2atlas.errors import DamagedFileError
from l2atlas.experiments import describe
from l2atlas.experiments.findings import Result, Rows
from l2atlas.plain import to_json
from l2atlas.report.numbers import format_value
from l2atlas.report.overview import quantity_grid
from l2atlas.report.rendering import render

if TYPE_CHECKING:
    import pandas as pd

SUMMARY_COLUMNS = (
    "device",
    "run",
    "quantity",
    "value",
    "low",
    "high",
    "unit",
    "origin",
    "disturbed",
)
_SOURCE_COLUMNS = ("device", "run", "origin", "status", "observations", "disturbed")

_FORMULA_STARTS = "=+-@\t\r"  # A spreadsheet would run text that starts so.
_NAME_COLUMNS = ("device", "run", "card", "card_run", "previous_run")  # Text, even if `007`.


def columns_of(rows: Rows) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def write_csv(path: Path, rows: Rows, columns: Sequence[str] | None = None) -> None:
    columns = columns or columns_of(rows)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)
    files.replace(path, text.getvalue())


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return None if isnan(value) else int(value) if value.is_integer() else f"{value:.7g}"
    is_formula = isinstance(value, str) and value.startswith(tuple(_FORMULA_STARTS))
    return f"'{value}" if is_formula else value


def read_csv(path: Path) -> "pd.DataFrame":
    """The rows that `write_csv` was given. Only an empty cell is missing, not a run named `NA`."""
    import pandas as pd  # The jobs that only write tables are spared its import.

    text = dict.fromkeys(_NAME_COLUMNS, str)
    try:
        frame = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise DamagedFileError(path) from error
    return frame.replace(f"^'([{re.escape(_FORMULA_STARTS)}])", r"\1", regex=True)


def summary_rows(results: Sequence[Result]) -> Rows:
    return [
        _source(result)
        | {"quantity": q.name, "value": q.value, "low": q.low, "high": q.high, "unit": q.unit}
        | {"disturbed": bool(result.disturbed)}
        for result in results
        for q in result.findings.quantities
    ]


def write_experiment_tables(experiment: str, results: Sequence[Result], folder: Path) -> None:
    write_csv(folder / "quantities.csv", summary_rows(results), SUMMARY_COLUMNS)
    files.replace(folder / "quantities.tex", render("table.tex", grid=quantity_grid(results)))
    sources = [
        _source(result)
        | {"status": result.status, "observations": " ".join(result.observations)}
        | {"disturbed": result.disturbed}
        for result in results
        if result.observations
    ]
    write_csv(folder / "sources.csv", sources, _SOURCE_COLUMNS)

    stacked: dict[str, Rows] = {name: [] for name in describe(experiment).tables}
    for result in results:
        for name, rows in result.findings.tables.items():
            stacked.setdefault(name, []).extend(_with_source(result, row) for row in rows)
        for name, rows in result.findings.exports.items():
            die = folder / result.device / result.run
            write_csv(die / f"{name}.csv", [_with_source(result, row) for row in rows])
            files.replace(die / f"{name}.json", to_json(_with_source(result, {name: rows})))
    for name, rows in stacked.items():
        columns = columns_of(rows) or ["device", "run"]  # A declared output must exist.
        write_csv(folder / f"{name}.csv", rows, columns)
        grid = [columns, *([_rounded(row.get(column)) for column in columns] for row in rows)]
        files.replace(folder / f"{name}.tex", render("table.tex", grid=grid))


def _source(result: Result) -> dict[str, Any]:
    return {"device": result.device, "run": result.run, "origin": result.origin}


def _with_source(result: Result, row: dict[str, Any]) -> dict[str, Any]:
    """A comparison's table has a column `disturbed` that names dies, and keeps it."""
    mark = {"disturbed": row.get("disturbed", True)} if result.disturbed else {}
    return _source(result) | row | mark


def _rounded(value: Any) -> str:
    if isinstance(value, bool):
        return format_value(value, "boolean")
    if isinstance(value, float):
        return format_value(value)
    return "" if value is None else str(value)
