"""The configuration: the project's defaults, then the preset, then what the user gave."""

import difflib
import re
from collections.abc import Mapping
from datetime import date
from functools import reduce
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, create_model

from l2atlas import paths
from l2atlas.errors import ConfigError
from l2atlas.experiments import NAMES, describe
from l2atlas.experiments.shared.spec import Experiment
from l2atlas.observations.provenance import NAME
from l2atlas.settings import (
    Distinct,
    Listed,
    Section,
    SettingsT,
    Timing,
    Whole,
    stored_form,
)
from l2atlas.yaml_files import read_yaml


def _matching(pattern: str, expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"expected {expected}")
        return text

    return AfterValidator(check)


def _as_text(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("this name was read as a number; put it in quotes")
    return str(value) if type(value) in (int, date) else value


_NAME_RULE = "up to 64 letters, digits, '_', '.' and '-', starting with a letter or digit"
_NODE_RULE = "a Slurm node name; `scontrol show hostnames` expands a range"
_Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
_Experiment = Annotated[str, _matching("|".join(NAMES), f"all, or some of {', '.join(NAMES)}")]


class Config(Section):
    """The keys of config/config.yaml. `load_config` adds a section for each experiment."""

    devices: Listed[_Text]
    preset: Literal["quick", "default", "paper"]
    run: Annotated[_Text, _matching(NAME, _NAME_RULE)]
    experiments: Listed[_Experiment] = Field(min_length=1)
    shipped: bool
    exclude: Listed[_Text]
    allow_busy: bool
    overview_dies: Listed[_Text]
    nodes: Distinct[Annotated[_Text, _matching(NAME, _NODE_RULE)]]
    max_nodes: Whole = Field(ge=1)
    node_minutes: Whole = Field(ge=1)
    node_wait_minutes: Whole = Field(ge=1)
    timing: Timing

    @property
    def measures_nothing(self) -> bool:
        return self.devices in (["none"], [])

    def of(self, experiment: Experiment[SettingsT]) -> SettingsT:
        settings: SettingsT = getattr(self, experiment.name)
        return settings


_SECTIONS: dict[str, Any] = {name: describe(name).settings for name in NAMES}
_WholeConfig = create_model("Config", __base__=Config, **_SECTIONS)


def seeds() -> dict[str, int]:
    return dict(read_yaml(paths.SEEDS))


def load_config(overrides: Mapping[str, Any] | None = None) -> Config:
    """The complete, validated configuration."""
    sources = [paths.CONFIG / "config.yaml", *sorted(paths.CONFIG.glob("experiments/*.yaml"))]
    empty: dict[str, Any] = {name: {} for name in NAMES}
    defaults = reduce(_merge, map(read_yaml, sources), empty)
    preset = (overrides or {}).get("preset", defaults["preset"])
    presets = {name: defaults[name].pop("presets", {}).get(str(preset), {}) for name in NAMES}
    given = _merge(_merge(defaults, presets), overrides or {})
    if given["run"] is None:
        given["run"] = preset
    if given["experiments"] == "all":
        given["experiments"] = NAMES
    try:
        config = _WholeConfig.model_validate(given)
    except ValidationError as error:
        raise ConfigError(_explain(error.errors()[0])) from None
    if config.nodes and not (config.measures_nothing or config.devices == ["auto"]):
        raise ConfigError(
            "config key `devices`: a campaign measures every GPU of its `nodes`; leave it at auto"
        )
    return config


def probe_settings(config: Config, experiment: str) -> dict[str, Any]:
    return stored_form(config.of(describe(experiment)), config.timing)


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if nested else value
    return merged


def _explain(error: Mapping[str, Any]) -> str:
    *section, last = map(str, error["loc"])
    key = ".".join([*section, last])
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        keys = get_type_hints(_WholeConfig)
        for name in section:
            keys = get_type_hints(keys[name])
        close = difflib.get_close_matches(last, keys, n=1)
        hint = f"did you mean `{close[0]}`?" if close else "docs/settings.md lists the keys."
        return f"unknown config key `{key}`; {hint}"
    problem = re.sub(r"^Value error, | or (an )?instance of \w+$", "", error["msg"])
    return f"config key `{key}` is {error['input']!r}: {problem[0].lower()}{problem[1:]}"
