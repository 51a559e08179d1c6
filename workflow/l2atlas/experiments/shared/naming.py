"""How figures and the report name a die, and how the config does."""

from collections.abc import Sequence

from l2atlas.experiments.findings import Result


def die_title(die: Result) -> str:
    return marked(die.name, die.origin, disturbed=bool(die.disturbed))


def marks(*words: str, disturbed: bool) -> str:
    """As "shipped, disturbed"."""
    return ", ".join([*words, "disturbed"] if disturbed else words)


def marked(name: str, *words: str, disturbed: bool) -> str:
    """With its marks in brackets, if it has any."""
    said = marks(*words, disturbed=disturbed)
    return f"{name} ({said})" if said else name


def named_dies(dies: Sequence[Result], names: Sequence[str]) -> list[Result]:
    """The first result of each name: a device's name, its die's id, or `device/run`."""
    found: dict[str, Result] = {}
    for name in names:
        for die in dies:
            if name in (die.device, f"{die.device}/{die.run}", die.gpu.get("die")):
                found[die.name] = die
                break
    return list(found.values())
