"""What the scripts show: what a miss fetches, whether loads join one, and what a store does."""

import numpy as np

from l2atlas.experiments.hierarchy.answers import Sheet
from l2atlas.experiments.hierarchy.readings import Hits, Readings
from l2atlas.sizes import LINE_BYTES

_TRIP_TOLERANCE = 0.15  # As a share of the difference between a miss and a hit.
_FEWEST_WATCHED_STORES = 16
# For each question: its test, the case that decides it, and the controls that must say yes and no.
_QUESTIONS = {
    "store_writes_through": ("visibility", "plain", "fenced", "withheld"),
    "store_allocates_l1": ("store_l1", "sector", "load", "nothing"),
    "store_allocates_l2": ("store_l2", "sector", "load", "nothing"),
    "partial_store_fetches": ("store_l2", "word_neighbour", "atomic_neighbour", "nothing"),
    "l1_outlives_l2": ("inclusion", "evicted_l1", "kept_l1", "bypassed_l1"),
}


def fill_size(sheet: Sheet, readings: Readings, hits: Hits, cache: str) -> None:
    test = f"fill_{cache}"
    offsets = readings.settings(test, "one_word")
    shares = {
        case: [hits.share(cache, test, case, offset) for offset in offsets]
        for case in ("one_word", "whole_line")
    }
    size, control = (_first_miss(offsets, shares[case], hits) for case in shares)
    last_hit = max((offset for offset in offsets if offset < (size or 0)), default=0)
    # Sizes are powers of two, so one is certain only if its half was tried as well.
    if size is None or control is None or control < LINE_BYTES or 2 * last_hit < size:
        size = None
    sheet.add(f"{cache}_fill_bytes", "bytes", size)
    sheet.answer("fill", size, {"last_hit": last_hit, "control": control}, cache)
    sheet.model.setdefault("fills", {})[cache] = {"offsets": offsets, **shares}


def _first_miss(offsets: list[int], shares: list[float], hits: Hits) -> int | None:
    """The first offset that misses, if all before it hit and all after it miss."""
    verdicts = [hits.verdict(share) for share in shares]
    count = verdicts.count(True)
    return offsets[count] if set(verdicts[count:]) == {False} else None


def second_trip(sheet: Sheet, readings: Readings, hits: Hits, cache: str) -> None:
    test = f"overlap_{cache}"
    all_delays = readings.settings(test, "same_sector")
    same, other = (
        np.array([hits.median(test, case, delay) for delay in all_delays])
        for case in ("same_sector", "other_line")
    )
    # The longest delay outlasts the first load, and so gives a plain hit and a plain miss.
    hit, trip = same[-1], other[-1]
    delays, same, other = np.array(all_delays[:-1]), same[:-1], other[:-1]
    margin = _TRIP_TOLERANCE * (trip - hit)
    in_flight = same > hit + margin
    # A load that joins the first has a head start of at least the delay.
    joined = set((other - same >= delays / 2)[in_flight])
    control_held = hit < (1 - _TRIP_TOLERANCE) * trip and np.all(abs(other - trip) < margin)
    verdict = not joined.pop() if control_held and len(joined) == 1 else None

    last = np.flatnonzero(in_flight).max(initial=0)
    evidence = {"delay": delays[last], "same": same[last], "other": other[last], "trip": trip}
    sheet.add_flag(f"{cache}_second_trip", verdict)
    sheet.answer("overlap", verdict, evidence, cache)
    curves = {"delays": delays, "same_sector": same, "other_line": other}
    sheet.model.setdefault("overlaps", {})[cache] = curves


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
