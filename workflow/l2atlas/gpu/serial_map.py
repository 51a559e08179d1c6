"""The reference probe: every SM times every line, with the rest of the GPU asleep."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints, Mask, flatten_grid, select_rows
from l2atlas.errors import MeasurementError
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.clock import TURN_RECORD, megahertz, read_clocks, settle_clock
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.screening import drifted, repeat_disturbed, stalled
from l2atlas.gpu.turns import Launch, TurnKernel
from l2atlas.progress import track
from l2atlas.settings import Timing

# Operation name -> file and kernel, each made with L2ATLAS_LINE_KERNEL.
LINE_KERNELS = {"load": ("map.cu", "time_load"), "atomic": ("map.cu", "time_atomic")}

_PILOT_LINES, _PILOT_ATTEMPTS = 8, 20
MAX_LINES_PER_TURN = 1024  # A turn's results must fit in shared memory on every architecture.


@dataclass(frozen=True)
class SerialMap:
    columns: Columns  # As in observations.map_columns.
    gpu_seconds: float
    longest_launch_seconds: float
    sm_mhz: float


def measure_serial_map(
    gpu: Gpu,
    buffer: ChainBuffer,
    offsets: Ints,
    *,
    reps: int,
    timing: Timing,
    order: Callable[[Ints], Ints],
    operations: Mapping[str, tuple[str, str]] = LINE_KERNELS,
    settle: bool = True,
) -> SerialMap:
    """Time the chains that start at `offsets`, which the caller has linked.

    `order` turns the SMs of a launch into their turn order; pass a generator's `permutation`.
    """
    kernels = [TurnKernel(gpu, *kernel) for kernel in operations.values()]
    if settle:
        settle_clock(gpu, timing.clock_tolerance)
    sweep = _TurnTable(gpu, kernels, buffer.addresses(offsets), reps, timing, order)
    screened = repeat_disturbed(
        sweep.measure,
        sweep.records.shape,
        timing,
        partial(read_clocks, gpu),
        last_axis_is_sm=True,
        l2_clock_moved=sweep.l2_clock_moved,
    )
    line = np.arange(sweep.windows.shape[2] * sweep.lines_per_turn).reshape(
        -1, 1, sweep.lines_per_turn
    )
    rows = flatten_grid(
        line=line,
        rep=np.arange(reps)[:, None, None, None, None],
        op=np.array(list(operations))[:, None, None, None],
        sm=sweep.sms[:, None],
        loads=timing.loads,
        window_cycles=sweep.windows[..., 1],
        short_loads=timing.short_loads,
        turn_lines=(line < len(offsets)).sum(axis=-1, keepdims=True),
        turn_short_cycles=sweep.windows[..., 0].sum(axis=-1, keepdims=True),
        turn_cycles=sweep.records["cycles"][..., None],
        turn_ns=sweep.records["ns"][..., None],
        attempts=screened.attempts[..., None],
        status=screened.status[..., None],
    )
    rows = select_rows(rows, rows["line"] < len(offsets))
    rows["address"] = offsets[rows.pop("line")]
    return SerialMap(rows, sum(sweep.seconds), max(sweep.seconds), screened.reference_mhz)


def launch_on_lines(
    gpu: Gpu, kernel: TurnKernel, order: Ints, lines: Ints, timing: Timing, line_ns: float
) -> tuple[Launch, Ints]:
    """One launch of a line kernel, and its windows: [turn, line, short or long]."""
    windows = gpu.cupy.zeros((len(order), len(lines), 2), np.uint32)
    sizes = map(np.int32, (len(lines), timing.short_loads, timing.loads))
    turn_ns = line_ns * len(lines)
    launch = kernel.run(order, turn_ns, gpu.cupy.asarray(lines), *sizes, np.uint64(0), windows)
    return launch, windows.get()


class _TurnTable:
    """The grid of turns, [rep, operation, batch of lines, SM], and their latest results.

    One launch takes every SM through one batch, which is sized to end within `launch_ms`. Every
    turn ends on the same reference line.
    """

    def __init__(
        self,
        gpu: Gpu,
        kernels: list[TurnKernel],
        addresses: Ints,
        reps: int,
        timing: Timing,
        order: Callable[[Ints], Ints],
    ) -> None:
        self._gpu, self._kernels, self._timing, self._order = gpu, kernels, timing, order
        self.sms = kernels[0].sms
        self.seconds: list[float] = []
        self._rounds = 0
        self._line_ns = [self._pilot(kernel, addresses[:_PILOT_LINES]) for kernel in kernels]
        fitting = int(timing.launch_ms * 1e6 / (max(self._line_ns) * len(self.sms)))
        batches = -(-len(addresses) // int(np.clip(fitting - 1, 1, MAX_LINES_PER_TURN)))
        self.lines_per_turn = size = -(-len(addresses) // batches)
        self._batches = [
            addresses[first : first + size] for first in range(0, len(addresses), size)
        ]

        shape = (reps, len(kernels), len(self._batches), len(self.sms))
        self.records = np.zeros(shape, TURN_RECORD)
        self.windows = np.zeros((*shape, size, 2), np.int64)
        self._preempted = np.zeros(shape, np.bool_)
        self._reference_line, self._reference_cycles = addresses[:1], np.zeros(shape)

    def measure(self, pending: Mask) -> tuple[Floats, Mask]:
        timing = self._timing
        self._rounds += 1
        for rep, op, batch in track(np.argwhere(pending.any(axis=-1)).tolist(), "timing lines"):
            order = self._order(self.sms[pending[rep, op, batch]])
            lines = np.concatenate([self._batches[batch], self._reference_line])
            launch, windows = self._launch(self._kernels[op], order, lines, self._line_ns[op])
            turns = (rep, op, batch, np.searchsorted(self.sms, order))
            self.records[turns] = launch.records
            self.windows[(*turns, slice(len(lines) - 1))] = windows[:, :-1]
            self._reference_cycles[turns] = windows[:, -1, 1] / timing.loads
            self._preempted[turns] = ~launch.stayed_on(order)

        preempted = self._preempted.copy()
        for op, batch in np.ndindex(preempted.shape[1:3]):
            ran = ~preempted[:, op, batch]
            windows = self.windows[:, op, batch, :, : len(self._batches[batch])][ran]
            preempted[:, op, batch][ran] = stalled(
                windows[..., 0],
                windows[..., 1],
                timing.short_loads,
                timing.loads,
                timing.stall_cycles,
            )
        return megahertz(self.records), preempted

    def l2_clock_moved(self, trusted: Mask) -> Mask:
        # The pooled test also marks good turns, so the later rounds, which decide, leave it out.
        pooled = self._rounds <= self._timing.attempts // 2
        moved = np.zeros_like(trusted)
        for op in range(len(self._kernels)):
            reference = self._reference_cycles[:, op].reshape(-1, len(self.sms))
            good = trusted[:, op].reshape(reference.shape)
            found = drifted(reference, good, self._timing.clock_tolerance, pooled=pooled)
            moved[:, op] = found.reshape(moved[:, op].shape)
        return moved

    def _pilot(self, kernel: TurnKernel, lines: Ints) -> float:
        """Nanoseconds per line, from a few SMs."""
        order = self.sms[:: max(1, len(self.sms) // 8)]
        for _ in range(_PILOT_ATTEMPTS):
            launch, _ = self._launch(kernel, order, lines, 0.0)
            if (ran := launch.stayed_on(order)).any():
                return float(np.median(launch.records["ns"][ran])) / len(lines)
        raise MeasurementError("the probe never had one block on each SM. Is the GPU shared?")

    def _launch(
        self, kernel: TurnKernel, order: Ints, lines: Ints, line_ns: float
    ) -> tuple[Launch, Ints]:
        launch, windows = launch_on_lines(self._gpu, kernel, order, lines, self._timing, line_ns)
        self.seconds.append(launch.seconds)
        return launch, windows
