"""The kinds of timing that both processes take, as rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Ints, flatten_grid, select_rows, stack_rows
from l2atlas.experiments.sm_identity.spec import (
    ATOMICS,
    CHAIN,
    HISTOGRAM,
    OTHER_PAGES,
    QUARTERS,
    SAME_PAGES,
    TRAINING,
    Settings,
)
from l2atlas.gpu.buffers import ChainBuffer, random_lines
from l2atlas.gpu.clock import settle_clock
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.serial_map import LINE_KERNELS, measure_serial_map
from l2atlas.gpu.single_loads import WARM_UP_LOADS, SingleLoads, measure_single_loads
from l2atlas.models.sm_classifiers import quarter_sums
from l2atlas.seeds import stream
from l2atlas.settings import Timing

_PARTITION_LINES = 32


@dataclass
class Session:
    """One part of the experiment: one process, on one buffer."""

    gpu: Gpu
    buffer: ChainBuffer
    part: str
    seed: int
    settings: Settings
    timing: Timing
    facts: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._order = stream(self.seed, "sm_identity", "turns", self.part).permutation

    def measure(self) -> Columns:
        settle_clock(self.gpu, self.timing.clock_tolerance)
        rows = [*self._histograms(), *self._chains()]
        if self.part != SAME_PAGES:
            rows += self._quarters()
        if self.part == TRAINING:
            offsets = self._lines(_PARTITION_LINES, "partitions")
            rows.append(self._serial(ATOMICS, "atomic", offsets, self.timing.loads, shots=1))
        return stack_rows(rows)

    def _lines(self, count: int, *purpose: str | int) -> Ints:
        rng = stream(self.seed, "sm_identity", "lines", *purpose)
        return np.sort(random_lines(rng, count, self.buffer.size, self.timing.line_spacing_bytes))

    def _histograms(self) -> list[Columns]:
        """Shorter probes are the first loads of the longest. Only the main test sweeps them."""
        settings = self.settings.histograms
        offsets, lengths = self._lines(settings.lines, HISTOGRAM), sorted(settings.loads)
        timed = self._single_loads(offsets, lengths[-1], getattr(settings.shots, self.part))
        self.facts["histogram_mhz"] = timed.sm_mhz  # `sm_mhz` is that of the last timing.
        rows = []
        for loads in lengths if self.part == SAME_PAGES else lengths[-1:]:
            cycles = timed.cycles[..., :loads]
            shape = (*cycles.shape[:3], cycles.max() + 1)
            cells = np.ravel_multi_index((*np.indices(cycles.shape)[:3], cycles), shape)
            cells, counts = np.unique(cells[timed.good], return_counts=True)
            shot, sm, line, latency = np.unravel_index(cells, shape)
            rows.append(
                self._rows(HISTOGRAM, loads, shot, timed.sms[sm], offsets[line], latency, counts)
            )
        return rows

    def _quarters(self) -> list[Columns]:
        """Each shot times other lines, since this method must work on any."""
        settings = self.settings.any_pages
        testing = self.part == OTHER_PAGES
        rows = []
        for shot in range(settings.shots if testing else 1):
            count = settings.test_lines if testing else settings.training_lines
            offsets = self._lines(count, QUARTERS, self.part, shot)
            timed = self._single_loads(offsets, settings.loads, shots=1)
            good = timed.good[0]
            sums = quarter_sums(timed.cycles[0, good]).T  # In this order they compress best.
            cells = (timed.sms[good], offsets[:, None], np.arange(len(sums))[:, None, None], sums)
            rows.append(self._rows(QUARTERS, settings.loads, shot, *cells))
        return rows

    def _chains(self) -> list[Columns]:
        settings = self.settings.means
        offsets, lengths = self._lines(settings.lines, CHAIN), sorted(settings.loads)
        return [
            self._serial(CHAIN, "load", offsets, loads, getattr(settings.shots, self.part))
            for loads in (lengths[-1:] if self.part == OTHER_PAGES else lengths)
        ]

    def _single_loads(self, offsets: Ints, loads: int, shots: int) -> SingleLoads:
        timed = measure_single_loads(
            self.gpu,
            self.buffer.addresses(offsets),
            loads=loads,
            shots=shots,
            timing=self.timing,
            order=self._order,
        )
        self.facts |= {
            "ns_per_single_load": timed.ns_per_load,
            "warm_up_loads": WARM_UP_LOADS,
            "sm_mhz": timed.sm_mhz,
        }
        return timed

    def _serial(self, kind: str, op: str, offsets: Ints, loads: int, shots: int) -> Columns:
        self.buffer.link(offsets, offsets)
        rows = measure_serial_map(
            self.gpu,
            self.buffer,
            offsets,
            reps=shots,
            timing=replace(self.timing, loads=loads),
            order=self._order,
            operations={op: LINE_KERNELS[op]},
            settle=False,
        ).columns
        rows = select_rows(rows, rows["status"] == 0)
        rows = select_rows(rows, np.lexsort([rows[key] for key in ("rep", "sm", "address")]))
        keys = (rows["rep"], rows["sm"], rows["address"])
        return self._rows(kind, loads, *keys, 0, rows["window_cycles"])

    def _rows(self, kind: str, loads: int, *cells: Any) -> Columns:
        named = dict(zip(("shot", "sm", "address", "bin", "value"), cells, strict=True))
        return flatten_grid(part=self.part, kind=kind, loads=loads, **named)
