"""Launching the kernels of l2atlas_partition_probe.cuh, which time words and judge the times."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Ints
from l2atlas.errors import MeasurementError
from l2atlas.gpu.compiler import import_cupy
from l2atlas.gpu.context import DeviceArray, Gpu, open_gpu
from l2atlas.sizes import LINE_BYTES

KERNELS = "partitions.cu"

# These mirror the headers.
MAX_SMS, _DIE_WORDS, _SAMPLES, _ROUNDS, _BLOCKS_PER_SM = 256, 128, 512, 64, 4
FLIPS_BY_VALUE = 64  # `Partitions` holds the flips of this many pages, and points to the rest.
_DISTURBED = 0
_REASONS = {
    1: None,
    2: "every SM is about as far from every address, so L2 acts as one partition",
    3: "no parity of address bits explains which partition an address is in",
}
PARTITIONS = np.dtype(
    [(name, "u8") for name in ("flips", "first_flips", "first_page")]
    + [(name, "u4") for name in ("last_page", "page_shift", "mask", "run_bytes")]
    + [("sms", "u4", 2), ("sm_bits", "u4", MAX_SMS // 32)],
    align=True,
)
_DIE = np.dtype(
    [("page", PARTITIONS), ("verdict", "u4"), ("seen", "u4", MAX_SMS // 32)], align=True
)
_DIE_TIMES_BYTES = _DIE.itemsize + MAX_SMS * _DIE_WORDS * 2 * 4
_WORDS = np.dtype(
    [("begin", "u8"), ("end", "u8"), ("first_page", "u8"), ("pages", "u4"), ("samples", "u4")]
)
_TALLY_BYTES = 16  # A Tally, padded so that the flips can follow it.
_JUDGES = 256  # Threads a block.
_ZERO = np.uint32(0)
_ADVICE = "Map while nothing else runs on the GPU, in a context that has all of its SMs."


@dataclass(frozen=True, eq=False)
class DiePartitions:
    """What holds for every allocation on a die."""

    gpu: Gpu
    page: NDArray[Any]  # The `Partitions` of a page in `scratch`.
    scratch: DeviceArray
    sms: Ints  # Each %smid.
    reason: str | None  # Why there are no partitions to use.

    @property
    def run_bytes(self) -> int:
        return int(self.page["run_bytes"][0])

    @property
    def fewest_sms(self) -> int:
        """In the partition that has fewer; all of them if there is only one."""
        counts = self.page["sms"]
        return int(counts[counts > 0].min())


@dataclass(frozen=True, eq=False)
class PagePartitions:
    """What holds for one allocation."""

    struct: NDArray[Any]  # Its `Partitions`.
    flips: Ints  # 0 or 1 for each page.


@cache
def find_die_partitions(device: int) -> DiePartitions:
    """Once per process. The device must be current."""
    gpu = open_gpu(device)
    scratch = lasting_array(np.zeros(2 * gpu.page_bytes, np.uint8))
    page = np.uint64(scratch.data.ptr + -scratch.data.ptr % gpu.page_bytes)
    shift, sms = np.uint32(gpu.page_bytes.bit_length() - 1), gpu.device.sms
    times = gpu.cupy.zeros(_DIE_TIMES_BYTES, np.uint8)
    time_die, judge_die = (gpu.kernel(KERNELS, name) for name in ("time_die", "judge_die"))
    for turn in range(_ROUNDS):
        time_die(_BLOCKS_PER_SM * sms, 1, times, page, shift, np.uint32(turn), _ZERO)
        judge_die(1, 1, times, page, shift, np.uint32(sms))
        found = times[: _DIE.itemsize].get().view(_DIE)
        met = np.flatnonzero(bits(found["seen"]))
        if (verdict := int(found["verdict"][0])) != _DISTURBED:
            return DiePartitions(gpu, found["page"].copy(), scratch, met, _REASONS[verdict])
    cause = (
        f"only {len(met)} of the GPU's {sms} SMs could be timed"
        if len(met) < sms
        else "the times are too unsteady to show partitions"
    )
    raise MeasurementError(f"{cause}. {_ADVICE}")


def find_page_partitions(die: DiePartitions, pointer: int, size: int) -> PagePartitions:
    gpu = die.gpu
    first_page = pointer - pointer % gpu.page_bytes
    pages = (pointer + size - 1 - first_page) // gpu.page_bytes + 1
    flip_bytes = -(-pages // 64) * 8
    flips = np.zeros(flip_bytes, np.uint8)
    if not die.reason:
        samples = min(_SAMPLES, size // LINE_BYTES)
        words = np.array([(pointer, pointer + size, first_page, pages, samples)], _WORDS)
        flips[:] = _time_flips(die, words, 2 * pages + samples + _DIE_WORDS, flip_bytes)
    struct = die.page.copy()
    struct["first_flips"] = flips.view(np.uint64)[0]
    struct["first_page"], struct["last_page"] = first_page, pages - 1
    if pages > FLIPS_BY_VALUE:
        struct["flips"] = lasting_constant(gpu.device.index, flips.tobytes()).data.ptr
    return PagePartitions(struct, bits(flips)[:pages])


def lasting_array(contents: NDArray[Any]) -> DeviceArray:
    """A copy outside CuPy's pool, where a small array can keep a huge freed block allocated."""
    cupy = import_cupy()
    memory = cupy.cuda.MemoryPointer(cupy.cuda.Memory(contents.nbytes), 0)
    array = cupy.ndarray(contents.size, contents.dtype, memory)
    array.set(contents)
    cupy.cuda.get_current_stream().synchronize()
    return array


@cache
def lasting_constant(device: int, contents: bytes) -> DeviceArray:
    """It is never freed, since a graph may outlive the map. The device must be current."""
    return lasting_array(np.frombuffer(contents, np.uint8))


def bits(words: NDArray[Any]) -> Ints:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), bitorder="little")


def _time_flips(die: DiePartitions, words: NDArray[Any], count: int, flip_bytes: int) -> Any:
    gpu = die.gpu
    times = gpu.cupy.zeros((count, 2), np.uint32)
    time_pages, judge_pages = (gpu.kernel(KERNELS, name) for name in ("time_pages", "judge_pages"))
    for _ in range(_ROUNDS):
        tally = gpu.cupy.zeros(_TALLY_BYTES + flip_bytes, np.uint8)
        flips = tally[_TALLY_BYTES:]
        time_pages(_BLOCKS_PER_SM * gpu.device.sms, 1, die.page, words, times, tally, _ZERO)
        judge_pages(-(-count // _JUDGES), _JUDGES, die.page, words, times, tally, flips)
        judged = tally.get()
        if not (misfits := int(judged.view(np.uint32)[2])):
            return judged[_TALLY_BYTES:]
    raise MeasurementError(
        f"{misfits} of {count} timed words fit no map of the array's partitions. {_ADVICE}"
    )
