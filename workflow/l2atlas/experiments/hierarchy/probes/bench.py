"""What the probes share: one SM with all of its L1, lines to work on, and a way to empty L2."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from l2atlas.arrays import Columns, Ints, flatten_grid
from l2atlas.errors import MeasurementError
from l2atlas.experiments.hierarchy.spec import Settings
from l2atlas.experiments.shared.probing import ProbeJob
from l2atlas.gpu.buffers import WORD_BYTES, ChainBuffer
from l2atlas.gpu.chase import Chaser

WARP = 32

_SWEEP_L2_SIZES = 4
_EXTRA_RUNS_IF_SHARED = 2  # They show how fast an undisturbed run is.
_SLACK, _SLACK_NS = 1.02, 2000  # A run may be this much slower. 2000 ns is two ticks of the timer.


class Bench:
    def __init__(self, job: ProbeJob[Settings]) -> None:
        self.job, self.gpu, self.settings = job, job.gpu, job.settings
        self.cupy = job.gpu.cupy
        self._chaser = Chaser(job.gpu, _SWEEP_L2_SIZES * job.gpu.device.l2_bytes)
        self.sm = self._chaser.sm
        self.zeros = self._chaser.buffer  # Never linked; for walks and sweeps.
        self._pages = ChainBuffer(job.gpu, job.settings.rounds * job.gpu.page_bytes)
        words = np.arange(0, self._pages.size, WORD_BYTES)
        self._pages.link(words, words)
        self.round = 0

    def rng(self, purpose: str) -> np.random.Generator:
        return self.job.rng(purpose, self.job.repeat, self.round)

    @property
    def page(self) -> np.uint64:
        """The address of this round's page, in which every word points to itself."""
        return np.uint64(self._pages.words.data.ptr + self.round * self.gpu.page_bytes)

    @property
    def zeros_address(self) -> np.uint64:
        return np.uint64(self.zeros.words.data.ptr)

    def rows(
        self, test: str, case: str, values: ArrayLike, setting: int = 0, index: Ints | None = None
    ) -> Columns:
        value = np.asarray(values).astype(np.int64)
        return flatten_grid(
            test=test,
            case=case,
            round=self.round,
            setting=setting,
            index=np.arange(len(value)) if index is None else index,
            value=value,
        )

    def empty_l2(self) -> None:
        self._chaser.flush()

    def run_pinned(
        self,
        file: str,
        name: str,
        threads: int,
        *arguments: Any,
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        """Run one block of a kernel on the bench's SM; `prepare` precedes every attempt.

        The last run's results stand. On a shared GPU it must be about as fast as the best before.
        """
        attempts, fastest = self.job.timing.attempts, np.inf
        extra_runs = min(_EXTRA_RUNS_IF_SHARED * self.gpu.shared, attempts - 1)
        for attempt in range(attempts):
            prepare()
            record = self._chaser.launch((file, name), None, threads, *arguments)
            if record["sm_after"] == self.sm:
                fastest = min(fastest, int(record["ns"]))
                slow = record["ns"] > _SLACK * fastest + _SLACK_NS and attempt < attempts - 1
                if attempt >= extra_runs and not slow:
                    return
        raise MeasurementError(f"{name} never ran to its end on SM {self.sm}. Is the GPU shared?")
