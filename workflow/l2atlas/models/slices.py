"""Physical L2 slices from timing alone, and how far their count can be trusted."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.latency_map import LatencyMap, mean_of_known
from l2atlas.models.clustering import (
    CUT_OVER_NOISE,
    Clusters,
    cluster,
    group_means,
    nearest_neighbour_distance,
)
from l2atlas.models.partitions import Partitions, find_partitions
from l2atlas.models.statistics import distances_to_others

Status = Literal["resolved", "lower_bound", "unresolved"]

# Wire delays differ by whole cycles. Two slices that differ by one cycle for one SM in sixteen
# are this far apart (rms), and noise above it could hide such a pair.
_FINEST_SEPARATION = 0.25
_WIDE_MARGIN = 5.0  # Noisier data still counts if all its groups are this many noises apart.
_MIN_GAP = 1.2  # Smallest unmerged distance over largest merged one.
_MAX_CHANCE_OF_MISS = 0.01
_FALSE_ALARM = 1e-3
_MOST_STRAY_LINES = 3
_SUSPECT_SHARE = 0.15  # Chance of a group this small, below which it needs further evidence.
_NOISE_FLOOR = 1e-3  # Cycles; stands in for the noise of data that has none.


@dataclass(frozen=True)
class Slices:
    of_line: Ints  # Numbered by partition, then by mean load latency.
    status: Status
    reason: str
    partitions: Partitions | None  # None without atomics: loads never see the far partition.
    noise: float  # Rms distance between two lines of one slice, in cycles.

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


def find_slices(latency: LatencyMap) -> Slices:
    """Group lines by their latency from every SM. Each line must be complete."""
    if "load" not in latency.cycles:
        raise InputError("a map needs loads; this one has only " + ", ".join(latency.cycles))
    if len(latency.sms) < 2 or len(latency.addresses) < 2:
        raise InputError("a map needs at least two SMs, and two lines that every SM has timed")
    by_rep = np.concatenate(list(latency.cycles.values()), axis=1).transpose(0, 2, 1)
    profiles = mean_of_known(by_rep, axis=0)
    noise = max(_same_slice_distance(by_rep, profiles), _NOISE_FLOOR)
    clusters = cluster(profiles, noise)
    partitions = find_partitions(latency.mean("atomic")) if "atomic" in latency.cycles else None
    side = np.zeros(len(profiles)) if partitions is None else partitions.of_line

    keys = group_means(np.column_stack([latency.mean("load").mean(axis=0), side]), clusters.labels)
    of_line = np.argsort(np.lexsort(keys.T))[clusters.labels]
    status, reason = _judge(by_rep, profiles, clusters, noise, partitions)
    return Slices(of_line, status, reason, partitions, noise)


def _same_slice_distance(by_rep: Floats, profiles: Floats) -> float:
    """From the repeats, or from each line's closest neighbour where there are none."""
    counts = np.isfinite(by_rep).sum(axis=0)
    repeated = counts > 1
    if not repeated.any():
        return nearest_neighbour_distance(profiles)
    variance = np.nansum((by_rep - profiles) ** 2, axis=0)[repeated] / (counts[repeated] - 1)
    return float(np.sqrt(2 * variance.mean() * np.mean(1 / counts)))


def _judge(
    by_rep: Floats,
    profiles: Floats,
    clusters: Clusters,
    noise: float,
    partitions: Partitions | None,
) -> tuple[Status, str]:
    sizes = np.bincount(clusters.labels)
    if doubt := _doubt_about_groups(sizes, clusters, noise):
        return "unresolved", doubt
    if partitions is not None and len(sizes) <= partitions.count:
        return "unresolved", f"too noisy: at {noise:.2f} cycles rms only the partitions stand out"
    if partitions is None:
        return "lower_bound", "loads only: some slices differ only in the latency of atomics"
    chance = _chance_of_miss(clusters.labels, partitions)
    if chance > _MAX_CHANCE_OF_MISS:
        return "lower_bound", (
            f"too few lines: {len(profiles)} could well have missed a slice "
            f"(chance up to {chance:.0%})"
        )
    if _has_stray_group(by_rep, profiles, clusters.labels, noise):
        return "unresolved", "a group has too few lines for a slice, and may be disturbed lines"
    if _hides_a_split(profiles, clusters.labels):
        return "lower_bound", "a group varies more than noise: it holds slices too alike to part"
    if _holds_double_share(sizes):
        return "lower_bound", "a group has too many lines for one slice: timing cannot part it"
    return "resolved", (
        f"the closest slices are {clusters.closest:.2f} cycles rms apart against noise of "
        f"{noise:.2f}, and {len(profiles)} lines are enough to have met every slice"
    )


def _doubt_about_groups(sizes: Ints, clusters: Clusters, noise: float) -> str | None:
    if len(sizes) == 1:
        return f"no two lines differ by more than the noise ({noise:.2f} cycles rms)"
    if np.mean(sizes == 1) > 0.9:
        return "almost no two lines agree: too few lines, or no slice structure"
    if noise > _FINEST_SEPARATION and clusters.closest < _WIDE_MARGIN * noise:
        return (
            f"too noisy: at {noise:.2f} cycles rms, slices closer than "
            f"{CUT_OVER_NOISE * noise:.2f} merge; use more launches or loads"
        )
    if clusters.closest < _MIN_GAP * clusters.widest:
        return (
            f"too noisy: no gap between lines of one slice ({clusters.widest:.2f} cycles rms) "
            f"and of two ({clusters.closest:.2f})"
        )
    return None


def _has_stray_group(by_rep: Floats, profiles: Floats, labels: Ints, noise: float) -> bool:
    """Whether a group is far below a slice's share of lines, with nothing else to vouch for it.

    It passes if it repeats as well as the others, and stands as far off as they do.
    """
    from scipy.special import bdtr

    sizes = np.bincount(labels)
    small = bdtr(sizes, sizes.sum(), 1 / len(sizes)) * len(sizes) < _SUSPECT_SHARE
    small &= sizes <= _MOST_STRAY_LINES
    if not small.any():
        return False
    if len(by_rep) == 1 or (~small).sum() < 2:
        return bool(sizes.min() == 1)
    centres = group_means(profiles, labels)
    apart = distances_to_others(centres)
    crowded = apart[small].min() < 0.9 * apart[~small][:, ~small].min()
    lines = small[labels]
    unsteady = _same_slice_distance(by_rep[:, lines], profiles[lines]) > CUT_OVER_NOISE * noise
    return bool(crowded or unsteady)


def _hides_a_split(profiles: Floats, labels: Ints) -> bool:
    """Whether one group spreads along a direction in which groups differ from each other.

    Along one such direction the noise is far smaller than over a whole profile.
    """
    from scipy.special import chdtrc

    centres = group_means(profiles, labels)
    directions = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)[2][:8]
    along = (profiles - centres[labels]) @ directions.T
    sizes = np.bincount(labels)
    several = sizes > 2
    if not several.any():
        return False
    freedom = (sizes[several] - 1)[:, None]
    variance = group_means(along**2, labels)[several] * sizes[several, None] / freedom
    ratio = variance / np.maximum(np.median(variance, axis=0), _NOISE_FLOOR**2)
    # Real noise has heavier tails than the test assumes, so the excess must also be large.
    unlikely = chdtrc(freedom, freedom * ratio) * ratio.size < _FALSE_ALARM
    return bool(np.any(unlikely & (ratio > 8)))


def _holds_double_share(sizes: Ints) -> bool:
    """The address hash deals lines evenly, so an oversized group is more than one slice."""
    from scipy.special import bdtrc

    return bool(bdtrc(sizes.max() - 1, sizes.sum(), 1 / len(sizes)) * len(sizes) < _FALSE_ALARM)


def _chance_of_miss(labels: Ints, partitions: Partitions) -> float:
    """A bound on the chance that a die with more slices would have shown only these.

    Partitions are taken to be built alike: if they show equal counts, each would have to hide one.
    """
    groups = [labels[partitions.of_line == side] for side in range(partitions.count)]
    seen = np.array([len(np.unique(group)) for group in groups])
    lines = np.array([len(group) for group in groups])
    chance = np.minimum((seen + 1) * (seen / (seen + 1)) ** lines, 1.0)
    return float(chance.prod() if np.ptp(seen) == 0 else min(chance.sum(), 1.0))
