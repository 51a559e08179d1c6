"""The sheet on which each question records its quantities, its answer and its evidence."""

from dataclasses import dataclass, field
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from l2atlas.arrays import Floats
from l2atlas.experiments.findings import Quantity, Rows
from l2atlas.models.statistics import mean_interval

_TEMPLATES = Environment(
    loader=PackageLoader("l2atlas.experiments", "hierarchy"), undefined=StrictUndefined
)
_TEMPLATES.filters["percent"] = lambda share: f"{share:.0%}".replace("nan%", "no trials")
_COLUMNS = ("question", "answer", "evidence", "control")


@dataclass
class Sheet:
    quantities: list[Quantity] = field(default_factory=list)
    answers: Rows = field(default_factory=list)
    model: dict[str, Any] = field(default_factory=dict)  # What the figure draws.

    def add(self, name: str, unit: str, value: float | None) -> None:
        self.quantities.append(Quantity(f"hierarchy_{name}", unit, value))

    def add_flag(self, name: str, verdict: bool | None) -> None:
        self.add(name, "boolean", None if verdict is None else int(verdict))

    def add_mean(self, name: str, unit: str, by_round: Floats, **bounds: float) -> float:
        estimate = mean_interval(by_round, **bounds)
        self.quantities.append(Quantity(f"hierarchy_{name}", unit, *estimate))
        return estimate.value

    def answer(
        self, question: str, verdict: object, numbers: dict[str, Any], cache: str = ""
    ) -> None:
        """`question` is a macro of answers.j2. A `verdict` of None is inconclusive."""
        macro = getattr(_TEMPLATES.get_template("answers.j2").module, question)
        filled = macro(verdict, numbers | {"cache": cache.upper()})
        cells = (" ".join(cell.split()) for cell in filled.split("|"))
        name = f"{question}_{cache}" if cache else question
        self.answers.append({"id": name} | dict(zip(_COLUMNS, cells, strict=True)))
