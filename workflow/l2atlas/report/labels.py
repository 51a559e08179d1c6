"""Plain words for the names of quantities and columns."""

import re

from l2atlas.report.rendering import wording_of
from l2atlas.report.wording import capitalised

_ACRONYM = re.compile(r"\b(sm|gpc|tpc|tlb|lru|dram|l[12])(?=s?\b)")


def quantity_label(name: str) -> str:
    return str(wording_of("quantities").get(name) or in_words(name))


def in_words(name: str) -> str:
    """For a name that has no label: `dram_waits` becomes "DRAM waits"."""
    return capitalised(_ACRONYM.sub(lambda found: found[0].upper(), name.replace("_", " ")))
