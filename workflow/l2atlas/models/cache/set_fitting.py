"""Finding the set hash in the measured sets of the lines of physically consecutive pages.

A measurement numbers the sets of each slice arbitrarily, so the fit also has to name them: a set's
bank follows from the chunks that use it, and its number within the bank from linear equations.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import NotSupportedError
from l2atlas.models.cache.set_hash import UNKNOWN, Layout, SetHash, parities
from l2atlas.sizes import LINE_BYTES

LEAST_AGREEMENT = 0.99

_SLICES_TRIED = 16  # One wrong label spoils a slice's equations, so another slice is tried.


@dataclass(frozen=True)
class SetFit:
    hash: SetHash
    names: Ints  # [slice, measured number]: the number that the hash gives that set.
    agreement: float  # With the labels that it was fitted on.


@dataclass(frozen=True)
class _Lines:
    """Labelled lines. Each field has one value for each."""

    page: Ints
    offset: Ints
    turn: Ints
    entry: Ints  # In the flattened table of places.
    block: Ints  # Counted through all pages.
    slice: Ints
    set: Ints  # slice * sets + the measured number.

    def __getitem__(self, chosen: np.ndarray) -> "_Lines":
        return _Lines(**{name: values[chosen] for name, values in vars(self).items()})


def fit_set_hash(layout: Layout, slice_keys: Ints, labels: Ints, partner: Ints) -> SetFit:
    """`labels` is [level, line], or UNKNOWN. Level 1 is the copy, in the `partner` slice."""
    if layout.chunk_blocks < 4:
        raise NotSupportedError("the slice hash's blocks are too large to show the sets' order")
    levels = [_lines(layout, slice_keys, labels[0], np.arange(layout.slices.slice_count))]
    levels += [_lines(layout, slice_keys, copies, partner) for copies in labels[1:]]
    position = _chunk_position(layout, levels[0])
    # Near a chunk's end, a line's block does not tell which chunk holds it.
    margin = 1.5 / layout.chunk_blocks
    inner = levels[0][np.abs(position[levels[0].block] % 1 - 0.5) < 0.5 - margin]
    chunk_of_block = position.astype(np.int64)
    masks, names, xors = _name_sets(layout, inner, chunk_of_block[inner.block], len(slice_keys))
    place = [_places(layout, lines, chunk_of_block, masks, names, xors) for lines in levels]
    fitted = SetHash(layout, masks, np.array(place))

    home, page_bytes = levels[0], layout.slices.page_bytes
    addresses = home.page * page_bytes + home.offset
    agreement = fitted.find_keys(slice_keys, addresses, names[home.set])[1]
    if agreement < LEAST_AGREEMENT:
        raise NotSupportedError(f"the closest set hash explains {agreement:.1%} of the lines")
    return SetFit(fitted, names.reshape(-1, layout.sets), agreement)


def _lines(layout: Layout, slice_keys: Ints, labels: Ints, holder: Ints) -> _Lines:
    """`holder` gives, for each home slice, the slice whose sets the labels count."""
    slices = layout.slices
    page, offset = np.divmod(np.flatnonzero(labels != UNKNOWN) * LINE_BYTES, slices.page_bytes)
    start = slice_keys[0] // slices.columns + page * layout.page_blocks
    turn, row, column = layout.cells(start, slice_keys[page] % slices.columns, offset)
    held = holder[slices.slices(slice_keys[page], offset)]
    numbers = held * layout.sets + labels[labels != UNKNOWN]
    entry, block = row * slices.columns + column, turn * layout.rows + row
    return _Lines(page, offset, turn, entry, block, held, numbers)


def _chunk_position(layout: Layout, lines: _Lines) -> Floats:
    """Each block's middle, counted in chunks. They begin where the fewest lines share a set."""
    sample = lines[np.isin(lines.slice, np.unique(lines.slice)[:4])]
    middles = np.arange(lines.block.max() + layout.rows) + 0.25
    shifts = np.arange(0, layout.chunk_blocks, 0.5)
    candidates = 1 + (middles + shifts[:, None]) / layout.chunk_blocks

    def distinct(position: Floats) -> int:
        return len(np.unique(position[sample.block].astype(np.int64) << 32 | sample.set))

    return np.asarray(max(candidates, key=distinct))


def _name_sets(
    layout: Layout, lines: _Lines, chunks: Ints, pages: int
) -> tuple[tuple[int, ...], Ints, Ints]:
    """The masks, the hash's number for each measured set, and the xors as [page, chunk]."""
    banks, per_chunk = layout.banks, layout.chunk // layout.bank_sets
    all_sets = layout.slices.slice_count * layout.sets
    # Chunk c fills `per_chunk` banks, from bank c * per_chunk on.
    steps = (np.arange(banks)[:, None] - chunks * per_chunk) % banks
    bank = np.argmax([np.bincount(lines.set, step < per_chunk, all_sets) for step in steps], axis=0)
    step = (bank[lines.set] - chunks * per_chunk) % banks
    high_of_chunk = split_xor(chunks, lines.entry, step)

    shape = pages, int(chunks.max()) + 3
    pieces = np.ravel_multi_index((lines.page, chunks), shape)
    masks, low_of_piece = _solve_linear_part(layout, lines, pieces, bank, shape[0] * shape[1])
    solved = low_of_piece[pieces] != UNKNOWN
    known = low_of_piece[pieces] ^ parities(lines.offset, masks)
    low_of_set = split_xor(lines.set[solved], lines.entry[solved], known[solved], all_sets)

    xors = np.full(shape, UNKNOWN)
    xors.flat[pieces[solved]] = (
        high_of_chunk[chunks] % per_chunk * layout.bank_sets + low_of_piece[pieces]
    )[solved]
    return masks, bank * layout.bank_sets + np.maximum(low_of_set, 0), xors


def _solve_linear_part(
    layout: Layout, lines: _Lines, pieces: Ints, bank: Ints, piece_count: int
) -> tuple[tuple[int, ...], Ints]:
    """The masks, and the low bits of the xor of each piece: a chunk's part in one page.

    Each bit of a set's number within its bank is the XOR of a parity of the offset, a bit of the
    piece and a bit of the entry. All four are unknown, so the solutions form a null space.
    """
    offset_bits = layout.slices.page_bytes.bit_length() - 1
    for number in np.unique(lines.slice)[:_SLICES_TRIED]:
        chosen = lines.slice == number
        unknowns, first = [], offset_bits
        for values in (pieces[chosen], lines.entry[chosen], lines.set[chosen]):
            distinct, index = np.unique(values, return_inverse=True)
            unknowns.append((distinct, first + np.arange(len(distinct)), (first + index).tolist()))
            first += len(distinct)
        terms = zip(lines.offset[chosen].tolist(), *(u[2] for u in unknowns), strict=True)
        equations = [offset | 1 << a | 1 << b | 1 << c for offset, a, b, c in terms]
        (seen_pieces, piece_bits, _), _, (seen_sets, set_bits, _) = unknowns

        # Keep each solution that tells sets apart which the ones before it did not.
        masks: list[int] = []
        codes, low = bank[seen_sets], np.zeros(len(seen_pieces), np.int64)
        for solution in _null_space(equations, first):
            bits = np.array([solution >> bit & 1 for bit in range(first)])
            if len(np.unique(2 * codes + bits[set_bits])) == 2 * len(np.unique(codes)):
                codes = 2 * codes + bits[set_bits]
                low |= bits[piece_bits] << len(masks)
                masks.append(solution % layout.slices.page_bytes)
        if 1 << len(masks) == layout.bank_sets:
            low_of_piece = np.full(piece_count, UNKNOWN)
            low_of_piece[seen_pieces] = low
            return tuple(masks), low_of_piece
    raise NotSupportedError("no parities of the address tell the sets of a bank apart")


def _null_space(equations: list[int], unknowns: int) -> list[int]:
    """A basis of the vectors over GF(2) that share an even number of bits with each equation."""
    by_leader: dict[int, int] = {}
    for equation in equations:
        while (leader := equation.bit_length() - 1) in by_leader:
            equation ^= by_leader[leader]
        if equation:
            by_leader[leader] = equation
    basis = [1 << free for free in range(unknowns) if free not in by_leader]
    for leader, equation in sorted(by_leader.items()):
        basis = [vector | (vector & equation).bit_count() % 2 << leader for vector in basis]
    return basis


def split_xor(left: Ints, right: Ints, values: Ints, count: int = 0) -> Ints:
    """An x such that x[left] ^ y[right] gives most `values`, for some y.

    One node of each connected part is set to zero, and the others follow by majority vote.
    """
    count = max(count, int(left.max()) + 1)
    nodes = count + int(right.max()) + 1
    graph = coo_array((np.ones(len(left)), (left, count + right)), (nodes, nodes))
    parts = connected_components(graph, directed=False)[1]
    x = np.full(count, UNKNOWN)
    x[left[np.unique(parts[left], return_index=True)[1]]] = 0
    known = np.zeros(len(left), np.bool_)
    while np.any(known != (known := x[left] != UNKNOWN)):
        y = majority(right[known], (values ^ x[left])[known], nodes - count)
        reached = y[right] != UNKNOWN
        x = majority(left[reached], (values ^ y[right])[reached], count)
    return x


def _places(
    layout: Layout,
    lines: _Lines,
    chunk_of_block: Ints,
    masks: tuple[int, ...],
    names: Ints,
    xors: Ints,
) -> Ints:
    """[row, column]. A line votes once for each chunk near its block that can hold its set."""
    entries, places = [], []
    for shift in (-1, 0, 1):
        chunks = np.minimum(chunk_of_block[lines.block] + shift, xors.shape[1] - 1)
        seen, xor = (
            (names[lines.set] - chunks * layout.chunk) % layout.sets,
            xors[lines.page, chunks],
        )
        index = chunks * layout.chunk + (seen ^ xor ^ parities(lines.offset, masks))
        possible = (seen < layout.chunk) & (xor != UNKNOWN)
        entries.append(lines.entry[possible])
        places.append((index - lines.turn * layout.span)[possible])
    size = layout.rows * layout.slices.columns
    place = majority(np.concatenate(entries), np.concatenate(places), size)
    return np.maximum(place, 0).reshape(layout.rows, -1)


def majority(groups: Ints, values: Ints, count: int) -> Ints:
    """The most frequent value in each of `count` groups, or UNKNOWN for an empty one."""
    pairs, votes = np.unique(groups.astype(np.int64) << 32 | values, return_counts=True)
    winners = np.full(count, UNKNOWN)
    by_votes = pairs[np.argsort(votes, kind="stable")]
    winners[by_votes >> 32] = by_votes & 0xFFFFFFFF  # The last assignment to a group stays.
    return winners
