"""The configuration: the project's defaults, then the preset, then what the user gave."""

import difflib
import math
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from l2atlas import paths
from l2atlas.errors import ConfigError
from l2atlas.sizes import BYTES_PER_UNIT

Config = dict[str, Any]

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(B|KiB|MiB|GiB)?")


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise ConfigError(f"{path} is not valid YAML: {error}") from error


def seeds() -> dict[str, int]:
    return dict(read_yaml(paths.SEEDS))


def load_config(overrides: Mapping[str, Any] | None = None) -> Config:
    """The complete, validated configuration."""
    given = _coerce(dict(overrides or {}), _schema())
    defaults = _defaults()
    preset = given.get("preset", defaults["preset"])
    for section in defaults.values():
        if isinstance(section, dict):
            section |= _merge(section, section.pop("presets", {}).get(str(preset), {}))
    config: Config = _coerce(_merge(defaults, given), _schema())
    if config["run"] is None:
        config["run"] = config["preset"]
    _validate(config)
    if config["nodes"] and config["devices"] not in ("auto", "none", []):
        raise ConfigError(
            "config key `devices`: a campaign measures every GPU of its `nodes`; leave it at auto"
        )
    return config


def probe_settings(config: Config, experiment: str) -> Config:
    """The knobs that shape one observation: if they change, it is measured anew."""
    own = {k: v for k, v in config[experiment].items() if k not in ("analysis", "repeats")}
    return own | {"timing": config["timing"]}


def _defaults() -> Config:
    defaults: Config = read_yaml(paths.CONFIG / "config.yaml")
    for path in sorted(paths.CONFIG.glob("experiments/*.yaml")):
        defaults |= read_yaml(path)
    return defaults


@cache
def _schema() -> Config:
    """config.schema.yaml, with one more section for each experiment's own schema."""
    schema: Config = read_yaml(paths.SCHEMAS / "config.schema.yaml")
    for path in sorted(paths.SCHEMAS.glob("experiments/*.schema.yaml")):
        schema["properties"][path.name.partition(".")[0]] = read_yaml(path)
    return schema


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Config:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if nested else value
    return merged


def _coerce(value: Any, schema: Mapping[str, Any]) -> Any:
    """Give values the type that the schema wants: `--config` delivers many of them as text."""
    declared = schema.get("type", [])
    types = [declared] if isinstance(declared, str) else declared
    if isinstance(value, Mapping):
        properties = schema.get("properties", {})
        return {key: _coerce(item, properties.get(key, {})) for key, item in value.items()}
    if "array" in types and value is not None and value not in schema.get("keywords", []):
        if isinstance(value, str):
            value = [item.strip() for item in value.split(",")]
        items = value if isinstance(value, list) else [value]
        return [_coerce(item, schema.get("items", {})) for item in items]
    if "string" in types:
        return str(value) if type(value) in (int, float) else value
    if isinstance(value, str):
        return _parse_text(value.strip(), types, is_size=schema.get("format") == "size")
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # NaN would pass every bound.
    if "integer" in types and isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _parse_text(text: str, types: list[str], is_size: bool) -> Any:
    if is_size and (size := _SIZE.fullmatch(text)):
        return int(float(size[1]) * BYTES_PER_UNIT[size[2] or "B"])
    if "boolean" in types:
        return {"true": True, "false": False}.get(text.lower(), text)
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?\d*\.?\d+(e-?\d+)?", text) else text


def _validate(config: Config) -> None:
    import jsonschema

    error = next(jsonschema.Draft202012Validator(_schema()).iter_errors(config), None)
    if error is None:
        return
    key = [str(part) for part in error.absolute_path]
    schema: Any = error.schema
    if error.validator == "additionalProperties":
        instance: Any = error.instance
        unknown = str(next(name for name in instance if name not in schema["properties"]))
        close = difflib.get_close_matches(unknown, schema["properties"], n=1)
        hint = f"did you mean `{close[0]}`?" if close else "config/config.yaml lists the keys."
        raise ConfigError(f"unknown config key `{'.'.join([*key, unknown])}`; {hint}")
    expected = schema.get("description", "")
    if schema.get("format") == "size":
        expected = "a size in bytes, or with B, KiB, MiB or GiB, such as `8 MiB`"
    raise ConfigError(
        f"config key `{'.'.join(key)}`: {error.message}" + (expected and f" (expected {expected})")
    )
