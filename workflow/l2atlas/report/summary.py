"""The tables that span the experiments."""

from collections.abc import Collection, Sequence
from pathlib import Path

from l2atlas import files
from l2atlas.errors import AtlasError
from l2atlas.experiments import NAMES, describe
from l2atlas.experiments.findings import Result
from l2atlas.report import latex
from l2atlas.report.claims import CLAIM_COLUMNS, claim_rows
from l2atlas.report.claims_by_model import claims_latex
from l2atlas.report.groups import die_groups
from l2atlas.report.macros import macro_name, macros
from l2atlas.report.overview import Grid, headline_grid, markdown, quantity_grid
from l2atlas.report.tables import SUMMARY_COLUMNS, summary_rows, write_csv
from l2atlas.report.takeaways.markdown import findings_markdown
from l2atlas.report.verdicts.judging import judge_claims


def write_summary(
    results: Sequence[Result], folder: Path, included: Collection[str] | None = None
) -> None:
    """`included` names the experiments that the config asks for; None is all of them."""
    _require_one_definition(results)
    judged = judge_claims(results, included)
    summary, claims = summary_rows(results), claim_rows(judged)
    write_csv(folder / "summary.csv", summary, SUMMARY_COLUMNS)
    write_csv(folder / "claims.csv", claims, CLAIM_COLUMNS)
    headlines = headline_grid(summary)
    for name, text in {
        "summary.md": _by_experiment(results),
        "findings.md": findings_markdown(results, judged),
        "macros.tex": macros(summary),
        "claims.tex": claims_latex(judged, die_groups(results)),
        "headlines.md": markdown(headlines),
        "headlines.tex": _headlines_latex(headlines),
    }.items():
        files.replace(folder / name, text)


def _headlines_latex(grid: Grid) -> str:
    headings, *rows = ([latex.escape(cell) for cell in row] for row in grid)
    return latex.text_wide([1.5, *[1] * len(headings[1:])], headings, rows)


def _require_one_definition(results: Sequence[Result]) -> None:
    """The summary, its macros and the claims' rules all know a quantity by its name alone."""
    first: dict[str, str] = {}
    for result in results:
        for quantity in result.findings.quantities:
            own = f"`{quantity.name}` of {result.experiment}"
            if (other := first.setdefault(macro_name(quantity.name), own)) != own:
                raise AtlasError(f"the quantities {other} and {own} clash; rename the newer one")


def _by_experiment(results: Sequence[Result]) -> str:
    return "\n".join(
        f"## {name}: {describe(name).title}\n\n{markdown(quantity_grid(rows))}"
        for name in NAMES
        if (rows := summary_rows([result for result in results if result.experiment == name]))
    )
