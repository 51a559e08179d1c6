"""The verdicts as the rows of claims.csv, and their tallies."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Quantity, Rows
from l2atlas.experiments.shared.compared_dies import AND, grouped
from l2atlas.report.groups import group_label
from l2atlas.report.verdicts.outcomes import Claim, GroupVerdict, RunVerdict, combined
from l2atlas.report.verdicts.rules import DIFFERS, HOLDS, NOT_TESTED, Verdict

MIXED = "mixed"
_STANDINGS = (HOLDS, MIXED, DIFFERS, NOT_TESTED)
CLAIM_COLUMNS = (
    *("claim", "device", "run", "published", "measured", "low", "high", "verdict", "note"),
    *("origin", "model", "replication", "quantity", "unit", "bar", "dies", "model_verdict"),
)


def claim_rows(claims: Sequence[Claim]) -> Rows:
    """A row for each run of each die, or for each comparison of dies."""
    return [
        _row(claim, group, run) for claim in claims for group in claim.groups for run in group.runs
    ]


def tallies(rows: Rows) -> dict[str, dict[str, int]]:
    """How many claims have each standing, for each GPU model and origin that any claim rests on."""
    found: dict[str, Rows] = {}
    # A comparison of the user's dies with the shipped ones belongs to neither.
    for row in (row for row in rows if row["model"] and AND not in row["origin"]):
        for model in row["model"].split(AND):
            found.setdefault(group_label(model, row["origin"]), []).append(row)
    tallied = {}
    for label in sorted(found, key=lambda label: label.endswith(SHIPPED)):
        tallied[label] = dict.fromkeys(_STANDINGS, 0)
        for claim in {row["claim"] for row in rows}:
            of_claim = (row for row in found[label] if row["claim"] == claim)
            by_die = grouped(of_claim, lambda row: row["device"]).values()
            verdicts = {combined(row["verdict"] for row in runs) for runs in by_die}
            tallied[label][_standing(verdicts)] += 1
    return tallied


def standings(claims: Sequence[Claim]) -> dict[str, dict[str, Counter[Verdict]]]:
    """The claims by their verdict on the user's dies, or else on the shipped ones.

    Each comes with its number of dies for each verdict.
    """
    origins = {group.origin for claim in claims for group in claim.groups}
    origin = MEASURED_HERE if MEASURED_HERE in origins else SHIPPED
    found: dict[str, dict[str, Counter[Verdict]]] = {key: {} for key in _STANDINGS}
    for claim in claims:
        groups = (group for group in claim.groups if group.origin == origin)
        dies = Counter(verdict for group in groups for verdict in group.by_die.values())
        found[_standing(dies)][claim.name] = dies
    return found


def _standing(distinct: Collection[Verdict]) -> str:
    """If the verdicts of its dies disagree, a claim is `mixed`."""
    return MIXED if len(distinct) > 1 else combined(distinct)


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
