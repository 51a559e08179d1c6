"""What gets evicted?"""

import numpy as np

from l2atlas.arrays import Floats, Mask
from l2atlas.experiments.findings import Quantity
from l2atlas.experiments.hierarchy.answers import INCONCLUSIVE, Answer, Answered, flag
from l2atlas.experiments.hierarchy.spec import Analysis
from l2atlas.experiments.hierarchy.walks import Walks
from l2atlas.latency_map import mean_of_known
from l2atlas.models.curves import replacement
from l2atlas.models.statistics import Estimate, mean_interval

_OLDEST, _RANDOM, _KEEP = "the oldest line", "a random line", "the newest line"
_CYCLIC = {
    _OLDEST: replacement.cyclic_lru,
    _RANDOM: replacement.cyclic_random,
    _KEEP: replacement.cyclic_keep,
}
# Here a hot set fits with room for uneven sets, and FIFO would still lose a quarter of it or more.
_HOT_LOADS = (0.5, 0.75)
_JUST_PAST = 1.1


def answer(walks: dict[str, Walks], settings: Analysis) -> Answered:
    answered = Answered({}, model={"walks": {}})
    for cache, own in walks.items():
        rates = _Rates(own, settings.past_capacity, settings.hit_rate_tolerance)
        victim, lru = rates.victim()
        just_past = {pattern: _just_past(own, pattern) for pattern in ("cyclic", "random")}
        if lru and just_past["cyclic"].value > rates.tolerance:
            victim += ", but with a soft edge"
        answered.answers[f"eviction_{cache}"] = Answer(
            f"What does {cache.upper()} evict?",
            victim,
            rates.evidence(just_past["cyclic"].value),
            rates.control(),
        )
        name = f"hierarchy_{cache}"
        answered.quantities.extend(
            [
                Quantity(f"{name}_capacity_bytes", "bytes", *mean_interval(own.capacities, 0)),
                Quantity(f"{name}_cyclic_hits_just_past", "fraction", *just_past["cyclic"]),
                Quantity(f"{name}_random_hits_just_past", "fraction", *just_past["random"]),
                flag(f"{cache}_like_lru", lru),
            ]
        )
        answered.model["walks"][cache] = {
            "load": rates.load,
            "cyclic": rates.cyclic,
            "random": rates.random,
            "hot_set": rates.hot,
        }
    return answered


def _just_past(walks: Walks, pattern: str) -> Estimate:
    rounds = zip(walks.capacities, walks.hit_rates[pattern], strict=True)
    rates = [np.interp(_JUST_PAST * capacity, walks.sizes, hits) for capacity, hits in rounds]
    return mean_interval(rates, lowest=0, highest=1)


def _mean(values: Floats, where: Mask) -> float:
    return float(mean_of_known(values[where], axis=0))


class _Rates:
    """One cache's hit rates by footprint, and the ranges of footprints in which they are judged."""

    def __init__(self, walks: Walks, past_capacity: list[float], tolerance: float) -> None:
        self.load = load = walks.load
        self.cyclic, self.random, mixed = (
            walks.hit_rates[pattern].mean(axis=0) for pattern in ("cyclic", "random", "hot_set")
        )
        self.hot = 2 * mixed  # Half of that walk's loads go to the stream, and miss.
        self.tolerance = tolerance
        self._low, self._high = sorted(past_capacity)
        self._fits = (load >= _HOT_LOADS[0]) & (load <= _HOT_LOADS[1])
        self._over = (load >= self._low) & (load <= self._high)
        self._far_over = load > self._high
        self._held_out = (load >= self._low) & ~walks.fitted

    def _match(self, measured: Floats, ideal: Floats | float, where: Mask, slack: int = 1) -> bool:
        return bool(np.sqrt(_mean((measured - ideal) ** 2, where)) <= slack * self.tolerance)

    def victim(self) -> tuple[str, bool | None]:
        """What is evicted, and whether that is what LRU evicts."""
        load = self.load
        sound = self._match(self.random, replacement.random_access(load), self._held_out)
        sound &= self._match(self.cyclic, 1.0, self._fits)
        matching = [k for k, v in _CYCLIC.items() if self._match(self.cyclic, v(load), self._over)]
        if not sound or len(matching) != 1:
            return INCONCLUSIVE, None
        if matching != [_OLDEST]:
            return matching[0], False
        # A cycle cannot tell LRU from FIFO. Lines that are hit again and again can.
        if self._match(self.hot, 0.0, self._far_over):
            if self._match(self.hot, 1.0, self._fits):
                return "the least recently used line, like LRU", True
            # FIFO's rate moves in steps, which a small error in the capacity displaces.
            if self._match(self.hot, replacement.hot_set_fifo(load), self._fits, slack=2):
                return "the first line in, like FIFO", False
        return f"{_OLDEST}, like LRU or FIFO", None

    def evidence(self, just_past: float) -> str:
        load, over, fits = self.load, self._over, self._fits
        return (
            f"A cycle hits {just_past:.0%} at {_JUST_PAST} times the capacity (LRU 0%, random "
            f"replacement {replacement.cyclic_random(np.array(_JUST_PAST)):.0%}) and "
            f"{_mean(self.cyclic, over):.0%} at {self._low:g} to {self._high:g} times (0%, "
            f"{_mean(replacement.cyclic_random(load), over):.0%}). A hot set beside a stream hits "
            f"{_mean(self.hot, fits):.0%} (LRU 100%, FIFO "
            f"{_mean(replacement.hot_set_fifo(load), fits):.0%})"
        )

    def control(self) -> str:
        expected = _mean(replacement.random_access(self.load), self._held_out)
        return (
            f"Random access past the capacity must hit {expected:.0%} under any policy: "
            f"{_mean(self.random, self._held_out):.0%}. A hot set far too large must miss: "
            f"{_mean(self.hot, self._far_over):.0%} hit"
        )
