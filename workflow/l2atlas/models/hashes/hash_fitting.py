"""Finding a slice hash, with its block size, modulus and masks, in whole pages of labelled lines.

Under such a hash, every aligned block is one of `modulus` patterns with its offsets XORed by a
constant; the patterns follow each other in a cycle; and the constant is linear in the offset.
"""

from dataclasses import dataclass, replace

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import NotSupportedError
from l2atlas.models.hashes import gf2
from l2atlas.models.hashes.slice_hash import SliceHash, count_pairs
from l2atlas.sizes import LINE_BYTES

MIN_AGREEMENT = 0.96  # About 1% of the timed labels are wrong on Hopper.

_ALIKE = 0.8  # Two copies of a pattern share this many labels; other blocks on Hopper share 0.5.
_SCREENED = 64  # This many labels are compared first, which rules out most candidates.
_MIN_LINES_PER_ENTRY = 16  # On average. A larger table would learn the labels by heart.
_MAX_BLOCKS = 4096  # Equations from this many blocks are plenty to solve for the masks.


@dataclass(frozen=True)
class HashFit:
    hash: SliceHash
    agreement: float  # With the labels that it was fitted on.


def fit_hash(labels: Ints) -> HashFit:
    """The hash with the smallest block that explains `labels`, which is [page, line].

    The pages need not be neighbours, and a few labels may be wrong.
    """
    if np.bincount(labels.ravel()).max() > _ALIKE * labels.size:
        raise NotSupportedError("timing tells no slices apart, so there is no hash to find")
    rng = np.random.default_rng(0)
    invariant = _invariant_xors(labels, rng)
    closest = 0.0
    for block_bits in range(labels.shape[1].bit_length() - 1):
        if form := _form(labels, invariant, block_bits, rng):
            fit = _fill_table(*form, labels)
            if fit.agreement >= MIN_AGREEMENT:
                return fit
            closest = max(closest, fit.agreement)
    raise NotSupportedError(
        f"no hash of parities, a modulus and a table fits the slices of {len(labels)} pages: "
        + (
            f"the closest explains {closest:.1%} of their lines"
            if closest
            else "at no block size do their blocks repeat in a cycle"
        )
    )


def _invariant_xors(labels: Ints, rng: np.random.Generator) -> list[int]:
    """A reduced basis of the XORs of a line's number that leave its slice as it is."""
    pages, lines = (rng.integers(size, size=(_SCREENED, 1)) for size in labels.shape)
    xors = np.arange(labels.shape[1])
    kept = np.mean(labels[pages, lines ^ xors] == labels[pages, lines], axis=0)
    basis: list[int] = []
    for xor in np.flatnonzero(kept >= _ALIKE).tolist():
        if (new := gf2.reduce(xor, basis)) and np.mean(labels[:, xors ^ new] == labels) >= _ALIKE:
            basis.append(new)
    return basis


def _form(
    labels: Ints, invariant: list[int], block_bits: int, rng: np.random.Generator
) -> tuple[SliceHash, Ints] | None:
    """A hash with an empty table and each page's key, if blocks of this many lines form a cycle."""
    invariant = [xor for xor in invariant if xor >> block_bits == 0]
    # Lines that differ by such an XOR form a class. The rank of its lowest line is its column.
    lowest = np.arange(1 << block_bits)
    for xor in invariant:
        lowest = np.minimum(lowest, lowest ^ xor)
    distinct, column_of_line = np.unique(lowest, return_inverse=True)
    blocks = labels.reshape(len(labels), -1, 1 << block_bits)[..., distinct]
    cycle = _follow_cycle(blocks, labels.size // _MIN_LINES_PER_ENTRY // len(distinct), rng)
    if cycle is None:
        return None
    modulus, rows, flips = cycle

    # flips[page, block] = page's flip ^ row's constant ^ a constant for each set bit of `block`.
    high_bits = blocks.shape[1].bit_length() - 1
    found = rng.permutation(np.argwhere(rows >= 0))[:_MAX_BLOCKS].tolist()
    first_page = high_bits + modulus
    constants = gf2.solve(
        (
            (b | 1 << high_bits + int(rows[p, b]) | 1 << first_page + p, int(flips[p, b]))
            for p, b in found
        ),
        first_page + len(labels),
    )
    column_of_bit = [*column_of_line[1 << np.arange(block_bits)].tolist(), *constants[:high_bits]]
    masks = tuple(
        sum((column >> i & 1) * LINE_BYTES << bit for bit, column in enumerate(column_of_bit))
        for i in range(len(distinct).bit_length() - 1)
    )
    seen = (rows >= 0).argmax(axis=1)
    rotations = (rows[np.arange(len(rows)), seen] - seen) % modulus
    shift = (LINE_BYTES << block_bits).bit_length() - 1
    table = np.zeros((modulus, len(distinct)), np.uint16)
    empty = SliceHash(labels.shape[1] * LINE_BYTES, shift, masks, table)
    return empty, rotations * len(distinct) + constants[first_page:]


def _follow_cycle(
    blocks: Ints, largest_modulus: int, rng: np.random.Generator
) -> tuple[int, Ints, Ints] | None:
    """The length of the cycle, and the pattern (or -1) and XOR of each of [page, block].

    The first block must recur, and the blocks after the copies of a pattern must be alike too.
    """
    rows, flips = np.full(blocks.shape[:2], -1), np.zeros(blocks.shape[:2], np.int64)
    expected = np.zeros(rows.shape, np.bool_)
    expected[0, 0] = True
    for row in range(largest_modulus):
        waiting = rows < 0
        alike, flip = _copies(blocks[expected & waiting][0], blocks[waiting], rng)
        rows[waiting], flips[waiting] = np.where(alike, row, -1), flip
        if np.mean(rows[expected] == row) < _ALIKE or np.sum(rows == 0) == 1:
            return None
        expected[:, 0], expected[:, 1:] = False, rows[:, :-1] == row
        if not expected.any():
            return None
        if np.mean(rows[expected] == 0) >= _ALIKE:
            return row + 1, rows, flips
        if np.mean(rows[expected] < 0) < _ALIKE:
            return None
    return None


def _copies(pattern: Ints, blocks: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Which of [block, column] are `pattern` with its columns XORed, and by what."""
    columns = np.arange(len(pattern))
    hits = np.zeros(blocks.shape, np.uint8)
    for column in rng.permutation(columns)[:_SCREENED]:
        hits += blocks[:, column, None] == pattern[columns ^ column]
    flips = hits.argmax(axis=1)
    return np.mean(blocks == pattern[columns ^ flips[:, None]], axis=1) >= _ALIKE, flips


def _fill_table(empty: SliceHash, keys: Ints, labels: Ints) -> HashFit:
    """Each entry takes the label of most of its lines."""
    entries = empty.entries(keys[:, None], np.arange(0, empty.page_bytes, LINE_BYTES))
    votes = count_pairs(entries, labels, (empty.table.size, int(labels.max()) + 1))
    table = votes.argmax(axis=1).astype(np.uint16).reshape(empty.table.shape)
    return HashFit(replace(empty, table=table), float(votes.max(axis=1).sum() / labels.size))
