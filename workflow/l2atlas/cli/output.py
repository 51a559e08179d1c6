"""Printing a command's result, for a person or as JSON."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from l2atlas.plain import to_json, to_plain

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Describer = Callable[[dict[str, Any]], Iterable[tuple[str, str]]]


def show(result: dict[str, Any], describe: Describer, as_json: bool) -> None:
    """`describe` turns the plain result into labelled lines."""
    if as_json:
        print(to_json(result), end="")
        return
    lines = list(describe(to_plain(result)))
    width = max((len(label) for label, _ in lines), default=0)
    for label, text in lines:
        print(f"{label:<{width}}  {text}")
