"""The model beside two rivals on traces over the whole cache, and the capacity curve it predicts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.models.cache.address_map import AddressMap, Places
from l2atlas.models.cache.levels import DRAM, FAR, NEAR, levels_of
from l2atlas.models.cache.simulator import Rules, simulate, simulate_fully_associative
from l2atlas.models.cache.workloads import STORE, Trace, shuffled, workload
from l2atlas.sizes import LINE_BYTES


def score_trace(
    address_map: AddressMap,
    rules: Rules,
    described: Mapping[str, Any],
    cycles: Ints,
    reference: Mapping[str, Ints],
    rng: np.random.Generator,
) -> dict[str, Mask]:
    """For each model, which of the stored accesses it gets right. A store has no time to score."""
    trace = workload(described["kind"], described["lines"], described["accesses"])
    parts = np.array_split(trace.ops, len(described["partitions"]))
    partitions = np.repeat(described["partitions"], [len(part) for part in parts])
    places, lines = address_map.places(trace.addresses), trace.addresses // LINE_BYTES

    sets, capacity = address_map.sets, rules.ways * address_map.sets
    random_sets = rng.integers(sets, size=lines.max() + 1, dtype=np.int16)[lines]
    moved = Places(places.partition, *(at // sets * sets + random_sets for at in places[1:]))
    sizes = capacity * np.bincount(address_map.partition_of_slice)
    predicted = {
        "model": simulate(rules, trace, places, partitions, full=True),
        "fully_associative": simulate_fully_associative(rules, sizes, trace, places, partitions),
        "shuffled_sets": simulate(rules, trace, moved, partitions, full=True),
    }
    last = slice(-len(cycles), None)
    measured = levels_of(cycles, (places.partition != partitions)[last], reference)
    timed = trace.ops[last] != STORE
    return {name: (levels[last] == measured)[timed] for name, levels in predicted.items()}


def predict_curve(
    address_map: AddressMap, rules: Rules, sizes: Ints, reference: Mapping[str, Ints]
) -> dict[str, Floats]:
    """For a random cycle through each size: the share of each outcome, and the mean `cycles`."""
    order = shuffled(int(sizes.max()) // LINE_BYTES)
    everywhere = address_map.places(order * LINE_BYTES)
    outcomes = {
        "near_hit": (NEAR, False),
        "copy_hit": (NEAR, True),
        "far_hit": (FAR, True),
        "near_dram": (DRAM, False),
        "far_dram": (DRAM, True),
    }
    shares: dict[str, list[float]] = {name: [] for name in outcomes}
    for size in sizes:
        lap = np.flatnonzero(order < size // LINE_BYTES)
        laps = np.tile(lap, 3)  # The far partition settles one lap after the near one.
        trace = Trace(order[laps] * LINE_BYTES, 0 * laps)
        places = Places(*(values[laps] for values in everywhere))
        levels = simulate(rules, trace, places, np.array([0]), full=True)[-len(lap) :]
        for name, (level, far) in outcomes.items():
            shares[name].append(np.mean((levels == level) & (everywhere.partition[lap] == far)))
    curve = {name: np.array(values) for name, values in shares.items()}
    cycles = sum(curve[name] * reference[name].mean() for name in curve if len(reference[name]))
    return curve | {"cycles": np.asarray(cycles)}
