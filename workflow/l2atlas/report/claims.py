"""A verdict on each of the paper's claims, by the rules in config/claims.yaml."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

from l2atlas import paths
from l2atlas.config import read_yaml
from l2atlas.experiments.findings import ALL, Findings, Quantity, Result, Rows

CLAIM_COLUMNS = (
    *("claim", "device", "run", "published", "measured", "low", "high", "verdict", "note"),
    "origin",
)
HOLDS, DIFFERS, NOT_TESTED = "holds", "differs", "not tested"

Rule = Mapping[str, Any]


def load_rules() -> Rule:
    return dict(read_yaml(paths.CLAIMS))


def claim_rows(results: Sequence[Result], rules: Rule) -> Rows:
    rows = []
    for claim, rule in rules["claims"].items():
        relevant = [
            result
            for result in results
            if result.experiment == rule["experiment"]
            and (result.device == ALL) == rule.get("across_dies", False)
        ]
        if "longest" in rule:
            relevant = _without_superseded(rule, relevant)
        cards = {r.device for r in relevant if not r.unsupported and not _missing(rule, r.findings)}
        head = {"claim": claim, "published": rule["published"]}
        for result in relevant:
            rows.append(head | _judge(rule, result, len(cards), rules["replication_model"]))
        if not relevant:
            note = f"no observations: run the target `{rule['experiment']}` on a GPU"
            rows.append(head | {"device": ALL, "run": ALL, "verdict": NOT_TESTED, "note": note})
    return rows


def _without_superseded(rule: Rule, results: Sequence[Result]) -> list[Result]:
    """A short run must not ask for a step that a longer run of its die has taken."""

    def length(result: Result) -> float:
        return result.findings.value(rule["longest"]) or 0

    longest = {result.device: length(result) for result in sorted(results, key=length)}
    return [r for r in results if length(r) == longest[r.device] or not _missing(rule, r.findings)]


def _judge(rule: Rule, result: Result, cards: int, replication_model: str) -> dict[str, Any]:
    findings = result.findings
    measured = findings.quantity(rule["measured"]) or Quantity(rule["measured"], "", None)
    missing = _missing(rule, findings)
    if cards < rule.get("cards", 0):
        missing.append(
            f"do so on {rule['cards']} cards" if missing else "repeat it on another card"
        )
    checks = [_meets(condition, findings) for condition in rule["holds"]]

    if result.unsupported:
        verdict, why = NOT_TESTED, result.status
    elif missing:
        verdict, why = NOT_TESTED, f"missing step: {', and '.join(missing)}"
    elif None in checks:
        undetermined = rule["holds"][checks.index(None)]["quantity"]
        verdict, why = NOT_TESTED, f"the observations do not determine {undetermined}"
    else:
        verdict = HOLDS if all(checks) else DIFFERS
        why = "replication" if result.gpu.get("model") == replication_model else "generalization"

    beside = [findings.quantity(name) for name in rule.get("beside", [])]
    notes = [why, f"measured is {measured.name}"]
    if verdict == DIFFERS:
        unmet = [
            need["quantity"] for need, met in zip(rule["holds"], checks, strict=True) if not met
        ]
        notes.append(f"fails on {' and '.join(unmet)}")
    notes += [f"{q.name} {q.value:.6g}" for q in beside if q and q.value is not None]
    return {
        "device": result.device,
        "run": result.run,
        "measured": measured.value,
        "low": measured.low,
        "high": measured.high,
        "verdict": verdict,
        "note": "; ".join(filter(None, [*notes, rule.get("context")])),
        "origin": result.origin,
    }


def _missing(rule: Rule, findings: Findings) -> list[str]:
    return [need["step"] for need in rule.get("requires", []) if not _meets(need, findings)]


def _meets(condition: Rule, findings: Findings) -> bool | None:
    """None if the quantity, or the interval that the condition is about, is unknown."""
    quantity = findings.quantity(condition["quantity"])
    if quantity is None or quantity.value is None:
        return None
    if "low_above" in condition:
        return None if quantity.low is None else bool(quantity.low > condition["low_above"])
    return bool(condition.get("at_least", -inf) <= quantity.value <= condition.get("at_most", inf))
