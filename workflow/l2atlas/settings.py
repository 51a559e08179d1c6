"""The types that settings are declared with. `--config` delivers most values as text."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from typing_extensions import TypeVar

from l2atlas.sizes import BYTES_PER_UNIT

Item = TypeVar("Item")

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(B|KiB|MiB|GiB)?")


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _as_written(value: Any, validate: ValidatorFunctionWrapHandler) -> float:
    """Keep 60 as 60 rather than 60.0, since settings are stored with each observation."""
    number: float = validate(_not_a_boolean(value))
    return int(number) if re.fullmatch(r"-?\d+", str(value)) else number


def _in_bytes(value: Any) -> Any:
    if not isinstance(value, str):
        return _not_a_boolean(value)
    if size := _SIZE.fullmatch(value.strip()):
        return int(float(size[1]) * BYTES_PER_UNIT[size[2] or "B"])
    raise ValueError("expected a size in bytes, or with B, KiB, MiB or GiB, such as `8 MiB`")


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return value if isinstance(value, list | tuple | None) else [value]


def _distinct(items: list[Any]) -> list[Any]:
    if len(set(items)) < len(items):
        raise ValueError("expected each item once")
    return items


Whole = Annotated[int, BeforeValidator(_not_a_boolean)]
Number = Annotated[float, Field(allow_inf_nan=False), WrapValidator(_as_written)]
Size = Annotated[int, BeforeValidator(_in_bytes)]
Listed = Annotated[list[Item], BeforeValidator(_as_list)]
Distinct = Annotated[Listed[Item], AfterValidator(_distinct)]


class Section(BaseModel):
    """A group of config keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class ExperimentSettings(Section):
    """An experiment's keys. All but `analysis` and `repeats` shape its observations."""

    analysis: Section = Field(default_factory=Section)


SettingsT = TypeVar(
    "SettingsT", bound=ExperimentSettings, default=ExperimentSettings, covariant=True
)
AnalysisT = TypeVar("AnalysisT", bound=Section, default=Section, covariant=True)


@dataclass(frozen=True)
class Timing:
    """The config's `timing`. The limits apply to the config; a probe's copy may exceed them."""

    loads: Annotated[Whole, Field(ge=32, le=4096)]
    short_loads: Annotated[Whole, Field(ge=4, le=16)]
    line_spacing_bytes: Annotated[Size, Field(ge=8, multiple_of=8)]
    launch_ms: Annotated[Number, Field(ge=1, le=1000)]
    attempts: Annotated[Whole, Field(ge=1, le=100)]
    clock_tolerance: Annotated[Number, Field(gt=0, le=1)]
    stall_cycles: Annotated[Number, Field(gt=0)]
    max_bad_share: Annotated[Number, Field(ge=0, le=0.5)]


def stored_form(settings: ExperimentSettings, timing: Timing) -> dict[str, Any]:
    """The settings as an observation records them. If they change, it is measured again."""
    return settings.model_dump(exclude={"analysis", "repeats"}) | {"timing": dict(vars(timing))}
