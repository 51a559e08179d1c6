"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import Distinct, ExperimentSettings, Section, Whole

# `part`: the first process trains, and a second one is tested on two allocations.
TRAINING, SAME_PAGES, OTHER_PAGES = "training", "same_pages", "other_pages"
# `kind`, with what `bin` and `value` then hold.
HISTOGRAM = "histogram"  # A latency in cycles, and how many single loads took it.
QUARTERS = "quarters"  # 0 to 3, and the cycles of that quarter of the loads, fastest first.
CHAIN = "chain"  # 0, and the cycles of a chain of dependent loads.
ATOMICS = "atomics"  # 0, and the same for atomics. They only label the partitions.


class HistogramShots(Section):
    training: Whole = Field(default=3, ge=1, le=1000)
    same_pages: Whole = Field(default=4, ge=1, le=1000)
    other_pages: Whole = Field(default=1, ge=1, le=1000)


class Histograms(Section):
    lines: Whole = Field(default=6, ge=1, le=64)
    loads: Distinct[Annotated[Whole, Field(ge=1, le=8192)]] = Field(
        default=[4, 16, 256],
        min_length=1,
        description="single loads of each line; the largest number trains, and all are tested",
    )
    shots: HistogramShots = Field(default_factory=HistogramShots, description="probes of every SM")


class AnyPages(Section):
    training_lines: Whole = Field(
        default=448, ge=16, le=8192, description="should be enough to meet nearly every slice"
    )
    test_lines: Whole = Field(default=64, ge=1, le=1024, description="lines in one test probe")
    loads: Whole = Field(
        default=256,
        ge=4,
        le=1024,
        multiple_of=4,
        description="single loads of each line; a multiple of 4",
    )
    shots: Whole = Field(default=3, ge=1, le=1000, description="test probes of every SM")


class MeanShots(Section):
    training: Whole = Field(default=5, ge=1, le=1000)
    same_pages: Whole = Field(default=3, ge=1, le=1000)
    other_pages: Whole = Field(default=1, ge=1, le=1000)


class Means(Section):
    lines: Whole = Field(default=32, ge=1, le=1024)
    loads: Distinct[Annotated[Whole, Field(ge=16, le=16384)]] = Field(
        default=[256, 1024], min_length=1, description="dependent loads of each line"
    )
    shots: MeanShots = Field(default_factory=MeanShots)


class Analysis(Section):
    trees: Whole = Field(default=24, ge=1, le=10000, description="trees in the random forest")


class Settings(ExperimentSettings):
    pages: Whole = Field(
        default=2,
        ge=1,
        le=64,
        description="pages in the buffer that each process draws its lines from",
    )
    histograms: Histograms = Field(
        default_factory=Histograms, description="our classifier for known lines"
    )
    any_pages: AnyPages = Field(
        default_factory=AnyPages, description="our classifier for any lines"
    )
    means: Means = Field(
        default_factory=Means, description="our reconstruction of the paper's method"
    )
    analysis: Analysis = Field(default_factory=Analysis)


EXPERIMENT = Experiment(
    name="sm_identity",
    title="Which SM is this?",
    question="Can a probe tell from its own timing alone which SM it runs on?",
    method=(
        "One process learns how each SM's loads are timed. A second one is tested, on the same "
        "physical pages and on others. Our classifiers use the distribution of single loads; our "
        "reconstruction of the paper's uses mean latencies."
    ),
    columns={
        "part": "str",
        "kind": "str",
        "loads": "int32",
        "shot": "int16",
        "sm": "int16",
        "address": "int64",
        "bin": "int32",
        "value": "int32",
    },
    settings=Settings,
    figures=("accuracy", "siblings"),
    tables=("accuracy",),
    waits_for_gpu=True,
)
