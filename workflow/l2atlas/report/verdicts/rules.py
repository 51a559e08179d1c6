"""The form of config/claims.yaml."""

from functools import cache
from math import inf
from typing import Final, Literal

from pydantic import BaseModel, ConfigDict

from l2atlas import paths
from l2atlas.yaml_files import read_yaml

Verdict = Literal["holds", "differs", "not tested"]
HOLDS: Final = "holds"
DIFFERS: Final = "differs"
NOT_TESTED: Final = "not tested"


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Limits(_Entry):
    quantity: str
    at_least: float = -inf
    at_most: float = inf


class Requirement(Limits):
    """Unless its value is within the limits, the claim is not tested."""

    lack: str  # What is wrong. `{}` stands for the value.
    step: str  # What would put it right.
    only_for: Verdict | None = None  # It holds back this verdict alone.
    if_known: bool = False  # An unknown value passes.


class Allowance(_Entry):
    """A quantity by which a known fault may have moved the figure away from its bar."""

    quantity: str
    cause: str
    step: str


class Bar(Limits):
    """Met if the quantity's whole interval is within the limits, and missed if none of it is."""

    what: str
    needs_interval: bool = False  # A single trial cannot decide.
    allowance: Allowance | None = None


class Remark(Limits):
    """Shown with the verdict if its value is within the limits. It decides nothing."""

    says: str
    only_for: Verdict
    above: str | None = None  # A quantity that its value must exceed, too.


class Rule(_Entry):
    """How one claim is judged. It may cite any quantity of the same die and run."""

    statement: str
    experiment: str  # Whose runs are judged.
    published: str
    measure: str  # What we measure, in words.
    bar: str  # What that must reach, in words.
    holds: list[Bar]  # All must be met. The first is the figure that is shown.
    shown: str = "{}"  # How that figure reads, beside the published one.
    shown_if_holds: str | None = None
    undecided_step: str  # What narrows an interval that holds its bar.
    requires: list[Requirement] = []
    sound_if: list[Limits] = []  # The checks that let a disturbed run count.
    beside: dict[str, str] = {}  # Quantities shown with the verdict, and what each is.
    remarks: list[Remark] = []
    cards: int = 1  # How many it takes to decide.
    longest: str = ""  # A run that is short in this quantity gives way to a longer one.
    # For a claim that compares dies: the experiment's table with a row for each group, and the
    # units of its columns, which stand in for quantities.
    table: str = ""
    units: dict[str, str] = {}
    likeness_table: str = ""  # Its ranges of r between GPU models go beside the figure.
    replication_models: list[str] = ["NVIDIA L40"]  # The paper's GPUs.


@cache
def load_rules() -> dict[str, Rule]:
    return {name: Rule(**rule) for name, rule in read_yaml(paths.CLAIMS)["claims"].items()}
