"""Synthetic dies with known structure."""

from dataclasses import dataclass

import numpy as np

from l2atlas.latency_map import LatencyMap


@dataclass
class PlantedDie:
    sms: np.ndarray
    partition_of_sm: np.ndarray
    partition_of_slice: np.ndarray
    cycles: dict  # op -> [sm, slice]

    @property
    def slices(self):
        return len(self.partition_of_slice)

    def measure(self, lines=512, reps=3, noise=0.07, seed=0):
        """A map of random lines, and the true slice of each."""
        rng = np.random.default_rng(seed)
        slice_of_line = rng.integers(self.slices, size=lines)
        cycles = {
            op: grid[:, slice_of_line] + rng.normal(0, noise, (reps, len(self.sms), lines))
            for op, grid in self.cycles.items()
        }
        return LatencyMap(self.sms, np.arange(lines) * 128, cycles), slice_of_line


def partitioned_die(sms=24, slices=12, seed=0, sm_ids=None):
    """Like Hopper: TPC pairs, two partitions, and latency that grows with wire distance."""
    rng = np.random.default_rng(seed)
    tpc = np.arange(sms) // 2
    sm_side, slice_side = tpc % 2, np.arange(slices) % 2
    sm_at, slice_at = rng.uniform(0, 30, (tpc.max() + 1, 2))[tpc], rng.uniform(0, 30, (slices, 2))
    load = 250 + np.abs(sm_at[:, None] - slice_at).sum(axis=-1)
    atomic = load + 10 + 200 * (sm_side[:, None] != slice_side)
    ids = np.arange(sms) if sm_ids is None else np.asarray(sm_ids)
    return PlantedDie(ids, sm_side, slice_side, {"load": load, "atomic": atomic})


def additive_die(slice_term, sms=142, seed=0):
    """Like the L40: one partition, and nearly additive. Equal slice terms cannot be told apart."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-30, 30, sms), np.asarray(slice_term, float)
    load = 279 + a[:, None] + b + 0.1 * np.outer(rng.normal(size=sms), b)
    cycles = {"load": load, "atomic": load + 12}
    return PlantedDie(np.arange(sms), np.zeros(sms, int), np.zeros(len(b), int), cycles)
