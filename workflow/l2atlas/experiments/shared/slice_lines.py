"""Mapping a probe's own lines once, so that later maps need only one line of each slice."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.experiments.shared.probing import ProbeJob
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.serial_map import SerialMap
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices
from l2atlas.observations.maps import to_latency_map

# Where timing resolves no slices, every line is a group of its own.
_MAX_GROUPS = 256


@dataclass(frozen=True)
class SliceLines:
    offsets: Ints
    slice_of_line: Ints
    sm_mhz: float
    facts: dict[str, Any]

    def balanced(self, rng: np.random.Generator, per_slice: int = 1) -> Ints:
        """Sorted offsets, equally many of each slice; one with too few lines repeats some."""
        groups = rng.permutation(np.unique(self.slice_of_line))[:_MAX_GROUPS]
        members = [rng.permutation(self.offsets[self.slice_of_line == group]) for group in groups]
        return np.sort(np.concatenate([np.resize(lines, per_slice) for lines in members]))


def sweep_lines(
    job: ProbeJob, buffer: ChainBuffer, offsets: Ints, *, must_resolve: bool = False
) -> tuple[SerialMap, SliceMap]:
    """One sweep; or two more, if it has holes or, with `must_resolve`, shows no slices.

    Two sweeps fill each other's holes, and count a drift of the clock as noise.
    """
    serial = job.map_lines(buffer, offsets, 1)
    latency = to_latency_map(serial.columns)
    if latency.complete_lines().all():
        die = reduce_to_slices(latency)
        if not (must_resolve and die.slices.status == "unresolved"):
            return serial, die
    serial = job.map_lines(buffer, offsets, 2)
    return serial, reduce_to_slices(to_latency_map(serial.columns))


def find_slice_lines(job: ProbeJob, buffer: ChainBuffer, offsets: Ints) -> SliceLines:
    """The lines must point to themselves."""
    serial, die = sweep_lines(job, buffer, offsets)
    offsets, groups = die.lines.addresses, die.slices.of_line
    if die.slices.status != "resolved" and 1 < die.slices.count <= _MAX_GROUPS:
        groups = _rejoin(job, buffer, offsets, groups)
    facts = {
        "slices": len(np.unique(groups)),
        "slices_status": die.slices.status,
        "slices_at_first": die.slices.count,
    }
    return SliceLines(offsets, groups, serial.sm_mhz, facts)


def _rejoin(job: ProbeJob, buffer: ChainBuffer, offsets: Ints, groups: Ints) -> Ints:
    """Time one line of each group again, and join the groups that now agree.

    A single sweep can split a slice, which would double its weight. This confirms the groups at a
    fraction of the cost of two more whole sweeps.
    """
    first = offsets[np.unique(groups, return_index=True)[1]]
    again = reduce_to_slices(to_latency_map(job.map_lines(buffer, np.sort(first), 2).columns))
    joined = dict(zip(again.lines.addresses.tolist(), again.slices.of_line.tolist(), strict=True))
    # A line that stayed bad keeps a group of its own.
    renamed = [joined.get(line, -1 - group) for group, line in enumerate(first.tolist())]
    return np.array(renamed)[groups]
