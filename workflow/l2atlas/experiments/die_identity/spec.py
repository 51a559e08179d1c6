"""What the experiment asks, and its settings. It measures nothing of its own."""

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import ExperimentSettings, Number, Section, Whole


class CompareThresholds(Section):
    noise_margin: Number = Field(
        default=3,
        ge=1,
        description="the threshold, as a multiple of the noise between launches",
    )
    min_threshold_cycles: Number = Field(default=0.1, gt=0, description="the lowest threshold")
    missing_slice_chance: Number = Field(
        default=0.01,
        gt=0,
        le=1,
        description="a missing slice is excused if the lines miss it at least this often",
    )


class Analysis(Section):
    thresholds: CompareThresholds = Field(
        default_factory=CompareThresholds, description="`l2atlas compare` uses these defaults"
    )
    all_pairs_up_to: Whole = Field(
        default=24, ge=0, description="dies; a larger fleet compares only likely twins"
    )
    candidates: Whole = Field(
        default=8, ge=1, description="floor plans that each die of such a fleet is compared with"
    )


class Settings(ExperimentSettings):
    analysis: Analysis = Field(default_factory=Analysis)


EXPERIMENT = Experiment(
    name="die_identity",
    title="Which die is this?",
    question="Does timing tell two cards apart, whatever their pages, processes and clocks?",
    method=(
        "Two maps are compared after matching their slices and fitting a change of clock. "
        "Cards can share a floor plan, so equal maps leave the die undecided."
    ),
    also_reads=("map",),
    compares_dies=True,
    settings=Settings,
    figures=("distances", "floor_plans"),
    tables=("closest_pairs", "confusion", "margins"),
)
