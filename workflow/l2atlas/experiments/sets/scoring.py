"""The model beside two rivals on traces over the whole cache, and the latencies it predicts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from l2atlas.arrays import Ints, Mask
from l2atlas.experiments.sets.rules import simulate_as_played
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
_SAMPLED_PAIRS = 10


class Predictor:
    def __init__(
        self, address_map: AddressMap, rules: Rules, reference: Mapping[str, Ints]
    ) -> None:
        self.map, self.rules, self.reference = address_map, rules, reference
        # Pairs of slices do not affect each other, so a few suffice for a mean or a rival's score.
        self._sampled = address_map.pair_of_slice < _SAMPLED_PAIRS

    def score(
        self, described: Mapping[str, Any], median: Ints, one_launch: Ints, rng: np.random.Generator
    ) -> dict[str, Mask]:
        """Which of a trace's last accesses each model gets right. A store has no time to score."""
        trace, rules, sets = workload(**described), self.rules, self.map.sets
        places = self.map.places(trace.addresses)
        far = places.partition != trace.partitions

        def right(levels: Ints, cycles: Ints, among: Mask) -> Mask:
            """`levels` are for the accesses `among`, and `cycles` for the last of all."""
            ops, kept = trace.ops[-len(cycles) :], among[-len(cycles) :]
            measured = levels_of(cycles, ops, far[-len(cycles) :], self.reference)[kept]
            same = levels[len(levels) - len(measured) :] == measured
            return np.asarray(same[ops[kept] != STORE])

        model, everything = simulate_as_played(rules, trace, places), np.ones(len(far), np.bool_)
        sampled = self._sampled[places.home // sets]
        kept = np.flatnonzero(sampled)
        part, at = Trace(*(of[kept] for of in trace)), Places(*(of[kept] for of in places))
        lines = part.addresses // LINE_BYTES
        random_sets = rng.integers(sets, size=lines.max() + 1, dtype=np.int16)[lines]
        home, copy = (rows // sets * sets + random_sets for rows in (at.home, at.copy))
        moved = at._replace(home=home, copy=copy)
        sizes = rules.ways * sets * np.bincount(self.map.partition_of_slice[self._sampled])
        without_sets = simulate_fully_associative(sizes, rules.fill_bytes, part, at.partition)
        return {
            "model": right(model, median, everything),
            "one_launch": right(model, one_launch, everything),
            "fully_associative": right(without_sets, median, sampled),
            "shuffled_sets": right(simulate_as_played(rules, part, moved), median, sampled),
        }

    def capacity_curve(self, sizes: Ints) -> Iterator[dict[str, float]]:
        """The last lap of a random cycle through each size."""
        addresses = shuffled(int(sizes.max()) // LINE_BYTES) * LINE_BYTES
        addresses = addresses[self._sampled[self.map.places(addresses).home // self.map.sets]]
        for size in sizes:
            lap = addresses[addresses < size]
            laps = np.tile(lap, 3)  # The far partition settles one lap after the near one.
            yield self._last(len(lap), laps, 0 * laps)

    def persisting(self, l2_lines: int) -> dict[str, float]:
        """A small set of persisting lines, read again after a stream of twice L2's size."""
        hot, stream = np.arange(l2_lines // 16), l2_lines + np.arange(2 * l2_lines)
        addresses = np.concatenate([hot, stream, hot]) * LINE_BYTES
        ops = np.repeat([EVICT_LAST, LOAD, EVICT_LAST], [len(hot), len(stream), len(hot)])
        return self._last(len(hot), addresses, ops)

    def _last(self, count: int, addresses: Ints, ops: Ints) -> dict[str, float]:
        """The share of each outcome among the last loads, and their mean `cycles`."""
        places = self.map.places(addresses)
        levels = simulate(self.rules, Trace(addresses, ops, 0 * ops), places, full=True)[-count:]
        homes = places.partition[-count:]
        shares = {
            name: float(np.mean((levels == level) & (homes == home)))
            for name, (level, home) in OUTCOMES.items()
        }
        cycles = sum(share * self.reference[name].mean() for name, share in shares.items() if share)
        return shares | {"cycles": float(cycles)}
