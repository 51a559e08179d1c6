"""What the experiment asks, its settings, and what it stores and presents."""

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import ExperimentSettings, Section, Whole


class Analysis(Section):
    folds: Whole = Field(
        default=5,
        ge=2,
        le=50,
        description="cross-validation folds of the distance model",
    )


class Settings(ExperimentSettings):
    clusters: Whole = Field(
        default=512, ge=16, le=16384, description="thread-block clusters launched of each size"
    )
    pages: Whole = Field(
        default=8, ge=1, le=1024, description="further pages on which the partition hash is checked"
    )
    lines: Whole = Field(default=256, ge=16, le=1024, description="random lines in each page")
    sms: Whole = Field(default=3, ge=1, le=16, description="SMs that time each page")
    analysis: Analysis = Field(default_factory=Analysis)


EXPERIMENT = Experiment(
    name="topology",
    title="Topology and floor plan",
    question="How are the SMs and slices grouped, and where do they lie?",
    method=(
        "TPCs, partitions and the address hash come from the map, and GPCs from thread-block "
        "clusters. The hash is checked on other pages, and the distance model on held-out cells."
    ),
    # Chains of atomics from a few SMs to lines of several pages.
    columns={
        "sm": "int16",
        "page": "int16",
        "offset": "int64",
        "loads": "int32",
        "window_cycles": "uint32",
    },
    also_reads=("map",),
    settings=Settings,
    figures=("floor_plan", "symmetry"),
    tables=("partition_hash",),
)
