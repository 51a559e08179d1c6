"""The true SM clock, from the cycle counter against the nanosecond timer."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import MeasurementError
from l2atlas.gpu.context import Gpu
from l2atlas.progress import say

# Mirrors TurnRecord in kernels/turns.cuh.
TURN_RECORD = np.dtype([("cycles", "u8"), ("ns", "u8"), ("sm_before", "u4"), ("sm_after", "u4")])

# A spin is much shorter than a display's frame, so most spins of a reading are not interrupted.
_SPIN_CYCLES, _SPINS_PER_READING = 4_000_000, 5
_STEADY_READINGS = 10
_MAX_READINGS = 1000


def megahertz(records: NDArray[Any]) -> Floats:
    return np.asarray(1e3 * records["cycles"] / np.maximum(records["ns"], 1))


def spin(gpu: Gpu, cycles: int) -> NDArray[Any]:
    """Occupy every SM for `cycles`, and return a TURN_RECORD for each."""
    records = gpu.zeroed_structs(gpu.device.sms, TURN_RECORD)
    gpu.kernel_per_sm("clock.cu", "spin")(np.uint32(cycles), records)
    return np.asarray(records.get().view(TURN_RECORD))


def sm_ids(gpu: Gpu) -> Ints:
    """Every %smid of the device, sorted. They need not be contiguous."""
    found = np.unique(spin(gpu, 100_000)["sm_before"]).astype(np.int64)
    if len(found) != gpu.device.sms:
        raise MeasurementError(
            f"blocks reached only {len(found)} of {gpu.device.sms} SMs. "
            "Is the GPU shared, for example through MPS?"
        )
    return found


def read_clocks(gpu: Gpu) -> tuple[Floats, float]:
    """Each SM's clock in MHz, in the order of %smid, and the seconds that the reading took."""
    spins = [spin(gpu, _SPIN_CYCLES) for _ in range(_SPINS_PER_READING)]
    records = np.sort(np.stack(spins), order="sm_before")
    return np.median(megahertz(records), axis=0), float(np.median(records["ns"].sum(axis=0))) / 1e9


def settle_clock(gpu: Gpu, tolerance: float) -> float:
    """Keep the GPU active until its clock has left the idle state and settled; return it in MHz."""
    readings: deque[float] = deque(maxlen=_STEADY_READINGS)
    for _ in range(_MAX_READINGS):
        readings.append(float(np.median(read_clocks(gpu)[0])))
        if len(readings) == _STEADY_READINGS and np.ptp(readings) <= tolerance * readings[-1]:
            break
    else:
        say("warning: the SM clock did not settle; turns at another clock will be repeated")
    return float(np.median(readings))
