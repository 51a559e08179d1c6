"""Many SMs reading lines at once: the host side of kernels/traffic.cu."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Ints
from l2atlas.errors import MeasurementError
from l2atlas.gpu.clock import sm_ids
from l2atlas.gpu.context import Gpu
from l2atlas.placement import LINE_BYTES

# A burst is what one warp asks for before it waits. These sizes and structs mirror the kernel's.
BURST_LINES, READER_WARPS = 32, 30
BURST_BYTES = BURST_LINES * LINE_BYTES
_THREADS = 32 * (READER_WARPS + 2)
DEMAND = np.dtype([(name, "u4") for name in ("first", "bursts", "warps", "first_timed", "timed")])
TALLY = np.dtype(
    [("clock_cycles", "u8"), ("clock_ns", "u8")]
    + [(name, "u4") for name in ("bursts", "cycles", "longest_gap_ns", "sm_after", "on_time")],
    align=True,
)
_GATE = np.dtype([("start_ns", "u8"), ("ready", "u4"), ("timed", "u4")])
_POINTERS = ("demands", "tallies", "gate", "buffer", "lines", "timed_lines", "windows", "zero")
_SIZES = ("sm_limit", "window_cycles", "period_cycles", "most_bursts", "send_home", "steps")
_TRAFFIC = np.dtype([(name, "u8") for name in _POINTERS] + [(name, "u4") for name in _SIZES])

_MOST_BURSTS = 1 << 20  # Bounds a reader even if the window never closes.
_PREEMPTED_NS = 20_000  # Full load delays the watching warp by up to 5 us; preemption, far more.


@dataclass(frozen=True)
class Reads:
    """What each SM does in one launch."""

    buffer: int  # The address of line 0.
    lines: Mapping[int, Ints]  # Line numbers by %smid. Every warp gets the same number of bursts.
    warps: int
    period_cycles: int = 0  # From one burst of a warp to its next. 0 is as fast as possible.
    once: bool = False  # Read each line once, instead of looping until the window closes.
    send_home: bool = False  # First remove each line's copy in the other partition, by an atomic.
    timed: Mapping[int, Ints] = field(default_factory=dict)  # Addresses to time meanwhile, by SM.
    steps: int = 0  # The length of the chain on each timed line.


@dataclass(frozen=True)
class Launch:
    """The arrays follow the order of the workload's `lines` and `timed`."""

    bytes_read: Ints  # [reader]
    cycles: Ints  # [reader], until its last burst arrived.
    chain_cycles: Ints  # [timed line, load or atomic]
    sm_khz: Ints  # Indexed by %smid.


class Traffic:
    def __init__(self, gpu: Gpu, window_cycles: int, attempts: int) -> None:
        self._gpu, self._window_cycles, self._attempts = gpu, window_cycles, attempts
        self._kernel = gpu.kernel_per_sm("traffic.cu", "traffic", threads=_THREADS)
        self.sms = sm_ids(gpu)
        self.most_lines = gpu.shared_bytes_of_lone_block // 4  # An SM's list is in shared memory.
        self.launches = self.disturbed_launches = 0

    def run(self, workload: Reads) -> Launch:
        """Launch the workload until nothing interrupts it."""
        for _ in range(self._attempts):
            launch, disturbed = self.run_once(workload)
            self.launches += 1
            if not disturbed:
                return launch
            self.disturbed_launches += 1
        raise MeasurementError(
            f"a bandwidth test was interrupted in each of {self._attempts} attempts. Let the GPU "
            "idle, or raise timing.attempts or lower bandwidth.window_us."
        )

    def run_once(self, workload: Reads) -> tuple[Launch, bool]:
        """One launch, and whether it was interrupted."""
        gpu, readers = self._gpu, list(workload.lines)
        demands = np.zeros(self.sms.max() + 1, DEMAND)
        demands["first"][readers], counts = _starts_and_lengths(workload.lines)
        demands["bursts"][readers] = counts // (BURST_LINES * workload.warps)
        demands["warps"][readers] = workload.warps
        timers = list(workload.timed)
        demands["first_timed"][timers], demands["timed"][timers] = _starts_and_lengths(
            workload.timed
        )
        lines = np.concatenate([*workload.lines.values(), []], dtype="u4", casting="unsafe")
        timed = np.concatenate([*workload.timed.values(), np.zeros(0, np.uint64)])

        arrays = {
            "demands": gpu.cupy.asarray(demands.view(np.uint32)),
            "tallies": gpu.zeroed_structs(len(demands), TALLY),
            "gate": gpu.zeroed_structs(1, _GATE),
            "lines": gpu.cupy.asarray(lines),
            "timed_lines": gpu.cupy.asarray(timed),
            "windows": gpu.cupy.zeros((len(timed), 2), np.uint32),
        }
        values = {name: array.data.ptr for name, array in arrays.items()} | {
            "buffer": workload.buffer,
            "zero": 0,
            "sm_limit": len(demands),
            "window_cycles": self._window_cycles,
            "period_cycles": workload.period_cycles,
            "most_bursts": demands["bursts"].max() if workload.once else _MOST_BURSTS,
            "send_home": workload.send_home,
            "steps": workload.steps,
        }
        self._kernel(np.array([tuple(values[name] for name in _POINTERS + _SIZES)], _TRAFFIC))

        tallies = arrays["tallies"].get().view(TALLY)
        khz = np.rint(1e6 * tallies["clock_cycles"] / np.maximum(tallies["clock_ns"], 1))
        launch = Launch(
            bytes_read=tallies["bursts"][readers].astype(np.int64) * BURST_BYTES,
            cycles=tallies["cycles"][readers],
            chain_cycles=arrays["windows"].get(),
            sm_khz=khz.astype(np.int64),
        )
        return launch, _was_interrupted(tallies[self.sms], self.sms)


def deal(sms: Ints, lines: Ints, bursts: int) -> dict[int, Ints]:
    """Hand out the first lines, a burst at a time, until each SM has `bursts`."""
    rounds = lines[: bursts * len(sms) * BURST_LINES].reshape(bursts, len(sms), BURST_LINES)
    return {int(sm): rounds[:, index].ravel() for index, sm in enumerate(sms)}


def _was_interrupted(tallies: NDArray[Any], sms: Ints) -> bool:
    moved = tallies["sm_after"] != sms
    paused = tallies["longest_gap_ns"] >= _PREEMPTED_NS
    return bool(moved.any() or paused.any() or not tallies["on_time"].all())


def _starts_and_lengths(lists: Mapping[int, Ints]) -> tuple[Ints, Ints]:
    lengths = np.array([len(lines) for lines in lists.values()], np.int64)
    return np.cumsum(lengths) - lengths, lengths
