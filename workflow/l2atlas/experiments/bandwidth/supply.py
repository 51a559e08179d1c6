"""The SMs and the lines that trials are made of."""

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.bandwidth.traffic import BURST_BYTES, BURST_LINES, READER_WARPS, Reads
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.clusters import cluster_members, read_counters
from l2atlas.gpu.context import Gpu
from l2atlas.models.geometry import sm_groups
from l2atlas.placement import LINE_BYTES, map_buffer

# Shares of L2. What is read must stay there even if each line also has a copy.
_MAPPED, _READ = 2 / 3, 1 / 3


class Supply:
    """A mapped buffer, and the groups of the SMs. A line is its number in the buffer."""

    def __init__(self, gpu: Gpu, clusters: int, timing_sms: int, rng: np.random.Generator) -> None:
        self.l2_bytes = gpu.device.l2_bytes
        if _READ * self.l2_bytes < gpu.device.sms * BURST_BYTES:
            raise NotSupportedError("L2 is too small for every SM to have lines of its own")
        pages = int(np.ceil(_MAPPED * self.l2_bytes / gpu.page_bytes))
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

        by_slice = _surest_first(found.slice_of_line, len(self.partition_of_slice))
        timers = self.spread(self.sms, timing_sms)
        timed = np.column_stack([np.resize(own, len(timers)) for own in by_slice]) * LINE_BYTES
        self._buffer.link(timed.ravel(), timed.ravel())
        # Each SM takes the slices in an order of its own, so that they do not queue at one.
        self.timed_slices = rng.permuted(np.indices(timed.shape)[1], axis=1)
        addresses = self._buffer.addresses(np.take_along_axis(timed, self.timed_slices, axis=1))
        self.timed = dict(zip(timers.tolist(), addresses, strict=True))

        self.of_slice = [own[len(timers) :] for own in by_slice]
        self.unsorted = np.sort(np.concatenate(self.of_slice))
        self.of_partition = [
            _mixed([self.of_slice[s] for s in np.flatnonzero(self.partition_of_slice == partition)])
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
        fitting = _READ * self.l2_bytes / (BURST_BYTES * sum(len(sms) for sms, _ in shares))
        enough = min(len(lines) // (BURST_LINES * len(sms)) for sms, lines in shares)
        warps = int(min(most_warps, fitting, enough))
        dealt = {sm: own for sms, lines in shares for sm, own in deal(sms, lines, warps).items()}
        return Reads(self._buffer.words.data.ptr, dealt, warps)

    def reading_near(self, sms: Ints) -> Reads:
        """Each SM reads from all the slices of its own partition alike."""
        partitions = self.partition_of_sm[np.searchsorted(self.sms, sms)]
        return self.reading(
            *((sms[partitions == p], self.of_partition[p]) for p in np.unique(partitions))
        )


def deal(sms: Ints, lines: Ints, bursts: int) -> dict[int, Ints]:
    """The first of the lines, handed out a burst at a time until each SM has `bursts`."""
    rounds = lines[: bursts * len(sms) * BURST_LINES].reshape(bursts, len(sms), BURST_LINES)
    return {int(sm): rounds[:, place].ravel() for place, sm in enumerate(sms)}


def _surest_first(slice_of_line: Ints, slices: int) -> list[Ints]:
    """The lines of each slice. Timing confuses a few, which would add another slice's bandwidth.

    Where a hash keeps neighbouring lines together, a line that agrees with its neighbour is surer.
    """
    lines = np.arange(len(slice_of_line))
    order = np.lexsort((slice_of_line != slice_of_line[lines ^ 1], slice_of_line))
    return np.split(order, np.cumsum(np.bincount(slice_of_line, minlength=slices))[:-1])


def _mixed(groups: list[Ints]) -> Ints:
    """All their lines, in an order in which any stretch holds each group's fair share."""
    places = np.concatenate([np.linspace(0, 1, len(own), endpoint=False) for own in groups])
    return np.asarray(np.concatenate(groups)[np.argsort(places, kind="stable")])
