"""The directory in which a slice lists those of its lines that the other partition has copied.

    directory_set = (index ^ sum(parity(offset & masks[i]) << i)) & mask ^ keys[page, chunk]

`index`, `masks` and a page's chunks are those of the set hash. The lines of a chunk that differ
only outside `mask` share an entry. A key's bits from `chunk` up choose a bank of sets.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, triu

from l2atlas.arrays import Ints
from l2atlas.errors import NotSupportedError
from l2atlas.models.cache.set_fitting import LEAST_AGREEMENT, majority, split_xor
from l2atlas.models.cache.set_hash import UNKNOWN

_PROPAGATIONS = 16


class Directory(NamedTuple):
    sets: int
    ways: int  # The entries that a set keeps.
    mask: int
    keys: Ints  # [page, chunk of the page]


def fit_directory(
    pieces: Ints, indices: Ints, groups: Ints, chunk: int, piece_count: int
) -> tuple[int, Ints]:
    """The mask, and each piece's key, from groups of lines that are known to share a set.

    A piece is a chunk's part in one page, and a line has an index in its chunk.
    """
    if not len(groups):
        raise NotSupportedError("they lose their copies, but not set by set")
    # Pieces that meet in a set share a bank. Label propagation outvotes the odd false group.
    banks: Ints = np.arange(piece_count)
    group_count = int(groups.max()) + 1
    members = coo_array((np.ones(len(pieces)), (pieces, groups))).tocsr()
    one, other = triu(members @ members.T, 1).nonzero()
    for _ in range(_PROPAGATIONS):
        banks = majority(np.r_[one, other], banks[np.r_[other, one]], piece_count)
    linked = banks[pieces] != UNKNOWN
    pieces, indices, groups = pieces[linked], indices[linked], groups[linked]
    agrees = banks[pieces] == majority(groups, banks[pieces], group_count)[groups]
    pieces, indices, groups = pieces[agrees], indices[agrees], groups[agrees]

    mask, keys = 0, np.zeros(piece_count, np.int64)
    keys[pieces] = chunk * np.unique(banks[pieces], return_inverse=True)[1]
    for bit in 1 << np.arange(chunk.bit_length() - 1):
        of_piece = np.maximum(split_xor(pieces, groups, indices & bit, piece_count), 0)
        of_set = of_piece[pieces] ^ indices & bit
        if np.mean(majority(groups, of_set, group_count)[groups] == of_set) >= LEAST_AGREEMENT:
            mask, keys = mask | int(bit), keys | of_piece
    if not mask or agrees.mean() < LEAST_AGREEMENT:
        raise NotSupportedError("they lose their copies in a way that no hash explains")
    return mask, keys
