"""Many SMs timing lines at once: the host side of kernels/fast_map.cu."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import DisturbedError
from l2atlas.gpu.clock import TURN_RECORD, megahertz, sm_ids
from l2atlas.gpu.context import DeviceArray, Gpu
from l2atlas.latency_map import OPERATIONS

SEAT = np.dtype([(name, "u4") for name in ("first", "count", "rotation", "phase", "row")])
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

    @property
    def mhz(self) -> float:
        return float(np.median(megahertz(self.records)))


class Timetable:
    """One thread on each SM, which times lines in slots of the GPU's timer, on the current stream.

    A SEAT says which lines an SM visits and in which slots. SMs of one phase work at once.
    A chain is `in_place`, which works on any contents, or `chase`, which follows self-pointers.
    """

    def __init__(self, gpu: Gpu, line: int, rng: np.random.Generator) -> None:
        """`line` is the address of any line that may be read; it gives the pace of the slots."""
        self.gpu, self._line, self._rng = gpu, np.array([line]), rng
        self.sms, self._kernels = _sms_and_kernels(gpu)
        self.interruptions = 0  # By other processes, so far. The kernel repeats what they spoil.
        self.clocks: list[float] = []  # The MHz of each launch of a sweep, so far.
        self.set_pace()

    def set_pace(self) -> None:
        """Fit the slots to the clock of this moment."""
        self._step_ns: dict[str, float] = dict.fromkeys(OPERATIONS, _PILOT_STEP_NS)
        for op in OPERATIONS:
            pilot = self.run("in_place", op, self._line, self.sweep_seats(1, 1), _PILOT_STEPS)
            slow = float(np.quantile(pilot.windows, 0.95, method="lower")) / _PILOT_STEPS
            self._step_ns[op] = _SLOT_MARGIN * 1e3 * slow / pilot.mhz

    def slot_ns(self, op: str, steps: int) -> float:
        return (_WARM_UP_STEPS + steps + 1) * self._step_ns[op]

    def lines_per_launch(self, steps: int, phases: int, launch_ns: float = _LAUNCH_NS) -> int:
        slowest = max(self.slot_ns(op, steps) for op in OPERATIONS)
        return max(1, int(launch_ns / (phases * slowest)))

    def sweep(self, op: str, lines: Ints, steps: int, phases: int) -> Floats:
        """Cycles per step, [sm, line], with one SM in `phases` at work at a time."""
        batches = np.array_split(lines, ceil(len(lines) / self.lines_per_launch(steps, phases)))
        launches = [
            self.run("in_place", op, batch, self.sweep_seats(len(batch), phases), steps)
            for batch in batches
        ]
        self.clocks += [launch.mhz for launch in launches]
        windows = [launch.windows.reshape(len(self.sms), -1) for launch in launches]
        return np.hstack(windows, dtype=np.float32) / steps

    def sweep_seats(self, lines: int, phases: int) -> NDArray[Any]:
        """SMs at work together are spread evenly over the lines, and TPC neighbours take turns."""
        place, phase = np.divmod(np.arange(len(self.sms)), phases)
        # In %smid order the same SMs would always collide, which could pass for a slice.
        places = self._rng.permutation(place[-1] + 1)
        return seats_for(0, lines, places[place] * lines // len(places), phase)

    def turns(
        self, op: str, rows: Ints, lines: Ints, steps: int, chain: str = "in_place"
    ) -> Floats:
        """Cycles per step while the SM at `rows[i]` times `lines[i, :]`, and all others idle."""
        cycles = np.empty(lines.shape)
        launches = min(len(rows), ceil(lines.size / self.lines_per_launch(steps, 1, _WAIT_NS)))
        for batch in np.array_split(np.argsort(rows, kind="stable"), launches):
            counts = np.bincount(rows[batch], minlength=len(self.sms)) * lines.shape[1]
            earlier = np.cumsum(counts) - counts
            seats = seats_for(earlier, counts, np.zeros_like(counts), earlier * (counts > 0))
            timed = self.run(chain, op, lines[batch].ravel(), seats, steps, phases=1)
            cycles[batch] = timed.windows.reshape(len(batch), -1) / steps
        return cycles

    def run(
        self, chain: str, op: str, lines: Ints, seats: NDArray[Any], steps: int, phases: int = 0
    ) -> TimedSeats:
        """One launch. `lines` holds addresses, and `seats` a SEAT for each of `self.sms`.

        An SM's visits are `phases` slots apart: by default, as many as the seats have phases.
        """
        cupy, sm_limit = self.gpu.cupy, int(self.sms[-1]) + 1
        by_smid = np.zeros(sm_limit, SEAT)
        by_smid[self.sms] = seats
        inputs = cupy.asarray(by_smid.view(np.uint32)), cupy.asarray(lines.astype(np.uint64))
        sizes = (sm_limit, phases or seats["phase"].max() + 1, int(self.slot_ns(op, steps)), steps)
        for _ in range(_ATTEMPTS):
            windows = cupy.zeros(int(seats["count"].sum()), np.uint32)
            records = self.gpu.zeroed_structs(sm_limit, TURN_RECORD)
            state = cupy.zeros(2, np.uint64)  # The epoch, and the count of interruptions.
            pointers = [array.data.ptr for array in (*inputs, windows, records, state)]
            self._kernels[chain, op](np.array([(*pointers, 0, *sizes)], _TIMETABLE))
            self.interruptions += int(state.get()[1])
            of_sm = records.get().view(TURN_RECORD)[self.sms]
            if ((of_sm["ns"] > 0) & (of_sm["sm_after"] == self.sms)).all():
                return TimedSeats(windows.get(), windows, of_sm)
        raise DisturbedError("the probe never kept one block on each SM. Is the GPU shared?")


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
