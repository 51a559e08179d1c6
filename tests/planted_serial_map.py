"""A planted die, in the place of gpu.serial_map.measure_serial_map."""

from types import SimpleNamespace

import numpy as np

from l2atlas.arrays import flatten_grid
from l2atlas.experiments.shared import probing
from l2atlas.gpu.serial_map import LINE_KERNELS, SerialMap
from tests.planted import partitioned_die

MHZ, TIMER, L2_SHARE = 1500.0, 40, 0.5


class PlantedSerialMap:
    """Change `mhz` (one clock, or one for each SM) and `distort` to change later maps."""

    def __init__(self, monkeypatch, probe):
        self.die, self.rng = partitioned_die(), np.random.default_rng(0)
        self.mhz, self.status = MHZ, 0
        self.distort = lambda cycles, kernel: cycles
        self.calls = []
        for module in (probing, probe):
            monkeypatch.setattr(module, "measure_serial_map", self.measure)
            monkeypatch.setattr(module, "ChainBuffer", self._buffer, raising=False)

    def _buffer(self, gpu, size):
        buffer = SimpleNamespace(targets={})
        buffer.link = lambda a, b: buffer.targets.update(zip(a.tolist(), b.tolist(), strict=True))
        return buffer

    def measure(self, gpu, buffer, offsets, *, reps, timing, order, operations=LINE_KERNELS, **_):
        die = self.die
        targets = [buffer.targets[offset] for offset in offsets.tolist()]
        self.calls.append((operations["load"][1], offsets.tolist(), targets, order(die.sms)))
        slices = np.random.default_rng(1).integers(die.slices, size=2**16)[offsets // 128]
        cycles = np.array([self.distort(die.cycles[op], k[1]) for op, k in operations.items()])
        mhz = np.reshape(self.mhz, (-1, 1))
        cycles = cycles[..., slices] * (1 + L2_SHARE * (mhz / MHZ - 1))
        cycles = cycles + self.rng.normal(0, 0.07, (reps, *cycles.shape))
        columns = flatten_grid(
            rep=np.arange(reps)[:, None, None, None],
            op=np.array(list(operations))[:, None, None],
            sm=die.sms[:, None],
            address=offsets,
            loads=timing.loads,
            window_cycles=np.rint(TIMER + timing.loads * cycles).astype(int),
            short_loads=timing.short_loads,
            turn_lines=len(offsets),
            turn_short_cycles=np.rint(
                (TIMER + timing.short_loads * cycles).sum(axis=-1, keepdims=True)
            ).astype(int),
            turn_cycles=np.rint(1000 * mhz).astype(int),
            turn_ns=10**6,
            attempts=1,
            status=np.reshape(self.status, (-1, 1)),
        )
        return SerialMap(columns, 1.0, 0.1, float(np.median(mhz)))
