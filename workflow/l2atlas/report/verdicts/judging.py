"""Each claim judged on each group of dies apart."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from l2atlas.experiments.findings import ALL, SHIPPED, Quantity, Result
from l2atlas.experiments.shared.longest_runs import longest_runs
from l2atlas.report.groups import DieGroup, die_groups
from l2atlas.report.verdicts.comparisons import judge_comparisons
from l2atlas.report.verdicts.deciding import (
    Figures,
    decide,
    figures_beside,
    known_figures,
    missing_step,
    unmet_requirements,
)
from l2atlas.report.verdicts.outcomes import (
    DIFFERS,
    HOLDS,
    NOT_TESTED,
    Claim,
    GroupVerdict,
    RunVerdict,
)
from l2atlas.report.verdicts.rules import Rule, load_rules
from l2atlas.report.wording import counted, sentence, span_of


def judge_claims(results: Sequence[Result], included: Collection[str] | None = None) -> list[Claim]:
    """`included` names the experiments that the config asks for; None is all of them."""
    groups, claims = die_groups(results), []
    for name, rule in load_rules().items():
        if included is not None and rule.experiment not in included:
            reason = (
                f"The config key `experiments` leaves out `{rule.experiment}`. "
                + missing_step("add it there")
            )
            verdicts = [_without_dies(reason)]
        elif rule.table:
            verdicts = judge_comparisons(rule, results) + _never_compared(rule, groups)
            verdicts.sort(key=lambda own: (SHIPPED in own.origin, own.origin == SHIPPED))
        else:
            verdicts = [own for group in groups if (own := _on_group(rule, group))]
        verdicts = verdicts or [_without_dies(_why_no_dies(rule, results))]
        words = (rule.statement, rule.experiment, rule.published, rule.measure, rule.bar)
        claims.append(Claim(name, *words, verdicts))
    return claims


def _without_dies(reason: str) -> GroupVerdict:
    run = RunVerdict(ALL, ALL, NOT_TESTED, reason)
    return GroupVerdict("", "", "", [], "", NOT_TESTED, reason, False, {}, [run])


def _why_no_dies(rule: Rule, results: Sequence[Result]) -> str:
    if refused := [r for r in results if r.experiment == rule.experiment and r.unsupported]:
        return sentence(refused[0].status)
    step = missing_step(f"run the target `{rule.experiment}` on a GPU")
    return f"There are no observations. {step}"


def _never_compared(rule: Rule, groups: Sequence[DieGroup]) -> list[GroupVerdict]:
    """A comparison has no row for a group whose every analysis was refused."""
    refused = (
        group
        for group in groups
        if all(run.unsupported for run in group.results if run.experiment == rule.experiment)
    )
    return [own for group in refused if (own := _on_group(rule, group))]


def _on_group(rule: Rule, group: DieGroup) -> GroupVerdict | None:
    results = [result for result in group.results if result.experiment == rule.experiment]
    if not results:
        return None
    # A rule may cite the other experiments of the same run.
    of_run: dict[str, list[Quantity]] = {}
    for result in group.results:
        of_run.setdefault(result.name, []).extend(result.findings.quantities)
    figures = {result.name: known_figures(of_run[result.name]) for result in results}
    results = _without_superseded(rule, results, figures)
    runs = _with_enough_cards(rule, [_on_run(rule, r, figures[r.name]) for r in results])

    by_name = {result.name: run for result, run in zip(results, runs, strict=True)}
    # A run whose interval holds the bar is shown too: to hide it would flatter the range.
    fit = [
        result
        for result in results
        if by_name[result.name].verdict != NOT_TESTED
        or not (
            result.unsupported or result.disturbed or unmet_requirements(rule, figures[result.name])
        )
    ]
    shown = [result.name for result in fit or _longest(rule, results)]
    verdicts = {run.verdict for run in runs}
    verdict = next(own for own in (DIFFERS, HOLDS, NOT_TESTED) if own in verdicts)
    return GroupVerdict(
        group=group.label,
        model=group.model,
        origin=group.origin,
        dies=list(by_name),
        value=span_of([found for name in shown if (found := by_name[name].measured)]),
        verdict=verdict,
        reason=_group_reason(verdict, by_name, shown),
        replication=[group.model] == rule.replication_models,
        beside=figures_beside(rule, [figures[name] for name in shown]),
        runs=runs,
    )


def _on_run(rule: Rule, result: Result, figures: Figures) -> RunVerdict:
    if result.unsupported:
        return RunVerdict(result.device, result.run, NOT_TESTED, sentence(result.status))
    verdict, reason = decide(rule, figures, result.disturbed)
    measured = figures.get(rule.holds[0].quantity)
    return RunVerdict(
        result.device, result.run, verdict, reason, measured, figures_beside(rule, [figures])
    )


def _longest(rule: Rule, results: list[Result]) -> list[Result]:
    return longest_runs(results, lambda result: result.findings.value(rule.longest or ""))


def _without_superseded(
    rule: Rule, results: list[Result], figures: dict[str, Figures]
) -> list[Result]:
    """A short run must not ask for a step that a longer run of its die has taken."""
    if not rule.longest:
        return results
    longest = {
        result.name
        for device in {result.device for result in results}
        for result in _longest(rule, [r for r in results if r.device == device])
    }
    return [
        r for r in results if r.name in longest or not unmet_requirements(rule, figures[r.name])
    ]


def _with_enough_cards(rule: Rule, runs: list[RunVerdict]) -> list[RunVerdict]:
    cards = len({run.device for run in runs if run.verdict != NOT_TESTED})
    if cards >= rule.cards:
        return runs
    lack = f"But that is {counted(cards, 'card')}, and the claim is about {rule.cards}."
    step = missing_step("repeat it on another card of this model")
    return [
        run
        if run.verdict == NOT_TESTED
        else replace(run, verdict=NOT_TESTED, reason=f"{run.reason} {lack} {step}")
        for run in runs
    ]


def _group_reason(verdict: str, runs: dict[str, RunVerdict], shown: list[str]) -> str:
    """The commonest among the runs that have the group's verdict.

    Of a decided verdict, a sentence that is true of only some of them says of how many.
    """
    agreeing = [runs[name].reason for name in shown if runs[name].verdict == verdict]
    noun = "die" if len({run.device for run in runs.values()}) == len(runs) else "run"

    def qualified(said: str) -> str:
        count = sum(said in own for own in agreeing)
        if count == len(agreeing) or verdict == NOT_TESTED:
            return said
        return f"On {count} of {counted(len(runs), noun)}: {said}"

    commonest = Counter(agreeing).most_common(1)[0][0]
    reason = " ".join(map(qualified, re.split(r"(?<=\.) ", commonest)))
    if len(shown) < len(runs) and any(runs[name].measured for name in shown):
        reason += f" The figure is that of {len(shown)} of {counted(len(runs), noun)}."
    return reason
