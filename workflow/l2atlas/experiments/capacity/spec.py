"""What the experiment asks, its settings, and what it stores and presents."""

from pydantic import Field

from l2atlas.experiments.shared.spec import ChaseSettings, Experiment
from l2atlas.observations.chase_columns import CHASE_COLUMNS
from l2atlas.settings import Number, Size, Whole

SAMPLED, SERIAL, SINGLE = "sampled", "serial", "single"


class Settings(ChaseSettings):
    timed_loads: Whole = Field(
        default=8192,
        ge=256,
        le=1048576,
        description="loads timed in each chain",
    )
    stride_bytes: Size = Field(
        default=128,
        ge=32,
        le=4096,
        multiple_of=32,
        description="distance between the words of a chain",
    )
    smallest_bytes: Size = Field(
        default=8 << 10, ge=4096, le=16384, description="the smallest size"
    )
    largest_over_l2: Number = Field(
        default=2.5, ge=2, le=8, description="the largest size, as a multiple of the reported L2"
    )
    sizes_per_octave: Whole = Field(
        default=10, ge=6, le=64, description="sizes per doubling, above a quarter of L2"
    )
    resolution_bytes: Size = Field(
        default=1 << 20,
        ge=65536,
        le=16777216,
        description="how precisely an L2 knee is located",
    )
    single_loads: Whole = Field(
        default=512, ge=64, le=16384, description="loads timed singly on each plateau, per rep"
    )


EXPERIMENT = Experiment(
    name="capacity",
    title="Capacity",
    question="How much data can one SM keep at each level of latency?",
    method=(
        "One thread chases a random chain, from under L1's size to well past L2's. Knees are "
        "found and refined while measuring, and single loads show what each plateau is made of."
    ),
    columns=CHASE_COLUMNS,
    settings=Settings,
    figures=("curve",),
    tables=("plateaus", "served_from"),
    waits_for_gpu=True,
)
