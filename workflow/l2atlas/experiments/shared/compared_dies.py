"""Sorting dies into the groups that a verdict compares, and naming a group in a table."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from l2atlas.experiments.findings import Result

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

AND = " and "


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """In the order of their first members."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def compared_dies(runs: Sequence[Result], used: Sequence[Result]) -> dict[str, str]:
    """The columns that name the dies of a row. `used` are those of `runs` that were compared."""
    return {
        "models": AND.join(dict.fromkeys(run.gpu["model"] for run in runs)),
        "card_origin": AND.join(dict.fromkeys(run.origin for run in runs)),
        "dies": " ".join(run.name for run in used),
        "disturbed": " ".join(run.name for run in runs if run.disturbed),
    }
