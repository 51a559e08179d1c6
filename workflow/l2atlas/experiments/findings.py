"""What an analysis finds, and its stored form under results/models/."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypedDict

from pydantic_core import from_json

from l2atlas import files
from l2atlas.errors import DamagedFileError, InputError
from l2atlas.plain import to_json

MODEL_FORMAT_VERSION = 2  # 1 lacks `disturbed` and `analysis_settings`.
MEASURED_HERE, SHIPPED = "measured here", "shipped"
ALL = "all"  # The device and run of a result that spans dies.

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Quantity:
    """A row of summary.csv. Shares are fractions.

    Low and high bound a 95% interval; for a knee or a step, the range over repeats.
    """

    name: str
    unit: str
    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Findings:
    quantities: list[Quantity] = field(default_factory=list)
    # The paragraphs of the experiment's template, which are filled in after the analysis.
    statements: list[str] = field(default_factory=list)
    # A few rows each. They are stacked across dies, and written as CSV and LaTeX.
    tables: dict[str, Rows] = field(default_factory=dict)
    # Many rows each. They are written per die, as CSV and JSON.
    exports: dict[str, Rows] = field(default_factory=dict)
    # Fitted parameters and whatever the figures draw. Arrays come back as lists, NaN as None.
    model: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Everything that the parts hold, in their order."""
        return cls(
            [quantity for part in parts for quantity in part.quantities],
            [statement for part in parts for statement in part.statements],
            tables={name: rows for part in parts for name, rows in part.tables.items()},
            exports={name: rows for part in parts for name, rows in part.exports.items()},
            model={name: value for part in parts for name, value in part.model.items()},
        )

    def quantity(self, name: str) -> Quantity | None:
        return next((quantity for quantity in self.quantities if quantity.name == name), None)

    def value(self, name: str) -> float | None:
        quantity = self.quantity(name)
        return None if quantity is None else quantity.value


class GpuFacts(TypedDict, total=False):
    """A die's result has every key. One that spans dies has `model`, if they share it."""

    name: str
    model: str
    die: str
    sms: int
    l2_bytes: int
    page_bytes: int
    compute_capability: str
    mig: bool
    display: bool


@dataclass(frozen=True)
class Result:
    """Findings, and which die and observations they came from."""

    experiment: str
    device: str
    run: str
    origin: str
    findings: Findings
    gpu: GpuFacts = field(default_factory=lambda: GpuFacts())
    observations: list[str] = field(default_factory=list)
    time: str = ""  # Of the newest observation.
    unsupported: str | None = None  # Why there are no findings.
    failed: bool = False  # True if the observations are at fault, and False if the GPU is unable.
    format_version: int = MODEL_FORMAT_VERSION
    disturbed: str | None = None  # Why its figures may be distorted.
    analysis_settings: dict[str, Any] = field(default_factory=dict)  # With their `seed`.

    @property
    def name(self) -> str:
        return run_name(self.device, self.run)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.origin})"

    @property
    def status(self) -> str:
        if not self.unsupported:
            return "analysed"
        return f"{'analysis failed' if self.failed else 'not supported'}: {self.unsupported}"

    def save(self, path: Path) -> None:
        files.replace(path, to_json(self))

    @classmethod
    def load(cls, path: Path, *, bulk: bool = True) -> Self:
        """`bulk=False` drops the model and the exports, so that many results fit in memory."""
        try:
            plain = from_json(path.read_bytes())
            if plain["format_version"] > MODEL_FORMAT_VERSION:
                raise InputError(f"{path} is from a newer l2atlas; upgrade to read it")
            quantities = [Quantity(**row) for row in plain["findings"]["quantities"]]
            dropped: dict[str, Any] = {} if bulk else {"model": {}, "exports": {}}
            findings = Findings(**{**plain["findings"], **dropped, "quantities": quantities})
            return cls(**{**plain, "findings": findings})
        except (KeyError, TypeError, ValueError) as error:
            raise DamagedFileError(path) from error


def run_name(device: str, run: str) -> str:
    """As the config key `exclude` takes it."""
    return device if run in ("default", ALL) else f"{device}/{run}"


def cards_by_model(results: Iterable[Result]) -> dict[str, list[Result]]:
    """One result for each card: its first run stands for it."""
    cards: dict[str, dict[str, Result]] = {}
    for result in results:
        cards.setdefault(result.gpu["model"], {}).setdefault(result.gpu["die"], result)
    return {model: list(by_die.values()) for model, by_die in cards.items()}


def in_reading_order(results: Iterable[Result]) -> list[Result]:
    """The user's dies first, then the shipped ones, then what spans them."""
    return sorted(results, key=lambda r: (r.device == ALL, r.origin == SHIPPED, r.device, r.run))
