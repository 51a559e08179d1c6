"""What the page says about the verdicts besides their rows."""

from collections.abc import Sequence

from l2atlas.report.html.merging import merged, named
from l2atlas.report.html.tables import PageTable
from l2atlas.report.verdicts.outcomes import VERDICTS, Claim, GroupVerdict, devices_of
from l2atlas.report.wording import capitalised, counted


def count_dies(runs: Sequence[str]) -> str:
    """From the names of their runs."""
    return counted(len(devices_of(runs)), "die")


def dies_by_verdict(group: GroupVerdict) -> list[str]:
    """Which runs got each verdict, and why if it is not the group's. Empty if they agree."""
    if len({run.verdict for run in group.runs}) == 1:
        return []
    notes = []
    for verdict in VERDICTS:
        runs = zip(group.dies, group.runs, strict=True)
        reasons = {name: [run.reason] for name, run in runs if run.verdict == verdict}
        found = [("", list(reasons))] if verdict == group.verdict else merged(reasons)
        notes += [f"{verdict.capitalize()} on {named(dies)}. {why}".strip() for why, dies in found]
    return notes


def tables_beside(claims: Sequence[Claim]) -> list[PageTable]:
    """For each claim that has any: the figures beside the one that decides it."""
    tables = []
    for claim in claims:
        groups = [group for group in claim.groups if group.beside]
        beside = dict.fromkeys(words for group in groups for words in group.beside)
        rows = [
            [f"Judged: {claim.measure}", *(group.value or "not determined" for group in groups)],
            *(
                [capitalised(words), *(group.beside.get(words, "") for group in groups)]
                for words in beside
            ),
        ]
        if groups:
            caption = f"Beside the claim “{claim.statement}”. Only the first row decides it."
            tables.append(
                PageTable(caption, ["What was measured", *(group.group for group in groups)], rows)
            )
    return tables
