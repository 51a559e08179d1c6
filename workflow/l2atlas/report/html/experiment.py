"""An experiment's section. It needs no code for that experiment, only its spec and findings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from l2atlas.experiments import describe
from l2atlas.experiments.findings import ALL, SHIPPED, Result
from l2atlas.experiments.shared.naming import die_title
from l2atlas.experiments.shared.spec import Experiment
from l2atlas.report.groups import DieGroup, die_groups
from l2atlas.report.html.claims import count_dies, tables_beside
from l2atlas.report.html.hierarchy import answer_tables
from l2atlas.report.html.merging import named, summary
from l2atlas.report.html.sources import PageSources, Picture
from l2atlas.report.html.tables import PageTable, quantity_table, readable_table
from l2atlas.report.verdicts.outcomes import Claim
from l2atlas.report.wording import sentence


@dataclass(frozen=True)
class Summary:
    heading: str
    sentences: list[str]


@dataclass(frozen=True)
class Details:
    """Of one die, or of the comparison of dies. They are folded away."""

    heading: str
    sentences: list[str]
    pictures: dict[str, Picture]
    tables: list[PageTable]


@dataclass(frozen=True)
class ExperimentSection:
    spec: Experiment
    measured: bool
    only_shipped: bool  # Though the user has measured something else.
    summaries: list[Summary]
    answers: list[PageTable]
    pictures: dict[str, Picture]
    beside_claims: list[PageTable]
    details: list[Details]
    runs_without_details: list[str]


def experiment_section(
    name: str, sources: PageSources, claims: Sequence[Claim]
) -> ExperimentSection:
    runs, shown = sources.of(name), sources.shown(name)
    across = [
        result for result in sources.results if (result.experiment, result.device) == (name, ALL)
    ]
    analysed = [run for run in runs if not run.unsupported]
    answers = answer_tables(runs, sources.with_bulk) if name == "hierarchy" else []
    summaries = [
        *(_model_summary(group, with_findings=not answers) for group in die_groups(runs)),
        *(Summary("Across dies", result.findings.statements) for result in across if analysed),
    ]
    # The overview of one die is that die's figure.
    details = [_of_die(run, sources.pictures(name, run) if analysed[1:] else {}) for run in shown]
    details += [Details("Across dies", [], {}, own) for r in across if (own := _tables(r)) and runs]
    return ExperimentSection(
        spec=describe(name),
        measured=bool(runs),
        only_shipped=all(run.origin == SHIPPED for run in runs)
        and any(run.origin != SHIPPED for run in sources.runs),
        summaries=[own for own in summaries if own.sentences],
        answers=answers,
        pictures=sources.pictures(name),
        beside_claims=tables_beside([claim for claim in claims if claim.experiment == name]),
        details=details,
        runs_without_details=sources.not_shown(name),
    )


def _model_summary(group: DieGroup, with_findings: bool) -> Summary:
    sound = {run.name: run.findings.statements for run in group.sound_runs if with_findings}
    heading = f"{group.label} ({count_dies([run.name for run in group.results])})"
    return Summary(heading, [*summary(sound), *_left_out(group.results)])


def _left_out(runs: Sequence[Result]) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for run in runs:
        if run.unsupported:
            by_reason.setdefault(sentence(run.status), []).append(run.name)
        elif run.disturbed:
            reason = "Disturbed while measured, so its numbers stand only under its own name."
            by_reason.setdefault(reason, []).append(run.name)
    return (f"On {named(dies)}: {reason}" for reason, dies in by_reason.items())


def _of_die(run: Result, pictures: dict[str, Picture]) -> Details:
    warnings = [sentence(run.disturbed)] if run.disturbed else []
    return Details(die_title(run), [*warnings, *run.findings.statements], pictures, _tables(run))


def _tables(result: Result) -> list[PageTable]:
    name, findings = result.experiment, result.findings
    tables = [
        readable_table(f"{name}/{own}", rows) for own, rows in findings.tables.items() if rows
    ]
    return [*tables, *([quantity_table(name, findings.quantities)] if findings.quantities else [])]
