"""Which slice each line of a buffer is in, and how far each slice is from each SM."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.gpu.compiler import import_cupy
from l2atlas.latency_map import Operation
from l2atlas.models.scheduling.assignment import deal_slices
from l2atlas.sizes import LINE_BYTES as LINE_BYTES


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """The host's side of a map. Offsets are in bytes from the start of the buffer."""

    sms: Ints  # The %smid of each row of `cycles`.
    cycles: dict[str, Floats]  # For "load" and "atomic": [sm, slice].
    partition_of_sm: Ints
    partition_of_slice: Ints
    slice_of_line: Ints
    size: int
    lead: int  # Bytes of the first line that come before the buffer.
    device: int
    l2_bytes: int
    sm_mhz: float
    seconds: float  # What mapping took.

    def __repr__(self) -> str:
        return (
            f"<map of {self.size} bytes on device {self.device}: "
            f"{len(self.sms)} SMs x {len(self.partition_of_slice)} slices>"
        )

    def latency(self, op: Operation) -> Floats:
        """Cycles per operation, [sm, slice]."""
        if op not in self.cycles:
            raise InputError(f"op must be 'load' or 'atomic', not {op!r}")
        return self.cycles[op]

    def slices_of(self, offsets: ArrayLike) -> Ints:
        """The slice that holds each byte offset."""
        return self.slice_of_line[self.line_of(offsets)]

    def line_of(self, offsets: ArrayLike) -> Ints:
        """The place of each byte offset in `slice_of_line`."""
        wanted = checked_offsets(on_host(offsets), self.size)
        return (wanted.astype(np.int64) + self.lead) // LINE_BYTES

    def lines(self) -> Ints:
        """The offset of each line that lies wholly in the buffer."""
        return np.arange(-self.lead % LINE_BYTES, self.size - LINE_BYTES + 1, LINE_BYTES)

    def lines_near(self, sm: int, count: int, op: Operation = "load") -> Ints:
        """The offsets of the `count` lines nearest to the SM with this %smid, nearest first."""
        if sm not in self.sms:
            raise InputError(f"this GPU has no SM {sm}; `sms` lists them")
        lines = self._at_least(count)
        cycles = self.latency(op)[np.searchsorted(self.sms, sm)]
        rank = np.argsort(np.argsort(cycles)).astype(np.uint16)
        return lines[np.argsort(rank[self.slices_of(lines)], kind="stable")[:count]]

    def deal_lines(self, count: int, op: Operation = "load") -> Ints:
        """[sm, count]: lines near each of `sms`, with none given twice."""
        lines = self._at_least(count * len(self.sms))
        cycles, slices = self.latency(op), self.slices_of(lines)
        supply = np.bincount(slices, minlength=cycles.shape[1])
        taken = deal_slices(cycles, supply, count)
        starts = np.cumsum(supply) - supply + np.cumsum(taken, axis=0) - taken
        runs = taken.ravel()
        picks = np.repeat(starts.ravel() - (np.cumsum(runs) - runs), runs) + np.arange(runs.sum())
        by_slice: Ints = lines[np.argsort(slices, kind="stable")]
        return np.reshape(by_slice[picks], (len(self.sms), count))

    def _at_least(self, count: int) -> Ints:
        lines = self.lines()
        if not 0 <= count <= len(lines):
            raise InputError(f"{count} lines were asked for; the buffer has {len(lines)}")
        return lines


def checked_offsets(offsets: NDArray[Any], size: int) -> NDArray[Any]:
    """Refuse offsets outside the buffer. They may be a NumPy or a CuPy array."""
    if offsets.size and offsets.dtype.kind not in "iu":
        raise InputError(f"offsets must be integers, not {offsets.dtype}")
    if offsets.size and not 0 <= int(offsets.min()) <= int(offsets.max()) < size:
        raise InputError(f"offsets must lie within the buffer's {size} bytes")
    return offsets


def on_host(values: Any) -> NDArray[Any]:
    """A NumPy array of anything array-like, also if it is on a GPU."""
    if hasattr(values, "detach"):  # PyTorch, some of whose floats NumPy lacks.
        values = values.detach().cpu()
        return np.asarray(values.double() if values.is_floating_point() else values)
    if hasattr(values, "__cuda_array_interface__"):
        return np.asarray(import_cupy().asarray(values).get())
    return np.asarray(values)
