"""Hit rates and mean latencies of the walks, and the capacity that they imply."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Mask
from l2atlas.experiments.hierarchy.readings import Readings
from l2atlas.latency_map import mean_of_known

_OVERFULL = 0.85  # Below this hit rate, a random walk has filled every set.
_SLOWEST_HIT = 0.99  # A hit is no slower than this quantile of a walk that fits,
_HIT_MARGIN = 32  # plus this many cycles.


@dataclass(frozen=True)
class Walks:
    """One cache's walks. The dictionaries hold [round, footprint] for each pattern."""

    sizes: Floats
    hit_rates: dict[str, Floats]
    mean_cycles: dict[str, Floats]

    @property
    def fitted(self) -> Mask:
        """Every other footprint that overfills the cache; the rest are left to check the fit."""
        overfull = self.hit_rates["random"].mean(axis=0) < _OVERFULL
        return np.asarray(overfull & (np.arange(len(self.sizes)) % 2 == 0))

    @property
    def capacities(self) -> Floats:
        """By round. Under any policy, random loads hit in the share of lines that is resident."""
        hits = mean_of_known(self.hit_rates["random"][:, self.fitted], axis=1)
        return np.where(hits > 0, hits, np.nan) / mean_of_known(1 / self.sizes[self.fitted], axis=0)

    @property
    def load(self) -> Floats:
        """Each footprint over the capacity."""
        return self.sizes / mean_of_known(self.capacities, axis=0)


def read_walks(readings: Readings, cache: str) -> Walks:
    test = f"walk_{cache}"
    sizes = readings.settings(test, "cyclic")
    # The smallest cycle fits, so it shows what a hit costs in this kernel.
    fitting = readings.rows(test, "cyclic", sizes[0])
    limit = _HIT_MARGIN + np.quantile(
        fitting["index"], _SLOWEST_HIT, weights=fitting["value"], method="inverted_cdf"
    )
    hit_rates: dict[str, Floats] = {}
    mean_cycles: dict[str, Floats] = {}
    for pattern in ("cyclic", "random", "hot_set"):
        rows = readings.rows(test, pattern)
        cell = rows["round"] * len(sizes) + np.searchsorted(sizes, rows["setting"])
        loads, hits, cycles = (
            np.bincount(cell, rows["value"] * weight, readings.rounds * len(sizes)).reshape(
                readings.rounds, -1
            )
            for weight in (1, rows["index"] <= limit, rows["index"])
        )
        loads = np.where(loads > 0, loads, np.nan)
        hit_rates[pattern], mean_cycles[pattern] = hits / loads, cycles / loads
    return Walks(np.array(sizes, float), hit_rates, mean_cycles)
