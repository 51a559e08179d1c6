"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import Distinct, ExperimentSettings, Listed, Number, Section, Whole


class Analysis(Section):
    decisive_share: Number = Field(
        default=0.9,
        le=1,
        gt=0.5,
        description="share of trials that must agree for an answer",
    )
    past_capacity: Listed[Annotated[Number, Field(le=2.5, gt=1)]] = Field(
        default=[1.4, 2.0],
        min_length=2,
        max_length=2,
        description="range of footprints, in capacities, over which policies are compared",
    )
    hit_rate_tolerance: Number = Field(
        default=0.08,
        le=0.15,
        gt=0,
        description="largest rms error at which hit rates match a policy",
    )
    equal_within: Number = Field(
        default=0.05,
        le=0.5,
        gt=0,
        description="fraction by which two costs may differ and still count as equal",
    )


class Settings(ExperimentSettings):
    repeats: Whole = Field(
        default=1, ge=1, le=100, description="processes, whose rounds are pooled"
    )
    rounds: Whole = Field(
        default=4,
        ge=2,
        le=100,
        description="runs of every test, each on another page",
    )
    lines: Whole = Field(
        default=96,
        ge=32,
        le=255,
        description="lines on which each script runs in a round",
    )
    fill_offsets: Distinct[Annotated[Whole, Field(ge=8, le=1016, multiple_of=8)]] = Field(
        default=[8, 16, 32, 64, 96, 128, 256],
        min_length=2,
        description="bytes from a miss at which to look for a hit",
    )
    overlap_delays: Distinct[Annotated[Whole, Field(ge=32, le=1000)]] = Field(
        default=[40, 100, 160, 300],
        min_length=1,
        description="cycles between a miss and the second load",
    )
    footprints: Whole = Field(
        default=28, ge=16, le=256, description="number of walk sizes around each cache's capacity"
    )
    warm_up_laps: Whole = Field(
        default=6,
        ge=2,
        le=32,
        description="laps of a walk before timing starts",
    )
    samples: Whole = Field(default=2048, ge=256, le=65536, description="timed loads of a walk")
    block_sizes: Distinct[Annotated[Whole, Field(ge=32, le=1024, multiple_of=32)]] = Field(
        default=[256, 384],
        min_length=2,
        description="threads in a block of the row and column sums",
    )
    sum_length: Whole = Field(
        default=256, ge=32, le=4096, multiple_of=32, description="floats in each sum"
    )
    analysis: Analysis = Field(default_factory=Analysis)


EXPERIMENT = Experiment(
    name="hierarchy",
    title="The memory hierarchy around the map",
    question=(
        "What does each level cost, what does a miss fetch, what does a store do, what gets "
        "evicted, and why do L1 hits still stall?"
    ),
    method=(
        "One SM times chains, short scripts of loads and stores on untouched lines, and walks "
        "past each cache's capacity. An answer stands only if its control shows the opposite."
    ),
    # docs/experiments/hierarchy.md says what `setting`, `index` and `value` are in each test.
    columns={
        "test": "str",
        "case": "str",
        "round": "uint8",
        "setting": "uint32",
        "index": "uint16",
        "value": "uint32",
    },
    compares_dies=True,
    settings=Settings,
    figures=("answers",),
    tables=("answers", "ladder"),
    waits_for_gpu=True,
)
