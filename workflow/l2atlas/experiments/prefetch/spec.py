"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated

from pydantic import Field

from l2atlas.experiments.shared.spec import ChaseSettings, Experiment
from l2atlas.observations.chase_columns import CHASE_COLUMNS
from l2atlas.settings import Distinct, Number, Size, Whole

MODIFIERS = ("none", "64B", "128B", "256B")
# The direct test misses once in an aligned block, then times one sector of the block.
BLOCK_BYTES = 1024


class Settings(ChaseSettings):
    stride_bytes: Size = Field(
        default=128,
        ge=32,
        le=4096,
        multiple_of=32,
        description="distance between the words of a chain",
    )
    knee_rise: Number = Field(
        default=0.1,
        ge=0.02,
        le=0.5,
        description="the rise in latency, as a fraction, that marks a knee",
    )
    miss_offsets_bytes: Distinct[Annotated[Whole, Field(ge=0, le=992, multiple_of=32)]] = Field(
        default=[256, 352, 384],
        min_length=1,
        description="offsets of the miss in a 1 KiB block; the first gives cold_miss_bytes",
    )
    misses_per_offset: Whole = Field(
        default=8,
        ge=4,
        le=128,
        description="misses for each tested sector, per rep",
    )


EXPERIMENT = Experiment(
    name="prefetch",
    title="Prefetch modifiers",
    question="What do the L2::64B, L2::128B and L2::256B modifiers of a load change?",
    method=(
        "The capacity knee is measured with each modifier. Then, in a flushed cache, one load "
        "misses and a second one shows whether a neighbouring sector came with it."
    ),
    columns=CHASE_COLUMNS | {"modifier": "str", "miss_offset": "int32", "offset": "int32"},
    settings=Settings,
    figures=("modifiers",),
    tables=("modifiers",),
)
