"""A cache with known structure, in the place of gpu.chase.Chaser."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

from l2atlas.experiments.shared import sweeping
from l2atlas.gpu import persistence
from l2atlas.gpu.chase import THROUGH_L1, Timed
from l2atlas.gpu.clock import TURN_RECORD
from l2atlas.sizes import MIB
from tests.experiment_runs import planted_gpu

L1, NEAR, CROSSING, MISS, TIMER = 30, 250, 200, 320, 20
L1_BYTES, SET_ASIDE = 200 * 1024, 20 * MIB


@dataclass
class PlantedCache:
    """A line's home is the parity of its 4 KiB block, an SM's partition the parity of its id."""

    l2_bytes: int = 48 * MIB
    partitions: int = 2
    line_bytes: int = 128
    fetched: dict = field(default_factory=lambda: {"none": 64, "64B": 64, "128B": 128, "256B": 256})
    crowding: dict = field(default_factory=dict)  # Kernel -> factor on the room that a chain takes.
    protects: bool = True
    flushes: bool = True

    def install(self, monkeypatch, **device):
        """Returns the GPU that has this cache."""
        self.rng, self.window = np.random.default_rng(0), 0
        self.sms, self.sm = np.arange(4), 0
        monkeypatch.setattr(sweeping, "Chaser", self._open)
        monkeypatch.setattr(sweeping, "settle_clock", lambda *_: None)
        monkeypatch.setattr(persistence, "persisting_window", self._persisting)
        monkeypatch.setattr(persistence, "current_set_aside", lambda: 0)
        limits = {"MAX_PERSISTING_L2_CACHE_SIZE": SET_ASIDE, "MAX_ACCESS_POLICY_WINDOW_SIZE": 2**27}
        return planted_gpu(self.l2_bytes, **{"attributes": limits} | device)

    def _open(self, gpu, size, stream_bytes):
        self.gpu = gpu
        self.buffer = SimpleNamespace(size=size, words=SimpleNamespace(data=SimpleNamespace(ptr=0)))
        return self

    @contextmanager
    def _persisting(self, gpu, address, size, set_aside):
        self.window, self.late = set_aside, self.warm
        yield set_aside
        self.window = 0

    def link(self, chain):
        assert chain.start + chain.size <= self.buffer.size
        self.flush()

    def flush(self):
        self.streamed, self.warm, self.present = 0, False, set()

    def stream(self, size):
        self.streamed = size

    def timer_cycles(self, kernel):
        return TIMER

    def _far(self, offsets, sm):
        return (offsets // 4096 + (sm or 0)) % self.partitions == 1

    def _timed(self, latency, offsets, sm):
        cycles = TIMER + (latency + self.rng.integers(-8, 9, latency.shape)).sum(axis=1)
        record = np.array((3 * cycles.sum(), 2 * cycles.sum(), sm or 0, sm or 0), TURN_RECORD)[()]
        return Timed(cycles, offsets, latency.shape[1], record)

    def home_cycles(self, offsets, sm=None):
        return TIMER + NEAR + 10 + CROSSING * self._far(offsets, sm)

    def chase(self, kernel, chain, sampling, sm=None):
        shape = (sampling.windows, sampling.steps)
        offsets = chain.start + chain.stride * self.rng.integers(chain.nodes, size=shape)
        far = self._far(offsets, sm)
        room = chain.nodes * min(chain.stride, self.line_bytes) * self.crowding.get(kernel[1], 1)

        def evicted(capacity):
            return self.rng.random(shape) < 8 * ((room + self.streamed) / capacity - 1)

        near_lost = evicted(self.l2_bytes / self.partitions)
        home_lost = np.where(far, evicted(self.l2_bytes), near_lost)
        if self.protects and room <= self.window:
            home_lost &= far & self.late
        copy_lost = near_lost | bool((sm or 0) % 2)
        crosses = far & copy_lost
        latency = NEAR + CROSSING * crosses + MISS * (home_lost & (crosses | ~far))
        if kernel == THROUGH_L1:
            latency = np.where(evicted(L1_BYTES), latency, L1)
        self.warm = True
        return self._timed(latency, offsets[:, 0], sm)

    def time_each(self, kernel, offsets, sm=None):
        hit = np.array([offset in self.present or not self.flushes for offset in offsets.tolist()])
        size = self.fetched.get(kernel[1].removeprefix("each_"), 32)
        sectors = offsets[:, None] // size * size + np.arange(0, size, 32)
        self.present |= set(sectors.ravel().tolist())
        latency = NEAR + ~hit * (MISS + CROSSING * self._far(offsets, sm))
        return self._timed(latency[:, None], offsets, sm)
