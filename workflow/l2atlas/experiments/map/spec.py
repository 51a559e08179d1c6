"""What the experiment asks, its settings, and what it stores and presents."""

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.observations.map_columns import MAP_COLUMNS
from l2atlas.settings import ExperimentSettings, Section, Whole


class Analysis(Section):
    rank_terms: Whole = Field(
        default=6, ge=1, le=32, description="rank-1 terms fitted after the additive model"
    )


class Settings(ExperimentSettings):
    repeats: Whole = Field(
        default=2,
        ge=1,
        le=100,
        description="processes, each on other pages",
    )
    lines: Whole = Field(
        default=1024,
        ge=16,
        le=16384,
        description="random lines; more are taken if these may have missed a slice",
    )
    launches: Whole = Field(
        default=3,
        ge=2,
        le=100,
        description="sweeps over all SMs and lines",
    )
    repeat_launches: Whole = Field(
        default=1, ge=1, le=100, description="sweeps in each process after the first"
    )
    analysis: Analysis = Field(default_factory=Analysis)


EXPERIMENT = Experiment(
    name="map",
    title="The latency map",
    question="How does L2 hit latency depend on the SM that asks and the slice that answers?",
    method=(
        "One SM at a time measures chains of dependent loads and atomics on the same lines. Lines "
        "with the same latency from every SM lie in one slice."
    ),
    columns=MAP_COLUMNS,
    figures_borrow="topology",  # The GPCs in the heat maps.
    compares_dies=True,
    settings=Settings,
    figures=("heat_map", "profile", "fit"),
    tables=("between_models", "chips", "fits", "repeats"),
    waits_for_gpu=True,
)
