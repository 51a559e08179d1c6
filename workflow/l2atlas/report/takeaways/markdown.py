"""findings.md, which the README shows: the report's findings, gains and losses, and a tally."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from l2atlas.experiments.findings import Result
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.report.overview import markdown
from l2atlas.report.takeaways.advice import advise
from l2atlas.report.takeaways.key_findings import key_findings
from l2atlas.report.verdicts.outcomes import NOT_TESTED, VERDICTS, Claim, Verdict, extent_of
from l2atlas.report.wording import listed


def findings_markdown(results: Sequence[Result], claims: Sequence[Claim]) -> str:
    findings, advice = key_findings(results, claims), advise(results)
    kinds = {"": findings, "**Gain.** ": advice.gains, "**Loss.** ": advice.losses}
    marked = [
        replace(own, headline=kind + own.headline)
        for kind, takeaways in kinds.items()
        for own in takeaways
    ]
    if not marked:
        return "There are no findings: no experiment that they rest on has observations.\n"
    usual = Counter(own.dies for own in marked).most_common(1)[0][0]
    rows = grouped(marked, lambda own: (own.subject or own.headline, own.dies))
    body = [
        [
            " ".join(own.headline for own in row),
            " ".join(own.detail for own in row) + f" ({dies}.)" * (dies != usual),
        ]
        for (_, dies), row in rows.items()
    ]
    return markdown([["Finding", f"Measured on {usual}"], *body]) + "\n" + _tally(claims)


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
