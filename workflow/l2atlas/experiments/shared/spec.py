"""What the workflow and the report need to know about an experiment."""

from dataclasses import dataclass, field
from typing import Generic

from pydantic import Field

from l2atlas.settings import ExperimentSettings, SettingsT, Whole


@dataclass(frozen=True)
class Experiment(Generic[SettingsT]):
    name: str
    title: str
    question: str
    method: str  # Two lines, for the report.
    settings: type[SettingsT]
    # The names of its plots and of its findings' tables. Each is a declared output of the workflow.
    figures: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    # Its observations' columns: a NumPy integer type or "str" each. Empty if it has no probe.
    columns: dict[str, str] = field(default_factory=dict)
    # Other experiments whose observations its analysis needs.
    also_reads: tuple[str, ...] = ()
    # Another experiment whose models its figures show, if they exist.
    figures_borrow: str | None = None
    # Whether a `fleet` module compares the dies with each other.
    compares_dies: bool = False
    # Whether its probe mostly waits, and times nothing on the host. Other jobs then get its core.
    waits_for_gpu: bool = False

    @property
    def reads(self) -> tuple[str, ...]:
        return ((self.name,) if self.columns else ()) + self.also_reads


class ChaseSettings(ExperimentSettings):
    """The keys of every experiment that times chains over a working set."""

    repeats: Whole = Field(default=1, ge=1, le=100, description="processes")
    reps: Whole = Field(
        default=3,
        ge=2,
        le=100,
        description="chains at each point, each in another order and on other pages",
    )
    timed_loads: Whole = Field(
        default=4096,
        ge=256,
        le=1048576,
        description="of each chain; the rest of its lap is fast-forwarded",
    )
