"""Page-aligned device memory that holds pointer chains."""

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import ConfigError
from l2atlas.gpu.context import Gpu

WORD_BYTES = 8


class ChainBuffer:
    """`size` bytes from a page boundary. Offsets are in bytes, and multiples of a word."""

    def __init__(self, gpu: Gpu, size: int) -> None:
        self._cupy = gpu.cupy
        self.size = size
        allocation = gpu.cupy.zeros((size + gpu.page_bytes) // WORD_BYTES, np.uint64)
        first = -allocation.data.ptr % gpu.page_bytes // WORD_BYTES
        self.words = allocation[first : first + size // WORD_BYTES]

    def addresses(self, offsets: Ints) -> Ints:
        return np.uint64(self.words.data.ptr) + np.asarray(offsets).astype(np.uint64)

    def link(self, offsets: Ints, targets: Ints) -> None:
        """Make the word at each offset point to its target; equal arrays give self-pointers."""
        words = self._cupy.asarray(offsets // WORD_BYTES)
        self.words[words] = self._cupy.asarray(self.addresses(targets))


def random_lines(rng: np.random.Generator, count: int, span: int, spacing: int) -> Ints:
    """`count` distinct multiples of `spacing` below `span`, in random order."""
    if count > span // spacing:
        raise ConfigError(f"lines: {span} bytes do not hold {count} lines of {spacing} bytes")
    return rng.choice(span // spacing, count, replace=False) * spacing
