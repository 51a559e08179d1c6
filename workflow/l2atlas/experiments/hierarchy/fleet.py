"""One table of answers for all dies."""

from typing import Any

from l2atlas.experiments.findings import Findings, Result
from l2atlas.experiments.hierarchy.spec import Analysis
from l2atlas.experiments.shared.naming import die_title


def combine(results: list[Result], settings: Analysis) -> Findings:
    """A row for each distinct answer to a question, with the evidence of its first idle die."""
    by_question: dict[str, dict[str, list[tuple[Result, dict[str, Any]]]]] = {}
    for die in sorted(results, key=lambda die: bool(die.disturbed)):
        for row in die.findings.exports["answers"]:
            by_question.setdefault(row["id"], {}).setdefault(row["answer"], []).append((die, row))

    table = []
    for by_answer in by_question.values():
        for (first, row), *others in by_answer.values():
            dies = die_title(first) + (f" and {len(others)} more" if others else "")
            table.append({key: text for key, text in row.items() if key != "id"} | {"dies": dies})
    return Findings(tables={"answers": table})
