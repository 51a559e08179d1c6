"""Everything that one map says, whatever file it came from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.map.noise import between_launches
from l2atlas.latency_map import LatencyMap, mean_of_known
from l2atlas.models.geometry.lowrank import LowRankModel, fit_low_rank, held_out_r2
from l2atlas.models.slices.slice_map import SliceMap, address_folds, reduce_to_slices, slice_folds


@dataclass(frozen=True)
class MapFit:
    die: SliceMap
    model: LowRankModel
    r2: Floats  # [fold, rank-1 terms], of loads over slices.
    r2_per_address: Floats

    def noise_per_sm(self, *, relative: bool = False) -> float:
        """The standard deviation of an SM's mean load latency from launch to launch.

        `relative` leaves out what moves all SMs alike, as a drift of L2's clock does.
        """
        loads = self.die.lines.cycles["load"]
        if len(loads) < 2:
            return np.nan
        # Deviations rather than means, so that a missing turn does not count as noise.
        deviation = mean_of_known(loads - self.die.lines.mean("load"), axis=2)
        if relative:
            deviation -= mean_of_known(deviation, axis=1)[:, None]
        return between_launches(deviation)

    def loads_by_rep(self) -> Floats:
        """[fastest, mean or slowest; rep], over SMs and slices."""
        loads = self.die.by_rep("load")
        return np.array([each(loads, axis=(1, 2)) for each in (np.nanmin, np.nanmean, np.nanmax)])

    def atomics_by_rep(self, near: bool) -> Floats:
        """The mean latency of atomics to the SM's own partition, or to the others."""
        slices = self.die.slices
        if slices.partitions is None:
            return np.zeros(0)
        own = slices.partitions.of_sm[:, None] == slices.partition_of_slice
        return mean_of_known(self.die.by_rep("atomic")[:, own == near], axis=1)

    def summary(self) -> dict[str, Any]:
        """What `l2atlas analyze` prints."""
        slices, loads = self.die.slices, self.die.mean("load")
        fastest, mean, slowest = mean_of_known(self.loads_by_rep(), axis=1)
        return {
            "sms": len(self.die.lines.sms),
            "lines": len(self.die.lines.addresses),
            "launches": self.die.lines.reps,
            "slices": slices.count,
            "slices_status": slices.status,
            "slices_reason": slices.reason,
            "partitions": [] if slices.partitions is None else slices.partitions.sizes,
            "load_mean": mean,
            "load_min": fastest,
            "load_max": slowest,
            "sm_mean_min": loads.mean(axis=1).min(),
            "sm_mean_max": loads.mean(axis=1).max(),
            "atomic_near": mean_of_known(self.atomics_by_rep(near=True), axis=0),
            "atomic_far": mean_of_known(self.atomics_by_rep(near=False), axis=0),
            "noise_per_sm": self.noise_per_sm(),
            "r2": mean_of_known(self.r2, axis=0),
            "r2_per_address": mean_of_known(self.r2_per_address, axis=0),
            "cells_set_aside": slices.strays.count,
            "lines_set_aside": slices.strays.lines,
        }


def fit_map(latency: LatencyMap, terms: int) -> MapFit:
    return fit_slices(reduce_to_slices(latency), terms)


def fit_slices(die: SliceMap, terms: int) -> MapFit:
    return MapFit(
        die,
        fit_low_rank(die.mean("load"), terms),
        held_out_r2(slice_folds(die), terms),
        held_out_r2(address_folds(die.lines), terms),
    )
