"""Linear algebra over GF(2), with the bits of a Python int as a vector."""

from collections.abc import Iterable


def reduce(vector: int, basis: Iterable[int]) -> int:
    """The least member of `vector` + span(`basis`).

    Each vector of `basis` must have been reduced by those before it.
    """
    for known in basis:
        vector = min(vector, vector ^ known)
    return vector


def solve(equations: Iterable[tuple[int, int]], unknowns: int) -> list[int]:
    """Vectors such that, in each (selection, total), those selected XOR to the total.

    An equation that contradicts earlier ones is passed over, and a free unknown is zero.
    """
    by_leader: dict[int, tuple[int, int]] = {}
    for selection, total in equations:
        while (leader := selection.bit_length() - 1) in by_leader:
            selection ^= by_leader[leader][0]
            total ^= by_leader[leader][1]
        if selection:
            by_leader[leader] = selection, total
    values = [0] * unknowns
    for leader, (selection, total) in sorted(by_leader.items()):
        for other in range(leader):
            total ^= values[other] * (selection >> other & 1)
        values[leader] = total
    return values
