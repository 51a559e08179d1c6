"""The patterns, the experiment's settings, and what it stores and presents."""

from dataclasses import dataclass

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import ExperimentSettings, Section, Size, Whole

BY_SLICE, PLAIN = "slices", "plain"
ONE_ADDRESS = "one_address"


@dataclass(frozen=True)
class Pattern:
    name: str
    access: str = "self_pointing"
    kernel: tuple[str, str] = ("map.cu", "time_load")
    turn_step: int | None = None  # Through the sorted SMs; None is a random order.

    @property
    def chained(self) -> bool:
        return self.access.endswith("chain")


PATTERNS = (
    Pattern("self_pointing"),
    Pattern("random_chain", "random_chain", ("patterns.cu", "time_hops")),
    Pattern("strided_chain", "strided_chain", ("patterns.cu", "time_hops")),
    Pattern("ld_volatile", kernel=("patterns.cu", "time_volatile")),
    Pattern("ld_cv", kernel=("patterns.cu", "time_uncached")),
    Pattern("ld_nc", kernel=("patterns.cu", "time_read_only")),
    Pattern("ascending", turn_step=1),
    Pattern("descending", turn_step=-1),
    Pattern(ONE_ADDRESS, ONE_ADDRESS),
)


class Analysis(Section):
    shuffles: Whole = Field(default=1000, ge=100, le=100000, description="shuffles of the SMs")


class Settings(ExperimentSettings):
    repeats: Whole = Field(default=1, ge=1, le=100, description="measuring processes")
    reps: Whole = Field(
        default=3,
        ge=2,
        le=100,
        description="measurements of each pattern, each on lines drawn anew",
    )
    lines: Whole = Field(
        default=1024,
        ge=16,
        le=16384,
        description="lines that the patterns draw from",
    )
    stride_bytes: Size = Field(
        default=1920,
        ge=32,
        le=1048576,
        description="distance between lines; an odd multiple of the line size meets every slice",
    )
    plain_lines: Whole = Field(
        default=256, ge=1, le=16384, description="lines in an unweighted mean"
    )
    loads: Whole = Field(default=32, ge=8, le=1024, description="loads timed on each line")
    laps: Whole = Field(default=6, ge=4, le=256, description="laps of each chain")
    analysis: Analysis = Field(default_factory=Analysis)


EXPERIMENT = Experiment(
    name="patterns",
    title="Access patterns",
    question="Does an SM's latency depend on the access pattern that measures it?",
    method=(
        "Every SM times single lines, a random chain and a strided chain, with several load "
        "instructions and turn orders. Each pair of patterns is correlated over the SMs."
    ),
    columns={
        "pattern": "str",
        "weighting": "str",
        "rep": "int16",
        "sm": "int16",
        "lines": "int32",
        "loads": "int32",
        "cycles": "int64",
        "status": "int8",
    },
    settings=Settings,
    figures=("profiles", "pairs"),
    tables=("worst_pairs",),
    waits_for_gpu=True,
)
