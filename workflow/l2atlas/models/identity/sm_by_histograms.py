"""Naming an SM from the histograms of its single loads of known lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.models.identity.slice_likelihood import MOST_CLOCK_CHANGE

_CLOCK_CHANGES = np.linspace(-MOST_CLOCK_CHANGE, MOST_CLOCK_CHANGE, 33)  # Each is tried.
_GPC_CLOCK_SAG = 0.0035  # A GPC's clock wanders by this share, which costs nothing.
# Costs are squared Hellinger distances, which reach 2 between histograms that share no bin. Like
# the noise, each is `a + b / loads`. A line's cost is capped since its slice may have moved.
_MOST_PER_LINE, _COST_OF_CLOCK_CHANGE = (0.1, 30.0), (0.1, 10.0)
_PROBES_AT_ONCE = 128


@dataclass(frozen=True)
class HistogramClassifier:
    """For the lines that it was trained on: the nearest SM in Hellinger distance."""

    sms: Ints
    first_cycle: int  # The latency of the first bin. The outer bins also hold what lies beyond.
    counts: Ints  # [sm, line, bin]

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(np.array(plain["sms"]), plain["first_cycle"], np.array(plain["counts"]))

    def histograms(self, cycles: Ints) -> Floats:
        """[..., line, load] latencies as [..., line, bin] counts."""
        bins = self.counts.shape[-1]
        index = np.clip(np.asarray(cycles, np.int64) - self.first_cycle, 0, bins - 1)
        rows = np.arange(index.size // index.shape[-1]).reshape(*index.shape[:-1], 1)
        counts = np.bincount((rows * bins + index).ravel(), minlength=rows.size * bins)
        return counts.reshape(*index.shape[:-1], bins).astype(float)

    def predict(self, counts: Floats) -> Ints:
        """From [probe, line, bin], for the model's lines or the first few of them.

        Each probe may have its own clock. If that is unclear, it gets the clock of the others.
        """
        return np.asarray(self.predictions_by_lines(counts, counts.shape[1:2])[0])

    def predictions_by_lines(self, counts: Floats, sizes: Sequence[int]) -> Ints:
        """[size, probe]: the answers after each of these rising numbers of lines, in one pass."""
        _, lines, bins = self.counts.shape
        if counts.ndim != 3 or not 0 < counts.shape[1] <= lines or counts.shape[2] != bins:
            raise InputError(f"expected [probe, up to {lines} lines, {bins} bins]: {counts.shape}")
        if not len(counts):
            return np.zeros((len(sizes), 0), self.sms.dtype)
        loads = np.maximum(counts[:, 0].sum(axis=-1, keepdims=True), 1)
        most_per_line = (_MOST_PER_LINE[0] + _MOST_PER_LINE[1] / loads).astype(np.float32)
        change_cost = _COST_OF_CLOCK_CHANGE[0] + _COST_OF_CLOCK_CHANGE[1] / loads
        costs, best = self._best_at_each_clock(counts, sizes, most_per_line)
        clocks = np.array([_likeliest_clocks(of_size, change_cost) for of_size in costs])
        return np.asarray(self.sms[np.take_along_axis(best, clocks[..., None], axis=-1)[..., 0]])

    def _best_at_each_clock(
        self, counts: Floats, sizes: Sequence[int], most: Floats
    ) -> tuple[Floats, Ints]:
        """[size, probe, change of clock]: the least cost, and the index of the SM that has it."""
        # The squared distance is 2 - 2 * (roots @ roots). The constant 2 is left out.
        roots = -2 * _root_shares(counts)
        least = np.empty((len(sizes), len(counts), len(_CLOCK_CHANGES)))
        best = np.empty(least.shape, np.int64)
        for start in range(0, len(counts), _PROBES_AT_ONCE):
            batch = slice(start, start + _PROBES_AT_ONCE)
            costs = np.zeros((len(roots[batch]), len(_CLOCK_CHANGES), len(self.sms)), np.float32)
            for size, lines in enumerate(pairwise([0, *sizes])):
                for line in range(*lines):
                    squares = roots[batch, line] @ self._at_each_clock[line]
                    costs += np.minimum(squares, most[batch] - 2, out=squares).reshape(costs.shape)
                best[size, batch], least[size, batch] = costs.argmin(axis=-1), costs.min(axis=-1)
        return least, best

    @cached_property
    def _at_each_clock(self) -> Floats:
        """[line, bin, change of clock x sm], as roots of shares."""
        cycles = self.first_cycle + np.arange(self.counts.shape[-1])
        counts = self.counts.astype(float).swapaxes(0, 1)
        moved = [_root_shares(counts @ _shift_matrix(cycles * change)) for change in _CLOCK_CHANGES]
        return np.concatenate(moved, axis=1).swapaxes(1, 2).copy()


def _likeliest_clocks(costs: Floats, change_cost: Floats) -> Ints:
    """From [probe, change of clock]. A probe pays to differ from the clock that suits all best."""
    total = costs.sum(axis=0) + change_cost.mean() * (np.abs(_CLOCK_CHANGES) > _GPC_CLOCK_SAG)
    common = _CLOCK_CHANGES[total.argmin()]
    common = common if abs(common) > _GPC_CLOCK_SAG else 0.0
    differs = np.abs(_CLOCK_CHANGES - common) > _GPC_CLOCK_SAG
    return np.asarray((costs + change_cost * differs).argmin(axis=1))


def _shift_matrix(shifts: Floats) -> Floats:
    """[from, to]: it moves each bin by its shift. What would leave stays in the outer bins."""
    bins = np.arange(len(shifts))
    target = np.clip(bins + shifts, 0, bins[-1])
    return np.asarray(np.maximum(1 - np.abs(target[:, None] - bins), 0))


def _root_shares(counts: Floats) -> Floats:
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray(np.sqrt(shares), np.float32)
