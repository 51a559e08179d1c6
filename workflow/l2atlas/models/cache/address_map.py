"""Where each address of a run of consecutive pages lies in L2."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit

from l2atlas.arrays import Ints
from l2atlas.models.cache.directory import Directory
from l2atlas.models.cache.set_hash import Layout, PageKeys, SetHash, parities
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.sizes import LINE_BYTES


class Places(NamedTuple):
    """Sets are numbered through the whole cache here: slice * sets + set."""

    partition: Ints
    home: Ints
    copy: Ints
    directory_set: Ints  # Also numbered through the whole cache.
    entry: Ints  # Lines of one directory set that have the same number share an entry.
    first_of_entry: Ints  # 1 for the line with the entry's lowest address.

    @classmethod
    def without_directory(cls, partition: Ints, home: Ints, copy: Ints) -> Self:
        return cls(partition, home, copy, 0 * home, 0 * home, 0 * home)


@dataclass(frozen=True, eq=False)
class AddressMap:
    """The pages are those of one measured buffer. Past its end, their keys repeat."""

    hash: SetHash
    keys: PageKeys
    partition_of_slice: Ints
    partner: Ints  # The slice that holds the copies of each slice's lines.
    directory: Directory | None = None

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
        directory = self.directory or Directory(0, 0, 0, 0 * self.keys.xors)
        first_listing = homes * (directory.keys.max() // layout.chunk + 1) * layout.chunk
        by_cell = np.stack(
            [self.partition_of_slice[homes], *first_sets, *places, first_listing], -1
        )
        offsets = np.arange(0, slices.page_bytes, LINE_BYTES)
        by_line = np.stack(
            [parities(offsets, masks) for masks in (slices.masks, self.hash.masks)], -1
        )
        by_piece = np.stack([self.keys.xors, directory.keys], -1)
        tables = (table.astype(np.uint32) for table in (by_block, by_cell, by_line, by_piece))
        shifts = (
            size.bit_length() - 1 for size in (len(offsets), layout.block_lines, layout.chunk)
        )
        lines = addresses // LINE_BYTES
        return Places(*_locate(lines, *tables, tuple(shifts), self.sets, directory.mask))

    def pieces_and_indices(self, lines: Ints) -> tuple[Ints, Ints]:
        """Each line's place in the flattened keys, and its index in its chunk before any key."""
        layout, (pages, chunks) = self.hash.layout, self.keys.xors.shape
        page, offsets = np.divmod(lines * LINE_BYTES, layout.slices.page_bytes)
        page %= pages
        turns, rows, columns = layout.cells(self.keys.starts[page], self.keys.flips[page], offsets)
        chunk, index = np.divmod(
            turns * layout.span + self.hash.place[0, rows, columns], layout.chunk
        )
        return page * chunks + chunk % chunks, index ^ parities(offsets, self.hash.masks)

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
            "directory": self.directory
            and self.directory._asdict() | {"keys": self.directory.keys.tolist()},
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        sets, directory = plain["set_hash"], plain.get("directory")
        layout = Layout(SliceHash.from_plain(plain["slice_hash"]), sets["sets"])
        return cls(
            SetHash(layout, tuple(sets["masks"]), np.array(sets["place"])),
            PageKeys(*(np.array(plain["keys"][name]) for name in PageKeys._fields)),
            np.array(plain["partition_of_slice"]),
            np.array(plain["partner"]),
            directory and Directory(**directory | {"keys": np.array(directory["keys"])}),
        )


@njit(cache=True)  # type: ignore[untyped-decorator]
def _locate(
    lines: Ints,
    by_block: Ints,
    by_cell: Ints,
    by_line: Ints,
    by_piece: Ints,
    shifts: tuple[int, ...],
    sets: int,
    directory_mask: int,
) -> Ints:
    """The equations of set_hash.py and directory.py."""
    page_shift, block_shift, chunk_shift = shifts
    pages, chunks = by_piece.shape[:2]
    found = np.empty((6, len(lines)), np.int32)
    for i, number in enumerate(lines):
        page, line = (number >> page_shift) % pages, number & len(by_line) - 1
        block = line >> block_shift
        cell = by_block[page, block, 1] ^ by_line[line, 0]
        found[0, i] = by_cell[cell, 0]
        for level in (1, 0):
            index = by_block[page, block, 0] + by_cell[cell, 3 + level] ^ by_line[line, 1]
            chunk = np.uint32(index >> chunk_shift) % np.uint32(chunks)
            in_slice = np.uint32(index ^ by_piece[page, chunk, 0]) % np.uint32(sets)
            found[1 + level, i] = by_cell[cell, 1 + level] + in_slice
        found[3, i] = by_cell[cell, 5] + (index & directory_mask ^ by_piece[page, chunk, 1])
        found[4, i] = (number >> page_shift) * chunks + chunk
        found[5, i] = by_line[line, 1] & ~directory_mask == 0
    return found
