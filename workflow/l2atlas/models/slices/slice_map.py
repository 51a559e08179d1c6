"""A map reduced to physical slices: the form in which maps of different pages can be compared.

A line's profile is its median latency over the launches, from every SM and with every operation.
Lines whose profiles agree within the noise are one slice.
"""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.latency_map import LatencyMap, median_of_known
from l2atlas.models.slices.clustering import cluster, group_means, merge_threshold, separation
from l2atlas.models.slices.line_noise import noise_between_launches, noise_between_lines
from l2atlas.models.slices.outliers import impute_outliers, join_spiked_groups, outlying_lines
from l2atlas.models.slices.partitions import Partitions, find_partitions
from l2atlas.models.slices.slice_count import (
    Status,
    launches_agree,
    why_lower_bound,
    why_unresolved,
)

# Cycles rms. A table of slices does not state its noise; Hopper's maps have up to this much.
_USUAL_NOISE = 0.15
_MEDIAN_OVER_MEAN = np.sqrt(np.pi / 2)  # The ratio of their standard errors, for normal noise.


@dataclass(frozen=True)
class Slices:
    of_line: Ints  # Slices are numbered by partition, then by mean latency.
    status: Status
    reason: str
    partitions: Partitions | None  # None without atomics: loads never see the far partition.
    noise: float  # Cycles rms between two lines of one slice, each averaged over the launches.
    cells_set_aside: int = 0  # Outliers, replaced by their slice's median.
    lines_set_aside: int = 0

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


@dataclass(frozen=True)
class SliceMap:
    lines: LatencyMap  # The complete lines without outliers, in the order of `slices.of_line`.
    slices: Slices

    def by_rep(self, op: str) -> Floats:
        """[rep, sm, slice]."""
        return self.slices.average(self.lines.cycles[op])

    def mean(self, op: str) -> Floats:
        """[sm, slice]."""
        return self.slices.average(self.lines.mean(op))

    def profiles(self) -> Floats:
        """[slice, operation x sm], operations in alphabetical order."""
        return np.concatenate([self.mean(op) for op in sorted(self.lines.cycles)]).T


def reduce_to_slices(latency: LatencyMap) -> SliceMap:
    """Group the lines that every SM has timed, and judge the count."""
    lines = latency.with_lines(latency.complete_lines())
    if len(lines.sms) < 2 or len(lines.addresses) < 2:
        raise InputError("a map needs at least two SMs, and two lines that every SM has timed")
    if not lines.one_line_per_slice:
        return _by_clustering(lines)
    labels = np.arange(len(lines.addresses))
    reason = "as the file lists them, which does not say whether these are all"
    return SliceMap(lines, Slices(labels, "lower_bound", reason, _partitions(lines), _USUAL_NOISE))


def _by_clustering(lines: LatencyMap) -> SliceMap:
    readings = lines.by_line()
    profiles = median_of_known(readings)
    launches = min(int(np.median(np.isfinite(grid).sum(axis=0))) for grid in lines.cycles.values())
    if launches > 1:
        launch_noise = noise_between_launches(readings)
    else:
        launch_noise = noise_between_lines(profiles)
    noise = launch_noise / np.sqrt(launches)
    median_noise = min(launch_noise, _MEDIAN_OVER_MEAN * noise)

    clusters = cluster(profiles, median_noise)
    labels, may_hide_a_slice = join_spiked_groups(readings, profiles, clusters, median_noise)
    disturbed = not launches_agree(readings, profiles, labels)
    imputed, cells_set_aside = impute_outliers(readings, profiles, labels, launch_noise)
    outlying = outlying_lines(labels, has_spikes=labels.max() < clusters.max())
    lines = lines.with_readings(imputed).with_lines(~outlying)
    partitions = _partitions(lines)
    labels = _renumber(labels[~outlying], lines, partitions)
    profiles = median_of_known(lines.by_line())
    threshold = merge_threshold(median_noise, profiles.shape[1])

    status: Status
    if reason := why_unresolved(profiles, labels, noise, partitions):
        status = "unresolved"
    elif disturbed:
        status, reason = "unresolved", "the launches disagree, as when the clock moves during a map"
    elif launches == 1:
        status, reason = "unconfirmed", "in a single launch a moving clock can pass for slices"
    elif reason := why_lower_bound(lines, labels, threshold, partitions):
        status = "lower_bound"
    elif may_hide_a_slice or outlying.any():
        status, reason = "lower_bound", "what was taken for spikes may be slices"
    else:
        status = "resolved"
        _, closest = separation(profiles, labels)
        reason = (
            f"the closest slices are {closest:.2f} cycles rms apart against noise of "
            f"{noise:.2f}, the launches agree, and {len(labels)} lines are enough to meet them all"
        )
    set_aside = cells_set_aside, int(outlying.sum())
    return SliceMap(lines, Slices(labels, status, reason, partitions, noise, *set_aside))


def _partitions(lines: LatencyMap) -> Partitions | None:
    return find_partitions(lines.mean("atomic")) if "atomic" in lines.cycles else None


def _renumber(labels: Ints, lines: LatencyMap, partitions: Partitions | None) -> Ints:
    """Number the groups by partition, and then by the mean latency of loads."""
    labels = np.unique(labels, return_inverse=True)[1]
    latency = lines.mean("load" if "load" in lines.cycles else "atomic").mean(axis=0)
    partition = np.zeros(len(labels)) if partitions is None else partitions.of_line
    order = np.lexsort(group_means(np.column_stack([latency, partition]), labels).T)
    return np.asarray(np.argsort(order)[labels])
