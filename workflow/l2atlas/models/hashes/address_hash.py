"""The address bits whose parity picks a line's partition."""

import numpy as np

from l2atlas.arrays import Ints, Mask


def parity(offsets: Ints, mask: int) -> Ints:
    return np.asarray(np.bitwise_count(offsets & mask) & 1, np.int64)


def solve_parity(offsets: Ints, homes: Ints) -> int:
    """The mask whose parity agrees best with `homes` (0 or 1), or with their opposite.

    An FFT with one axis for each bit (the Walsh-Hadamard transform) scores every mask at once.
    Unlike elimination over GF(2), this survives wrong labels. The offsets must lie in one page.
    """
    step = int(np.bitwise_or.reduce(offsets))
    step = max(step & -step, 1)
    index = offsets // step
    signs = np.zeros((2,) * max(int(index.max()).bit_length(), 1))
    signs.flat[index] = 1 - 2 * homes
    return int(np.abs(np.fft.fftn(signs)).argmax()) * step


def agrees(offsets: Ints, homes: Ints, mask: int) -> Mask:
    """Whether the mask predicts each line of a page after the first.

    The bits above the page are unknown and may swap all homes, so the first line fixes that.
    """
    flipped = parity(offsets, mask) ^ homes
    return np.asarray(flipped[1:] == flipped[0])
