"""What gets evicted? The walks' hit rates are compared with those of ideal caches."""

import numpy as np

from l2atlas.arrays import Floats, Mask
from l2atlas.experiments.hierarchy.answers import Sheet
from l2atlas.experiments.hierarchy.readings import Walks
from l2atlas.experiments.hierarchy.spec import Analysis
from l2atlas.latency_map import mean_of_known
from l2atlas.models.curves import replacement

# The hit rate of a cyclic walk, by the line that is evicted.
_CYCLIC = {
    "oldest": replacement.cyclic_lru,
    "random": replacement.cyclic_random,
    "newest": replacement.random_access,  # A fixed part of the cycle stays.
}
# Footprints, in capacities, at which a hot set fits even in uneven sets, while FIFO would still
# lose a quarter of it.
_FITS = (0.5, 0.75)
_JUST_PAST = 1.1  # The footprint at which the soft edge is reported.


def replacement_policy(sheet: Sheet, walks: Walks, cache: str, settings: Analysis) -> None:
    sheet.add_mean(f"{cache}_capacity_bytes", "bytes", walks.capacities, lowest=0)
    just_past = {}
    for pattern in ("cyclic", "random"):
        rounds = zip(walks.capacities, walks.hit_rates[pattern], strict=True)
        rates = np.array([np.interp(_JUST_PAST * size, walks.sizes, hits) for size, hits in rounds])
        name = f"{cache}_{pattern}_hits_just_past"
        just_past[pattern] = sheet.add_mean(name, "fraction", rates, lowest=0, highest=1)

    footprint, (low, high) = walks.footprint, sorted(settings.past_capacity)
    fits, overflows = walks.between(*_FITS), walks.between(low, high)
    held_out = (footprint >= low) & ~walks.gives_capacity
    cyclic, random = (walks.hit_rates[pattern].mean(axis=0) for pattern in ("cyclic", "random"))
    hot = 2 * walks.hit_rates["hot_set"].mean(axis=0)  # The other half of its loads always miss.
    random_ideal = replacement.random_access(footprint)

    def matches(measured: Floats, ideal: Floats | float, where: Mask, slack: int = 1) -> bool:
        error = np.sqrt(_mean((measured - ideal) ** 2, where))
        return bool(error <= slack * settings.hit_rate_tolerance)

    victims = [name for name in _CYCLIC if matches(cyclic, _CYCLIC[name](footprint), overflows)]
    controls_held = matches(random, random_ideal, held_out) and matches(cyclic, 1.0, fits)
    policy = victims[0] if controls_held and len(victims) == 1 else None
    # A cycle cannot tell LRU from FIFO. A hot set can, provided that one far too large misses.
    if policy == "oldest" and matches(hot, 0.0, footprint > high):
        if matches(hot, 1.0, fits):
            policy = "soft_lru" if just_past["cyclic"] > settings.hit_rate_tolerance else "lru"
        # FIFO's hit rate moves in steps, which a small error in the capacity displaces.
        elif matches(hot, replacement.hot_set_fifo(footprint), fits, slack=2):
            policy = "fifo"

    like_lru = None if policy in (None, "oldest") else policy in ("lru", "soft_lru")
    sheet.add_flag(f"{cache}_like_lru", like_lru)
    evidence = {
        "edge": just_past["cyclic"],
        "cyclic": _mean(cyclic, overflows),
        "hot": _mean(hot, fits),
    }
    control = {"random": _mean(random, held_out), "random_ideal": _mean(random_ideal, held_out)}
    sheet.answer("eviction", policy, evidence | control, cache)
    curves = {"footprint": footprint, "cyclic": cyclic, "random": random, "hot_set": hot}
    sheet.model.setdefault("walks", {})[cache] = curves


def _mean(values: Floats, where: Mask) -> float:
    return float(mean_of_known(values[where], axis=0))
