"""Latency against working-set size, as the capacity, line_tag and prefetch probes measure it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from l2atlas.arrays import Columns, Ints, stack_rows
from l2atlas.experiments.shared.probing import ProbeJob
from l2atlas.experiments.shared.spec import ChaseSettings
from l2atlas.gpu.chase import Chain, Chaser, KernelName, Sampling, Timed
from l2atlas.gpu.chase_rows import ChaseTrial, run_trials
from l2atlas.gpu.clock import settle_clock
from l2atlas.models.curves.points import first_rise
from l2atlas.observations.chases import curve

WINDOWS = 16
WARM_LAPS = 3
SIZE_UNIT = 4096
_COARSE_PER_OCTAVE = 4
_REFINEMENTS = 4


def geometric_sizes(smallest: float, largest: float, per_octave: int) -> list[int]:
    count = max(round(np.log2(largest / smallest) * per_octave), 1) + 1
    units = np.ceil(np.geomspace(smallest, largest, count) / SIZE_UNIT - 1e-6)
    return [int(unit) * SIZE_UNIT for unit in np.unique(units)]


def _rep_shift(job: ProbeJob) -> int:
    """Each rep starts this much further on, so that intervals cover the choice of pages."""
    page = job.gpu.page_bytes
    return -(-job.gpu.device.l2_bytes // (2 * page)) * page


def open_chaser(job: ProbeJob[ChaseSettings], largest: float, stream_bytes: int = 0) -> Chaser:
    """With room for every rep of a chain of `largest` bytes, and the clock settled."""
    size = int(largest) + SIZE_UNIT + job.settings.reps * _rep_shift(job)
    chaser = Chaser(job.gpu, size, stream_bytes)
    settle_clock(job.gpu, job.timing.clock_tolerance)
    return chaser


def seeded_chain(job: ProbeJob, size: int, stride: int, rep: int) -> Chain:
    key = int(job.rng("chain", job.repeat, rep, size).integers(2**32))
    return Chain(rep * _rep_shift(job), size, stride, key)


@dataclass(frozen=True)
class SizeSweep:
    """Measures one curve: the latency of one kernel and stride at many sizes."""

    job: ProbeJob[ChaseSettings]
    chaser: Chaser
    series: str
    kernel: KernelName
    stride: int

    @cached_property
    def timer_cycles(self) -> int:
        return self.chaser.timer_cycles(self.kernel)

    def trial(self, size: int, rep: int, sampling: Sampling | None = None) -> ChaseTrial:
        chain = seeded_chain(self.job, size, self.stride, rep)
        if sampling is None:
            steps = self.job.settings.timed_loads // WINDOWS
            # A short chain is chased from end to end, after a lap that is chased too.
            lead_in = -(-chain.nodes // steps) if chain.nodes <= WINDOWS * steps else 1
            sampling = Sampling(WARM_LAPS, WINDOWS, steps, lead_in)
        run = partial(self._link_and_chase, chain, sampling)
        return ChaseTrial(self.series, chain, rep, self.timer_cycles, run)

    def single_loads(self, size: int, rep: int, count: int) -> ChaseTrial:
        """Time `count` loads one by one after the usual warm-up, and find each line's home."""
        sampling = Sampling(WARM_LAPS, min(count, size // self.stride), 1, lead_in=1)
        homes: Callable[[Ints], Ints] = self.chaser.home_cycles
        return replace(self.trial(size, rep, sampling), homes=homes)

    def measure(self, sizes: Iterable[int]) -> Columns:
        reps = range(self.job.settings.reps)
        trials = [self.trial(size, rep) for size in sizes for rep in reps]
        return run_trials(self.job.gpu, trials, self.job.timing)

    def measure_first_knee(self, largest: float, rise: float) -> Columns:
        """Measure from an eighth of L2 to twice the first knee, then more densely around it."""
        l2_bytes = self.job.gpu.device.l2_bytes
        sizes = geometric_sizes(l2_bytes / 8, largest, _COARSE_PER_OCTAVE)
        parts: list[Columns] = []
        knee = np.nan
        for first in range(0, len(sizes), _COARSE_PER_OCTAVE):
            octave = sizes[first : first + _COARSE_PER_OCTAVE]
            if np.isfinite(knee):
                octave = [size for size in octave if size <= 2 * knee]
            if not octave:
                break
            parts.append(self.measure(octave))
            knee = first_rise(*curve(stack_rows(parts)), rise)
        if np.isfinite(knee):
            step = 2 ** (1 / _COARSE_PER_OCTAVE)
            close = geometric_sizes(
                knee / step, min(knee * step, largest), _REFINEMENTS * _COARSE_PER_OCTAVE
            )
            parts.append(self.measure(size for size in close if size not in sizes))
        return stack_rows(parts)

    def _link_and_chase(self, chain: Chain, sampling: Sampling) -> Timed:
        self.chaser.link(chain)
        return self.chaser.chase(self.kernel, chain, sampling)
