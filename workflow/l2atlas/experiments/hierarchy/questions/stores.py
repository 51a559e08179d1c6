"""What does a store do, and can a line stay in L1 after L2 has evicted it?"""

import numpy as np

from l2atlas.experiments.hierarchy.answers import Sheet
from l2atlas.experiments.hierarchy.hits import Hits
from l2atlas.experiments.hierarchy.readings import Readings

_FEWEST_WATCHED_STORES = 16
# For each question: its test, the case that decides it, and the controls that must say yes and no.
_QUESTIONS = {
    "store_writes_through": ("visibility", "plain", "fenced", "withheld"),
    "store_allocates_l1": ("store_l1", "sector", "load", "nothing"),
    "store_allocates_l2": ("store_l2", "sector", "load", "nothing"),
    "partial_store_fetches": ("store_l2", "word_neighbour", "atomic_neighbour", "nothing"),
    "l1_outlives_l2": ("inclusion", "evicted_l1", "kept_l1", "bypassed_l1"),
}


def store_policy(sheet: Sheet, readings: Readings, hits: Hits) -> None:
    shares = {
        test: {case: hits.share(cache, test, case) for case in readings.cases(test)}
        for test, cache in (("store_l1", "l1"), ("store_l2", "l2"), ("inclusion", "l1"))
    }
    shares["visibility"] = {mode: _seen(readings, mode) for mode in ("plain", "fenced", "withheld")}
    # A miss in L1 refills L2. So if L1 lost the line, that miss shows whether L2 still had it.
    stayed_in_l1 = hits.verdict(shares["inclusion"]["evicted_l1"])
    in_l2 = hits.share("l2", "inclusion", "evicted_l2" if stayed_in_l1 else "evicted_l1")
    kept_in_l2 = hits.share("l2", "inclusion", "kept_l2")
    shares["inclusion"] |= {"in_l2": in_l2, "kept_in_l2": kept_in_l2}
    sweep_worked = hits.verdict(in_l2) is False and hits.verdict(kept_in_l2) is True

    sheet.model["stores"] = {}
    for question, (test, *cases) in _QUESTIONS.items():
        sheet.model["stores"][question] = [shares[test][case] for case in cases]
        verdict, yes, no = (hits.verdict(shares[test][case]) for case in cases)
        if (yes, no) != (True, False) or (test == "inclusion" and not sweep_worked):
            verdict = None
        sheet.add_flag(question, verdict)
        sheet.answer(question, verdict, shares[test])


def _seen(readings: Readings, mode: str) -> float:
    """The share of stores that another SM saw."""
    seen = readings.rows("visibility", mode)["value"]
    return float(seen.mean()) if len(seen) >= _FEWEST_WATCHED_STORES else np.nan
