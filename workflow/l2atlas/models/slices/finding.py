"""Physical L2 slices from timing alone, and how far their count can be trusted."""

from dataclasses import dataclass, field

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.latency_map import LatencyMap, mean_of_known
from l2atlas.models.slices.clustering import group_means
from l2atlas.models.slices.line_noise import cluster_by_noise
from l2atlas.models.slices.partitions import Partitions, find_partitions
from l2atlas.models.slices.slice_count import Status, judge_count
from l2atlas.models.slices.stray_cells import Strays

# Cycles rms. A table of slices does not state its noise; Hopper's maps have up to this much.
_USUAL_NOISE = 0.15


@dataclass(frozen=True)
class Slices:
    of_line: Ints  # Numbered by partition, then by mean load latency.
    status: Status
    reason: str
    partitions: Partitions | None  # None without atomics: loads never see the far partition.
    noise: float  # Rms distance between two lines of one slice, in cycles.
    disturbed: bool = False  # Unresolved, and some groups may be no slices at all.
    strays: Strays = field(default_factory=Strays)

    @property
    def count(self) -> int:
        return int(self.of_line.max()) + 1

    @property
    def partition_of_slice(self) -> Ints:
        of_slice = np.zeros(self.count, np.int64)
        if self.partitions is not None:
            of_slice[self.of_line] = self.partitions.of_line
        return of_slice

    def average(self, cycles: Floats) -> Floats:
        """[..., line] -> [..., slice]."""
        means = group_means(np.moveaxis(cycles, -1, 0), self.of_line)
        return np.moveaxis(means, 0, -1)


def find_slices(latency: LatencyMap, strays: Strays | None = None) -> Slices:
    """Group lines by their latency from every SM. Each line must be complete.

    `strays` says what has already been set aside from the map.
    """
    if "load" not in latency.cycles:
        raise InputError("a map needs loads; this one has only " + ", ".join(latency.cycles))
    if len(latency.sms) < 2 or len(latency.addresses) < 2:
        raise InputError("a map needs at least two SMs, and two lines that every SM has timed")
    partitions = find_partitions(latency.mean("atomic")) if "atomic" in latency.cycles else None
    if latency.one_line_per_slice:
        listed = np.arange(len(latency.addresses))
        reason = "as the file lists them, which does not say whether these are all"
        return Slices(listed, "lower_bound", reason, partitions, _USUAL_NOISE)

    by_rep = np.concatenate(list(latency.cycles.values()), axis=1).transpose(0, 2, 1)
    profiles = mean_of_known(by_rep, axis=0)
    clusters, noise = cluster_by_noise(by_rep, profiles)
    partition = np.zeros(len(profiles)) if partitions is None else partitions.of_line
    keys = np.column_stack([latency.mean("load").mean(axis=0), partition])
    of_line = np.argsort(np.lexsort(group_means(keys, clusters.labels).T))[clusters.labels]
    strays = strays or Strays()
    status, reason, disturbed = judge_count(
        by_rep, profiles, clusters, noise, partitions, strays, latency
    )
    return Slices(of_line, status, reason, partitions, noise, disturbed, strays)
