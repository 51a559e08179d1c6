"""Each op at each table size and batch, against the best kernel without a map."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, flatten_grid, stack_rows
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.locality.map_check import check_map
from l2atlas.experiments.locality.replays import Replay
from l2atlas.experiments.locality.spec import CASES, HEADLINE_BATCH, MAX_BATCH, Case, Settings
from l2atlas.experiments.locality.tuning import BUILDS, tune
from l2atlas.experiments.locality.workloads import Arrays, OpCalls, Run, sizes_of
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.ops.choice import partitioned_variant, partitions_pay, plain_variant
from l2atlas.ops.kernels import compile_ahead
from l2atlas.ops.table_maps import can_partition
from l2atlas.placement import map_partitions
from l2atlas.sizes import MIB

_TABLES_HELD = 6  # The table, and the temporaries that fill and check it.
_BYTES_PER_INDEX = 96  # Indices, values and outputs, and the rows that CuPy gathers.
_HOST_CALLS = 100  # Few enough to be queued with no wait.


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    cupy, settings = job.gpu.cupy, job.settings
    facts = check_map(job)
    cupy.get_default_memory_pool().free_all_blocks()
    largest = int(max(settings.table_sizes) * job.gpu.device.l2_bytes)
    needed = _TABLES_HELD * largest + _BYTES_PER_INDEX * MAX_BATCH
    if needed > cupy.cuda.runtime.memGetInfo()[0]:
        raise NotSupportedError(f"its tables and indices need {needed // MIB} MiB of free memory")

    builds = product([sizes_of(case, largest, max(settings.batches)) for case in CASES], BUILDS)
    with ThreadPoolExecutor(1) as pool:  # Each takes seconds, and nothing is being timed yet.
        compiled = pool.submit(compile_ahead, job.gpu, builds)
        torch = _pytorch() if settings.pytorch else None
    compiled.result()
    facts["library"] = f"PyTorch {torch.__version__}" if torch else f"CuPy {cupy.__version__}"
    parts: list[Columns] = []
    with ExitStack() as streams:
        stream = streams.enter_context(cupy.cuda.Stream(non_blocking=True))
        if torch:
            same = torch.cuda.ExternalStream(stream.ptr, job.gpu.device.index)
            streams.enter_context(torch.cuda.stream(same))
        arrays = Arrays(job.gpu, job.rng("indices", job.repeat), largest)
        for case in CASES:
            arrays.refill()
            for size in settings.table_sizes:
                for batch in settings.batches:
                    point = {"op": case.op, "table_permille": round(1000 * size), "batch": batch}
                    measured = _measure(job, arrays, torch, case, size, batch)
                    parts += [flatten_grid(**point, **rows) for rows in measured]
    yield Measurement(stack_rows(parts), facts)


def _pytorch() -> Any:
    try:
        torch = import_module("torch")
    except ImportError:
        return None
    return torch if torch.cuda.is_available() else None


def _measure(
    job: ProbeJob[Settings], arrays: Arrays, torch: Any, case: Case, size: float, batch: int
) -> Iterator[dict[str, Any]]:
    work, device = OpCalls(arrays, case, size, batch), job.gpu.device
    chosen = plain_variant(device, work.sizes)
    tried = tune(case.op, chosen, size, lambda own: Replay(work, work.by_variant(own)).seconds())
    yield _rows("tuning", "plain", [str(own) for own in tried], list(tried.values()))

    best = next(iter(tried))
    runs: dict[str, tuple[object, Run]] = {
        "plain": (best, work.by_variant(best)),
        "library": ("", work.by_pytorch(torch) if torch else work.by_cupy),
    }
    if can_partition(job.gpu, work.sizes.table_bytes):
        partitioned = partitioned_variant(device, work.sizes)
        runs["partitioned"] = partitioned, work.by_variant(partitioned)
        runs["swapped"] = partitioned, work.by_variant(partitioned, swapped=True)
        chosen = partitioned if partitions_pay(device, work.sizes) else chosen
    runs["ops"] = chosen, work.by_ops
    for name, (_, run) in runs.items():
        work.check(name, run)  # It also warms up whatever a capture could not do.

    replays = {name: Replay(work, run) for name, (_, run) in runs.items()}
    seconds: dict[str, list[float]] = {name: [] for name in replays}
    order = job.rng("order", job.repeat)
    for _ in range(job.settings.trials):
        for name in order.permutation(list(replays)):
            seconds[name].append(replays[name].seconds())
    for name, own in seconds.items():
        yield _rows("time", name, str(runs[name][0]), own)

    band = sorted(own for own in job.settings.table_sizes if case.in_band(own))
    if batch == HEADLINE_BATCH and band and size == band[(len(band) - 1) // 2]:
        yield _rows("map", "ops", "", [map_partitions(work.table).seconds for _ in range(5)])
        for name in ("ops", "library"):
            yield _rows("host", name, "", [_host_seconds(work, runs[name][1]) for _ in range(5)])
        for name in ("ops", "plain", "library") if job.settings.energy_seconds else ():
            each, watts = replays[name].power(
                job.gpu.monitor.millijoules, job.settings.energy_seconds
            )
            yield _rows("energy", name, "", np.full(len(watts), each), watts)


def _host_seconds(work: OpCalls, run: Run) -> float:
    work.gpu.cupy.cuda.get_current_stream().synchronize()
    started = time.perf_counter()
    for _ in range(_HOST_CALLS):
        run(0)
    return (time.perf_counter() - started) / _HOST_CALLS


def _rows(
    series: str, contender: str, variant: Any, seconds: Any, watts: Any = 0
) -> dict[str, Any]:
    return {
        "series": series,
        "contender": contender,
        "variant": variant,
        "trial": np.arange(len(seconds)),
        "nanoseconds": np.rint(np.multiply(seconds, 1e9)).astype(np.int64),
        "milliwatts": np.rint(np.multiply(watts, 1e3)).astype(np.int64),
    }
