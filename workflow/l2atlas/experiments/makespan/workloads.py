"""Tasks of dependent operations in a mapped buffer, and the answers that the CPU expects."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.gpu.buffers import WORD_BYTES, ChainBuffer
from l2atlas.placement import LINE_BYTES, Layout

_SPARE_WORDS = 2 * WORD_BYTES  # A moved copy goes after the line's pointer and payload.


@dataclass(frozen=True)
class Workload:
    buffer: ChainBuffer
    starts: Ints  # Each task's first offset.
    ends: Ints  # The offset whose payload is its answer.
    working_set: int

    def answers(self) -> Ints:
        return self.buffer.addresses(self.ends + 1)


def one_line_each(buffer: ChainBuffer, lines: Ints, tasks: int) -> Workload:
    """Each task stays on one line. If there are more tasks than lines, they share them."""
    _write(buffer, lines, lines, lines)
    starts = np.resize(lines, tasks)
    return Workload(buffer, starts, starts, LINE_BYTES * len(lines))


def moved_to(workload: Workload, lines: Ints) -> Workload:
    """A copy of a one-line workload on other lines. Its answers are the same."""
    copies = lines + _SPARE_WORDS
    _write(workload.buffer, copies, copies, workload.ends)
    return Workload(workload.buffer, copies, workload.ends, workload.working_set)


def rings(
    buffer: ChainBuffer, layout: Layout, size: int, tasks: int, steps: int, rng: np.random.Generator
) -> Workload:
    """The lines of each slice form a ring in random order, and each task walks a part of one."""
    lines = rng.permutation(size // LINE_BYTES) * LINE_BYTES
    slices = layout.slices_of(lines)
    order = np.argsort(slices, kind="stable")
    lines, slices = lines[order], slices[order]
    lengths = np.bincount(slices)
    first = np.cumsum(lengths) - lengths

    def after(places: Ints, hops: int) -> Ints:
        ring = slices[places]
        return np.asarray(lines[first[ring] + (places - first[ring] + hops) % lengths[ring]])

    _write(buffer, lines, after(np.arange(len(lines)), 1), lines)
    starts = rng.integers(len(lines), size=tasks)
    return Workload(buffer, lines[starts], after(starts, steps - 1), LINE_BYTES * len(lines))


def _write(buffer: ChainBuffer, offsets: Ints, targets: Ints, ends: Ints) -> None:
    """A pointer, and after it a payload that names the line `ends` and is no valid pointer."""
    buffer.link(offsets, targets)
    buffer.link(offsets + WORD_BYTES, ends + 1)
