"""The SM x line latency map, as probes, readers and models exchange it."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Floats, Ints, Mask

Operation = Literal["load", "atomic"]
OPERATIONS: tuple[Operation, ...] = ("load", "atomic")


@dataclass(frozen=True)
class LatencyMap:
    sms: Ints  # Sorted %smid values.
    addresses: Ints  # Sorted byte offsets of the lines.
    cycles: dict[str, Floats]  # Per operation, [rep, sm, line]; NaN where a turn stayed bad.
    one_line_per_slice: bool = False  # Each line stands for a slice that is already known.

    @classmethod
    def from_rows(
        cls, sm: Ints, address: Ints, op: NDArray[Any], rep: Ints, cycles: Floats
    ) -> Self:
        """Each argument is a column with one row for each reading."""
        _, sms, addresses = axes = [np.unique(_without_repeats(c)) for c in (rep, sm, address)]
        cell = tuple(map(np.searchsorted, axes, (rep, sm, address)))
        shape, grids = tuple(map(len, axes)), {}
        flat = np.ravel_multi_index(cell, shape)
        for name in dict.fromkeys(_without_repeats(op).tolist()):
            rows = op == name
            grids[name] = np.full(shape, np.nan)
            grids[name].ravel()[flat[rows]] = cycles[rows]
        return cls(sms.astype(np.int64), addresses.astype(np.int64), grids)

    @property
    def reps(self) -> int:
        return len(next(iter(self.cycles.values())))

    def mean(self, op: str) -> Floats:
        """[sm, line], over the reps that are good."""
        return mean_of_known(self.cycles[op], axis=0)

    def by_line(self) -> Floats:
        """[rep, line, cell], where a cell is one SM with one operation."""
        grids = [grid.transpose(0, 2, 1) for grid in self.cycles.values()]
        return np.ascontiguousarray(np.concatenate(grids, axis=2))

    def with_readings(self, by_line: Floats) -> Self:
        """The inverse of `by_line`."""
        grids = np.split(by_line.transpose(0, 2, 1), len(self.cycles), axis=1)
        return replace(self, cycles=dict(zip(self.cycles, grids, strict=True)))

    def with_lines(self, lines: Mask | Ints) -> Self:
        cycles = {op: grid[..., lines] for op, grid in self.cycles.items()}
        return replace(self, addresses=self.addresses[lines], cycles=cycles)

    def complete_lines(self) -> Mask:
        """Lines that every SM has timed at least once with every operation."""
        known = [~np.isnan(grid).all(axis=0) for grid in self.cycles.values()]
        return np.asarray(np.all(known, axis=(0, 1)))


def _without_repeats(column: NDArray[Any]) -> NDArray[Any]:
    """The first value of each run of equal ones, which leaves far fewer to sort."""
    return np.append(column[:1], column[1:][column[1:] != column[:-1]])


def mean_of_known(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """The mean without NaNs; quietly NaN where nothing is known."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        mean = values.mean(axis=axis)  # This is several times faster, and most maps are complete.
        return np.asarray(np.nanmean(values, axis=axis) if np.isnan(mean).any() else mean)


def median_of_known(values: Floats) -> Floats:
    """Over the first axis, without NaNs. It is the lower median, since spikes are slow."""
    middle = (np.isfinite(values).sum(axis=0, keepdims=True) - 1) // 2
    return np.asarray(np.take_along_axis(np.sort(values, axis=0), middle, axis=0)[0])
