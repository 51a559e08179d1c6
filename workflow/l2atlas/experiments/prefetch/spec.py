"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated

from pydantic import Field

from l2atlas.experiments.shared.spec import ChaseSettings, Experiment
from l2atlas.observations.chase_columns import CHASE_COLUMNS
from l2atlas.settings import Distinct, Number, Size, Whole

MODIFIERS = ("none", "64B", "128B", "256B")
# The direct test misses once in an aligned block, then asks for one sector of the block.
BLOCK_BYTES = 1024


class Settings(ChaseSettings):
    stride_bytes: Size = Field(
        default=128, ge=32, le=4096, multiple_of=32, description="between the words of a chain"
    )
    knee_rise: Number = Field(
        default=0.1,
        ge=0.02,
        le=0.5,
        description="a knee is where latency is this fraction above the first plateau",
    )
    miss_offsets_bytes: Distinct[Annotated[Whole, Field(ge=0, le=992, multiple_of=32)]] = Field(
        default=[256, 352, 384],
        min_length=1,
        description="where in a 1 KiB block a load misses; the first is the headline",
    )
    misses_per_offset: Whole = Field(
        default=8,
        ge=4,
        le=128,
        description="cold misses behind each neighbouring sector, in each rep",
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
