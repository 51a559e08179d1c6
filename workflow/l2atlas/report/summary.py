"""The tables that span the experiments."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from l2atlas import files
from l2atlas.errors import AtlasError
from l2atlas.experiments import NAMES, describe
from l2atlas.experiments.findings import ALL, Result, Rows
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.experiments.shared.naming import marked
from l2atlas.report.claims import CLAIM_COLUMNS, claim_rows, standings
from l2atlas.report.groups import die_groups
from l2atlas.report.key_findings import key_findings
from l2atlas.report.numbers import format_value
from l2atlas.report.overview import headline_grid, quantity_grid
from l2atlas.report.rendering import render
from l2atlas.report.tables import SUMMARY_COLUMNS, summary_rows, write_csv
from l2atlas.report.verdicts.judging import judge_claims

_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")


def write_summary(
    results: Sequence[Result], folder: Path, included: Collection[str] | None = None
) -> None:
    """`included` names the experiments that the config asks for; None is all of them."""
    _require_one_definition(results)
    claims, groups = judge_claims(results, included), die_groups(results)
    write_csv(folder / "summary.csv", summary_rows(results), SUMMARY_COLUMNS)
    write_csv(folder / "claims.csv", claim_rows(claims), CLAIM_COLUMNS)
    by_experiment = grouped(results, lambda result: result.experiment)
    grids = {name: quantity_grid(by_experiment[name]) for name in NAMES if name in by_experiment}
    context = {
        "grids": [(describe(name), grid) for name, grid in grids.items()],
        "headlines": headline_grid(results),
        "findings": key_findings(groups),
        "standings": standings(claims),
        "claims": claims,
        "groups": groups,
        "macros": _macros(results),
    }
    for name in ("summary", "headlines", "findings"):
        files.replace(folder / f"{name}.md", render(f"{name}.md", **context))
    for name in ("macros", "headlines", "claims"):
        files.replace(folder / f"{name}.tex", render(f"{name}.tex", **context))


def _macros(results: Sequence[Result]) -> Rows:
    return [
        {
            "key": f"atlas/{result.device}/{result.run}/{quantity.name}",
            "name": _macro_name(quantity.name),
            "text": format_value(quantity.value, quantity.unit),
            "die": marked(
                "all dies" if result.device == ALL else result.name,
                disturbed=bool(result.disturbed),
            ),
            "origin": result.origin,
            "disturbed": result.disturbed,
        }
        for result in results
        for quantity in result.findings.quantities
        if quantity.value is not None
    ]


def _macro_name(quantity: str) -> str:
    """A LaTeX command can hold only letters."""
    words = re.findall(r"[A-Za-z]+|\d", quantity)
    return "atlas" + "".join(_DIGITS[int(w)] if w.isdigit() else w.capitalize() for w in words)


def _require_one_definition(results: Sequence[Result]) -> None:
    """The summary, its macros and the claims' rules all know a quantity by its name alone."""
    first: dict[str, str] = {}
    for result in results:
        for quantity in result.findings.quantities:
            definition = f"`{quantity.name}` of {result.experiment}"
            earlier = first.setdefault(_macro_name(quantity.name), definition)
            if earlier != definition:
                raise AtlasError(
                    f"the quantities {earlier} and {definition} clash; rename the newer one"
                )
