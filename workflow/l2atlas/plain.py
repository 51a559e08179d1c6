"""JSON as the project writes it: no NaN, and no last digits that depend on the processor."""

import json
from typing import Any

import pydantic_core


def to_plain(value: Any) -> Any:
    """Dataclasses, tuples and NumPy values as dicts, lists and numbers; NaN as None."""
    text = pydantic_core.to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist())
    return json.loads(text, parse_float=_rounded)


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(to_plain(value), indent=indent) + "\n"


def _rounded(text: str) -> float:
    """To eight significant digits, unless the number is whole."""
    number = float(text)
    return number if number.is_integer() else float(f"{number:.8g}")
