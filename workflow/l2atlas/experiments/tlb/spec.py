"""What the experiment asks, its settings, and what it stores and presents."""

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import ExperimentSettings, Number


class Settings(ExperimentSettings):
    memory_share: Number = Field(
        default=0.97, gt=0, le=0.99, description="of the GPU's free memory that the lines span"
    )


EXPERIMENT = Experiment(
    name="tlb",
    title="Address translation",
    question="How much memory does each TLB level reach, and what does a miss cost?",
    method=(
        "One SM cycles through lines that stay in L2 and lie a stride apart. Each is loaded twice, "
        "and the first load's excess over the second is the cost of translating it."
    ),
    columns={"stride": "int64", "lines": "int32", "excess": "int16", "loads": "int32"},
    settings=Settings,
    figures=("steps",),
    tables=("levels",),
)
