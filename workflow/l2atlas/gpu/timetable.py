"""Many SMs timing lines at once: the host side of kernels/fast_map.cu."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Ints
from l2atlas.errors import DisturbedError
from l2atlas.gpu.clock import TURN_RECORD, ClockDrift, megahertz, sm_ids
from l2atlas.gpu.context import DeviceArray, Gpu
from l2atlas.gpu.download import queue_download, release_finished
from l2atlas.latency_map import OPERATIONS

SEAT = np.dtype([(name, "u4") for name in ("first", "count", "rotation", "phase", "row")])
STATE = np.dtype([("epoch_ns", "u8"), ("interruptions", "u8")])
_TIMETABLE = np.dtype(
    [(name, "u8") for name in ("seats", "lines", "windows", "records", "state", "zero")]
    + [(name, "u4") for name in ("sm_limit", "phases", "slot_ns", "steps")]
)
_ATTEMPTS = 3
_WARM_UP_STEPS = 2  # As in the kernel.
_PILOT_STEPS, _PILOT_STEP_NS = 16, 1000.0  # Slower than any L2 hit, even at an idle clock.
_SLOT_MARGIN = 1.05  # The pilot's line need not be the farthest.
_LAUNCH_NS = 20e6  # The longest that another stream has to wait for the SMs.
_WAIT_NS = 4e6  # This is well below the longest that the kernel waits for a slot.


@dataclass(frozen=True)
class TimedSeats:
    windows: Ints  # Cycles, where the seats' rows put them.
    windows_on_gpu: DeviceArray
    records: NDArray[Any]  # A TURN_RECORD for each SM.


class Timetable:
    """One thread on each SM, which times lines in slots of the GPU's timer, on the current stream.

    A SEAT says which lines an SM visits and in which slots. SMs of one phase work at once.
    A chain is `in_place`, which works on any contents, or `chase`, which follows self-pointers.
    The `queue` methods return at once, with a function that waits for the result.
    """

    def __init__(self, gpu: Gpu, line: int, rng: np.random.Generator) -> None:
        """`line` is the address of any line that may be read; it gives the pace of the slots."""
        self.gpu, self.line, self._rng = gpu, line, rng
        self.sms, self._kernels = _sms_and_kernels(gpu)
        self.interruptions = 0  # By other processes, so far. The kernel repeats what they spoil.
        self.drift = ClockDrift(len(self.sms))  # Replace it to watch the clock from now on.
        self.set_pace()

    def set_pace(self) -> None:
        """Fit the slots to the clock of this moment."""
        release_finished()
        self._step_ns: dict[str, float] = dict.fromkeys(OPERATIONS, _PILOT_STEP_NS)
        seats = seats_for(0, 1, np.zeros_like(self.sms), 0)
        line = np.array([self.line], np.uint64)
        pilots = {op: self.queue("in_place", op, line, seats, _PILOT_STEPS) for op in OPERATIONS}
        for op, wait in pilots.items():
            pilot = wait()
            mhz = float(np.sort(megahertz(pilot.records))[len(self.sms) // 2])
            slow = np.sort(pilot.windows)[int(0.95 * (len(self.sms) - 1))] / _PILOT_STEPS
            self._step_ns[op] = _SLOT_MARGIN * 1e3 * float(slow) / mhz

    def slot_ns(self, op: str, steps: int) -> float:
        return (_WARM_UP_STEPS + steps + 1) * self._step_ns[op]

    def lines_per_launch(self, steps: int, phases: int, launch_ns: float = _LAUNCH_NS) -> int:
        slowest = max(self.slot_ns(op, steps) for op in OPERATIONS)
        return max(1, int(launch_ns / (phases * slowest)))

    def queue_sweep(
        self, chain: str, op: str, lines: Ints, steps: int, phases: int
    ) -> Callable[[], Ints]:
        """Windows, [sm, line], with one SM in `phases` at work at a time."""
        batches = -(-len(lines) // self.lines_per_launch(steps, phases))
        waits = [
            self.queue(chain, op, batch, self.sweep_seats(len(batch), phases), steps)
            for batch in np.array_split(lines, batches)
        ]

        def windows() -> Ints:
            parts = [wait().windows.reshape(len(self.sms), -1) for wait in waits]
            return np.hstack(parts) if batches > 1 else parts[0]

        return windows

    def sweep_seats(self, lines: int, phases: int) -> NDArray[Any]:
        """SMs at work together are spread evenly over the lines, and TPC neighbours take turns."""
        place, phase = np.divmod(np.arange(len(self.sms)), phases)
        # In %smid order the same SMs would always collide, which could pass for a slice.
        places = self._rng.permutation(place[-1] + 1)
        return seats_for(0, lines, places[place] * lines // len(places), phase)

    def queue_turns(
        self, chain: str, op: str, rows: Ints, lines: Ints, steps: int
    ) -> Callable[[], Ints]:
        """Serial turns: the SM at `rows[i]` times `lines[i, :]`, while all others are idle."""
        seats = np.zeros(len(self.sms), SEAT)
        seats["phase"][rows] = np.arange(len(rows))
        seats["count"][rows] = lines.shape[1]
        seats["row"] = seats["first"] = seats["phase"] * lines.shape[1]
        wait = self.queue(chain, op, lines.ravel(), seats, steps)
        return lambda: wait().windows.reshape(lines.shape)

    def queue_visits(
        self, chain: str, op: str, rows: Ints, lines: Ints, steps: int
    ) -> Callable[[], Ints]:
        """Like `queue_turns`, but an SM may appear many times. It takes all its turns in a row."""
        order, waits = np.argsort(rows, kind="stable"), []
        batches = -(-lines.size // self.lines_per_launch(steps, 1, _WAIT_NS))
        for batch in np.array_split(order, min(batches, len(order))):
            counts = np.bincount(rows[batch], minlength=len(self.sms)) * lines.shape[1]
            earlier = np.cumsum(counts) - counts
            seats = seats_for(earlier, counts, np.zeros_like(counts), earlier * (counts > 0))
            waits.append(self.queue(chain, op, lines[batch].ravel(), seats, steps, phases=1))

        def windows() -> Ints:
            found = np.concatenate([wait().windows for wait in waits])
            return found.reshape(lines.shape)[np.argsort(order)]

        return windows

    def run(self, chain: str, op: str, lines: Ints, seats: NDArray[Any], steps: int) -> TimedSeats:
        return self.queue(chain, op, lines, seats, steps)()

    def queue(
        self, chain: str, op: str, lines: Ints, seats: NDArray[Any], steps: int, phases: int = 0
    ) -> Callable[[], TimedSeats]:
        """`lines` holds addresses, and `seats` a SEAT for each of `self.sms`.

        An SM's visits are `phases` slots apart: by default, as many as the seats have phases.
        """
        cupy, sm_limit = self.gpu.cupy, int(self.sms[-1]) + 1
        by_smid = np.zeros(sm_limit, SEAT)
        by_smid[self.sms] = seats
        # There is one copy each way, since a call to CUDA costs as much as a few slots.
        given = np.concatenate(
            [np.ascontiguousarray(lines, np.uint64).view(np.uint32), by_smid.view(np.uint32)]
        )
        windows_at = STATE.itemsize + sm_limit * TURN_RECORD.itemsize
        size = windows_at + 4 * int((seats["row"] + seats["count"]).max())
        sizes = (sm_limit, phases or seats["phase"].max() + 1, int(self.slot_ns(op, steps)), steps)

        def launch() -> tuple[DeviceArray, DeviceArray, Callable[[], NDArray[np.uint8]]]:
            inputs, outputs = cupy.asarray(given), cupy.zeros(size, np.uint8)
            lines_at, state = inputs.data.ptr, outputs.data.ptr
            pointers = (lines_at + 8 * len(lines), lines_at, state + windows_at)
            table = (*pointers, state + STATE.itemsize, state, 0, *sizes)
            self._kernels[chain, op](np.array([table], _TIMETABLE))
            return inputs, outputs, queue_download(self.gpu, outputs)

        first = launch()

        def wait() -> TimedSeats:
            for attempt in range(_ATTEMPTS):
                _, outputs, download = launch() if attempt else first
                found = download()
                self.interruptions += int(found[: STATE.itemsize].view(STATE)["interruptions"][0])
                records = found[STATE.itemsize : windows_at].view(TURN_RECORD)[self.sms]
                if ((records["ns"] > 0) & (records["sm_after"] == self.sms)).all():
                    self.drift.add(records)
                    on_gpu = outputs[windows_at:].view(np.uint32)
                    return TimedSeats(found[windows_at:].view(np.uint32), on_gpu, records)
            raise DisturbedError("the probe never kept one block on each SM. Is the GPU shared?")

        return wait


def seats_for(
    first: Ints | int, count: Ints | int, rotation: Ints, phase: Ints | int
) -> NDArray[Any]:
    """A SEAT for each SM, with their windows laid end to end."""
    seats = np.zeros(len(rotation), SEAT)
    seats["first"], seats["count"], seats["phase"] = first, count, phase
    seats["rotation"] = rotation % np.maximum(seats["count"], 1)
    seats["row"] = np.cumsum(seats["count"]) - seats["count"]
    return seats


@cache
def _sms_and_kernels(gpu: Gpu) -> tuple[Ints, dict[tuple[str, str], Callable[..., None]]]:
    return sm_ids(gpu), {
        (chain, op): gpu.kernel_per_sm("fast_map.cu", f"{chain}_{op}")
        for chain in ("in_place", "chase")
        for op in OPERATIONS
    }
