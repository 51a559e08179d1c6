"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import Distinct, ExperimentSettings, Number, Size, Whole
from l2atlas.sizes import MIB

BAG_LENGTH = 64
HEADLINE_BATCH = 1 << 20
MAX_BATCH = 1 << 24
CONTENDERS = ("ops", "plain", "partitioned", "swapped", "library")


class Case(NamedTuple):
    op: Literal["take", "scatter_add", "embedding_bag"]
    quantity: str
    row_elements: int
    band: tuple[float, float]  # The table sizes, in L2s, whose median is the headline.

    def in_band(self, table_size: float) -> bool:
        return self.band[0] <= table_size <= self.band[1]


# The bands were fixed beforehand, from an independent probe.
CASES = (
    Case("take", "locality_lookup_speedup", 1, (0.8, 1.6)),
    Case("scatter_add", "locality_scatter_speedup", 1, (0.8, 0.9)),
    Case("embedding_bag", "locality_bag_speedup", 128, (1.1, 1.6)),
)


class Data(NamedTuple):
    name: str
    element: str
    zipf_exponent: float  # Of the indices; 0 makes them uniform.


UNIFORM = Data("float32, uniform", "float32", 0)
DATA = (UNIFORM, Data("float32, Zipf", "float32", 1.05), Data("bfloat16, uniform", "bfloat16", 0))


class Settings(ExperimentSettings):
    repeats: Whole = Field(default=1, ge=1, le=100, description="processes")
    table_sizes: Distinct[Annotated[Number, Field(ge=0.01, le=64)]] = Field(
        default=[0.3, 0.5, 0.65, 0.8, 0.9, 1.1, 1.3, 1.6, 2, 16],
        min_length=1,
        description="as multiples of L2",
    )
    batches: Distinct[Annotated[Whole, Field(ge=1024, le=MAX_BATCH, multiple_of=BAG_LENGTH)]] = (
        Field(
            default=[1 << 17, HEADLINE_BATCH, MAX_BATCH],
            min_length=1,
            description=f"indices in a call; the headline speed-ups are at {HEADLINE_BATCH}",
        )
    )
    trials: Whole = Field(
        default=6, ge=2, le=1000, description="timings of each contender at each point"
    )
    energy_seconds: Number = Field(
        default=0.6,
        ge=0,
        le=60,
        description="for each contender, at the middle of each op's band; 0 measures no energy",
    )
    pytorch: bool = Field(
        default=True, description="compare with PyTorch's ops if it is installed, or else CuPy's"
    )
    map_bytes: Size = Field(
        default=8192 * MIB,
        ge=MIB,
        description="of the array whose mapping is timed; at most half of the free memory is used",
    )
    checked_lines: Whole = Field(
        default=100_000, ge=100, le=10_000_000, description="of that array, timed one at a time"
    )


EXPERIMENT = Experiment(
    name="locality",
    title="Keeping to a partition",
    question="Do real kernels run faster if each SM keeps to its own L2 partition?",
    method=(
        "`take`, `scatter_add` and `embedding_bag` of `l2atlas.ops` run at full occupancy on fresh "
        "random indices. Each stands beside the fastest kernel without a map, tuned at every point."
    ),
    columns={
        "series": "str",
        "op": "str",
        "table_permille": "int32",
        "batch": "int32",
        "contender": "str",
        "variant": "str",
        "trial": "int32",
        "nanoseconds": "int64",
        "milliwatts": "int32",
    },
    settings=Settings,
    figures=("speedup", "times"),
    tables=("bands", "costs", "calls"),
)
