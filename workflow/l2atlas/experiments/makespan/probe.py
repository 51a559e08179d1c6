"""Map a buffer, then run the policies, the sweeps and the examples."""

import runpy
from collections.abc import Iterator

import numpy as np

from l2atlas import paths
from l2atlas.arrays import Columns, stack_rows
from l2atlas.experiments.makespan import mapping, workloads
from l2atlas.experiments.makespan.policies import Contest
from l2atlas.experiments.makespan.rows import NANO, rows
from l2atlas.experiments.makespan.spec import Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.gpu.buffers import ChainBuffer, random_lines
from l2atlas.gpu.clock import settle_clock
from l2atlas.latency_map import OPERATIONS
from l2atlas.placement import LINE_BYTES, Layout, map_buffer
from l2atlas.placement.race import Race

_POLICIES = ("equal", "weighted", "queue", "near", "spread", "moved", "shuffled")
_SWEPT_POLICIES = ("equal", "queue", "near", "spread")
_EXAMPLES: dict[str, tuple[str, dict[str, float]]] = {
    "sharded_counters": ("sharded_counters.py", {}),
    "list_lookups": ("list_lookups.py", {}),
    "list_lookups_small": ("list_lookups.py", {"share_of_l2": 0.3}),
}
# Each thread gets several tasks, up to a limit that keeps planning short.
_TASKS_PER_THREAD, _MAX_TASKS_PER_SM = 32, 8192


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    buffer = ChainBuffer(job.gpu, job.settings.buffer_bytes)
    map_buffer(buffer.words[:1])  # Compiles the kernels, which is not counted as cost.
    settle_clock(job.gpu, job.timing.clock_tolerance)
    layout = map_buffer(buffer.words, by_hash=False)
    parts = [
        _mapping_row(layout),
        *mapping.fast_against_serial(job, buffer, layout),
        *_on_single_lines(job, buffer, layout),
        *mapping.planning_times(job, layout),
        *_on_growing_data(job),
    ]
    variants = {}
    for name in job.settings.examples:
        race = _run_example(job, name)
        parts += _example_rows(name, race)
        variants[name] = [race.without_map.variant, race.with_map.variant]
    yield Measurement(stack_rows(parts), {"example_variants": variants})


def _mapping_row(layout: Layout) -> Columns:
    slices = len(layout.partition_of_slice)
    return rows("buffer", bytes=layout.size, count=slices, measured=NANO * layout.seconds)


def _on_single_lines(
    job: ProbeJob[Settings], buffer: ChainBuffer, layout: Layout
) -> Iterator[Columns]:
    settings, sms = job.settings, len(layout.sms)
    lines = random_lines(job.rng("tasks"), sms * settings.tasks_per_sm, buffer.size, LINE_BYTES)
    workload = workloads.one_line_each(buffer, lines, len(lines))
    for op in OPERATIONS:
        yield from Contest(job, layout, workload, op, 1).run("policy", _POLICIES, settings.trials)

    full = job.gpu.attribute("MAX_THREADS_PER_MULTIPROCESSOR")
    for threads in sorted({*settings.threads_per_sm, full}):
        per_sm = max(settings.tasks_per_sm, min(_TASKS_PER_THREAD * threads, _MAX_TASKS_PER_SM))
        workload = workloads.one_line_each(buffer, lines, sms * per_sm)
        for op in OPERATIONS:
            contest = Contest(job, layout, workload, op, threads)
            yield from contest.run("occupancy", _SWEPT_POLICIES, settings.sweep_trials)


def _on_growing_data(job: ProbeJob[Settings]) -> Iterator[Columns]:
    settings, l2_lines = job.settings, job.gpu.device.l2_bytes // LINE_BYTES
    sizes = sorted({int(multiple * l2_lines) * LINE_BYTES for multiple in settings.l2_multiples})
    if not sizes:
        return
    buffer = ChainBuffer(job.gpu, sizes[-1])
    layout = map_buffer(buffer.words, by_hash=False)
    yield _mapping_row(layout)
    tasks = len(layout.sms) * settings.tasks_per_sm
    for size in sizes:
        rng = job.rng("rings", size)
        workload = workloads.rings(buffer, layout, size, tasks, settings.steps, rng)
        for op in OPERATIONS:
            contest = Contest(job, layout, workload, op, 1)
            yield from contest.run("size", _SWEPT_POLICIES, settings.sweep_trials)


def _run_example(job: ProbeJob[Settings], name: str) -> Race:
    """Run the same file that users read and run."""
    file, arguments = _EXAMPLES[name]
    example = runpy.run_path(str(paths.ROOT / "examples" / file))
    race: Race = example["run"](seed=job.seed, trials=job.settings.example_trials, **arguments)
    return race


def _example_rows(name: str, race: Race) -> Iterator[Columns]:
    yield rows("example", op=name, variant="setup", measured=NANO * race.setup_seconds)
    for variant, timings in (("without_map", race.without_map), ("with_map", race.with_map)):
        yield rows(
            "example",
            op=name,
            variant=variant,
            threads=timings.threads_per_sm,
            bytes=race.working_set,
            trial=np.arange(len(timings.seconds)),
            measured=NANO * timings.seconds,
        )
