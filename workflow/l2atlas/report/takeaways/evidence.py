"""A takeaway, and the dies that it speaks of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from l2atlas.experiments.findings import SHIPPED, Quantity, Result
from l2atlas.report.groups import DieGroup, die_groups, is_known, short_model
from l2atlas.report.verdicts.outcomes import Claim, GroupVerdict
from l2atlas.report.wording import listed, span_of


@dataclass(frozen=True)
class Takeaway:
    headline: str  # One short sentence.
    detail: str  # Its figures, with their baseline, null or loss, in whole sentences.
    dies: str  # "3 H200 dies, shipped".
    experiment: str  # Where to read on.
    subject: str = ""  # In findings.md, those of one subject and the same dies share a row.


@dataclass(frozen=True)
class Evidence:
    """The undisturbed runs of one of the user's GPU models, or of all the shipped ones."""

    groups: list[DieGroup]
    claims: Sequence[Claim]  # Judged on all dies, for the topics that speak of verdicts.

    def without(self, *flags: str) -> "Evidence":
        """Less the runs in which any of these quantities is true."""

        def unflagged(group: DieGroup) -> DieGroup:
            runs = [run for run in group.results if not any(map(run.findings.value, flags))]
            return replace(group, results=runs)

        return replace(self, groups=[*map(unflagged, self.groups)])

    def quantities(self, *names: str) -> list[Quantity]:
        return [own for group in self.groups for name in names for own in group.quantities(name)]

    def has(self, *names: str) -> bool:
        return all(self.quantities(name) for name in names)

    def values(self, *names: str) -> list[float]:
        return [quantity.value or 0 for quantity in self.quantities(*names)]

    def span(self, *names: str) -> str:
        return span_of(self.quantities(*names))

    def span_by_model(self, name: str) -> str:
        """As "80 on the H100 and 94 on the H200"; with one model, or one figure, just that."""
        spans = {
            short_model(group.model): text
            for group in self.groups
            if (text := span_of(group.quantities(name)))
        }
        if len(set(spans.values())) == 1:
            return self.span(name)
        return listed(f"{text} on the {model}" for model, text in spans.items())

    def exceeds(self, first: str, second: str) -> list[bool]:
        """For each die with both figures of one experiment: is the first larger in all its runs?"""
        return self._in_all_runs(first, second, lambda a, b: (a.value or 0) > (b.value or 0))

    def overlaps(self, first: str, second: str) -> list[bool]:
        """Likewise: do their intervals overlap?"""
        return self._in_all_runs(first, second, _overlap)

    def _in_all_runs(
        self, first: str, second: str, test: Callable[[Quantity, Quantity], bool]
    ) -> list[bool]:
        by_die: dict[str, bool] = {}
        for run in (run for group in self.groups for run in group.sound_runs):
            a, b = run.findings.quantity(first), run.findings.quantity(second)
            if a and b and is_known(a.value) and is_known(b.value):
                by_die[run.device] = by_die.get(run.device, True) and test(a, b)
        return list(by_die.values())

    def verdicts(self, claim: str) -> list[GroupVerdict]:
        """Those that rest on these dies' GPU models and origin alone."""
        own = {(group.model, group.origin) for group in self.groups}
        found = next(known for known in self.claims if known.name == claim)
        return [verdict for verdict in found.groups if (verdict.model, verdict.origin) in own]

    def takeaway(
        self, experiment: str, headline: str, *sentences: str, subject: str = ""
    ) -> Takeaway:
        """Empty sentences are left out."""
        cards = {
            short_model(group.model): len(
                {run.device for run in group.sound_runs if run.experiment == experiment}
            )
            for group in self.groups
        }
        models = listed(f"{count} {model}" for model, count in cards.items() if count)
        dies = f"{models} {'die' if sum(cards.values()) == 1 else 'dies'}, {self.groups[0].origin}"
        detail = " ".join(filter(None, sentences))
        return Takeaway(headline, detail, dies, experiment, subject)


def _overlap(a: Quantity, b: Quantity) -> bool:
    if a.low is None or a.high is None or b.low is None or b.high is None:
        return False
    return a.low <= b.high and b.low <= a.high


Found = TypeVar("Found")


def take_away(
    results: Sequence[Result],
    topics: Sequence[Callable[[Evidence], Found | None]],
    claims: Sequence[Claim] = (),
) -> list[Found]:
    """For each of the user's GPU models, then from the shipped dies for the topics left open."""
    groups = die_groups(results)
    users = [Evidence([group], claims) for group in groups if group.origin != SHIPPED]
    shipped = Evidence([group for group in groups if group.origin == SHIPPED], claims)
    found = [(topic, own) for user in users for topic in topics if (own := topic(user))]
    covered = {topic for topic, _ in found}
    rest = [own for topic in topics if topic not in covered and (own := topic(shipped))]
    return [own for _, own in found] + rest
