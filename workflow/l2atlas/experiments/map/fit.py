"""Everything that one map says, whatever file it came from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.map.noise import between_launches
from l2atlas.latency_map import LatencyMap, mean_of_known
from l2atlas.models.geometry.lowrank import held_out_r2
from l2atlas.models.slices.clustering import group_means
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices

# Each fold reads the whole map, so holding out every one of many launches would be quadratic.
_MAX_FOLDS = 8
_LOAD_KEYS = ("load_mean", "load_min", "load_max", "sm_mean_min", "sm_mean_max", "noise_per_sm")


@dataclass(frozen=True)
class MapFit:
    die: SliceMap
    r2: Floats  # [fold, rank-1 terms], of loads over slices. It has no folds without loads.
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
        statistics = (np.nanmin, np.nanmean, np.nanmax)
        return np.array([statistic(loads, axis=(1, 2)) for statistic in statistics])

    def atomics_by_rep(self, near: bool) -> Floats:
        """The mean latency of atomics to the SM's own partition, or to the others."""
        slices = self.die.slices
        if slices.partitions is None:
            return np.zeros(0)
        is_near = slices.partitions.of_sm[:, None] == slices.partition_of_slice
        return mean_of_known(self.die.by_rep("atomic")[:, is_near == near], axis=1)

    def summary(self) -> dict[str, Any]:
        """What `l2atlas analyze` prints. A figure that the map cannot give is NaN."""
        lines, slices = self.die.lines, self.die.slices
        return {
            "sms": len(lines.sms),
            "lines": len(lines.addresses),
            "launches": lines.reps,
            "slices": slices.count,
            "slices_status": slices.status,
            "slices_reason": slices.reason,
            "partitions": [] if slices.partitions is None else slices.partitions.sizes,
            **self._load_summary(),
            "atomic_near": mean_of_known(self.atomics_by_rep(near=True), axis=0),
            "atomic_far": mean_of_known(self.atomics_by_rep(near=False), axis=0),
            "r2": mean_of_known(self.r2, axis=0),
            "r2_per_address": mean_of_known(self.r2_per_address, axis=0),
            "cells_set_aside": slices.cells_set_aside,
            "lines_set_aside": slices.lines_set_aside,
        }

    def _load_summary(self) -> dict[str, float]:
        if "load" not in self.die.lines.cycles:
            return dict.fromkeys(_LOAD_KEYS, np.nan)
        fastest, mean, slowest = mean_of_known(self.loads_by_rep(), axis=1)
        per_sm = self.die.mean("load").mean(axis=1)
        figures = mean, fastest, slowest, per_sm.min(), per_sm.max(), self.noise_per_sm()
        return dict(zip(_LOAD_KEYS, figures, strict=True))


def fit_map(latency: LatencyMap, components: int) -> MapFit:
    return fit_slices(reduce_to_slices(latency), components)


def fit_slices(die: SliceMap, components: int) -> MapFit:
    """Score the low-rank models on held-out launches, or on held-out lines of a single launch."""
    by_address, by_slice = [], []
    if "load" in die.lines.cycles:
        launches = list(_held_out_launches(die.lines.cycles["load"]))
        by_slice = [
            (die.slices.average(train), die.slices.average(test)) for train, test in launches
        ]
        by_slice = _complete_columns(by_slice) or _held_out_lines(die)
        # Taking each address for a slice is our reconstruction of the paper's method.
        by_address = _complete_columns(launches)
    return MapFit(die, held_out_r2(by_slice, components), held_out_r2(by_address, components))


def _held_out_launches(loads: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Pairs of [sm, line] matrices: the mean of the other launches, and the one held out."""
    for launch in range(0, len(loads), math.ceil(len(loads) / _MAX_FOLDS)):
        yield mean_of_known(np.delete(loads, launch, axis=0), axis=0), loads[launch]


def _complete_columns(folds: list[tuple[Floats, Floats]]) -> list[tuple[Floats, Floats]]:
    """A fit needs a matrix without holes, so a column that a bad turn left incomplete goes."""
    complete_folds = []
    for train, test in folds:
        complete = np.isfinite(train).all(axis=0)
        if complete.sum() > 1:
            complete_folds.append((train[:, complete], test[:, complete]))
    return complete_folds


def _held_out_lines(die: SliceMap) -> list[tuple[Floats, Floats]]:
    """Pairs of [sm, slice] matrices from alternate lines of each slice."""
    labels, loads = die.slices.of_line, die.lines.mean("load").T
    is_second = np.zeros(len(labels), np.bool_)
    is_second[np.argsort(labels, kind="stable")[1::2]] = True
    has_both = np.bincount(labels) > 1
    first, second = (
        group_means(np.where(half[:, None], loads, np.nan), labels)[has_both].T
        for half in (~is_second, is_second)
    )
    return [(first, second), (second, first)] if has_both.any() else []
