"""For each modifier: the first knee, and which neighbours hit after one cold miss."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from l2atlas.arrays import Columns, Ints, flatten_grid, stack_rows
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.prefetch.spec import BLOCK_BYTES, MODIFIERS, Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.shared.sweeping import SizeSweep, open_chaser
from l2atlas.gpu.chase import EACH_LOAD, Chain, Chaser, Timed
from l2atlas.gpu.chase_rows import ChaseTrial, run_trials
from l2atlas.sizes import SECTOR_BYTES

_PAST_L2 = 2
_OFFSETS = np.arange(0, BLOCK_BYTES, SECTOR_BYTES)


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    if job.gpu.device.compute_capability < (8, 0):
        raise NotSupportedError("the L2::256B modifier needs compute capability 8.0")
    largest = _PAST_L2 * job.gpu.device.l2_bytes
    chaser = open_chaser(job, max(largest, _blocks(job) * BLOCK_BYTES))
    parts: list[Columns] = []
    for modifier in MODIFIERS:
        kernel = ("prefetch.cu", f"chase_{modifier}")
        sweep = SizeSweep(job, chaser, "curve", kernel, job.settings.stride_bytes)
        labels = {"modifier": modifier, "miss_offset": 0, "offset": 0}
        parts.append(
            flatten_grid(**sweep.measure_first_knee(largest, job.settings.knee_rise), **labels)
        )
        trials = [
            _neighbours(job, sweep, modifier, miss, rep)
            for miss in job.settings.miss_offsets_bytes
            for rep in range(job.settings.reps)
        ]
        parts.append(run_trials(job.gpu, trials, job.timing))
    yield Measurement(stack_rows(parts))


def _blocks(job: ProbeJob[Settings]) -> int:
    return job.settings.misses_per_offset * len(_OFFSETS)


def _neighbours(
    job: ProbeJob[Settings], sweep: SizeSweep, modifier: str, miss: int, rep: int
) -> ChaseTrial:
    """Each block is tested at one offset only, because the test load fetches sectors too."""
    count = _blocks(job)
    rng = job.rng("blocks", job.repeat, rep)
    blocks = rng.choice(sweep.chaser.buffer.size // BLOCK_BYTES, count, replace=False) * BLOCK_BYTES
    offsets = rng.permutation(np.resize(_OFFSETS, count))
    return ChaseTrial(
        "neighbour",
        Chain(0, BLOCK_BYTES, SECTOR_BYTES, 0),
        rep,
        sweep.timer_cycles,
        partial(_miss_then_load, sweep.chaser, modifier, blocks + miss, blocks + offsets),
        homes=sweep.chaser.home_cycles,
        labels={"modifier": modifier, "miss_offset": miss, "offset": offsets},
    )


def _miss_then_load(chaser: Chaser, modifier: str, misses: Ints, tested: Ints) -> Timed:
    chaser.flush()
    chaser.time_each(("prefetch.cu", f"each_{modifier}"), misses)
    return chaser.time_each(EACH_LOAD, tested)
