"""What does a miss fetch, and does a second load of a sector on its way cost another trip?"""

import numpy as np

from l2atlas.experiments.findings import Quantity
from l2atlas.experiments.hierarchy.answers import INCONCLUSIVE, Answer, Answered, flag, yes_or_no
from l2atlas.experiments.hierarchy.hits import Hits, Share
from l2atlas.experiments.hierarchy.readings import Readings
from l2atlas.sizes import LINE_BYTES

_ROUTES = {"l1": ("L2", "L1"), "l2": ("DRAM", "L2")}
_TRIP_TOLERANCE = 0.15  # Of the difference between a miss and a hit.


def answer(readings: Readings, hits: Hits) -> Answered:
    answered = Answered({}, model={"fills": {}, "overlaps": {}})
    for cache in _ROUTES:
        _fill(answered, readings, hits, cache)
    for cache in _ROUTES:
        _overlap(answered, readings, hits, cache)
    return answered


def _extent(shares: dict[int, Share]) -> int | None:
    """The first offset that misses, if all before it hit and all after it miss."""
    verdicts = [share.verdict for share in shares.values()]
    hitting = verdicts.count(True)
    if hitting == len(verdicts) or any(verdict is not False for verdict in verdicts[hitting:]):
        return None
    return list(shares)[hitting]


def _fill(answered: Answered, readings: Readings, hits: Hits, cache: str) -> None:
    test = f"fill_{cache}"
    offsets = readings.settings(test, "one_word")
    word, line = (
        {offset: hits.share(cache, test, case, offset) for offset in offsets}
        for case in ("one_word", "whole_line")
    )
    size, control = _extent(word), _extent(line)
    last_hit = max((offset for offset in offsets if offset < (size or 0)), default=0)
    # Sizes are powers of two, so the offsets pin one down only if they hold its half as well.
    if size is None or control is None or control < LINE_BYTES or 2 * last_hit < size:
        size = None
    source, target = _ROUTES[cache]
    answered.answers[test] = Answer(
        f"How much does a miss fetch from {source} to {target}?",
        f"{size} B, beside a line of {LINE_BYTES} B" if size else INCONCLUSIVE,
        "Hits after one load, by offset: " + ", ".join(f"{at} B {word[at]}" for at in offsets),
        f"Loading the whole line must read as {LINE_BYTES} B: "
        + (f"{control} B" if control else "no clear edge"),
    )
    answered.quantities.append(Quantity(f"hierarchy_{cache}_fill_bytes", "bytes", size))
    answered.model["fills"][cache] = {
        "offsets": offsets,
        "one_word": [share.value for share in word.values()],
        "whole_line": [share.value for share in line.values()],
    }


def _overlap(answered: Answered, readings: Readings, hits: Hits, cache: str) -> None:
    test = f"overlap_{cache}"
    all_delays = readings.settings(test, "same_sector")
    same, other = (
        np.array([hits.median(test, case, delay) for delay in all_delays])
        for case in ("same_sector", "other_line")
    )
    # The longest delay outlasts the first load, and so gives a plain hit and a plain miss.
    delays, landed, trip = np.array(all_delays[:-1]), same[-1], other[-1]
    same, other = same[:-1], other[:-1]
    margin = _TRIP_TOLERANCE * (trip - landed)
    on_its_way = same > landed + margin
    # A load that joins the first has a head start of at least the delay.
    joined = (other - same >= delays / 2)[on_its_way]
    sound = landed < (1 - _TRIP_TOLERANCE) * trip and bool(np.all(abs(other - trip) < margin))
    decided = sound and joined.size and joined.all() == joined.any()
    verdict = not joined.any() if decided else None

    shown = np.flatnonzero(on_its_way)[-1] if on_its_way.any() else 0
    answered.answers[test] = Answer(
        f"Does a second load of a sector on its way from {_ROUTES[cache][0]} cost another trip?",
        yes_or_no(verdict),
        f"Sent {delays[shown]} cycles or more behind, it takes {same[shown]:.0f}; a trip takes "
        f"{trip:.0f} and a hit {landed:.0f}",
        f"Behind a load of another line it must take a trip: {other[shown]:.0f}",
    )
    answered.quantities.append(flag(f"{cache}_second_trip", verdict))
    answered.model["overlaps"][cache] = {"delays": delays, "same_sector": same, "other_line": other}
