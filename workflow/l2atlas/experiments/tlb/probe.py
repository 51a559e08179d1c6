"""Cycle through more and more lines, at each stride from one page up."""

from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Columns, flatten_grid, stack_rows
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.tlb.spec import Settings
from l2atlas.gpu.clock import settle_clock, sm_ids
from l2atlas.gpu.trace_player import TracePlayer, require_tracing, steps

_UNIT_BYTES = 1024  # A step's offset then reaches 512 GiB.
_STRIDES = 8
_EVERY_COUNT_UP_TO, _COUNTS_PER_OCTAVE = 24, 8
_WARM_LAPS, _TIMED_LOADS = 2, 1024


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    gpu = job.gpu
    require_tracing(gpu)
    strides = gpu.page_bytes << np.arange(_STRIDES)
    free_bytes = gpu.cupy.cuda.runtime.memGetInfo()[0] - 8 * gpu.device.l2_bytes
    memory = gpu.cupy.empty(int(job.settings.memory_share * free_bytes), np.uint8)
    memory = memory[-memory.data.ptr % int(strides[-1]) :]
    settle_clock(gpu, job.timing.clock_tolerance)
    player, sms, rng = TracePlayer(gpu, memory, _UNIT_BYTES), sm_ids(gpu), job.rng("lines")

    most_lines = player.steps_per_sm // (2 * (_WARM_LAPS + 1))

    def measure(stride: int, count: int) -> Columns:
        # A random line of each page spreads the lines over the sets of L2.
        offsets = np.arange(count) * stride + rng.integers(gpu.page_bytes, size=count)
        laps = _WARM_LAPS + -(-_TIMED_LOADS // count)
        trace = steps(np.tile(np.repeat(offsets // _UNIT_BYTES, 2), laps))
        cycles = player.play(sms, [trace]).astype(np.int64)
        first, second = cycles.reshape(-1, 2)[-_TIMED_LOADS:].T
        excess, loads = np.unique(np.clip(first - second, -(2**15), 2**15 - 1), return_counts=True)
        return flatten_grid(stride=stride, lines=count, excess=excess, loads=loads)

    parts = [
        measure(stride, count)
        for stride in strides.tolist()
        for count in _counts(min(memory.size // stride, most_lines))
    ]
    yield Measurement(stack_rows(parts), {"span_bytes": memory.size})


def _counts(most: int) -> list[int]:
    octaves = np.arange(most.bit_length() * _COUNTS_PER_OCTAVE) / _COUNTS_PER_OCTAVE
    counts = {*range(1, _EVERY_COUNT_UP_TO), *np.rint(2**octaves).astype(int).tolist(), most}
    return sorted(count for count in counts if 0 < count <= most)
