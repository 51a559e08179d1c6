"""Launching a kernel whose SMs take turns: the host side of kernels/turns.cuh."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Ints
from l2atlas.errors import MeasurementError
from l2atlas.gpu.clock import TURN_RECORD, sm_ids
from l2atlas.gpu.context import Gpu

_TURNS = np.dtype(
    [
        ("turn_of_sm", "u8"),
        ("state", "u8"),
        ("records", "u8"),
        ("sm_of_block", "u8"),
        ("timeout_ns", "u8"),
        ("sm_limit", "u4"),
        ("turn_ns", "u4"),
    ]
)
_TURN_STATE = np.dtype([("arrived", "u4"), ("current", "u4"), ("timed_out", "u4")])
_TIMEOUT_NS = 1_500_000_000  # Below the two seconds after which a display watchdog steps in.


@dataclass(frozen=True)
class Launch:
    records: NDArray[Any]  # A TURN_RECORD per turn; all zero for a turn that never came.
    seconds: float

    def stayed_on(self, order: Ints) -> NDArray[np.bool_]:
        """Which turns ran, and from start to end on the SM that they were meant for."""
        records = self.records
        on_sm = (records["sm_before"] == order) & (records["sm_after"] == order)
        return np.asarray(on_sm & (records["ns"] > 0))


class TurnKernel:
    """A kernel whose first parameter is a `Turns`."""

    def __init__(self, gpu: Gpu, file: str, name: str) -> None:
        self._gpu = gpu
        self._launch = gpu.kernel_per_sm(file, name)
        self.sms = sm_ids(gpu)

    def run(self, order: Ints, turn_ns: float, *arguments: Any) -> Launch:
        """Give each SM in `order` a turn of roughly `turn_ns`, in one launch."""
        gpu = self._gpu
        turn_of_sm = np.full(self.sms.max() + 1, -1, np.int32)
        turn_of_sm[order] = np.arange(len(order))
        schedule = gpu.cupy.asarray(turn_of_sm)
        state = gpu.zeroed_structs(1, _TURN_STATE)
        records = gpu.zeroed_structs(len(order), TURN_RECORD)
        sm_of_block = gpu.cupy.zeros(len(self.sms), np.uint32)
        pointers = [array.data.ptr for array in (schedule, state, records, sm_of_block)]
        turns = np.array([(*pointers, _TIMEOUT_NS, len(turn_of_sm), int(turn_ns))], _TURNS)

        seconds = gpu.seconds(lambda: self._launch(turns, *arguments))

        if state.get().view(_TURN_STATE)["timed_out"][0] and not np.any(records.get()):
            raise MeasurementError("no SM got its turn in time. Is another process using the GPU?")
        result = records.get().view(TURN_RECORD)
        if not np.array_equal(np.sort(sm_of_block.get()), self.sms):
            result = np.zeros_like(result)  # Two blocks shared an SM, so no turn counts.
        return Launch(result, seconds)
