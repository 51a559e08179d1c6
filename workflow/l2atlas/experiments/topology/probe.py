"""What the map lacks: the members of clusters, the cycle counters, and more pages."""

from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Columns, Ints, flatten_grid, stack_rows
from l2atlas.errors import MeasurementError
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.topology.spec import Settings
from l2atlas.gpu.buffers import ChainBuffer, random_lines
from l2atlas.gpu.clock import settle_clock
from l2atlas.gpu.clusters import cluster_members, read_counters
from l2atlas.gpu.screening import stalled
from l2atlas.gpu.serial_map import LINE_KERNELS, launch_on_lines
from l2atlas.gpu.turns import TurnKernel

_ROUGH_NS_PER_ATOMIC = 200  # An estimate that only paces the SMs that wait.


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    gpu = job.gpu
    sm_mhz = settle_clock(gpu, job.timing.clock_tolerance)
    facts = {
        "sm_mhz": sm_mhz,
        "counters": read_counters(gpu),
        "clusters": cluster_members(gpu, job.settings.clusters),
    }
    yield Measurement(_time_pages(job), facts)


def _time_pages(job: ProbeJob[Settings]) -> Columns:
    gpu, pages = job.gpu, job.settings.pages
    kernel = TurnKernel(gpu, *LINE_KERNELS["atomic"])
    buffer = ChainBuffer(gpu, pages * gpu.page_bytes)
    rows = []
    for page in range(pages):
        rng = job.rng("page", page)
        lines = random_lines(rng, job.settings.lines, gpu.page_bytes, job.timing.line_spacing_bytes)
        sms = rng.permutation(kernel.sms)[: job.settings.sms]
        offsets = page * gpu.page_bytes + lines
        buffer.link(offsets, offsets)
        windows = _time_lines(job, kernel, sms, buffer.addresses(offsets))
        rows.append(
            flatten_grid(
                sm=sms[:, None],
                page=page,
                offset=lines,
                loads=job.timing.loads,
                window_cycles=windows,
            )
        )
    return stack_rows(rows)


def _time_lines(job: ProbeJob[Settings], kernel: TurnKernel, sms: Ints, addresses: Ints) -> Ints:
    """[sm, line]. Near and far are so far apart that a moving clock does not matter."""
    timing = job.timing
    steps = (timing.short_loads, timing.loads)
    line_ns = _ROUGH_NS_PER_ATOMIC * sum(steps)
    found = np.zeros((len(sms), len(addresses), 2), np.int64)
    pending = np.ones(len(sms), np.bool_)
    for _ in range(timing.attempts):
        launch, windows = launch_on_lines(job.gpu, kernel, sms[pending], addresses, timing, line_ns)
        found[pending] = windows
        interrupted = stalled(found[..., 0], found[..., 1], *steps, timing.stall_cycles)
        pending[pending] = interrupted[pending] | ~launch.stayed_on(sms[pending])
        if not pending.any():
            return found[..., 1]
    raise MeasurementError(
        f"a turn was preempted in each of {timing.attempts} attempts. Let the GPU idle, or raise "
        "timing.attempts or lower topology.lines."
    )
