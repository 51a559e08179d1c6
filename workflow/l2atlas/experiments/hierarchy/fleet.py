"""One table of answers for all dies."""

from l2atlas.experiments.findings import Findings, Result
from l2atlas.experiments.hierarchy.spec import Analysis
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.experiments.shared.naming import die_title


def combine(results: list[Result], settings: Analysis) -> Findings:
    """A row for each distinct answer to a question, with the evidence of its first idle die."""
    idle_first = sorted(results, key=lambda die: bool(die.disturbed))
    answers = [(die, row) for die in idle_first for row in die.findings.exports["answers"]]
    table = []
    for of_question in grouped(answers, lambda answer: answer[1]["id"]).values():
        for (first, row), *others in grouped(of_question, lambda a: a[1]["answer"]).values():
            dies = die_title(first) + (f" and {len(others)} more" if others else "")
            table.append({key: text for key, text in row.items() if key != "id"} | {"dies": dies})
    return Findings(tables={"answers": table})
