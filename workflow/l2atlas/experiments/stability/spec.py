"""What the experiment asks, its settings, and what it stores and presents."""

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.observations.map_columns import MAP_COLUMNS
from l2atlas.settings import ExperimentSettings, Number, Whole

BEFORE, DURING, AFTER = "before", "during", "after"


class Settings(ExperimentSettings):
    repeats: Whole = Field(default=1, ge=1, le=100, description="processes, each with one soak")
    seconds: Number = Field(default=60, le=604800, gt=0, description="GPU time under load")
    checkpoints: Whole = Field(
        default=4,
        ge=1,
        le=100,
        description="pauses in the soak, each for a map and a checkpoint",
    )
    cooldown_seconds: Number = Field(
        default=30,
        ge=0,
        le=3600,
        description="longest wait after the soak for the SM clock to return",
    )
    lines: Whole = Field(
        default=1024,
        ge=16,
        le=16384,
        description="random lines, of which each map times one per slice",
    )
    reps: Whole = Field(
        default=3, ge=2, le=100, description="maps before the soak, and again after it"
    )
    loads: Whole = Field(default=32, ge=16, le=1024, description="loads on each line")


EXPERIMENT = Experiment(
    name="stability",
    title="Stability under load",
    question="Is the map the same after the GPU has run at full load?",
    method=(
        "One line of each slice is mapped before, during and after a soak of all SMs and the "
        "memory. Each turn records its clock, so a change of clock can be corrected for."
    ),
    columns=MAP_COLUMNS | {"phase": "str", "soak_ms": "int64"},
    settings=Settings,
    figures=("maps", "sensors"),
    tables=("maps",),
    waits_for_gpu=True,
)
