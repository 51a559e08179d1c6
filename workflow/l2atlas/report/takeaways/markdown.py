"""findings.md, which the README shows: the report's findings, gains and losses, and a tally."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from l2atlas.experiments.findings import Result
from l2atlas.report.overview import markdown
from l2atlas.report.takeaways.advice import advise
from l2atlas.report.takeaways.evidence import Takeaway
from l2atlas.report.takeaways.key_findings import key_findings
from l2atlas.report.verdicts.outcomes import NOT_TESTED, VERDICTS, Claim, Verdict, extent_of
from l2atlas.report.wording import listed

_MOST_ROWS = 10

Row = tuple[str, Takeaway]  # With the words that mark a gain or a loss.


def findings_markdown(results: Sequence[Result], claims: Sequence[Claim]) -> str:
    findings, advice = key_findings(results, claims), advise(results)
    kinds = {"": findings, "**Gain.** ": advice.gains, "**Loss.** ": advice.losses}
    rows = _joined([(kind, own) for kind, takeaways in kinds.items() for own in takeaways])
    if not rows:
        return "There are no findings: no experiment that they rest on has observations.\n"
    usual = Counter(own.dies for _, own in rows).most_common(1)[0][0]
    body = [
        [kind + own.headline, own.detail + f" ({own.dies}.)" * (own.dies != usual)]
        for kind, own in rows
    ]
    return markdown([["Finding", f"Measured on {usual}"], *body]) + "\n" + _tally(claims)


def _joined(rows: list[Row]) -> list[Row]:
    """While there are too many, the two shortest neighbours of one kind and source share a row."""
    lengths = {
        place: len(a.detail + b.detail)
        for place, ((kind, a), (other, b)) in enumerate(pairwise(rows))
        if (kind, a.experiment, a.dies) == (other, b.experiment, b.dies)
    }
    if len(rows) <= _MOST_ROWS or not lengths:
        return rows
    place = min(lengths, key=lengths.__getitem__)
    (kind, a), (_, b) = rows[place : place + 2]
    both = replace(a, headline=f"{a.headline} {b.headline}", detail=f"{a.detail} {b.detail}")
    return _joined([*rows[:place], (kind, both), *rows[place + 2 :]])


def _tally(claims: Sequence[Claim]) -> str:
    """A line for each verdict, and for claims whose groups of dies disagree."""
    mixed = "holds on some dies and differs on others"
    names: dict[str, list[str]] = {verdict: [] for verdict in (*VERDICTS, mixed)}
    for claim in claims:
        decided = {group.verdict for group in claim.groups} - {NOT_TESTED}
        verdict: Verdict = next((own for own in VERDICTS if own in decided), NOT_TESTED)
        if len(decided) > 1:
            names[mixed].append(f"`{claim.name}`")
        else:
            extent = extent_of(verdict, claim.groups)
            names[verdict].append(f"`{claim.name}`" + f" ({extent})" * bool(extent))
    lines = [
        f"- **{verdict}** ({len(own)}): {listed(own)}\n" for verdict, own in names.items() if own
    ]
    return f"Verdicts on the paper's {len(claims)} claims:\n\n" + "".join(lines)
