"""One judgement of a card, for `l2atlas check` and for the fleet table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import numpy as np

from l2atlas.experiments.die_identity.spec import CompareThresholds
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.health.cards import Card, Figures
from l2atlas.health.ranges import FIGURES, abnormal
from l2atlas.models.identity.changes import describe_shifts, name_units
from l2atlas.models.identity.comparison import Thresholds, compare
from l2atlas.models.identity.moving_clock import clock_explains

Status = Literal["ok", "warning", "critical", "unknown"]
EXIT_CODES = {"ok": 0, "warning": 1, "critical": 2, "unknown": 3}  # Those of monitoring plugins.
WORST_FIRST: tuple[Status, ...] = ("critical", "warning", "unknown", "ok")
_CRITICAL = ("sms", "slices", "partitions", "l2_size", "other_model", "other_die")
_UNKNOWN = ("busy", "disturbed", "no_reference", "error")
_THRESHOLDS = Thresholds(**CompareThresholds().model_dump())


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str

    @property
    def status(self) -> Status:
        if self.kind in _UNKNOWN:
            return "unknown"
        return "critical" if self.kind in _CRITICAL else "warning"


@dataclass(frozen=True)
class Verdict:
    device: str
    findings: list[Finding] = field(default_factory=list)
    compared_with: str = ""

    @property
    def status(self) -> Status:
        return worst(finding.status for finding in self.findings)

    @property
    def reason(self) -> str:
        return "; ".join(finding.message for finding in self.findings) or self.compared_with


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=WORST_FIRST.index, default="ok")


def judge(card: Card, references: Iterable[Card], baselines: Sequence[Card] = ()) -> Verdict:
    """A card is never its own reference. Of the baselines, the one of its die counts."""
    if card.disturbed:
        return Verdict(card.device, [Finding("disturbed", card.disturbed)])
    others = grouped((r for r in references if r.device != card.device), lambda r: r.model)
    by_model = {model: [other.figures for other in cards] for model, cards in others.items()}
    findings: list[Finding] = []
    compared_with = []

    baseline = next((b for b in baselines if b.die == card.die or not (b.die and card.die)), None)
    if baseline:
        findings += _since_baseline(card, baseline)
        compared_with.append(f"as {_when(baseline)}")
    elif baselines:
        names = ", ".join(sorted({b.device for b in baselines}))
        findings.append(Finding("other_card", f"it is another card than its baseline ({names})"))
    if card.model in by_model:
        # What the baseline showed is more exact, so the model's range does not repeat it.
        known = {finding.kind for finding in findings}
        findings += [f for f in _against_model(card, by_model) if f.kind not in known]
        compared_with.append(f"normal for the {card.model}")
    elif not baselines:
        model = card.model or "GPU model, which the file does not name"
        findings.append(Finding("no_reference", f"no baseline, and no reference for the {model}"))
    findings.sort(key=lambda finding: WORST_FIRST.index(finding.status))
    return Verdict(card.device, findings, ", and ".join(compared_with))


def _against_model(card: Card, by_model: dict[str, list[Figures]]) -> list[Finding]:
    findings = list(_out_of_range(card, by_model[card.model], "on others of its model"))
    # Whoever changes a card's name can also change the size of L2 that it reports.
    counts = {name: value for name, value in card.figures.items() if name in ("sms", "slices")}
    alike = [model for model, cards in by_model.items() if not any(abnormal(counts, cards))]
    if alike and card.model not in alike and not _may_lack_slices(card):
        message = f"it measures like the {alike[0]}, but claims to be the {card.model}"
        return [Finding("other_model", message), *(f for f in findings if f.status != "unknown")]
    return findings


def _out_of_range(card: Card, references: list[Figures], where: str) -> Iterator[Finding]:
    for name, typical in abnormal(card.figures, references):
        figure, value = FIGURES[name], card.figures[name]
        message = f"{figure.words.format(value)}, against {typical:.0f} {where}"
        # Too few lines miss slices, and a disturbance in a single launch can add some.
        unconfirmed = card.fingerprint and not card.fingerprint.resolved
        if name == "slices" and (_may_lack_slices(card) if value < typical else unconfirmed):
            yield Finding("disturbed", f"{message}, but this map is too small to be sure")
        else:
            yield Finding(figure.kind, message)


def _may_lack_slices(card: Card) -> bool:
    if card.fingerprint is None:
        return False
    slices, lines = card.fingerprint.slices + 1, card.fingerprint.lines
    return slices * (1 - 1 / slices) ** lines >= _THRESHOLDS.missing_slice_chance


def _since_baseline(card: Card, baseline: Card) -> list[Finding]:
    before, now, when = baseline.fingerprint, card.fingerprint, _when(baseline)
    if baseline.disturbed or before is None or now is None:
        return [Finding("disturbed", f"the baseline cannot be used: {baseline.disturbed}")]
    found = compare(before, now, _THRESHOLDS)
    # Slices and single slow units are judged below, one by one.
    whole_card = ("sms", "partitions", "l2_bytes", "sm_mhz", "load_mean")
    reference = {name: value for name, value in baseline.figures.items() if name in whole_card}
    findings = list(_out_of_range(card, [reference], when))

    if changes := found.changes:
        if found.unexplained_slices and changes.only_in_first:
            gone = name_units("slice", changes.only_in_first)
            findings.append(Finding("slices", f"{gone} answered {when}, but not now"))
        if slower := {n: shift for n, shift in changes.slice_shifts.items() if shift > 0}:
            message = describe_shifts("slice", slower)
            findings.append(Finding("slow_slice", f"{message} than {when}"))
        if slower := {n: shift for n, shift in changes.sm_shifts.items() if shift > 0}:
            message = describe_shifts("SM", slower) + _whole_gpc(card, list(slower))
            findings.append(Finding("slow_sm", f"{message} than {when}"))
        if found.floor_plan == "different" and not findings:
            message = f"the floor plan is not as {when} (the first map): {found.reason}"
            findings.append(Finding("floor_plan", message))
    elif clock_explains(before, now, found.threshold_cycles):
        findings.append(Finding("disturbed", "a clock moved while a map was measured"))
    elif not any(finding.kind in ("sms", "clock") for finding in findings):
        # Fewer SMs are numbered anew, and a far slower clock changes more than the scale.
        findings.append(Finding("other_die", f"another die, with another floor plan than {when}"))
    return findings


def _whole_gpc(card: Card, sms: list[int]) -> str:
    if card.gpcs is None or card.fingerprint is None:
        return ""
    named = np.isin(card.fingerprint.sms, sms)
    gpc = card.gpcs[named][0]
    return f" (all of GPC {gpc})" if gpc >= 0 and np.array_equal(named, card.gpcs == gpc) else ""


def _when(baseline: Card) -> str:
    if not baseline.time:
        return "in the baseline"
    return f"on {datetime.fromisoformat(baseline.time):%-d %B %Y}"
