"""Sweep the working set, close in on each knee, then look inside each plateau."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from l2atlas.arrays import Columns, Ints, stack_rows
from l2atlas.experiments.capacity.spec import SAMPLED, SERIAL, SINGLE, Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.shared.sweeping import (
    WARM_LAPS,
    WINDOWS,
    SizeSweep,
    geometric_sizes,
    open_chaser,
)
from l2atlas.gpu.chase import THROUGH_L1, Sampling
from l2atlas.gpu.chase_rows import ChaseTrial, run_trials
from l2atlas.models.curves.plateaus import Plateau, find_plateaus
from l2atlas.observations.chases import curve

_PER_OCTAVE_BELOW_L2 = 3
_MAX_REFINEMENTS = 8
_KNEE_PARTS = 32  # A small knee, such as L1's, is refined to this part of its size.


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    settings, l2_bytes = job.settings, job.gpu.device.l2_bytes
    largest = settings.largest_over_l2 * l2_bytes
    sweep = SizeSweep(job, open_chaser(job, largest), SAMPLED, THROUGH_L1, settings.stride_bytes)
    sizes = {
        *geometric_sizes(settings.smallest_bytes, l2_bytes / 4, _PER_OCTAVE_BELOW_L2),
        *geometric_sizes(l2_bytes / 4, largest, settings.sizes_per_octave),
    }
    columns = _refine(sweep, sweep.measure(sorted(sizes)), settings.resolution_bytes)

    beyond_l1 = find_plateaus(*curve(columns))[1:]
    middles = [_size_inside(plateau, columns["bytes"]) for plateau in beyond_l1]
    knees = [plateau.next_bytes for plateau in beyond_l1 if plateau.next_bytes]
    # A serial chase lasts several frames of a display, so on a shared GPU it would check nothing.
    serial_sizes = [] if job.gpu.shared else sorted({*middles, *knees})
    checks = [_serial(sweep, size) for size in serial_sizes] + [
        replace(sweep.single_loads(size, rep, settings.single_loads), series=SINGLE)
        for size in middles
        for rep in range(settings.reps)
    ]
    if checks:
        columns = stack_rows([columns, run_trials(job.gpu, checks, job.timing)])
    yield Measurement(columns)


def _refine(sweep: SizeSweep, columns: Columns, resolution: int) -> Columns:
    for _ in range(_MAX_REFINEMENTS):
        plateaus = find_plateaus(*curve(columns))
        wanted = {size for plateau in plateaus for size in _sizes_at_knee(plateau, resolution)}
        if not (missing := wanted - set(columns["bytes"].tolist())):
            break
        columns = stack_rows([columns, sweep.measure(sorted(missing))])
    return columns


def _sizes_at_knee(plateau: Plateau, resolution: int) -> range:
    """The multiples of the resolution between a plateau's last size and the next."""
    if plateau.next_bytes is None:
        return range(0)
    step = resolution
    while step > max(2 * plateau.up_to_bytes // _KNEE_PARTS, 1024):
        step //= 2
    return range((plateau.up_to_bytes // step + 1) * step, plateau.next_bytes, step)


def _size_inside(plateau: Plateau, measured: Ints) -> int:
    """The measured size nearest to its middle. Past L2 a smaller one keeps the launch short."""
    middle = (plateau.from_bytes + plateau.up_to_bytes) / 2
    wanted = middle if plateau.next_bytes else min(middle, 1.25 * plateau.from_bytes)
    return int(measured[np.abs(measured - wanted).argmin()])


def _serial(sweep: SizeSweep, size: int) -> ChaseTrial:
    """A check on the sampled curve: after the warm-up, chase two laps with nothing skipped."""
    steps = -(-size // (sweep.stride * WINDOWS))
    sampling = Sampling(WARM_LAPS, WINDOWS, steps, lead_in=WINDOWS)
    return replace(sweep.trial(size, 0, sampling), series=SERIAL)
