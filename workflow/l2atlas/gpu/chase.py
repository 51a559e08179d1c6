"""One thread on a chosen SM, chasing a random chain: the host side of kernels/chase.cuh."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import MeasurementError
from l2atlas.gpu.buffers import WORD_BYTES, ChainBuffer
from l2atlas.gpu.clock import TURN_RECORD, sm_ids
from l2atlas.gpu.context import Gpu

KernelName = tuple[str, str]  # File and kernel.
THROUGH_L1, L2_ONLY = ("chase.cu", "chase_through_l1"), ("chase.cu", "chase_l2")
EACH_LOAD, EACH_ATOMIC = ("chase.cu", "each_load"), ("chase.cu", "each_atomic")

_CHAIN = np.dtype([("base", "u8"), *((name, "u4") for name in ("nodes", "stride", "bits", "key"))])
_SAMPLING = np.dtype([(name, "u4") for name in ("warm_nodes", "windows", "steps", "skipped")])
_PLACEMENT = np.dtype([("record", TURN_RECORD), ("claimed", "u4"), ("padding", "u4")])
_THREADS = 256
_BLOCKS_PER_SM = 4
_PLACEMENT_TRIES = 20
_FLUSH_OVER_L2 = 4


@dataclass(frozen=True)
class Chain:
    """A random cycle through every `stride`-th byte of a part of the buffer."""

    start: int
    size: int
    stride: int
    key: int

    @property
    def nodes(self) -> int:
        return max(self.size // self.stride, 1)


@dataclass(frozen=True)
class Sampling:
    """After `warm_laps`, one thread times `windows` stretches, spread evenly over a lap."""

    warm_laps: int
    windows: int
    steps: int
    lead_in: int = 0  # Windows that run first and are dropped.


@dataclass(frozen=True)
class Timed:
    cycles: Ints  # Of each window.
    offsets: Ints  # Where each window began.
    steps: int
    record: Any  # A TURN_RECORD.


class Chaser:
    """A buffer for chains, and the launches on it. They run on `sm`: the lowest, unless given."""

    def __init__(self, gpu: Gpu, size: int, stream_bytes: int = 0) -> None:
        self.gpu = gpu
        self.buffer = ChainBuffer(gpu, size)
        self.sms = sm_ids(gpu)
        self.sm = int(self.sms[0])
        self._flush_bytes = _FLUSH_OVER_L2 * gpu.device.l2_bytes
        self._cold = ChainBuffer(gpu, max(self._flush_bytes, stream_bytes))

    def link(self, chain: Chain) -> None:
        """Write the chain, and leave none of it in L2."""
        blocks = -(-chain.nodes // _THREADS)
        self.gpu.kernel("chase.cu", "link_chain")(blocks, _THREADS, self._struct(chain))
        self.flush()

    def flush(self) -> None:
        self.stream(self._flush_bytes)

    def stream(self, size: int) -> None:
        """Read `size` bytes of other memory, from all SMs."""
        words = self._cold.words[: size // WORD_BYTES]
        if len(words):
            kernel = self.gpu.kernel("chase.cu", "read_stream")
            kernel(8 * len(self.sms), _THREADS, words, np.uint64(len(words)))

    def chase(
        self, kernel: KernelName, chain: Chain, sampling: Sampling, sm: int | None = None
    ) -> Timed:
        """Time a chain that has been linked."""
        cupy = self.gpu.cupy
        count = sampling.lead_in + sampling.windows
        skipped = max(chain.nodes // sampling.windows - sampling.steps, 0)
        plan = (sampling.warm_laps * chain.nodes, count, sampling.steps, skipped)
        cycles, starts = cupy.zeros(count, np.uint32), cupy.zeros(count, np.uint64)
        arguments = (self._struct(chain), np.array([plan], _SAMPLING), np.uint64(0), cycles, starts)
        record = self.launch(kernel, sm, _THREADS, *arguments)
        offsets = starts.get().astype(np.int64) - self.buffer.words.data.ptr
        kept = slice(sampling.lead_in, None)
        return Timed(cycles.get().astype(np.int64)[kept], offsets[kept], sampling.steps, record)

    def time_each(self, kernel: KernelName, offsets: Ints, sm: int | None = None) -> Timed:
        """Time one operation at each offset, in order."""
        addresses = self.gpu.cupy.asarray(self.buffer.addresses(offsets))
        cycles = self.gpu.cupy.zeros(len(offsets), np.uint32)
        arguments = (addresses, np.int32(len(offsets)), np.int32(1), np.uint64(0), cycles)
        record = self.launch(kernel, sm, 1, *arguments)
        return Timed(cycles.get().astype(np.int64), offsets, 1, record)

    def home_cycles(self, offsets: Ints, sm: int | None = None) -> Ints:
        """The time of one atomic on each line, which tells how far away the line's home is."""
        tries = self.time_each(EACH_ATOMIC, np.repeat(offsets, 3), sm).cycles.reshape(-1, 3)
        return np.asarray(tries[:, 1:].min(axis=1))  # The first fetches the line.

    def timer_cycles(self, kernel: KernelName) -> int:
        """The timer's overhead in a window, from a short and a long window on one line."""
        chain, steps = Chain(0, WORD_BYTES, WORD_BYTES, 0), 32
        self.link(chain)
        short, long = (
            np.median(self.chase(kernel, chain, Sampling(1, 64, n, lead_in=1)).cycles)
            for n in (1, steps)
        )
        return round(float(steps * short - long) / (steps - 1))

    def _struct(self, chain: Chain) -> Any:
        if chain.start + chain.nodes * chain.stride > self.buffer.size:
            raise ValueError(f"{chain} does not fit in {self.buffer.size} bytes")
        base = self.buffer.words.data.ptr + chain.start
        bits = max((chain.nodes - 1).bit_length(), 1)
        return np.array([(base, chain.nodes, chain.stride, bits, chain.key)], _CHAIN)

    def launch(self, name: KernelName, sm: int | None, threads: int, *arguments: Any) -> Any:
        """Run a kernel that is built on `on_sm`, and return its TURN_RECORD."""
        sm = self.sm if sm is None else sm
        kernel = self.gpu.kernel(*name)
        kernel.function.preferred_shared_memory_carveout = 0  # Leaves L1 as large as it can be.
        placement = self.gpu.zeroed_structs(1, _PLACEMENT)
        for attempt in range(1, _PLACEMENT_TRIES + 1):
            blocks = attempt * _BLOCKS_PER_SM * len(self.sms)
            kernel(blocks, threads, np.uint32(sm), placement, *arguments)
            placed = placement.get().view(_PLACEMENT)[0]
            if placed["claimed"]:
                return placed["record"]
        raise MeasurementError(f"no block reached SM {sm}. Is the GPU shared?")
