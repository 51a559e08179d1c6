"""The dies that are judged and shown together: those of one GPU model and one origin."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import isnan

from l2atlas.experiments.findings import ALL, SHIPPED, Quantity, Result, in_reading_order
from l2atlas.experiments.shared.compared_dies import grouped


@dataclass(frozen=True)
class DieGroup:
    model: str  # As the driver names it: "NVIDIA H100 80GB HBM3".
    origin: str
    results: list[Result]  # Of every experiment.

    @property
    def label(self) -> str:
        return group_label(self.model, self.origin)

    @cached_property
    def undisturbed(self) -> list[Result]:
        return [run for run in self.results if not (run.unsupported or run.disturbed)]

    @cached_property
    def quantities(self) -> dict[str, list[Quantity]]:
        """By name, from each undisturbed run in which the quantity has a value."""
        found = (quantity for run in self.undisturbed for quantity in run.findings.quantities)
        return grouped((q for q in found if is_known(q.value)), lambda quantity: quantity.name)


def is_known(value: float | None) -> bool:
    """An unknown value is NaN in an analysis, and None once saved."""
    return value is not None and not isnan(value)


def short_model(model: str) -> str:
    return model.removeprefix("NVIDIA ")


def group_label(model: str, origin: str) -> str:
    return f"{short_model(model)}, {origin}"


def die_groups(results: Iterable[Result]) -> list[DieGroup]:
    """The user's first."""
    runs = (result for result in in_reading_order(results) if result.device != ALL)
    members = grouped(runs, lambda run: (run.gpu["model"], run.origin))
    groups = (DieGroup(model, origin, runs) for (model, origin), runs in members.items())
    return sorted(groups, key=lambda group: group.origin == SHIPPED)
