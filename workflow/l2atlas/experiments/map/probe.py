"""Time loads and atomics from every SM to seeded lines."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from l2atlas.errors import InputError
from l2atlas.experiments.map.spec import Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.gpu.serial_map import SerialMap
from l2atlas.models.slices.slice_count import may_have_missed_a_slice
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices
from l2atlas.models.statistics import lines_to_meet
from l2atlas.observations.maps import to_latency_map
from l2atlas.progress import say

_MAX_GROWTH = 4  # A user who asks for few lines wants a short run.


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    serial, needed = _measure(job, job.settings.lines), None
    with suppress(InputError):  # An unusable map is stored too, and its analysis says why.
        needed = more_lines(job.settings.lines, reduce_to_slices(to_latency_map(serial.columns)))
    if needed:
        serial = _measure(job, needed)
    facts = {
        "gpu_seconds": serial.gpu_seconds,
        "longest_launch_seconds": serial.longest_launch_seconds,
    }
    yield Measurement(serial.columns, facts)


def _measure(job: ProbeJob[Settings], lines: int) -> SerialMap:
    # A new process may get the same physical pages again, so each repeat moves on by a page.
    buffer, offsets = job.self_pointing_lines(lines, page=job.repeat)
    launches = job.settings.repeat_launches if job.repeat else job.settings.launches
    return job.map_lines(buffer, offsets, launches)


def more_lines(lines: int, die: SliceMap) -> int | None:
    """How many lines to measure instead, if `lines` may have missed a slice; it tells the user."""
    slices = die.slices
    if slices.status == "unresolved" or slices.partitions is None:
        return None
    # About as many slices were missed as were met by a single line.
    lone = int((np.bincount(slices.of_line) == 1).sum())
    needed = min(lines_to_meet(slices.count + lone), _MAX_GROWTH * lines)
    if needed <= lines or not may_have_missed_a_slice(slices.of_line, slices.partitions):
        return None
    say(f"{lines} lines met {slices.count} slices and may have missed some; measuring {needed}")
    return needed
