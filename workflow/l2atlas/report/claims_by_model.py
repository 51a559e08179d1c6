"""The verdicts with a column for each GPU model, as a paper would print them."""

from collections.abc import Sequence

from l2atlas.experiments.shared.compared_dies import AND
from l2atlas.report.groups import DieGroup
from l2atlas.report.latex import escape, text_wide
from l2atlas.report.verdicts.outcomes import NOT_TESTED, Claim, GroupVerdict
from l2atlas.report.wording import counted

_MOST_MODELS = 3  # With more, the table outgrows a page.


def _verdict_on(claim: Claim, dies: DieGroup) -> GroupVerdict | None:
    """The one that rests on these dies, alone or with others of their origin."""
    found = [
        own
        for own in claim.groups
        if own.origin == dies.origin and dies.model in own.model.split(AND)
    ]
    return min(found, key=lambda own: own.verdict == NOT_TESTED, default=None)


def claims_latex(claims: Sequence[Claim], groups: Sequence[DieGroup]) -> str:
    """It is as wide as the text, fits a page of `article`, and needs only booktabs."""
    shown = groups[:_MOST_MODELS]
    headings = ["Claim", "Published", "Bar to meet", *(group.label for group in shown)]
    more = len(groups) - len(shown)
    return text_wide(
        [1.9, 1.15, 1.35, *[1.25] * len(shown)],
        [escape(text) for text in headings],
        [_claim_row(claim, shown) for claim in claims],
        f"See claims.csv for {counted(more, 'more GPU model')}." * bool(more),
    )


def _claim_row(claim: Claim, groups: Sequence[DieGroup]) -> list[str]:
    cells = [escape(text) for text in (claim.statement, claim.published, claim.bar)]
    for own in (_verdict_on(claim, group) for group in groups):
        verdict = f"{own.verdict} {own.extent}".strip() if own else NOT_TESTED
        value = rf"\par {escape(own.value)}" if own and own.value else ""
        cells.append(rf"\textbf{{{verdict}}}{value}")
    return cells
