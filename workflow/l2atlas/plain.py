"""JSON as the project writes it: plain data, with no NaN and no machine-dependent last digits."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

_EIGHT_DIGITS = ".8g"


def to_plain(value: Any) -> Any:
    """Dataclasses, tuples and NumPy values as dicts, lists and numbers; NaN as None."""
    if isinstance(value, float):  # The commonest kinds come first: a model has 100,000 numbers.
        if not math.isfinite(value):
            return None
        return float(value) if value.is_integer() else float(format(value, _EIGHT_DIGITS))
    if type(value) in (int, str):
        return value
    if hasattr(value, "tolist"):
        return value.tolist() if _needs_no_rounding(value) else to_plain(value.tolist())
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name)) for field in fields(value)}
    return value


def _needs_no_rounding(array: Any) -> bool:
    """The large arrays of models are whole, or were rounded to a few decimals."""
    if array.dtype.kind in "biu":
        return True
    return bool(
        array.dtype == float and (abs(array) < 1e4).all() and (array.round(4) == array).all()
    )


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(to_plain(value), indent=indent, allow_nan=False) + "\n"
