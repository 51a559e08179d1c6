"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated

from pydantic import Field

from l2atlas.experiments.shared.spec import ChaseSettings, Experiment
from l2atlas.observations.chase_columns import CHASE_COLUMNS
from l2atlas.settings import Distinct, Number, Size, Whole

DEFAULT, PERSISTING = POLICIES = ("default", "persisting")
LATE = "late"  # Persisting, but the window is set when the hot set is already in L2.
SAMPLED, SINGLE = "sampled", "single"


class Settings(ChaseSettings):
    stride_bytes: Size = Field(
        default=128,
        ge=32,
        le=4096,
        multiple_of=32,
        description="distance between the hot set's words",
    )
    set_aside_share: Number = Field(
        default=1.0, ge=0.05, le=1, description="share of the largest set-aside to reserve"
    )
    hot_over_l2: Number = Field(
        default=0.125,
        ge=0.01,
        le=1,
        description="the hot set while the stream is swept, in L2 sizes",
    )
    stream_over_l2: Number = Field(
        default=8, ge=0.1, le=32, description="the stream while the hot set is swept, in L2 sizes"
    )
    hot_sweep_over_l2: Distinct[Annotated[Number, Field(ge=0.01, le=2)]] = Field(
        default=[0.03125, 0.0625, 0.1875, 0.25, 0.3125, 0.375, 0.5, 0.625, 0.75, 1],
        min_length=1,
        description="hot sets to sweep, in L2 sizes",
    )
    stream_sweep_over_l2: Distinct[Annotated[Number, Field(ge=0, le=32)]] = Field(
        default=[0, 0.125, 0.25, 0.375, 0.5, 0.75, 1, 2, 4],
        min_length=1,
        description="streams to sweep, in L2 sizes",
    )
    single_loads: Whole = Field(
        default=512,
        ge=64,
        le=16384,
        description="loads timed singly in each case, per rep",
    )


EXPERIMENT = Experiment(
    name="persisting",
    title="Persisting window",
    question="Does a persisting access-policy window keep a hot set in L2 under a cold stream?",
    method=(
        "One SM reads a hot set, all SMs stream other memory, and the hot set is timed again, "
        "with and without the window. Single loads and atomics show which copies survived."
    ),
    columns=CHASE_COLUMNS | {"policy": "str", "stream_bytes": "int64"},
    settings=Settings,
    figures=("sweeps", "homes"),
    tables=("served_from",),
)
