"""All SMs reading from L2 or from DRAM at full speed. These tests need no map."""

from dataclasses import dataclass

import numpy as np

from l2atlas.errors import NotSupportedError
from l2atlas.experiments.bandwidth.traffic import (
    BURST_BYTES,
    BURST_LINES,
    READER_WARPS,
    Reads,
    Traffic,
    deal,
)
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.clock import settle_clock
from l2atlas.gpu.context import Gpu
from l2atlas.settings import Timing

# This share of L2 stays resident even if every line also has a copy in the other partition.
RESIDENT_SHARE = 1 / 3
# The footprint that is read from DRAM, in multiples of L2: the aim, and the least that will do.
_DRAM_FOOTPRINT, _LEAST_DRAM_FOOTPRINT = 8, 3


@dataclass(frozen=True)
class Stream:
    """Every SM reads its own part of one buffer, over and over."""

    buffer: ChainBuffer
    workload: Reads


def peak_rates(
    gpu: Gpu, timing: Timing, window_us: int = 500, reps: int = 3
) -> dict[str, float | None]:
    """GB/s of `l2` and `dram`, each the median of `reps` launches. `dram` may be None."""
    require_room(gpu)
    sm_mhz = settle_clock(gpu, timing.clock_tolerance)
    traffic = Traffic(gpu, int(window_us * sm_mhz), timing.attempts)
    fitting = int(RESIDENT_SHARE * gpu.device.l2_bytes) // (len(traffic.sms) * BURST_BYTES)
    bursts = min(fitting, READER_WARPS)
    streams = {"l2": _stream(gpu, traffic, bursts), "dram": dram_stream(gpu, traffic)}

    def rate(workload: Reads) -> float:
        launch = traffic.run(workload)
        ns = 1e6 * launch.cycles / launch.sm_khz[traffic.sms]
        return float(launch.bytes_read.sum() / ns.max())

    return {
        name: float(np.median([rate(stream.workload) for _ in range(reps)])) if stream else None
        for name, stream in streams.items()
    }


def require_room(gpu: Gpu) -> None:
    if RESIDENT_SHARE * gpu.device.l2_bytes < gpu.device.sms * BURST_BYTES:
        raise NotSupportedError("L2 is too small for every SM to have lines of its own")


def dram_stream(gpu: Gpu, traffic: Traffic) -> Stream | None:
    """None if the SMs' lists of lines cannot span enough memory to miss L2."""
    l2_bytes, round_bytes = gpu.device.l2_bytes, len(traffic.sms) * BURST_BYTES
    bursts = min(_DRAM_FOOTPRINT * l2_bytes // round_bytes, traffic.most_lines // BURST_LINES)
    bursts -= bursts % min(READER_WARPS, bursts)
    if bursts * round_bytes < _LEAST_DRAM_FOOTPRINT * l2_bytes:
        return None
    return _stream(gpu, traffic, bursts)


def _stream(gpu: Gpu, traffic: Traffic, bursts: int) -> Stream:
    buffer = ChainBuffer(gpu, bursts * len(traffic.sms) * BURST_BYTES)
    lines = np.arange(bursts * len(traffic.sms) * BURST_LINES, dtype=np.uint32)
    dealt = deal(traffic.sms, lines, bursts)
    return Stream(buffer, Reads(buffer.words.data.ptr, dealt, min(READER_WARPS, bursts)))
