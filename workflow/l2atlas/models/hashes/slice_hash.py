"""The function from a byte's offset in its page to its slice.

    row    = (rotation + (offset >> block_shift)) % modulus
    column = flip ^ sum(parity(offset & masks[i]) << i)
    slice  = table[row][column]

The physical address of a page is hidden, and enters only through its key: rotation and flip.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import InputError
from l2atlas.models.hashes.address_hash import parity
from l2atlas.sizes import LINE_BYTES


@dataclass(frozen=True, eq=False)
class SliceHash:
    """A key is one integer here: rotation * columns + flip."""

    page_bytes: int
    block_shift: int
    masks: tuple[int, ...]
    table: Ints  # [modulus, 2 ** len(masks)], uint16.

    @property
    def modulus(self) -> int:
        return len(self.table)

    @property
    def columns(self) -> int:
        return 1 << len(self.masks)

    @property
    def slice_count(self) -> int:
        return int(self.table.max()) + 1

    def entries(self, keys: Ints, offsets: Ints) -> Ints:
        """Places in the flattened table; the keys and the offsets within pages broadcast."""
        rotation, flip = np.divmod(keys, self.columns)
        rows = (rotation + (offsets >> self.block_shift)) % self.modulus
        return np.asarray(rows * self.columns + (flip ^ self._columns_of(offsets)))

    def slices(self, keys: Ints, offsets: Ints) -> Ints:
        return self.table.ravel()[self.entries(keys, offsets)]

    def under_every_key(self, offsets: Ints) -> Ints:
        """The slice at [offset, key]."""
        rows = (np.arange(self.modulus) + (offsets >> self.block_shift)[:, None]) % self.modulus
        columns = np.arange(self.columns) ^ self._columns_of(offsets)[:, None]
        return np.asarray(self.table[rows[:, :, None], columns[:, None]]).reshape(len(offsets), -1)

    def whole_pages(self, keys: Ints) -> Ints:
        """[page, line]: the same as `slices` for all lines, but several times faster."""
        offsets = np.arange(0, self.page_bytes, LINE_BYTES)
        blocks, flips = np.arange(self.page_bytes >> self.block_shift), np.arange(self.columns)
        places = (offsets >> self.block_shift) * self.columns + self._columns_of(offsets)
        found = np.empty((len(keys), len(offsets)), np.uint16)
        for page, rotation, flip in zip(found, *np.divmod(keys, self.columns), strict=True):
            rows = self.table[(rotation + blocks) % self.modulus]
            rows.take(flips ^ flip, axis=1).take(places, out=page, mode="clip")
        return found

    def renamed(self, names: Ints) -> Self:
        """With slice `s` called `names[s]`."""
        return replace(self, table=names.astype(np.uint16)[self.table])

    def to_plain(self) -> dict[str, Any]:
        return {
            "page_bytes": self.page_bytes,
            "block_shift": self.block_shift,
            "modulus": self.modulus,
            "masks": list(self.masks),
            "table": self.table.tolist(),
        }

    @classmethod
    def from_plain(cls, plain: Any) -> Self:
        try:
            page_bytes, shift = int(plain["page_bytes"]), int(plain["block_shift"])
            masks = tuple(int(mask) for mask in plain["masks"])
            table = np.array(plain["table"], np.uint16)
            shaped = table.shape == (plain["modulus"], 1 << len(masks))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"this is not a slice hash: {error!r}") from error
        in_page = 0 <= shift < page_bytes.bit_length() and all(0 < m < page_bytes for m in masks)
        if not (shaped and in_page):
            raise InputError("this is not a slice hash: its table, masks and page do not agree")
        return cls(page_bytes, shift, masks, table)

    def _columns_of(self, offsets: Ints) -> Ints:
        columns = np.zeros(np.shape(offsets), np.int64)
        for bit, mask in enumerate(self.masks):
            columns |= parity(offsets, mask) << bit
        return columns


def count_pairs(first: Ints, second: Ints, shape: tuple[int, int]) -> Ints:
    """How often each value of `first` stands beside each value of `second`."""
    cells = first.astype(np.int64).ravel() * shape[1] + second.ravel()
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
