"""Each claim judged on each group of dies apart."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from l2atlas.experiments.findings import ALL, SHIPPED, Quantity, Result, Rows
from l2atlas.experiments.shared.compared_dies import AND, grouped
from l2atlas.experiments.shared.longest_runs import longest_runs
from l2atlas.report.groups import DieGroup, die_groups, is_known, short_model
from l2atlas.report.numbers import format_quantities, format_range
from l2atlas.report.verdicts.deciding import (
    Figures,
    decide,
    not_tested,
    remarks,
    unmet_requirements,
)
from l2atlas.report.verdicts.outcomes import Claim, GroupVerdict, RunVerdict, combined
from l2atlas.report.verdicts.rules import HOLDS, NOT_TESTED, Rule, load_rules
from l2atlas.report.wording import counted, listed, sentence


def judge_claims(results: Sequence[Result], included: Collection[str] | None = None) -> list[Claim]:
    """`included` names the experiments that the config asks for; None is all of them."""
    groups, claims = die_groups(results), []
    for name, rule in load_rules().items():
        if included is None or rule.experiment in included:
            verdicts = _on_groups(rule, groups, results)
            lack = ("there are no observations", f"run the target `{rule.experiment}` on a GPU")
        else:
            verdicts = []
            lack = (f"the config key `experiments` leaves out `{rule.experiment}`", "add it there")
        no_dies = GroupVerdict("", "", [RunVerdict(ALL, ALL, *not_tested(*lack))])
        claims.append(Claim(name, rule, verdicts or [no_dies]))
    return claims


def _on_groups(rule: Rule, groups: list[DieGroup], results: Sequence[Result]) -> list[GroupVerdict]:
    tables: dict[str, Rows] = {}
    for result in results:
        if (result.experiment, result.device) == (rule.experiment, ALL):
            tables |= result.findings.tables
    likeness = tables.get(rule.likeness_table, [])
    verdicts = [_on_comparison(rule, row, likeness) for row in tables.get(rule.table, [])]
    for group in groups:
        runs = [result for result in group.results if result.experiment == rule.experiment]
        # A comparison has no row for a group whose every analysis was refused.
        if runs and (not rule.table or all(run.unsupported for run in runs)):
            verdicts.append(_on_dies(rule, group, runs))
    return sorted(verdicts, key=lambda group: (SHIPPED in group.origin, group.origin == SHIPPED))


def _on_comparison(rule: Rule, row: dict[str, Any], likeness: Rows) -> GroupVerdict:
    """The columns of the row stand in for quantities."""
    figures = _known(Quantity(key, unit, row.get(key)) for key, unit in rule.units.items())
    run = _on_figures(rule, figures, ALL, ALL)
    if disturbed := row["disturbed"].split():
        run = replace(run, remarks=[*run.remarks, f"Left out as disturbed: {listed(disturbed)}."])
    models = row["models"].split(AND)
    for pair in likeness:
        if {pair["first"], pair["second"]} <= set(models):
            first, second = short_model(pair["first"]), short_model(pair["second"])
            words = f"correlation of SM means, {first} against {second}"
            run.beside[words] = format_range([pair["lowest_r"], pair["highest_r"]], "r")
    return GroupVerdict(
        row["models"],
        row["card_origin"],
        [run],
        compared=row["dies"].split(),
        value=_value(rule, [run]),
        beside=run.beside,
        replication=sorted(models) == sorted(rule.replication_models),
    )


def _on_dies(rule: Rule, group: DieGroup, results: list[Result]) -> GroupVerdict:
    # A rule may cite the other experiments of the same run.
    figures = {
        name: _known(quantity for result in of_run for quantity in result.findings.quantities)
        for name, of_run in grouped(group.results, lambda result: result.name).items()
    }
    fit = {r.name for r in results if not unmet_requirements(rule, figures[r.name])}
    # A short run must not ask for a step that a longer run of its die has taken.
    by_die = grouped(results, lambda result: result.device).values()
    longest = {result.name for of_die in by_die for result in _longest(rule, of_die)}
    results = [result for result in results if result.name in fit | longest]
    runs = _with_enough_cards(rule, [_on_run(rule, r, figures[r.name]) for r in results])

    # A run whose interval holds the bar is in the range too: to hide it would flatter the range.
    usable = fit & {
        result.name for result in results if not (result.unsupported or result.disturbed)
    }
    shown = {run.name for run in runs if run.verdict != NOT_TESTED} | usable
    shown = shown or {result.name for result in _longest(rule, results)}
    return GroupVerdict(
        group.model,
        group.origin,
        runs,
        value=_value(rule, [run for run in runs if run.name in shown]),
        beside=_beside(rule, [figures[run.name] for run in runs if run.name in shown]),
        replication=[group.model] == rule.replication_models,
    )


def _on_run(rule: Rule, result: Result, figures: Figures) -> RunVerdict:
    if result.unsupported:
        return RunVerdict(result.device, result.run, NOT_TESTED, sentence(result.status))
    return _on_figures(rule, figures, result.device, result.run, result.disturbed)


def _on_figures(
    rule: Rule, figures: Figures, device: str, run: str, disturbed: str | None = None
) -> RunVerdict:
    verdict, reason = decide(rule, figures, disturbed)
    return RunVerdict(
        device,
        run,
        verdict,
        reason,
        remarks=remarks(rule, figures, verdict),
        measured=figures.get(rule.holds[0].quantity),
        beside=_beside(rule, [figures]),
    )


def _with_enough_cards(rule: Rule, runs: list[RunVerdict]) -> list[RunVerdict]:
    cards = len({run.device for run in runs if run.verdict != NOT_TESTED})
    if cards >= rule.cards:
        return runs
    verdict, lack = not_tested(
        f"but that is {counted(cards, 'card')}, and the claim is about {rule.cards}",
        "repeat it on another card of this model",
    )
    return [
        replace(run, verdict=verdict, reason=f"{run.reason} {lack}")
        if run.verdict != NOT_TESTED
        else run
        for run in runs
    ]


def _known(quantities: Iterable[Quantity]) -> Figures:
    return {quantity.name: quantity for quantity in quantities if is_known(quantity.value)}


def _longest(rule: Rule, results: list[Result]) -> list[Result]:
    return longest_runs(results, lambda result: result.findings.value(rule.longest))


def _value(rule: Rule, runs: Sequence[RunVerdict]) -> str:
    text = format_quantities([run.measured for run in runs if run.measured])
    holds = combined(run.verdict for run in runs) == HOLDS
    return text and ((holds and rule.shown_if_holds) or rule.shown).format(text)


def _beside(rule: Rule, figures: Sequence[Figures]) -> dict[str, str]:
    """What each figure is -> its range over these runs."""
    ranges = {
        words: format_quantities([of_run[name] for of_run in figures if name in of_run])
        for name, words in rule.beside.items()
    }
    return {words: text for words, text in ranges.items() if text}
