"""Quantities arranged for reading: the headline table, and each experiment's by die."""

from collections.abc import Sequence
from statistics import mode

from l2atlas import paths
from l2atlas.experiments.findings import ALL, Result
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.experiments.shared.longest_runs import longest_runs
from l2atlas.experiments.shared.naming import die_title, marks
from l2atlas.report.labels import quantity_label
from l2atlas.report.numbers import format_estimate, format_quantities
from l2atlas.report.wording import counted
from l2atlas.yaml_files import read_yaml

MAX_DIE_COLUMNS = 10

Grid = list[list[str]]  # A header row, then the body.


def headline_grid(results: Sequence[Result]) -> Grid:
    """A column for each GPU model and origin, with the range over its dies and runs.

    Disturbed runs get a column of their own.
    """
    runs = [result for result in results if result.device != ALL and not result.unsupported]
    headlines = {}
    for label, entry in read_yaml(paths.HEADLINES).items():
        headline = entry if isinstance(entry, dict) else {"quantities": entry}
        if _headline(runs, **headline)[1]:
            headlines[label] = headline

    columns = [["Finding", *headlines]]
    for heading, members in grouped(runs, _model_heading).items():
        cells = [_headline(members, **headline) for headline in headlines.values()]
        if counts := [dies for _, dies in cells if dies]:
            usual = mode(counts)
            texts = [text if dies in (0, usual) else _of_dies(text, dies) for text, dies in cells]
            columns.append([_of_dies(heading, usual), *texts])
    return [list(row) for row in zip(*columns, strict=True)]


def _model_heading(run: Result) -> str:
    model = run.device.rpartition("-")[0].upper()
    return marks(model, run.origin, disturbed=bool(run.disturbed))


def _of_dies(text: str, dies: int) -> str:
    return f"{text} ({counted(dies, 'die')})"


def _headline(runs: Sequence[Result], quantities: list[str], longest: str = "") -> tuple[str, int]:
    """The range of each quantity, and the number of dies behind them."""
    measured = [r for r in runs if any(r.findings.value(name) is not None for name in quantities)]
    shown = longest_runs(measured, lambda run: run.findings.value(longest))
    ranges = (
        format_quantities([q for run in shown if (q := run.findings.quantity(name))], brief=False)
        for name in quantities
    )
    return " / ".join(text or "n/a" for text in ranges), len({run.device for run in shown})


def quantity_grid(results: Sequence[Result]) -> Grid:
    """A row for each quantity, and a column for each of the first dies."""
    dies = [result for result in results if result.device != ALL and result.findings.quantities]
    across = [result for result in results if result.device == ALL and result.findings.quantities]
    columns = {_die_heading(result): result for result in (*dies[:MAX_DIE_COLUMNS], *across)}
    more = [f"and {len(dies) - MAX_DIE_COLUMNS} more in summary.csv"] * (
        len(dies) > MAX_DIE_COLUMNS
    )
    grid = [["Quantity", "Name", *columns, *more]]
    for name in dict.fromkeys(q.name for result in results for q in result.findings.quantities):
        found = (result.findings.quantity(name) for result in columns.values())
        cells = [format_estimate(quantity) if quantity else "" for quantity in found]
        grid.append([quantity_label(name), name, *cells, *[""] * len(more)])
    return grid


def _die_heading(result: Result) -> str:
    if result.device == ALL:
        return "across dies (some disturbed)" if result.disturbed else "across dies"
    return die_title(result)
