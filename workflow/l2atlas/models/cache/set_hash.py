"""The function from a byte's offset in its page to its set within a slice.

    turn, row = divmod(start + (offset >> block_shift), rows)
    index     = turn * span + place[row][column]
    xor       = xors[index // chunk % len(xors)] ^ sum(parity(offset & masks[i]) << i)
    set       = (index ^ xor) % sets

`column` and `block_shift` are those of the slice hash, and `chunk` is the largest power of two that
is at most `sets`. The page's physical address enters only through its key: start, flip and xors.
"""

from dataclasses import dataclass
from math import ceil, lcm, prod
from typing import NamedTuple

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.models.hashes.address_hash import parity
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.sizes import LINE_BYTES

UNKNOWN = -1


class PageKeys(NamedTuple):
    starts: Ints
    flips: Ints
    xors: Ints  # [page, chunk of the page]


@dataclass(frozen=True, eq=False)
class Layout:
    """What follows from the slice hash and the number of sets alone."""

    slices: SliceHash
    sets: int

    @property
    def chunk(self) -> int:
        """So many consecutive lines of a slice never share a set."""
        return 1 << self.sets.bit_length() - 1

    @property
    def bank_sets(self) -> int:
        """The sets form an odd number of banks of this power of two."""
        return self.sets & -self.sets

    @property
    def banks(self) -> int:
        return self.sets // self.bank_sets

    @property
    def block_lines(self) -> int:
        return (1 << self.slices.block_shift) // LINE_BYTES

    @property
    def page_blocks(self) -> int:
        return self.slices.page_bytes >> self.slices.block_shift

    @property
    def chunk_blocks(self) -> float:
        """The blocks of memory that hold one chunk for every slice."""
        return self.chunk * self.slices.slice_count / self.block_lines

    @property
    def rows(self) -> int:
        """The blocks of one turn: whole cycles of the slice hash that hold whole chunks."""
        cycle = self.slices.modulus * self.block_lines
        return lcm(cycle, self.chunk * self.slices.slice_count) // self.block_lines

    @property
    def span(self) -> int:
        """The lines of one slice in one turn."""
        return self.rows * self.block_lines // self.slices.slice_count

    @property
    def page_chunks(self) -> int:
        """That a page can touch, given that a chunk's ends vary by a block between slices."""
        return ceil((self.page_blocks + 2) / self.chunk_blocks) + 1

    def cells(self, starts: Ints, flips: Ints, offsets: Ints) -> tuple[Ints, Ints, Ints]:
        """The turn, row and column of each offset."""
        turns, rows = np.divmod(starts + (offsets >> self.slices.block_shift), self.rows)
        return turns, rows, flips ^ parities(offsets, self.slices.masks)


@dataclass(frozen=True, eq=False)
class SetHash:
    layout: Layout
    masks: tuple[int, ...]
    # [level, row, column]. Level 0 is a line's home, and level 1 its copy in the other partition.
    place: Ints

    def find_keys(self, slice_keys: Ints, addresses: Ints, sets: Ints) -> tuple[PageKeys, float]:
        """For each page, the key that explains most of these home sets; and the share it does."""
        layout, count = self.layout, len(slice_keys)
        pages, offsets = np.divmod(addresses[sets != UNKNOWN], layout.slices.page_bytes)
        sets, offset_xors = sets[sets != UNKNOWN], parities(offsets, self.masks)
        rotations, flips = np.divmod(slice_keys, layout.slices.columns)
        # After as many turns as there are banks, the index is a multiple of `sets` further on.
        shifts = np.arange(0, layout.rows * layout.banks, layout.slices.modulus)
        # A shift moves the turn and the row, so the costly columns are found only once.
        first_turns, first_rows, columns = layout.cells(rotations[pages], flips[pages], offsets)
        blocks = first_turns * layout.rows + first_rows
        shape = count, layout.page_chunks, 2 * layout.chunk
        best_xors, explained = [], []
        for shift in shifts:
            turns, rows = np.divmod(blocks + shift, layout.rows)
            chunks, within = np.divmod(
                turns * layout.span + self.place[0, rows, columns], layout.chunk
            )
            seen = (sets - chunks * layout.chunk) % layout.sets
            voted_for = pages, chunks % layout.page_chunks, seen ^ within ^ offset_xors
            cells = np.ravel_multi_index(voted_for, shape)
            votes = np.bincount(cells, minlength=prod(shape)).reshape(shape)
            best_xors.append(votes[..., : layout.chunk].argmax(axis=2))
            explained.append(votes[..., : layout.chunk].max(axis=2).sum(axis=1))
        best = np.argmax(explained, axis=0)
        xors = np.array(best_xors)[best, np.arange(count)]
        share = np.max(explained, axis=0).sum() / len(sets)
        return PageKeys(rotations + shifts[best], flips, xors), float(share)


def parities(offsets: Ints, masks: tuple[int, ...]) -> Ints:
    """Bit i is the parity of the offset under mask i."""
    return sum((parity(offsets, mask) << bit for bit, mask in enumerate(masks)), 0 * offsets)
