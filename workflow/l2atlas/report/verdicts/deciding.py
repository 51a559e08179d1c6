"""One rule applied to one set of figures."""

from collections.abc import Mapping
from math import inf

from l2atlas.experiments.findings import Quantity
from l2atlas.report.groups import is_known
from l2atlas.report.numbers import format_quantities
from l2atlas.report.verdicts.rules import (
    DIFFERS,
    HOLDS,
    NOT_TESTED,
    Bar,
    Limits,
    Requirement,
    Rule,
    Verdict,
)
from l2atlas.report.wording import sentence

Figures = Mapping[str, Quantity]  # By name; each has a value.


def decide(rule: Rule, figures: Figures, disturbed: str | None = None) -> tuple[Verdict, str]:
    """The verdict and its reason."""
    sound = rule.sound_if and all(_within(check, figures) for check in rule.sound_if)
    if disturbed and not sound:
        return not_tested(disturbed, "measure it on an idle GPU")

    checks = [_check(bar, figures, rule.undecided_step) for bar in rule.holds]
    # All bars must be met: one that is missed decides, and then one that is undecided.
    verdict, reason = min(checks, key=lambda check: (DIFFERS, NOT_TESTED, HOLDS).index(check[0]))
    if unmet := unmet_requirements(rule, figures) + unmet_requirements(rule, figures, verdict):
        found = figures.get(unmet[0].quantity)
        value = format_quantities([found]) if found else "an unknown amount"
        return not_tested(unmet[0].lack.format(value), unmet[0].step)
    if disturbed and verdict != NOT_TESTED:
        reason += " The GPU was disturbed, but the run's own checks show the figure sound."
    return verdict, reason


def not_tested(reason: str, step: str) -> tuple[Verdict, str]:
    return NOT_TESTED, f"{sentence(reason)} Missing step: {step}."


def unmet_requirements(
    rule: Rule, figures: Figures, verdict: Verdict | None = None
) -> list[Requirement]:
    """Of those that only this verdict has; with no verdict, of those that all have."""
    needs = (need for need in rule.requires if need.quantity in figures or not need.if_known)
    return [need for need in needs if need.only_for == verdict and not _within(need, figures)]


def remarks(rule: Rule, figures: Figures, verdict: Verdict) -> list[str]:
    values = {name: quantity.value or 0 for name, quantity in figures.items()}
    return [
        remark.says
        for remark in rule.remarks
        if remark.only_for == verdict
        and _within(remark, figures)
        and values[remark.quantity] > values.get(remark.above or "", -inf)
    ]


def _within(limits: Limits, figures: Figures) -> bool:
    found = figures.get(limits.quantity)
    return found is not None and limits.at_least <= (found.value or 0) <= limits.at_most


def _interval(found: Quantity) -> tuple[float, float] | None:
    """With one end only, it is open at the other."""
    low, high = (end if is_known(end) else None for end in (found.low, found.high))
    if low is None and high is None:
        return None
    return -inf if low is None else low, inf if high is None else high


def _check(bar: Bar, figures: Figures, step: str) -> tuple[Verdict, str]:
    if (found := figures.get(bar.quantity)) is None:
        return not_tested(f"the observations do not determine {bar.what}", step)
    if (interval := _interval(found)) is None and bar.needs_interval:
        return not_tested(f"one trial gives no interval for {bar.what}", step)
    low, high = interval or (found.value or 0, found.value or 0)
    if bar.at_least <= low and high <= bar.at_most:
        return HOLDS, sentence(f"{bar.what} meets the bar")
    if (shortfall := max(bar.at_least - high, low - bar.at_most)) <= 0:
        return not_tested(f"the interval of {bar.what} reaches both sides of the bar", step)
    allowance = bar.allowance
    if allowance and (room := figures.get(allowance.quantity)) and shortfall <= (room.value or 0):
        reason = f"{bar.what} misses the bar, but {allowance.cause} could account for that"
        return not_tested(reason, allowance.step)
    return DIFFERS, sentence(f"{bar.what} is {'below' if high < bar.at_least else 'above'} the bar")
