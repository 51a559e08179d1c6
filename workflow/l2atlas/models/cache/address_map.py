"""Where each address of a run of consecutive pages lies in L2."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit

from l2atlas.arrays import Ints
from l2atlas.models.cache.set_hash import Layout, PageKeys, SetHash, parities
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.sizes import LINE_BYTES


class Places(NamedTuple):
    """Sets are numbered through the whole cache here: slice * sets + set."""

    partition: Ints
    home: Ints
    copy: Ints


@dataclass(frozen=True, eq=False)
class AddressMap:
    """The pages are those of one measured buffer. Past its end, their keys repeat."""

    hash: SetHash
    keys: PageKeys
    partition_of_slice: Ints
    partner: Ints  # The slice that holds the copies of each slice's lines.

    @property
    def sets(self) -> int:
        return self.hash.layout.sets

    @property
    def pair_of_slice(self) -> Ints:
        """The same number, from 0, for a slice and its partner."""
        lower = np.minimum(self.partner, np.arange(len(self.partner)))
        return np.unique(lower, return_inverse=True)[1]

    def places(self, addresses: Ints) -> Places:
        layout, slices = self.hash.layout, self.hash.layout.slices
        # Everything that depends only on the block, the cell or the line in a page is tabulated.
        blocks = self.keys.starts[:, None] + np.arange(layout.page_blocks)
        turns, rows = np.divmod(blocks, layout.rows)
        by_block = np.stack(
            [turns * layout.span, rows * slices.columns + self.keys.flips[:, None]], -1
        )
        homes = np.resize(slices.table, layout.rows * slices.columns).astype(np.int64)
        first_sets = homes * self.sets, self.partner[homes] * self.sets
        places = self.hash.place[[0, -1]].reshape(2, -1)
        by_cell = np.stack([self.partition_of_slice[homes], *first_sets, *places], -1)
        offsets = np.arange(0, slices.page_bytes, LINE_BYTES)
        by_line = np.stack(
            [parities(offsets, masks) for masks in (slices.masks, self.hash.masks)], -1
        )
        tables = (table.astype(np.uint32) for table in (by_block, by_cell, by_line, self.keys.xors))
        shifts = (
            size.bit_length() - 1 for size in (len(offsets), layout.block_lines, layout.chunk)
        )
        return Places(*_locate(addresses // LINE_BYTES, *tables, tuple(shifts), self.sets))

    def to_plain(self) -> dict[str, Any]:
        layout = self.hash.layout
        return {
            "slice_hash": layout.slices.to_plain(),
            "set_hash": {
                "sets": layout.sets,
                "chunk": layout.chunk,
                "span": layout.span,
                "masks": list(self.hash.masks),
                "place": self.hash.place.tolist(),
            },
            "keys": {name: values.tolist() for name, values in self.keys._asdict().items()},
            "partition_of_slice": self.partition_of_slice.tolist(),
            "partner": self.partner.tolist(),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        sets = plain["set_hash"]
        layout = Layout(SliceHash.from_plain(plain["slice_hash"]), sets["sets"])
        return cls(
            SetHash(layout, tuple(sets["masks"]), np.array(sets["place"])),
            PageKeys(*(np.array(plain["keys"][name]) for name in PageKeys._fields)),
            np.array(plain["partition_of_slice"]),
            np.array(plain["partner"]),
        )


@njit(cache=True)  # type: ignore[untyped-decorator]
def _locate(
    lines: Ints,
    by_block: Ints,
    by_cell: Ints,
    by_line: Ints,
    xors: Ints,
    shifts: tuple[int, ...],
    sets: int,
) -> Ints:
    """The equations of set_hash.py."""
    page_shift, block_shift, chunk_shift = shifts
    found = np.empty((3, len(lines)), np.int32)
    for i, number in enumerate(lines):
        page, line = (number >> page_shift) % len(xors), number & len(by_line) - 1
        block = line >> block_shift
        cell = by_block[page, block, 1] ^ by_line[line, 0]
        found[0, i] = by_cell[cell, 0]
        for level in range(2):
            index = by_block[page, block, 0] + by_cell[cell, 3 + level]
            xor = (
                xors[page, np.uint32(index >> chunk_shift) % np.uint32(xors.shape[1])]
                ^ by_line[line, 1]
            )
            found[1 + level, i] = by_cell[cell, 1 + level] + np.uint32(index ^ xor) % np.uint32(
                sets
            )
    return found
