"""What the experiment asks, its settings, and what it stores and presents."""

from typing import Annotated

from pydantic import Field

from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import Distinct, ExperimentSettings, Number, Section, Whole


class Analysis(Section):
    holds_within: Number = Field(
        default=1,
        gt=0,
        le=100,
        description="the largest rms error at which the idle map holds, in its standard deviations",
    )


class Settings(ExperimentSettings):
    reps: Whole = Field(default=3, ge=2, le=100, description="times that each trial is run")
    window_us: Whole = Field(
        default=500, ge=100, le=20000, description="how long the SMs of a trial read"
    )
    offered_percent: Distinct[Annotated[Whole, Field(ge=1, le=100)]] = Field(
        default=[1, 10, 30, 50, 60, 70, 80, 90, 95],
        min_length=1,
        description="traffic under which latency is timed, in percent of the peak rate",
    )
    timing_sms: Whole = Field(
        default=16, ge=2, le=64, description="SMs that time a line of each slice under load"
    )
    clusters: Whole = Field(
        default=512,
        ge=16,
        le=4096,
        description="thread-block clusters launched, to find the GPCs and to time SM against SM",
    )
    analysis: Analysis = Field(default_factory=Analysis)


EXPERIMENT = Experiment(
    name="bandwidth",
    title="Bandwidth, and latency under load",
    question="What can each path into L2 carry, and up to what load does the idle map hold?",
    method=(
        "Groups of SMs read chosen lines as fast as they can. Then all SMs read at a share of the "
        "peak rate, while single lines are timed."
    ),
    columns={
        "test": "str",
        "case": "int16",
        "rep": "int16",
        "op": "str",
        "sm": "int16",
        "target": "int16",
        "amount": "int64",
        "cycles": "uint32",
        "sm_khz": "int32",
    },
    settings=Settings,
    figures=("paths", "latency_under_load"),
    tables=("paths",),
)
