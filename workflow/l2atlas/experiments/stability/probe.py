"""Map, soak with pauses for a map, and map again."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from l2atlas.arrays import Columns, flatten_grid, stack_rows
from l2atlas.errors import MeasurementError
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.shared.slice_lines import find_slice_lines
from l2atlas.experiments.stability.spec import AFTER, BEFORE, DURING, Settings
from l2atlas.gpu.clock import settle_clock
from l2atlas.gpu.serial_map import LINE_KERNELS, SerialMap, measure_serial_map
from l2atlas.gpu.soak import Soak
from l2atlas.progress import say
from l2atlas.settings import Timing

_SENSOR_SAMPLES = 120
_SHORT_LOADS = 4
_SECONDS_BETWEEN_TRIES = 0.2


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    seconds, checkpoints = job.settings.seconds, job.settings.checkpoints
    session = _Session(job)
    cold_mhz = session.map_at_clock(BEFORE, session.usual_mhz)
    session.read_sensors(BEFORE)
    for checkpoint in range(1, checkpoints + 1):
        session.soak_until(seconds * checkpoint / checkpoints)
        session.map_now()
        say(f"soaked for {session.soak.seconds:.0f} of {seconds:g} s")
        yield session.measurement(final=False)
    session.map_at_clock(AFTER, cold_mhz)
    session.read_sensors(AFTER)
    yield session.measurement(final=True)


class _Session:
    """Everything measured so far."""

    def __init__(self, job: ProbeJob[Settings]) -> None:
        self._job = job
        self._buffer, offsets = job.self_pointing_lines(job.settings.lines)
        self._mapped = find_slice_lines(job, self._buffer, offsets)
        self._lines = self._mapped.balanced(job.rng("slices"))
        self.usual_mhz = self._mapped.sm_mhz
        self._order = job.rng("turns", job.repeat).permutation
        self.soak = Soak(job.gpu, job.timing.launch_ms / 1e3)
        self._maps: list[Columns] = []
        self._sensors: list[dict[str, Any]] = []
        self._next_sample = 0.0
        self._started = time.monotonic()

    def map_at_clock(self, phase: str, mhz: float) -> float:
        """Wait for this SM clock until the deadline, add maps, and return their clock."""
        job, tolerance = self._job, self._job.timing.clock_tolerance
        deadline = time.monotonic() + job.settings.cooldown_seconds
        while True:
            late = time.monotonic() >= deadline
            if abs(settle_clock(job.gpu, tolerance) / mhz - 1) <= tolerance or late:
                # Bad turns are marked, so at the deadline a poor map is kept to save the soak.
                timing = replace(job.timing, max_bad_share=1) if late and self._maps else job.timing
                try:
                    serial = self._measure(job.settings.reps, timing)
                except MeasurementError:
                    if late:
                        raise
                    continue  # The clocks of a GPU that is still cooling wander.
                if abs(serial.sm_mhz / mhz - 1) <= tolerance:
                    break
                if late:
                    say(f"warning: the SM clock is at {serial.sm_mhz:.0f} MHz, not {mhz:.0f}")
                    break
            time.sleep(_SECONDS_BETWEEN_TRIES)
        self._add(phase, serial)
        return serial.sm_mhz

    def map_now(self) -> None:
        """Add a map at once, at whatever clock the load has left."""
        timing = replace(self._job.timing, attempts=1, clock_tolerance=1, max_bad_share=1)
        self._add(DURING, self._measure(1, timing))

    def soak_until(self, seconds: float) -> None:
        self.soak.burst(self._sample_if_due)
        while self.soak.seconds < seconds:
            self.soak.burst(self._sample_if_due)

    def read_sensors(self, phase: str) -> None:
        wall_ms = round(1e3 * (time.monotonic() - self._started))
        when = {"phase": phase, "soak_ms": self._soak_ms(), "wall_ms": wall_ms}
        self._sensors.append(when | self._job.gpu.monitor.sensors())

    def measurement(self, final: bool) -> Measurement:
        sensors = {name: [sample[name] for sample in self._sensors] for name in self._sensors[0]}
        facts = self._mapped.facts | {"sensors": sensors, "bytes_moved": self.soak.bytes_moved}
        return Measurement(stack_rows(self._maps), facts, final)

    def _measure(self, reps: int, timing: Timing) -> SerialMap:
        return measure_serial_map(
            self._job.gpu,
            self._buffer,
            self._lines,
            reps=reps,
            timing=replace(timing, loads=self._job.settings.loads, short_loads=_SHORT_LOADS),
            order=self._order,
            operations={"load": LINE_KERNELS["load"]},
            settle=False,
        )

    def _add(self, phase: str, serial: SerialMap) -> None:
        earlier = self._maps[-1]["rep"].max() + 1 if self._maps else 0
        rows = serial.columns | {"rep": serial.columns["rep"] + earlier}
        self._maps.append(flatten_grid(**rows, phase=phase, soak_ms=self._soak_ms()))

    def _soak_ms(self) -> int:
        return int(1e3 * self.soak.seconds)

    def _sample_if_due(self) -> None:
        if self.soak.seconds >= self._next_sample:
            self.read_sensors(DURING)
            self._next_sample += self._job.settings.seconds / _SENSOR_SAMPLES
