"""The summary's rows arranged for reading: the headline table, and quantities by die."""

from collections.abc import Sequence
from statistics import mode
from typing import Any

import pandas as pd

from l2atlas import paths
from l2atlas.config import read_yaml
from l2atlas.experiments.findings import ALL, Rows, run_name
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.experiments.shared.longest_runs import longest_runs
from l2atlas.experiments.shared.naming import marked, marks
from l2atlas.report.numbers import format_estimate, format_span, with_unit
from l2atlas.report.wording import counted

MAX_DIE_COLUMNS = 10
_ACROSS = "across dies"

Grid = list[list[str]]  # A header row, then the body.


def headline_grid(summary: Rows) -> Grid:
    """A column for each GPU model and origin, with the range over its dies and runs.

    Disturbed runs get a column of their own.
    """
    known = [row for row in summary if row["device"] != ALL and row["value"] is not None]
    headlines = {}
    for label, entry in read_yaml(paths.HEADLINES).items():
        headline = entry if isinstance(entry, dict) else {"quantities": entry}
        if _cell(known, **headline)[1]:
            headlines[label] = headline

    columns = [["Finding", *headlines]]
    by_model = grouped(known, lambda r: f"{r['device'].rpartition('-')[0].upper()}, {origin_of(r)}")
    for name, rows in by_model.items():
        cells = [_cell(rows, **headline) for headline in headlines.values()]
        usual = mode([dies for _, dies in cells if dies] or [_dies(rows)])
        texts = [text if dies in (0, usual) else f"{text} {_counted(dies)}" for text, dies in cells]
        columns.append([f"{name} {_counted(usual)}", *texts])
    return [list(row) for row in zip(*columns, strict=True)]


def origin_of(row: dict[str, Any]) -> str:
    return marks(row["origin"], disturbed=row["disturbed"])


def _dies(rows: Rows) -> int:
    return len({row["device"] for row in rows})


def _counted(dies: int) -> str:
    return f"({counted(dies, 'die')})"


def _cell(
    rows: Rows,
    quantities: list[str],
    longest: str | None = None,
    where: dict[str, int] | None = None,
) -> tuple[str, int]:
    """The range of each quantity, and the number of dies behind them."""
    flags = where or {}
    wanted = [row for row in rows if row["quantity"] in (*quantities, longest, *flags)]
    by_run = grouped(wanted, lambda row: run_name(row["device"], row["run"])).values()
    runs = longest_runs(
        (run for run in by_run if all(_value(run, flag) == flags[flag] for flag in flags)),
        lambda run: _value(run, longest),
    )
    shown = [row for run in runs for row in run if row["quantity"] in quantities]
    spans = {
        name: format_span(own) for name, own in grouped(shown, lambda r: r["quantity"]).items()
    }
    return " / ".join(spans.get(name, "n/a") for name in quantities), _dies(shown)


def _value(run: Rows, quantity: str | None) -> float:
    return next((float(row["value"]) for row in run if row["quantity"] == quantity), 0)


def quantity_grid(summary: Rows) -> Grid:
    """A row for each quantity, and a column for each of the first dies."""
    cells = pd.DataFrame(
        [
            (with_unit(row["quantity"], row["unit"]), _heading(row), format_estimate(row))
            for row in summary
        ],
        columns=["quantity", "die", "text"],
    )
    across = [die for die in cells["die"].unique() if die.startswith(_ACROSS)]
    columns = [die for die in cells["die"].unique() if die not in across]
    if (more := len(columns) - MAX_DIE_COLUMNS) > 0:
        columns[MAX_DIE_COLUMNS:] = [f"and {more} more in summary.csv"]
    columns += across
    wide = cells.pivot_table("text", "quantity", "die", aggfunc="last", sort=False)
    body = wide.reindex(columns=columns).astype(object).fillna("").reset_index()
    return [["Quantity", *columns], *body.to_numpy().tolist()]


def _heading(row: dict[str, Any]) -> str:
    if row["device"] == ALL:
        return f"{_ACROSS} (some disturbed)" if row["disturbed"] else _ACROSS
    return marked(run_name(row["device"], row["run"]), row["origin"], disturbed=row["disturbed"])


def markdown(grid: Sequence[Sequence[str]]) -> str:
    header, *body = ([cell.replace("|", "\\|") for cell in row] for row in grid)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))
