"""The SMs and the lines that trials are made of."""

from collections.abc import Iterable

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.experiments.bandwidth.peak import RESIDENT_SHARE, require_room
from l2atlas.experiments.bandwidth.traffic import (
    BURST_BYTES,
    BURST_LINES,
    READER_WARPS,
    Reads,
    deal,
)
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.clusters import cluster_members, read_counters
from l2atlas.gpu.context import Gpu
from l2atlas.models.geometry import sm_groups
from l2atlas.placement import LINE_BYTES, map_buffer

_MAPPED_SHARE = 2 / 3  # The size of the buffer, as a share of L2.


class Supply:
    """A buffer whose lines are sorted by slice, and the SMs sorted by TPC, GPC and partition."""

    def __init__(self, gpu: Gpu, clusters: int, timing_sms: int, rng: np.random.Generator) -> None:
        self.l2_bytes = gpu.device.l2_bytes
        require_room(gpu)
        pages = int(np.ceil(_MAPPED_SHARE * self.l2_bytes / gpu.page_bytes))
        self._buffer = ChainBuffer(gpu, pages * gpu.page_bytes)
        found = map_buffer(self._buffer.words, seed=int(rng.integers(2**31)))
        self.sms, self.partition_of_sm = found.sms, found.partition_of_sm
        self.partition_of_slice = found.partition_of_slice
        self.partitions = int(self.partition_of_sm.max()) + 1

        _, cycles, ns = read_counters(gpu).T
        self.tpcs = sm_groups.find_tpcs(np.hstack(list(found.cycles.values())))
        self.gpcs = sm_groups.complete_gpcs(
            sm_groups.gpcs_from_clusters(self.sms, cluster_members(gpu, clusters)),
            sm_groups.counter_groups(cycles, ns, found.sm_mhz),
        )

        # The first lines of each slice are kept for the timed chains, one for each timing SM.
        by_slice = _surest_first(found.slice_of_line, len(self.partition_of_slice))
        timers = self.spread(self.sms, timing_sms)
        timed = np.column_stack([np.resize(lines, len(timers)) for lines in by_slice]) * LINE_BYTES
        self._buffer.link(timed.ravel(), timed.ravel())
        # Each SM takes the slices in an order of its own, so that they do not queue at one.
        self.timed_slices = rng.permuted(np.indices(timed.shape)[1], axis=1)
        addresses = self._buffer.addresses(np.take_along_axis(timed, self.timed_slices, axis=1))
        self.timed = dict(zip(timers.tolist(), addresses, strict=True))

        self.of_slice = [lines[len(timers) :] for lines in by_slice]
        self.all_lines = np.sort(np.concatenate(self.of_slice))
        self.of_partition = [
            _interleaved(
                [self.of_slice[s] for s in np.flatnonzero(self.partition_of_slice == partition)]
            )
            for partition in range(self.partitions)
        ]

    def sms_of(self, partition: int) -> Ints:
        return np.asarray(self.sms[self.partition_of_sm == partition])

    def spread(self, sms: Ints, count: int) -> Ints:
        """Up to `count` of these SMs, from as many partitions, GPCs and TPCs as can be."""
        rows = np.searchsorted(self.sms, sms)
        ordered = sms[np.lexsort((self.tpcs[rows], self.gpcs[rows], self.partition_of_sm[rows]))]
        count = min(count, len(sms))
        return np.asarray(ordered[np.arange(count) * len(sms) // count])

    def reading(self, *shares: tuple[Ints, Ints], most_warps: int = READER_WARPS) -> Reads:
        """For each pair of SMs and lines: every SM gets lines of its own, a burst for each warp."""
        fitting = (
            RESIDENT_SHARE * self.l2_bytes / (BURST_BYTES * sum(len(sms) for sms, _ in shares))
        )
        enough = min(len(lines) // (BURST_LINES * len(sms)) for sms, lines in shares)
        warps = int(min(most_warps, fitting, enough))
        return Reads(self._buffer.words.data.ptr, deal_each(shares, warps), warps)

    def reading_near(self, sms: Ints) -> Reads:
        """Each SM reads from all the slices of its own partition alike."""
        partitions = self.partition_of_sm[np.searchsorted(self.sms, sms)]
        return self.reading(
            *((sms[partitions == p], self.of_partition[p]) for p in np.unique(partitions))
        )


def deal_each(shares: Iterable[tuple[Ints, Ints]], bursts: int) -> dict[int, Ints]:
    """`deal` for several pairs of SMs and lines."""
    return {sm: dealt for sms, lines in shares for sm, dealt in deal(sms, lines, bursts).items()}


def _surest_first(slice_of_line: Ints, slices: int) -> list[Ints]:
    """The lines of each slice, starting with those whose neighbouring line is in the same slice.

    Timing mislabels a few lines, which would add another slice's bandwidth to the test. The hash
    keeps neighbours together, so a line that agrees with its neighbour is rarely mislabelled.
    """
    lines = np.arange(len(slice_of_line))
    order = np.lexsort((slice_of_line != slice_of_line[lines ^ 1], slice_of_line))
    return np.split(order, np.cumsum(np.bincount(slice_of_line, minlength=slices))[:-1])


def _interleaved(groups: list[Ints]) -> Ints:
    """All their lines, in an order in which any stretch holds each group's fair share."""
    positions = np.concatenate([np.linspace(0, 1, len(lines), endpoint=False) for lines in groups])
    return np.asarray(np.concatenate(groups)[np.argsort(positions, kind="stable")])
