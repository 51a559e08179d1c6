"""Warm a hot set, stream past it, and time it again, under each policy."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from l2atlas.experiments.persisting.spec import (
    DEFAULT,
    LATE,
    PERSISTING,
    POLICIES,
    SAMPLED,
    SINGLE,
    Settings,
)
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.shared.sweeping import SIZE_UNIT, WINDOWS, open_chaser, seeded_chain
from l2atlas.gpu import persistence
from l2atlas.gpu.chase import L2_ONLY, Chain, Sampling, Timed
from l2atlas.gpu.chase_rows import ChaseTrial, run_trials

_WARM_UP = Sampling(warm_laps=1, windows=1, steps=1)  # The window adds a second lap.
_LINES_TO_COMPARE_SMS = 64


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    settings = job.settings
    set_aside = int(settings.set_aside_share * persistence.largest_set_aside(job.gpu))
    limit_before = persistence.current_set_aside()

    def size(over_l2: float) -> int:
        return int(np.ceil(over_l2 * job.gpu.device.l2_bytes / SIZE_UNIT)) * SIZE_UNIT

    def hot_size(over_l2: float) -> int:
        return min(size(over_l2), job.gpu.attribute("MAX_ACCESS_POLICY_WINDOW_SIZE"))

    hot, stream = hot_size(settings.hot_over_l2), size(settings.stream_over_l2)
    points = {(hot, stream), (hot, 0)}
    points |= {(hot_size(share), stream) for share in settings.hot_sweep_over_l2}
    points |= {(hot, size(share)) for share in settings.stream_sweep_over_l2}
    bench = _Bench(job, set_aside, *(max(sizes) for sizes in zip(*points, strict=True)))
    readers = sorted({bench.chaser.sm, bench.least_alike_sm()})

    trials = []
    for rep in range(settings.reps):
        for policy in POLICIES:
            trials += [bench.sampled(policy, *point, rep) for point in sorted(points)]
        trials.append(bench.sampled(LATE, hot, stream, rep))
        trials += [bench.single(p, hot, stream, rep, bench.chaser.sm) for p in (DEFAULT, LATE)]
        trials += [bench.single(PERSISTING, hot, s, rep, sm) for s in (0, stream) for sm in readers]
    columns = run_trials(job.gpu, trials, job.timing)
    facts = {
        "hot_bytes": hot,
        "stream_bytes": stream,
        "warming_sm": bench.chaser.sm,
        "set_aside_bytes": bench.granted,
        "limit_before": limit_before,
        "limit_after": persistence.current_set_aside(),
    }
    yield Measurement(columns, facts)


class _Bench:
    """Builds the trials, which share one buffer."""

    def __init__(
        self, job: ProbeJob[Settings], set_aside: int, largest: int, longest_stream: int
    ) -> None:
        self._job, self._set_aside = job, set_aside
        self.chaser = open_chaser(job, largest, longest_stream)
        self._timer_cycles = self.chaser.timer_cycles(L2_ONLY)
        self.granted = 0

    def least_alike_sm(self) -> int:
        """The SM whose atomics differ most from ours: in the other partition, if there is one."""
        chaser = self.chaser
        lines = self._job.rng("placing").choice(chaser.buffer.size // 256, _LINES_TO_COMPARE_SMS)
        homes = np.array([chaser.home_cycles(256 * lines, int(sm)) for sm in chaser.sms])
        return int(chaser.sms[np.median(np.abs(homes - homes[0]), axis=1).argmax()])

    def sampled(self, policy: str, hot: int, stream: int, rep: int) -> ChaseTrial:
        chain = seeded_chain(self._job, hot, self._job.settings.stride_bytes, rep)
        loads = min(self._job.settings.timed_loads, chain.nodes)  # A second lap would hit.
        sampling = Sampling(0, min(WINDOWS, loads), max(loads // WINDOWS, 1))
        run = partial(self._run, policy, chain, stream, sampling, self.chaser.sm)
        labels = {"policy": policy, "stream_bytes": stream}
        return ChaseTrial(SAMPLED, chain, rep, self._timer_cycles, run, labels=labels)

    def single(self, policy: str, hot: int, stream: int, rep: int, sm: int) -> ChaseTrial:
        trial = self.sampled(policy, hot, stream, rep)
        sampling = Sampling(0, min(self._job.settings.single_loads, trial.chain.nodes), 1)
        run = partial(self._run, policy, trial.chain, stream, sampling, sm)
        return replace(trial, series=SINGLE, run=run, homes=partial(self.chaser.home_cycles, sm=sm))

    def _run(self, policy: str, chain: Chain, stream: int, sampling: Sampling, sm: int) -> Timed:
        chaser = self.chaser
        chaser.link(chain)
        if policy == LATE:
            chaser.chase(L2_ONLY, chain, _WARM_UP)
        with ExitStack() as stack:
            if policy != DEFAULT:
                address = chaser.buffer.words.data.ptr + chain.start
                self.granted = stack.enter_context(
                    persistence.persisting_window(chaser.gpu, address, chain.size, self._set_aside)
                )
            chaser.chase(L2_ONLY, chain, _WARM_UP)
            chaser.stream(stream)
            return chaser.chase(L2_ONLY, chain, sampling, sm)
