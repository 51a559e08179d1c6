"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import Distinct, ExperimentSettings, Number, Whole


class Settings(ExperimentSettings):
    footprints: Distinct[Annotated[Number, Field(ge=0.05, le=2)]] = Field(
        default=[0.5, 1.0, 2.0],
        min_length=1,
        description="of the traces over the whole cache, as multiples of L2",
    )
    scored_accesses: Whole = Field(
        default=6144, ge=256, le=32768, description="at the end of each trace, which are stored"
    )
    scored_lines: Whole = Field(
        default=8192,
        ge=256,
        le=262144,
        description="lines of other pages whose measured set the hash must give",
    )


EXPERIMENT = Experiment(
    name="sets",
    title="Sets, ways and replacement",
    question="Which set does an address go to, and which accesses hit?",
    method=(
        "Eviction sets give the ways, the sets and the set of each line, to which a hash is "
        "fitted. A simulator with that hash is scored on single timed accesses to other pages."
    ),
    # docs/experiments/sets.md says what these hold in each `part`.
    columns={
        "part": "str",
        "case": "str",
        "setting": "int32",
        "line": "int32",
        "home": "int8",
        "op": "int8",
        "value": "int16",
    },
    settings=Settings,
    figures=("capacity", "accuracy"),
    tables=("policies", "persisting", "traces"),
)
