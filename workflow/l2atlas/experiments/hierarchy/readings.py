"""A die's rows as the questions need them: by test and case, as hits or misses, and as walks."""

from functools import cache

import numpy as np

from l2atlas.arrays import Columns, Floats, Mask, select_rows
from l2atlas.latency_map import mean_of_known
from l2atlas.models.curves.sources import far_homes

_LEAST_MISS_OVER_HIT = 1.25
_HIT_AND_MISS = {"l1": ("l1", "l1_miss"), "l2": ("l2", "cold")}  # Cases of the reference script.
_OVERFULL = 0.85  # Below this hit rate, a random walk has filled every set.
# A load of a walk hit if it is within a margin of this quantile of a walk that fits.
_SLOWEST_HIT_QUANTILE, _HIT_MARGIN_CYCLES = 0.99, 32


class Readings:
    def __init__(self, columns: Columns) -> None:
        ordered = select_rows(columns, np.lexsort((columns["index"], columns["round"])))
        self._of_test = cache(lambda test: select_rows(ordered, ordered["test"] == test))
        self.rounds = len(np.unique(columns["round"]))

    def rows(self, test: str, case: str, setting: int | None = None) -> Columns:
        rows = self._of_test(test)
        wanted = (rows["case"] == case) & (setting is None or rows["setting"] == setting)
        return select_rows(rows, wanted)

    def cases(self, test: str) -> list[str]:
        return list(np.unique(self._of_test(test)["case"]).tolist())

    def settings(self, test: str, case: str) -> list[int]:
        return list(np.unique(self.rows(test, case)["setting"]).tolist())

    def values(self, test: str, case: str, setting: int | None = None) -> Floats:
        """[round, index]"""
        return self.rows(test, case, setting)["value"].astype(float).reshape(self.rounds, -1)

    def cycles_per_load(self, test: str, case: str, setting: int | None = None) -> Floats:
        """By round, from a short and a long window, whose difference has no timer overhead."""
        short, long = self.values(test, case, setting).T
        return without_outliers((long - short) / np.ptp(self.rows(test, case, setting)["index"]))


def without_outliers(cycles: Floats, factor: float = 1.5) -> Floats:
    """NaN in place of each value that is far from the median, as an interrupted one is."""
    typical = np.quantile(cycles, 0.5, method="lower")
    return np.where((cycles <= factor * typical) & (cycles >= typical / factor), cycles, np.nan)


class Hits:
    """Judges the scripts' trials against the reference script, which ran on the same lines.

    Only lines homed in the SM's own partition count: a hit in the other one takes almost as long
    as a miss in this one.
    """

    def __init__(self, readings: Readings, decisive_share: float) -> None:
        self._values, self._decisive_share = readings.values, decisive_share
        self.near = ~far_homes(readings.values("reference", "atomic").astype(np.int64))

    def median(self, test: str, case: str, setting: int | None = None) -> float:
        cycles = self._values(test, case, setting)[self.near]
        return float(np.median(cycles)) if len(cycles) else np.nan

    def share(self, cache: str, test: str, case: str, setting: int | None = None) -> float:
        """Of the trials that hit in this cache. NaN if its hits and misses take about as long."""
        hit, miss = (self.median("reference", name) for name in _HIT_AND_MISS[cache])
        if not miss > _LEAST_MISS_OVER_HIT * hit:
            return np.nan
        return float(np.mean(self._values(test, case, setting)[self.near] < (hit + miss) / 2))

    def verdict(self, share: float) -> bool | None:
        """True if nearly all trials hit, False if nearly all missed, and otherwise None."""
        return share > 0.5 if max(share, 1 - share) >= self._decisive_share else None


class Walks:
    """One cache's walks, and the capacity that they imply. Grids are [round, size].

    A walk's rows are a histogram: `value` loads took `index` cycles.
    """

    def __init__(self, readings: Readings, test: str) -> None:
        sizes = self.sizes = np.array(readings.settings(test, "cyclic"))
        # The smallest cycle fits, so it shows what a hit costs in this kernel.
        fitting = readings.rows(test, "cyclic", sizes[0])
        limit = _HIT_MARGIN_CYCLES + np.quantile(
            fitting["index"], _SLOWEST_HIT_QUANTILE, weights=fitting["value"], method="inverted_cdf"
        )
        self.hit_rates: dict[str, Floats] = {}
        self.mean_cycles: dict[str, Floats] = {}
        for pattern in ("cyclic", "random", "hot_set"):
            rows = readings.rows(test, pattern)
            cells = rows["round"], np.searchsorted(sizes, rows["setting"])
            loads, hits, cycles = np.zeros((3, readings.rounds, len(sizes)))
            for total, by in ((loads, 1), (hits, rows["index"] <= limit), (cycles, rows["index"])):
                np.add.at(total, cells, rows["value"] * by)
            loads[loads == 0] = np.nan
            self.hit_rates[pattern], self.mean_cycles[pattern] = hits / loads, cycles / loads

        # Under any policy, random loads hit in the share of lines that is resident. Every other
        # footprint that overfills the cache gives the capacity, and the rest are left to check it.
        random = self.hit_rates["random"]
        alternate = np.arange(len(sizes)) % 2 == 0
        self.gives_capacity: Mask = (random.mean(axis=0) < _OVERFULL) & alternate
        rate = mean_of_known(random[:, self.gives_capacity], axis=1)
        per_byte = mean_of_known(1 / sizes[self.gives_capacity], axis=0)
        self.capacities = np.where(rate > 0, rate, np.nan) / per_byte
        self.footprint: Floats = sizes / mean_of_known(self.capacities, axis=0)  # In capacities.

    def between(self, low: float, high: float) -> Mask:
        """The footprints in this range."""
        return (self.footprint >= low) & (self.footprint <= high)
