"""What a probe gets and yields: `def probe(job: ProbeJob) -> Iterator[Measurement]`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Generic

import numpy as np

from l2atlas import __version__
from l2atlas.arrays import Columns, Ints
from l2atlas.errors import NotSupportedError
from l2atlas.experiments import describe, load_part
from l2atlas.gpu.buffers import ChainBuffer, random_lines
from l2atlas.gpu.exclusive import ExclusiveGpu
from l2atlas.gpu.serial_map import SerialMap, measure_serial_map
from l2atlas.observations.provenance import DeviceInfo, Provenance
from l2atlas.plain import to_plain
from l2atlas.seeds import stream
from l2atlas.settings import SettingsT, Timing, stored_form


@dataclass(frozen=True)
class Measurement:
    columns: Columns
    facts: dict[str, Any] = field(default_factory=dict)  # Whatever is not a row.
    final: bool = True  # False for a checkpoint, which holds everything measured so far.


@dataclass(frozen=True)
class ProbeJob(Generic[SettingsT]):
    gpu: ExclusiveGpu
    experiment: str
    run: str
    repeat: int  # Each repeat is a process of its own.
    seed: int
    settings: SettingsT
    timing: Timing

    def rng(self, *purpose: str | int) -> np.random.Generator:
        """Add `self.repeat` to the purpose for a choice that must differ between repeats."""
        return stream(self.seed, self.experiment, *purpose)

    def self_pointing_lines(self, count: int, page: int = 0) -> tuple[ChainBuffer, Ints]:
        """Seeded lines, linked to themselves, in as few pages of a new buffer as hold them."""
        page_bytes, spacing = self.gpu.page_bytes, self.timing.line_spacing_bytes
        span = -(-count * spacing // page_bytes) * page_bytes
        buffer = ChainBuffer(self.gpu, (page + 1) * span)
        offsets = page * span + np.sort(random_lines(self.rng("lines"), count, span, spacing))
        buffer.link(offsets, offsets)
        return buffer, offsets

    def map_lines(self, buffer: ChainBuffer, offsets: Ints, reps: int) -> SerialMap:
        """Loads and atomics from every SM to these lines, in seeded turn orders."""
        order = self.rng("turns", self.repeat).permutation
        return measure_serial_map(
            self.gpu, buffer, offsets, reps=reps, timing=self.timing, order=order
        )


def observe(job: ProbeJob) -> Iterator[tuple[Provenance, Columns]]:
    """Run the experiment's probe, and give each measurement its provenance."""
    before = job.gpu.monitor.sensors()
    try:
        for measurement in load_part(job.experiment, "probe").probe(job):
            job.gpu.require_idle(own_processes=1)
            job.gpu.require_quiet()
            yield stamp(job, measurement, before), measurement.columns
    except NotSupportedError as reason:
        empty = {name: np.zeros(0, np.int64) for name in describe(job.experiment).columns}
        yield stamp(job, Measurement(empty), before, str(reason)), empty


def stamp(
    job: ProbeJob,
    measurement: Measurement,
    sensors_before: dict[str, int | None],
    unsupported: str | None = None,
) -> Provenance:
    gpu, device = job.gpu, job.gpu.device
    return Provenance(
        experiment=job.experiment,
        run=job.run,
        repeat=job.repeat,
        time=datetime.now(UTC).isoformat(timespec="microseconds"),
        device=DeviceInfo(
            name=device.name,
            model=device.model,
            die=device.die,
            sms=device.sms,
            l2_bytes=device.l2_bytes,
            page_bytes=gpu.page_bytes,
            compute_capability="{}.{}".format(*device.compute_capability),
            mig=device.mig,
            display=gpu.monitor.has_display(),
        ),
        seed=job.seed,
        settings=stored_form(job.settings, job.timing),
        software={"l2atlas": __version__, **gpu.software()},
        kernels=dict(gpu.kernel_hashes),
        sensors={"before": sensors_before, "after": gpu.monitor.sensors()},
        facts=to_plain(measurement.facts),
        busy=gpu.seen_busy,
        final=measurement.final,
        unsupported=unsupported,
    )
