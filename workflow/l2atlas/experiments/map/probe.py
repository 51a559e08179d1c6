"""Time loads and atomics from every SM to seeded lines."""

from collections.abc import Iterator
from contextlib import suppress

from l2atlas.errors import InputError
from l2atlas.experiments.map.enough_lines import more_lines
from l2atlas.experiments.map.spec import Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.gpu.serial_map import SerialMap
from l2atlas.models.slices.slice_map import reduce_to_slices
from l2atlas.observations.maps import to_latency_map


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    serial, needed = _measure(job, job.settings.lines), None
    with suppress(InputError):  # An unusable map is stored too, and its analysis says why.
        needed = more_lines(job.settings.lines, reduce_to_slices(to_latency_map(serial.columns)))
    if needed:
        serial = _measure(job, needed)
    yield Measurement(
        serial.columns,
        {
            "gpu_seconds": serial.gpu_seconds,
            "longest_launch_seconds": serial.longest_launch_seconds,
        },
    )


def _measure(job: ProbeJob[Settings], lines: int) -> SerialMap:
    # A new process may get the same physical pages again, so each repeat moves on by a page.
    buffer, offsets = job.self_pointing_lines(lines, page=job.repeat)
    launches = job.settings.repeat_launches if job.repeat else job.settings.launches
    return job.map_lines(buffer, offsets, launches)
