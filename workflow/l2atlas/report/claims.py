"""The verdicts as the rows of claims.csv, and their tallies."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Quantity, Rows
from l2atlas.experiments.shared.compared_dies import AND
from l2atlas.report.groups import group_label
from l2atlas.report.verdicts.outcomes import Claim, GroupVerdict, RunVerdict, combined
from l2atlas.report.verdicts.rules import DIFFERS, HOLDS, NOT_TESTED, VERDICTS, Verdict

MIXED = "mixed"
CLAIM_COLUMNS = (
    *("claim", "device", "run", "published", "measured", "low", "high", "verdict", "note"),
    *("origin", "model", "replication", "quantity", "unit", "bar", "dies", "model_verdict"),
)


def claim_rows(claims: Sequence[Claim]) -> Rows:
    """A row for each run of each die, or for each comparison of dies."""
    return [
        _row(claim, group, run) for claim in claims for group in claim.groups for run in group.runs
    ]


def tallies(rows: Rows) -> dict[str, dict[Verdict, int]]:
    """How many claims have each verdict, for each GPU model and origin that any claim rests on."""
    found: dict[str, dict[str, list[Verdict]]] = {}
    # A comparison of the user's dies with the shipped ones belongs to neither.
    for row in (row for row in rows if row["model"] and AND not in row["origin"]):
        for model in row["model"].split(AND):
            by_claim = found.setdefault(group_label(model, row["origin"]), {})
            by_claim.setdefault(row["claim"], []).append(row["model_verdict"])
    claims = {row["claim"] for row in rows}
    tallied: dict[str, dict[Verdict, int]] = {}
    for label in sorted(found, key=lambda label: label.endswith(SHIPPED)):
        counts = Counter(combined(found[label].get(claim, [])) for claim in claims)
        tallied[label] = {verdict: counts[verdict] for verdict in VERDICTS}
    return tallied


def standings(claims: Sequence[Claim]) -> dict[str, dict[str, Counter[Verdict]]]:
    """The claims by their verdict on the user's dies, or else on the shipped ones.

    Each comes with its number of dies for each verdict. If dies disagree, the claim is `mixed`.
    """
    origins = {group.origin for claim in claims for group in claim.groups}
    origin = MEASURED_HERE if MEASURED_HERE in origins else SHIPPED
    found: dict[str, dict[str, Counter[Verdict]]] = {
        key: {} for key in (HOLDS, MIXED, DIFFERS, NOT_TESTED)
    }
    for claim in claims:
        groups = (group for group in claim.groups if group.origin == origin)
        dies = Counter(verdict for group in groups for verdict in group.by_die.values())
        found[MIXED if len(dies) > 1 else combined(dies)][claim.name] = dies
    return found


def _row(claim: Claim, group: GroupVerdict, run: RunVerdict) -> dict[str, Any]:
    measured = run.measured or Quantity("", "", None)
    kind = "replication; " if group.replication else "generalization; "
    beside = "; ".join(f"{words}: {figure}" for words, figure in run.beside.items())
    note = kind * (run.verdict != NOT_TESTED) + " ".join([run.reason, *run.remarks])
    return {
        "claim": claim.name,
        "device": run.device,
        "run": run.run,
        "published": claim.rule.published,
        "measured": measured.value,
        "low": measured.low,
        "high": measured.high,
        "verdict": run.verdict,
        "note": f"{note} Beside it, {beside}." if beside else note,
        "origin": group.origin,
        "model": group.model,
        "replication": int(group.replication),
        "quantity": measured.name,
        "unit": measured.unit,
        "bar": claim.rule.bar,
        "dies": len(group.by_die),
        "model_verdict": group.verdict,
    }
