"""The model beside two rivals on traces over the whole cache, and the latencies it predicts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from l2atlas.arrays import Ints, Mask
from l2atlas.models.cache.address_map import AddressMap, Places
from l2atlas.models.cache.fully_associative import simulate_fully_associative
from l2atlas.models.cache.levels import DRAM, FAR, NEAR, levels_of
from l2atlas.models.cache.simulator import Rules, simulate
from l2atlas.models.cache.workloads import EVICT_LAST, LOAD, STORE, Trace, shuffled, workload
from l2atlas.sizes import LINE_BYTES

# The level that serves a load, and the partition of its home, from an SM of partition 0.
OUTCOMES = {
    "near_hit": (NEAR, 0),
    "copy_hit": (NEAR, 1),
    "far_hit": (FAR, 1),
    "near_dram": (DRAM, 0),
    "far_dram": (DRAM, 1),
}


class Predictor:
    def __init__(
        self, address_map: AddressMap, rules: Rules, reference: Mapping[str, Ints]
    ) -> None:
        self.map, self.rules, self.reference = address_map, rules, reference

    def score(
        self, described: Mapping[str, Any], median: Ints, one_launch: Ints, rng: np.random.Generator
    ) -> dict[str, Mask]:
        """Which of a trace's last accesses each model gets right. A store has no time to score."""
        trace, rules, sets = workload(**described), self.rules, self.map.sets
        places, lines = self.map.places(trace.addresses), trace.addresses // LINE_BYTES
        far = places.partition != trace.partitions

        def right(predicted: Ints, cycles: Ints) -> Mask:
            last = slice(-len(cycles), None)
            measured = levels_of(cycles, trace.ops[last], far[last], self.reference)
            return np.asarray(predicted[last] == measured)[trace.ops[last] != STORE]

        random_sets = rng.integers(sets, size=lines.max() + 1, dtype=np.int16)[lines]
        moved = Places(places.partition, *(at // sets * sets + random_sets for at in places[1:]))
        sizes = rules.ways * sets * np.bincount(self.map.partition_of_slice)
        model = simulate(rules, trace, places, full=True)
        without_sets = simulate_fully_associative(sizes, rules.fill_bytes, trace, places.partition)
        return {
            "model": right(model, median),
            "one_launch": right(model, one_launch),
            "fully_associative": right(without_sets, median),
            "shuffled_sets": right(simulate(rules, trace, moved, full=True), median),
        }

    def capacity_curve(self, sizes: Ints) -> Iterator[dict[str, float]]:
        """The last lap of a random cycle through each size."""
        order = shuffled(int(sizes.max()) // LINE_BYTES)
        everywhere = self.map.places(order * LINE_BYTES)
        for size in sizes:
            lap = np.flatnonzero(order < size // LINE_BYTES)
            laps = np.tile(lap, 3)  # The far partition settles one lap after the near one.
            places = Places(*(values[laps] for values in everywhere))
            yield self._last(len(lap), Trace(order[laps] * LINE_BYTES, 0 * laps, 0 * laps), places)

    def persisting(self, l2_lines: int) -> dict[str, float]:
        """A small set of persisting lines, read again after a stream of twice L2's size."""
        hot, stream = np.arange(l2_lines // 16), l2_lines + np.arange(2 * l2_lines)
        addresses = np.concatenate([hot, stream, hot]) * LINE_BYTES
        ops = np.repeat([EVICT_LAST, LOAD, EVICT_LAST], [len(hot), len(stream), len(hot)])
        return self._last(len(hot), Trace(addresses, ops, 0 * ops), self.map.places(addresses))

    def _last(self, count: int, trace: Trace, places: Places) -> dict[str, float]:
        """The share of each outcome among the last loads, and their mean `cycles`."""
        levels, homes = (
            simulate(self.rules, trace, places, full=True)[-count:],
            places.partition[-count:],
        )
        shares = {
            name: float(np.mean((levels == level) & (homes == home)))
            for name, (level, home) in OUTCOMES.items()
        }
        cycles = sum(share * self.reference[name].mean() for name, share in shares.items() if share)
        return shares | {"cycles": float(cycles)}
