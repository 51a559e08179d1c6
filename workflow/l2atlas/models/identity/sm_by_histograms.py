"""Naming an SM from the histograms of its single loads of known lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from l2atlas.arrays import Floats, Ints, flat_index
from l2atlas.errors import InputError

# Changes of the clock that are tried, as shares of a load's latency. A GPC's own clock can sag by
# a few tenths of a percent.
_CHANGES, _SAG = np.linspace(-0.02, 0.02, 33), 0.0035
# In squared Hellinger distance, which is 2 between histograms that share no bin. Each is a fixed
# part and one over the loads, as the noise is. A line counts for little, since a few slices move
# between processes.
_MOST_PER_LINE, _COST_OF_CLOCK_STEP = (0.1, 30.0), (0.1, 10.0)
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

        Each probe may have its own clock. Where in doubt, it is taken to have that of the others.
        """
        self._check(counts)
        return np.asarray(self.predictions_by_lines(counts, [counts.shape[1]])[0])

    def predictions_by_lines(self, counts: Floats, sizes: Sequence[int]) -> Ints:
        """[size, probe]: the answers after each of these rising numbers of lines, in one pass."""
        self._check(counts)
        if not len(counts):
            return np.zeros((len(sizes), 0), self.sms.dtype)
        loads = np.maximum(counts[:, 0].sum(axis=-1, keepdims=True), 1)
        most, step = (
            fixed + noise / loads for fixed, noise in (_MOST_PER_LINE, _COST_OF_CLOCK_STEP)
        )
        by_size = zip(
            *self._best_at_each_clock(counts, sizes, most.astype(np.float32)), strict=True
        )
        probes = np.arange(len(counts))
        return np.array([self.sms[best[probes, _changes(costs, step)]] for costs, best in by_size])

    def _check(self, counts: Floats) -> None:
        _, lines, bins = self.counts.shape
        if counts.ndim != 3 or not 0 < counts.shape[1] <= lines or counts.shape[2] != bins:
            raise InputError(f"expected [probe, up to {lines} lines, {bins} bins]: {counts.shape}")

    def _best_at_each_clock(
        self, counts: Floats, sizes: Sequence[int], most: Floats
    ) -> tuple[Floats, Ints]:
        """[size, probe, change of clock]: the least cost, and the index of the SM that has it."""
        # Its product is the squared distance, less the 2 that it has for every SM.
        roots = -2 * _root_shares(counts)
        least = np.empty((len(sizes), len(counts), len(_CHANGES)))
        best = np.empty(least.shape, np.int64)
        for start in range(0, len(counts), _PROBES_AT_ONCE):
            own = slice(start, start + _PROBES_AT_ONCE)
            costs = np.zeros((len(roots[own]), len(_CHANGES), len(self.sms)), np.float32)
            for size, lines in enumerate(pairwise([0, *sizes])):
                for line in range(*lines):
                    squares = roots[own, line] @ self._at_each_clock[line]
                    costs += np.minimum(squares, most[own] - 2, out=squares).reshape(costs.shape)
                best[size, own] = costs.argmin(axis=-1)
                least[size, own] = costs.take(flat_index(costs, best[size, own]))
        return least, best

    @cached_property
    def _at_each_clock(self) -> Floats:
        """[line, bin, change of clock x sm], as roots of shares."""
        cycles = self.first_cycle + np.arange(self.counts.shape[-1])
        counts = self.counts.astype(float).swapaxes(0, 1)
        moved = [_root_shares(counts @ _moving(cycles * change)) for change in _CHANGES]
        return np.concatenate(moved, axis=1).swapaxes(1, 2).copy()


def _changes(costs: Floats, step: Floats) -> Ints:
    """Each probe's likeliest change of clock, from [probe, change of clock]."""
    in_common = costs.sum(axis=0) + step.mean() * (np.abs(_CHANGES) > _SAG)
    usual = _CHANGES[in_common.argmin()]
    usual = usual if abs(usual) > _SAG else 0.0
    return np.asarray((costs + step * (np.abs(_CHANGES - usual) > _SAG)).argmin(axis=1))


def _moving(shifts: Floats) -> Floats:
    """The [from, to] matrix that moves each bin by its shift. The outer bins keep what leaves."""
    bins = np.arange(len(shifts))
    target = np.clip(bins + shifts, 0, bins[-1])
    return np.asarray(np.maximum(1 - np.abs(target[:, None] - bins), 0))


def _root_shares(counts: Floats) -> Floats:
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray(np.sqrt(shares), np.float32)
