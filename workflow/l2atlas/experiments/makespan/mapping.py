"""What mapping and planning cost, and how well the fast map agrees with the serial probe."""

import time
from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Columns, Ints
from l2atlas.experiments.makespan.rows import MILLI, NANO, rows
from l2atlas.experiments.makespan.spec import Settings
from l2atlas.experiments.shared.probing import ProbeJob
from l2atlas.experiments.shared.slice_lines import sweep_lines
from l2atlas.gpu.buffers import ChainBuffer, random_lines
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.fast_map import FastMap, map_quickly
from l2atlas.models.hashes.slice_hash import count_pairs
from l2atlas.models.slices.slice_map import SliceMap
from l2atlas.placement import LINE_BYTES, Layout, plan_tasks


def fast_against_serial(
    job: ProbeJob[Settings], buffer: ChainBuffer, layout: Layout
) -> Iterator[Columns]:
    """Both probes on the same lines, which also test the map of the whole buffer."""
    count = job.settings.serial_lines
    offsets = np.sort(random_lines(job.rng("serial lines"), count, buffer.size, LINE_BYTES))
    buffer.link(offsets, offsets)
    serial, die = sweep_lines(job, buffer, offsets, must_resolve=True)
    sweeps = die.lines.reps * serial.columns["attempts"].mean()  # Repeated turns do not count.
    once = serial.gpu_seconds / sweeps
    yield rows("probe", variant="serial", count=die.slices.count, measured=NANO * once)

    lines = die.lines.addresses
    fast_maps = []
    for trial in range(job.settings.fast_maps):
        started = time.perf_counter()
        addresses, rng = buffer.addresses(offsets), job.rng("fast map", trial)
        timetable = Timetable(job.gpu, int(addresses[0]), rng)
        fast_maps.append(map_quickly(timetable, addresses, rng))
        yield rows(
            "probe",
            variant="fallback" if fast_maps[-1].serial else "fast",
            count=fast_maps[-1].slices,
            trial=trial,
            measured=NANO * (time.perf_counter() - started),
        )
    for trial, fast_map in enumerate(fast_maps):
        yield from _cells(die, fast_map, np.searchsorted(offsets, lines), trial)

    for op in OPERATIONS:
        error = layout.cycles[op][:, layout.slices_of(lines)] - die.lines.mean(op)
        yield rows("line", op=op, measured=MILLI * np.sqrt(np.mean(error**2, axis=0)))


def _cells(die: SliceMap, fast_map: FastMap, lines: Ints, trial: int) -> Iterator[Columns]:
    """Each slice of the serial probe, beside the fast map's slice for most of its lines."""
    shape = die.slices.count, fast_map.slices
    votes = count_pairs(die.slices.of_line, fast_map.slice_of_line[lines], shape)
    for op in OPERATIONS:
        fast = fast_map.cycles[op][:, votes.argmax(axis=1)]
        yield rows(
            "cell", op=op, trial=trial, measured=MILLI * fast, reference=MILLI * die.mean(op)
        )


def planning_times(job: ProbeJob[Settings], layout: Layout) -> Iterator[Columns]:
    """From offsets to a plan on the GPU."""
    for tasks in job.settings.planned_tasks:
        offsets = job.rng("planned", tasks).choice(layout.lines(), tasks)
        started = time.perf_counter()
        plan_tasks(layout, offsets).argument()
        yield rows("planning", count=tasks, measured=NANO * (time.perf_counter() - started))
