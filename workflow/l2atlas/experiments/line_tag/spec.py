"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated

from pydantic import AfterValidator, Field

from l2atlas.experiments.shared.spec import ChaseSettings, Experiment
from l2atlas.observations.chase_columns import CHASE_COLUMNS
from l2atlas.settings import Distinct, Number, Section, Size


def _power_of_two(size: int) -> int:
    if size.bit_count() != 1:
        raise ValueError("expected a power of two")
    return size


class Analysis(Section):
    max_spread: Number = Field(
        default=0.41,
        ge=0.01,
        le=1,
        description="largest relative difference between knees that still agree",
    )


class Settings(ChaseSettings):
    strides_bytes: Distinct[
        Annotated[Size, AfterValidator(_power_of_two), Field(ge=32, le=1024)]
    ] = Field(
        default=[32, 64, 128, 256, 512],
        min_length=3,
        description="strides to measure, which are also the candidate line sizes",
    )
    knee_rise: Number = Field(
        default=0.3,
        ge=0.02,
        le=0.5,
        description="the rise in latency, as a fraction, that marks a knee",
    )
    analysis: Analysis = Field(default_factory=Analysis)


EXPERIMENT = Experiment(
    name="line_tag",
    title="Line size",
    question="What fills L2: the bytes spanned, the bytes read, or the lines touched?",
    method=(
        "The capacity curve is measured at several strides. The line size is the one that makes "
        "their knees coincide when each curve is drawn against the lines that it touches."
    ),
    columns=CHASE_COLUMNS,
    settings=Settings,
    figures=("strides",),
    tables=("knees",),
    waits_for_gpu=True,
)
