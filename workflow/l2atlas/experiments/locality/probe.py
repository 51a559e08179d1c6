"""Each op against the best kernel without a map, and against the library's op on more calls."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from itertools import pairwise, product, starmap
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, flatten_grid, stack_rows
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.locality.map_check import check_map
from l2atlas.experiments.locality.replays import Replay, eager_seconds, host_seconds
from l2atlas.experiments.locality.spec import (
    BAG_LENGTH,
    CASES,
    DATA,
    HEADLINE_BATCH,
    MAX_BATCH,
    Settings,
)
from l2atlas.experiments.locality.tuning import BUILDS, tune
from l2atlas.experiments.locality.workloads import Point, Run, Workload
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.gpu.context import Gpu
from l2atlas.mapping.partition_probe import find_die_partitions
from l2atlas.ops import choice
from l2atlas.ops.kernels import KernelVariant, Sizes, compile_ahead
from l2atlas.placement import map_partitions
from l2atlas.sizes import MIB

Rows = dict[str, Any]

_TABLES_HELD = 4  # The table, and the copies that check it.
_BYTES_PER_INDEX = 96  # Indices, values and outputs, and the rows that CuPy gathers.
_TINY_BATCH = 4096
_COST_TRIALS = 5


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    gpu, cupy, settings = job.gpu, job.gpu.cupy, job.settings
    largest = int(max(settings.table_sizes) * gpu.device.l2_bytes)
    needed = _TABLES_HELD * largest + _BYTES_PER_INDEX * MAX_BATCH
    if needed > cupy.cuda.runtime.memGetInfo()[0]:
        raise NotSupportedError(f"its tables and indices need {needed // MIB} MiB of free memory")
    facts = check_map(job)
    cupy.get_default_memory_pool().free_all_blocks()

    tuned = [Point(*point) for point in product(CASES, settings.table_sizes, settings.batches)]
    with ThreadPoolExecutor(1) as pool:  # Each takes seconds, and nothing is being timed yet.
        builds = list(_builds(gpu, tuned, wider_points(settings, settings.pytorch)))
        compiled = pool.submit(compile_ahead, gpu, builds)
        torch = _pytorch() if settings.pytorch else None
    compiled.result()
    facts["library"] = f"PyTorch {torch.__version__}" if torch else f"CuPy {cupy.__version__}"

    wider = wider_points(settings, has_bfloat16=torch is not None)
    seeds = job.rng("indices", job.repeat)
    parts: list[Columns] = []
    with ExitStack() as streams:
        stream = streams.enter_context(cupy.cuda.Stream(non_blocking=True))
        if torch:
            same = torch.cuda.ExternalStream(stream.ptr, gpu.device.index)
            streams.enter_context(torch.cuda.stream(same))
        room = cupy.empty(largest, np.uint8)
        for measure, points in ((_against_best_kernel, tuned), (_against_library, wider)):
            for point in points:
                work = Workload(gpu, torch, point, room, int(seeds.integers(1 << 62)))
                permille = round(1000 * point.table_size)
                key = {"op": point.case.op, "table_permille": permille, "batch": point.batch}
                parts += [flatten_grid(**key, **rows) for rows in measure(job, point, work)]
    yield Measurement(stack_rows(parts), facts)


def wider_points(settings: Settings, has_bfloat16: bool) -> list[Point]:
    """Every table at the headline batch; and every third with other data, and more batches."""
    batches = sorted({_TINY_BATCH, *settings.batches})
    batches += [math.isqrt(a * b) // BAG_LENGTH * BAG_LENGTH for a, b in pairwise(batches)]
    kinds = [data for data in DATA if has_bfloat16 or data.element != "bfloat16"]
    headline = product(CASES, settings.table_sizes, {HEADLINE_BATCH} & {*settings.batches})
    others = product(CASES, settings.table_sizes[::3], batches, kinds)
    return sorted({*starmap(Point, headline), *starmap(Point, others)})


def _pytorch() -> Any:
    try:
        torch = import_module("torch")
    except ImportError:
        return None
    return torch if torch.cuda.is_available() else None


def _variants(gpu: Gpu, sizes: Sizes) -> dict[str, KernelVariant]:
    """The one that the op chooses, and a partitioned one even where it would not choose that."""
    die = find_die_partitions(gpu.device.index)
    if die.reason:
        return {"ops": choice.chosen(gpu.device, sizes, None)}
    forced = choice.plain(gpu.device, sizes)._replace(partitioned=True, resident=True)
    return {
        "ops": choice.chosen(gpu.device, sizes, die.fewest_sms),
        "partitioned": choice.partitioned(gpu.device, sizes, die.fewest_sms) or forced,
    }


def _builds(
    gpu: Gpu, tuned: list[Point], wider: list[Point]
) -> Iterator[tuple[Sizes, KernelVariant]]:
    for point in tuned:
        sizes = point.sizes(gpu.device.l2_bytes)
        yield from product([sizes], [*BUILDS, *_variants(gpu, sizes).values()])
    for point in wider:
        sizes = point.sizes(gpu.device.l2_bytes)
        yield sizes, _variants(gpu, sizes)["ops"]


def _against_best_kernel(job: ProbeJob[Settings], point: Point, work: Workload) -> Iterator[Rows]:
    tried = tune(
        point.case.op,
        choice.plain(job.gpu.device, work.sizes),
        point.table_size,
        lambda variant: Replay(work, work.by_variant(variant)).seconds(),
    )
    yield _rows("tuning", "plain", [str(variant) for variant in tried], list(tried.values()))

    variants = _variants(job.gpu, work.sizes) | {"plain": next(iter(tried))}
    runs = {"ops": work.by_ops(), "library": work.by_library()}
    runs["plain"] = work.by_variant(variants["plain"])
    if "partitioned" in variants:
        variants["swapped"] = variants["partitioned"]
        runs["partitioned"] = work.by_variant(variants["partitioned"])
        runs["swapped"] = work.by_variant(variants["swapped"], swapped=True)
    replays = _checked_replays(work, runs)
    times = _in_turns(job, {name: replay.seconds for name, replay in replays.items()})
    for name, seconds in times.items():
        yield _rows("time", name, str(variants.get(name, "")), seconds)

    band = sorted(size for size in job.settings.table_sizes if point.case.in_band(size))
    if point.batch == HEADLINE_BATCH and band and point.table_size == band[(len(band) - 1) // 2]:
        trials = range(_COST_TRIALS)
        yield _rows("map", "ops", "", [map_partitions(work.table).seconds for _ in trials])
        for name in ("ops", "library"):
            yield _rows("host", name, "", [host_seconds(work, runs[name]) for _ in trials])
        for name in ("ops", "plain", "library") if job.settings.energy_seconds else ():
            each, watts = replays[name].power(
                job.gpu.monitor.millijoules, job.settings.energy_seconds
            )
            yield _rows("energy", name, "", np.full(len(watts), each), watts)


def _against_library(job: ProbeJob[Settings], point: Point, work: Workload) -> Iterator[Rows]:
    runs = {"ops": work.by_ops(), "library": work.by_library()}
    graph = {name: replay.seconds for name, replay in _checked_replays(work, runs).items()}
    eager = {name: partial(eager_seconds, work, run) for name, run in runs.items()}
    for series, times in (("graph", _in_turns(job, graph)), ("eager", _in_turns(job, eager))):
        for name, seconds in times.items():
            yield _rows(series, name, point.data.name, seconds)


def _checked_replays(work: Workload, runs: dict[str, Run]) -> dict[str, Replay]:
    for name, run in runs.items():
        work.check(name, run)  # It also warms up whatever a capture could not do.
    return {name: Replay(work, run) for name, run in runs.items()}


def _in_turns(
    job: ProbeJob[Settings], timers: Mapping[str, Callable[[], float]]
) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in timers}
    order = job.rng("order", job.repeat)
    for _ in range(job.settings.trials):
        for name in order.permutation(list(timers)):
            seconds[name].append(timers[name]())
    return seconds


def _rows(series: str, contender: str, variant: Any, seconds: Any, watts: Any = 0) -> Rows:
    return {
        "series": series,
        "contender": contender,
        "variant": variant,
        "trial": np.arange(len(seconds)),
        "nanoseconds": np.rint(np.multiply(seconds, 1e9)).astype(np.int64),
        "milliwatts": np.rint(np.multiply(watts, 1e3)).astype(np.int64),
    }
