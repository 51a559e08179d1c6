"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated, Literal

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import ExperimentSettings, Listed, Number, Size, Whole


class Settings(ExperimentSettings):
    repeats: Whole = Field(default=1, ge=1, le=100)
    serial_lines: Whole = Field(
        default=1024,
        ge=64,
        le=4096,
        description="lines that both the fast map and the serial probe time",
    )
    fast_maps: Whole = Field(default=5, ge=1, le=100, description="repeats of the fast map")
    buffer_bytes: Size = Field(
        default=32 << 20,
        ge=8388608,
        le=1073741824,
        description="size of the mapped buffer that holds the tasks' lines",
    )
    tasks_per_sm: Whole = Field(default=128, ge=1, le=256, description="tasks for each SM")
    steps: Whole = Field(default=256, ge=2, le=2048, description="dependent operations in a task")
    trials: Whole = Field(default=6, ge=2, le=1000, description="interleaved runs of each policy")
    sweep_trials: Whole = Field(
        default=3, ge=2, le=1000, description="runs at each point of the sweeps"
    )
    threads_per_sm: Listed[Annotated[Whole, Field(ge=2, le=1024)]] = Field(
        default=[8, 32, 128], description="the occupancy sweep; full occupancy is always added"
    )
    l2_multiples: Listed[Annotated[Number, Field(ge=0.01, le=16)]] = Field(
        default=[0.3, 0.7, 1.25, 3], description="the working-set sweep, in L2 sizes"
    )
    planned_tasks: Listed[Annotated[Whole, Field(ge=1, le=10000000)]] = Field(
        default=[10000, 100000, 1000000], description="task counts at which planning is timed"
    )
    examples: Listed[Literal["sharded_counters", "list_lookups", "list_lookups_small"]] = Field(
        default=["sharded_counters", "list_lookups", "list_lookups_small"],
        description="examples to time",
    )
    example_trials: Whole = Field(default=20, ge=2, le=1000, description="runs of each example")


EXPERIMENT = Experiment(
    name="makespan",
    title="Placement by the map",
    question="Does dividing latency-bound work by the map shorten it, and where does the gain end?",
    method=(
        "A fast map of the work's own buffer is checked against the serial probe. Seven policies "
        "run the same tasks in interleaved trials, from one thread per SM to full occupancy."
    ),
    # One row per measurement; docs/experiments/makespan.md says what each part puts in them.
    columns={
        "part": "str",
        "op": "str",
        "variant": "str",
        "threads": "int32",
        "bytes": "int64",
        "count": "int32",
        "trial": "int32",
        "measured": "int64",
        "reference": "int64",
    },
    settings=Settings,
    figures=("policies", "sweeps"),
    tables=("examples", "policies"),
)
