"""What the experiment asks, its settings, and what it stores and presents."""

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.observations.map_columns import MAP_COLUMNS
from l2atlas.settings import ExperimentSettings, Whole


class Settings(ExperimentSettings):
    training_pages: Whole = Field(
        default=32, ge=4, le=512, description="pages of which every line is timed, to fit the hash"
    )
    test_pages: Whole = Field(
        default=512,
        ge=2,
        le=32768,
        description="pages of a second allocation, on which the hash is scored",
    )
    serial_lines: Whole = Field(
        default=1280,
        ge=64,
        le=32768,
        description="lines of the test pages that are timed in serial turns",
    )
    map_trials: Whole = Field(default=5, ge=1, le=100, description="timed calls of `map_buffer`")


EXPERIMENT = Experiment(
    name="slice_hash",
    title="The slice hash",
    question="Which slice does an address go to?",
    method=(
        "Parities, a modulus and a table are fitted to the timed slices of whole pages. They are "
        "scored against serial turns on another allocation, from a few timed lines of each page."
    ),
    # Serial maps, where `part` is "serial" or "again". The rest give the `slice` of an `address`.
    columns={"part": "str", "slice": "int16"} | MAP_COLUMNS,
    settings=Settings,
    figures=("hash",),
    tables=("form", "scores"),
)
