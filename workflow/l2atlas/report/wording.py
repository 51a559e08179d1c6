"""Counts, lists and full stops in sentences."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves "SM" and "L2" as they are."""
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return capitalised(text) + "." * (not text.endswith("."))
