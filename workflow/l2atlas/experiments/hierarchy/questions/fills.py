"""What does a miss fetch, and does a second load of a sector on its way cost another trip?"""

import numpy as np

from l2atlas.experiments.hierarchy.answers import Sheet
from l2atlas.experiments.hierarchy.hits import Hits
from l2atlas.experiments.hierarchy.readings import Readings
from l2atlas.sizes import LINE_BYTES

_TRIP_TOLERANCE = 0.15  # As a share of the difference between a miss and a hit.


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
