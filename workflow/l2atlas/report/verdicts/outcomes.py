"""What judging yields. Every string is plain text, ready to be shown."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from l2atlas.experiments.findings import ALL, Quantity, run_name
from l2atlas.experiments.shared.compared_dies import AND, grouped
from l2atlas.report.groups import DieGroup, group_label, short_model
from l2atlas.report.verdicts.rules import DIFFERS, HOLDS, NOT_TESTED, Rule, Verdict


def combined(verdicts: Iterable[Verdict]) -> Verdict:
    """One that differs outweighs those that hold, and one that holds those not tested."""
    return min(verdicts, key=(DIFFERS, HOLDS, NOT_TESTED).index, default=NOT_TESTED)


@dataclass(frozen=True)
class RunVerdict:
    """On one run of one die, or with device and run `all`, on a comparison of dies."""

    device: str
    run: str
    verdict: Verdict
    reason: str  # Whole sentences, as are the remarks.
    remarks: list[str] = field(default_factory=list)
    measured: Quantity | None = None
    beside: dict[str, str] = field(default_factory=dict)  # What it is -> its figure.

    @property
    def name(self) -> str:
        return run_name(self.device, self.run)


@dataclass(frozen=True)
class GroupVerdict:
    """On the dies of one GPU model and origin. These two are empty if there is no die."""

    model: str
    origin: str
    runs: list[RunVerdict]
    compared: list[str] = field(default_factory=list)  # The runs that a comparison used.
    value: str = ""  # One figure or its range over the dies. Empty if there is none.
    beside: dict[str, str] = field(default_factory=dict)  # These decide nothing.
    replication: bool = False  # On the paper's own GPU model.

    @property
    def label(self) -> str:
        return group_label(AND.join(map(short_model, self.model.split(AND))), self.origin)

    @property
    def verdict(self) -> Verdict:
        return combined(run.verdict for run in self.runs)

    @property
    def by_die(self) -> dict[str, Verdict]:
        """A comparison's verdict is that of all its dies."""
        by_device = grouped((run for run in self.runs if run.device != ALL), lambda r: r.device)
        verdicts = {die: combined(run.verdict for run in runs) for die, runs in by_device.items()}
        return verdicts | {name.partition("/")[0]: self.verdict for name in self.compared}

    @property
    def extent(self) -> str:
        """As "on 1 of 3 dies". Empty if the verdict is that of every die."""
        verdicts = list(self.by_die.values())
        agreeing = verdicts.count(self.verdict)
        return f"on {agreeing} of {len(verdicts)} dies" if agreeing < len(verdicts) else ""


@dataclass(frozen=True)
class Claim:
    name: str  # Its identifier in claims.csv.
    rule: Rule
    groups: list[GroupVerdict]  # At least one; the user's come first.

    def on(self, dies: DieGroup) -> GroupVerdict | None:
        """The verdict that rests on these dies, alone or with others of their origin."""
        found = (
            group
            for group in self.groups
            if group.origin == dies.origin and dies.model in group.model.split(AND)
        )
        return min(found, key=lambda group: group.verdict == NOT_TESTED, default=None)
