"""Everything that one map says, whatever file it came from."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.map.noise import noise_per_sm
from l2atlas.latency_map import LatencyMap, mean_of_known
from l2atlas.models.geometry.lowrank import fit_low_rank
from l2atlas.models.slices.clustering import group_means
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices
from l2atlas.models.statistics import r_squared

# Each fold reads the whole map, so holding out every one of many launches would be quadratic.
_MAX_FOLDS = 8
_FIGURES = (
    *("load_mean", "load_min", "load_max", "sm_mean_min", "sm_mean_max", "noise_per_sm"),
    *("atomic_near", "atomic_far"),
)

Folds = list[tuple[Floats, Floats]]  # Pairs of [sm, column] matrices: one to fit, one to score.


@dataclass(frozen=True)
class MapFit:
    die: SliceMap
    r2: Floats  # [fold, rank-1 terms], of loads over slices. It has no folds without loads.
    r2_per_address: Floats

    def summary(self) -> dict[str, Any]:
        """What `l2atlas analyze` prints. A figure that the map cannot give is NaN."""
        lines, slices = self.die.lines, self.die.slices
        figures: dict[str, Any] = dict.fromkeys(_FIGURES, np.nan)
        for name, by_launch in latencies_by_launch(self.die).items():
            figures[name] = mean_of_known(by_launch, axis=0)
        if "load" in lines.cycles:
            per_sm = self.die.mean("load").mean(axis=1)
            figures["sm_mean_min"], figures["sm_mean_max"] = per_sm.min(), per_sm.max()
            figures["noise_per_sm"] = noise_per_sm(lines.cycles["load"])
        return {
            "sms": len(lines.sms),
            "lines": len(lines.addresses),
            "launches": lines.reps,
            "slices": slices.count,
            "slices_status": slices.status,
            "slices_reason": slices.reason,
            "partitions": [] if slices.partitions is None else slices.partitions.sizes,
            **figures,
            "r2": mean_of_known(self.r2, axis=0),
            "r2_per_address": mean_of_known(self.r2_per_address, axis=0),
            "cells_set_aside": slices.cells_set_aside,
            "lines_set_aside": slices.lines_set_aside,
        }


def latencies_by_launch(die: SliceMap) -> dict[str, Floats]:
    """Over SMs and slices, for the operations that the map has."""
    found = {}
    if "load" in die.lines.cycles:
        for name, statistic in (("mean", np.nanmean), ("min", np.nanmin), ("max", np.nanmax)):
            found[f"load_{name}"] = statistic(die.by_rep("load"), axis=(1, 2))
    if partitions := die.slices.partitions:
        near = partitions.of_sm[:, None] == die.slices.partition_of_slice
        for name, cells in (("near", near), ("far", ~near)):
            found[f"atomic_{name}"] = mean_of_known(die.by_rep("atomic")[:, cells], axis=1)
    return found


def fit_map(latency: LatencyMap, components: int) -> MapFit:
    return fit_slices(reduce_to_slices(latency), components)


def fit_slices(die: SliceMap, components: int) -> MapFit:
    """Score the low-rank models on held-out launches, or on held-out lines of a single launch."""
    if "load" not in die.lines.cycles:
        return MapFit(die, _scores([], components), _scores([], components))
    r2 = _scores(_held_out_launches(die.by_rep("load")) or _held_out_lines(die), components)
    # Taking each address for a slice is our reconstruction of the paper's method.
    return MapFit(die, r2, _scores(_held_out_launches(die.lines.cycles["load"]), components))


def _scores(folds: Folds, components: int) -> Floats:
    scores = np.zeros((len(folds), components + 1))
    for fold, (train, test) in enumerate(folds):
        model = fit_low_rank(train, components)
        scores[fold] = [r_squared(test, model.predict(used)) for used in range(components + 1)]
    return scores


def _held_out_launches(loads: Floats) -> Folds:
    """A fit needs a matrix without holes, so a column that a bad turn left incomplete goes."""
    folds = []
    for launch in range(0, len(loads), math.ceil(len(loads) / _MAX_FOLDS)):
        others = mean_of_known(np.delete(loads, launch, axis=0), axis=0)
        complete = np.isfinite(others).all(axis=0)
        if complete.sum() > 1:
            folds.append((others[:, complete], loads[launch][:, complete]))
    return folds


def _held_out_lines(die: SliceMap) -> Folds:
    """Alternate lines of each slice."""
    labels, loads = die.slices.of_line, die.lines.mean("load").T
    is_second = np.zeros(len(labels), np.bool_)
    is_second[np.argsort(labels, kind="stable")[1::2]] = True
    has_both = np.bincount(labels) > 1
    first, second = (
        group_means(np.where(half[:, None], loads, np.nan), labels)[has_both].T
        for half in (~is_second, is_second)
    )
    return [(first, second), (second, first)] if has_both.any() else []
