"""The findings and the speed-ups of templates/findings.yaml, filled in from the results.

Each speaks of every GPU model that was measured here, or else of all the shipped dies.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from jinja2 import Template, meta

from l2atlas.experiments.findings import SHIPPED, Findings, Quantity
from l2atlas.experiments.locality.spec import CASES, HEADLINE_BATCH
from l2atlas.report.groups import DieGroup, is_known, short_model
from l2atlas.report.numbers import format_quantities, format_range
from l2atlas.report.rendering import TEMPLATES, wording_of
from l2atlas.report.verdicts.rules import load_rules
from l2atlas.report.wording import listed

_NOTICEABLE = 0.01  # A smaller change of speed is neither a gain nor a loss.


@dataclass(frozen=True)
class Range:
    """One quantity over several dies, as a template sees it. In print it is "23 to 32 cycles"."""

    by_model: dict[str, list[Quantity]]

    def __str__(self) -> str:
        return format_quantities(self._all)

    @property
    def _all(self) -> list[Quantity]:
        return [quantity for quantities in self.by_model.values() for quantity in quantities]

    @property
    def values(self) -> list[float]:
        return [quantity.value or 0 for quantity in self._all]

    @property
    def lowest(self) -> str:
        return format_range([min(self.values)], self._all[0].unit)

    @property
    def highest(self) -> str:
        return format_range([max(self.values)], self._all[0].unit)

    @property
    def each_model(self) -> str:
        """As "80 on the H100 and 94 on the H200", unless the models agree."""
        texts = {model: format_quantities(found) for model, found in self.by_model.items()}
        if len(set(texts.values())) == 1:
            return str(self)
        return listed(f"{text} on the {model}" for model, text in texts.items())

    def __add__(self, other: "Range") -> "Range":
        """The range that covers both."""
        models = self.by_model | other.by_model
        return Range({m: self.by_model.get(m, []) + other.by_model.get(m, []) for m in models})


@dataclass(frozen=True)
class Dies:
    """Those that one finding rests on."""

    count: int
    models: list[str]
    origin: str


@dataclass(frozen=True)
class Finding:
    entry: dict[str, Any]  # Of findings.yaml.
    sentences: list[str]
    dies: Dies


@dataclass(frozen=True)
class Speedup(Finding):
    speed: Range  # Over that of the rival.

    @property
    def outcome(self) -> Literal["gain", "no gain", "loss"]:
        """A gain must be one on every die, by the low end of its interval. One die makes a loss."""
        runs = (run for runs in self.speed.by_model.values() for run in runs)
        if all((run.low or 0) > 1 + _NOTICEABLE for run in runs):
            return "gain"
        return "loss" if min(self.speed.values) < 1 - _NOTICEABLE else "no gain"


def key_findings(groups: Sequence[DieGroup]) -> list[Finding]:
    """The user's first. A finding needs all the quantities of its first sentence."""
    found = [
        Finding(entry, _fill(entry["says"], pool), dies)
        for entry in wording_of("findings")["findings"]
        for pool, dies in _pools(groups, _compile(entry["says"][0])[1])
    ]
    return sorted(found, key=lambda finding: finding.dies.origin == SHIPPED)


def speedups(groups: Sequence[DieGroup]) -> list[Speedup]:
    """The user's first."""
    found = []
    for entry in wording_of("findings")["speedups"]:
        needed = frozenset(entry[key] for key in ("speedup", "saving", "rival") if key in entry)
        for pool, dies in _pools(groups, needed):
            speeds = {
                group.model: [
                    _speed(entry, findings) for findings in _runs_with(needed, group).values()
                ]
                for group in pool
            }
            found.append(Speedup(entry, _fill(entry["when"], pool), dies, Range(speeds)))
    return sorted(found, key=lambda speedup: speedup.dies.origin == SHIPPED)


def _pools(
    groups: Sequence[DieGroup], needed: frozenset[str]
) -> Iterator[tuple[list[DieGroup], Dies]]:
    able = [group for group in groups if _runs_with(needed, group)]
    users = [[group] for group in able if group.origin != SHIPPED]
    for pool in users or filter(None, [able]):
        devices = {device for group in pool for device, _ in _runs_with(needed, group)}
        models = [short_model(group.model) for group in pool]
        yield pool, Dies(len(devices), models, pool[0].origin)


def _runs_with(needed: frozenset[str], group: DieGroup) -> dict[tuple[str, str], Findings]:
    """The undisturbed findings that hold all these quantities, by device and run."""
    return {
        (run.device, run.run): run.findings
        for run in group.undisturbed
        if all(is_known(run.findings.value(name)) for name in needed)
    }


def _speed(entry: dict[str, Any], findings: Findings) -> Quantity:
    """A speed-up with the low end of its interval. Savings are against an equal split."""
    quantities = {quantity.name: quantity for quantity in findings.quantities}
    found = quantities[entry.get("speedup") or entry["saving"]]
    value = found.value or 0
    low = value if found.low is None else found.low
    if "saving" in entry:
        # The rival is the faster of the equal split and the one that is named.
        rival_time = 1 - max(0, findings.value(entry.get("rival", "")) or 0)
        value, low = rival_time / (1 - value), rival_time / (1 - low)
    return Quantity(found.name, "ratio", value, low, value)


@cache
def _constants() -> dict[str, Any]:
    """What a sentence may name besides quantities."""
    return {
        "published": {name: rule.published for name, rule in load_rules().items()},
        "band": {case.op: "{:g} to {:g} x L2".format(*case.band) for case in CASES},
        "batch": f"{HEADLINE_BATCH:,}",
    }


@cache
def _compile(source: str) -> tuple[Template, frozenset[str]]:
    """The template of a sentence, and the quantities that it names."""
    names = meta.find_undeclared_variables(TEMPLATES.parse(source))
    return TEMPLATES.from_string(source, _constants()), frozenset(names - set(_constants()))


def _fill(sentences: Sequence[str], pool: Sequence[DieGroup]) -> list[str]:
    """A sentence is left out unless all its quantities were measured."""
    filled = []
    for template, names in map(_compile, sentences):
        ranges = {name: _range(name, pool) for name in names}
        if all(found.by_model for found in ranges.values()):
            filled.append(template.render(ranges))
    return filled


def _range(name: str, pool: Sequence[DieGroup]) -> Range:
    return Range({short_model(g.model): g.quantities[name] for g in pool if name in g.quantities})
