"""Run every trial at full speed, then time single lines under slower, paced traffic."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from l2atlas.arrays import Columns, flatten_grid, stack_rows
from l2atlas.experiments.bandwidth import trials
from l2atlas.experiments.bandwidth.peak import dram_stream
from l2atlas.experiments.bandwidth.sm_to_sm import time_sm_to_sm
from l2atlas.experiments.bandwidth.spec import Settings
from l2atlas.experiments.bandwidth.supply import Supply
from l2atlas.experiments.bandwidth.traffic import BURST_BYTES, Launch, Traffic
from l2atlas.experiments.bandwidth.trials import Trial
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.gpu.clock import settle_clock
from l2atlas.latency_map import OPERATIONS
from l2atlas.progress import track

_CHAIN_STEPS = 32  # Few enough that all of an SM's chains fit in one time slice.
_NO_TARGET = -1


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    gpu, settings = job.gpu, job.settings
    sm_mhz = settle_clock(gpu, job.timing.clock_tolerance)
    traffic = Traffic(gpu, int(settings.window_us * sm_mhz), job.timing.attempts)
    supply = Supply(gpu, settings.clusters, settings.timing_sms, job.rng("map"))
    stream = dram_stream(gpu, traffic)
    plan = [
        *trials.sm_trials(supply),
        *trials.slice_trials(supply),
        *trials.whole_l2_trials(supply),
        *trials.link_trials(supply),
    ]
    if stream:
        plan.append(Trial("dram", 0, stream.workload))

    rows: list[Columns] = []
    for rep in track(range(settings.reps), "reading lines"):
        gpu.require_idle(own_processes=1)  # Under MPS, only this check sees another process.
        for trial in plan:
            launch = traffic.run(trial.workload)
            rows += _rows(trial, rep, launch, supply)
            if trial.test in ("l2", "dram"):
                for paced in _paced_trials(trial, launch, supply, settings):
                    rows += _rows(paced, rep, traffic.run(paced.workload), supply)
    rows += [
        flatten_grid(test="sm_to_sm", rep=0, op="load", sm_khz=round(1e3 * sm_mhz), **windows)
        for windows in time_sm_to_sm(gpu, settings.clusters, job.timing)
    ]
    facts = {
        "sms": supply.sms,
        "partition_of_sm": supply.partition_of_sm,
        "partition_of_slice": supply.partition_of_slice,
        "stream_bytes": stream.buffer.size if stream else 0,
        "memory_khz": gpu.attribute("MEMORY_CLOCK_RATE"),
        "memory_bus_bits": gpu.attribute("GLOBAL_MEMORY_BUS_WIDTH"),
        "launches": traffic.launches,
        "disturbed_launches": traffic.disturbed_launches,
    }
    yield Measurement(stack_rows(rows), facts)


def _paced_trials(full: Trial, peak: Launch, supply: Supply, settings: Settings) -> Iterator[Trial]:
    """Timed chains with no traffic, and then with the readers slowed to each share of the peak."""
    warps = len(peak.cycles) * full.workload.warps
    period = warps * int(peak.cycles.max()) / (peak.bytes_read.sum() / BURST_BYTES)
    timed = replace(full.workload, timed=supply.timed, steps=_CHAIN_STEPS)
    test = f"under_{full.test}"
    yield Trial(test, 0, replace(timed, lines={}))
    for percent in sorted(settings.offered_percent):
        yield Trial(test, percent, replace(timed, period_cycles=round(100 * period / percent)))


def _rows(trial: Trial, rep: int, launch: Launch, supply: Supply) -> Iterator[Columns]:
    keys = {"test": trial.test, "case": trial.case, "rep": rep}
    readers = np.array(list(trial.workload.lines), np.int64)
    yield flatten_grid(
        **keys,
        op="read",
        sm=readers,
        target=_NO_TARGET,
        amount=launch.bytes_read,
        cycles=launch.cycles,
        sm_khz=launch.sm_khz[readers],
    )
    if trial.workload.timed:
        timers = np.array(list(supply.timed))[:, None, None]
        yield flatten_grid(
            **keys,
            op=np.array(OPERATIONS),
            sm=timers,
            target=supply.timed_slices[..., None],
            amount=_CHAIN_STEPS,
            cycles=launch.chain_cycles.reshape(*supply.timed_slices.shape, len(OPERATIONS)),
            sm_khz=launch.sm_khz[timers],
        )
