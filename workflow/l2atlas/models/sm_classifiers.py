"""Two models that name an SM from the latencies of its single loads, and see nothing else.

The two SMs of a TPC have the same mean latency to every line, but spread their loads around it
differently. Both models therefore compare distributions.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.models.clustering import cluster, group_means, nearest_neighbour_distance
from l2atlas.models.statistics import rms_distances

_QUARTERS = 4
# Cycles. A line from a slice that training missed counts as no worse than this.
_UNKNOWN_LINE = 3.0
_NOISE_FLOOR = 1e-3


@dataclass(frozen=True)
class HistogramClassifier:
    """For the lines that it was trained on: the nearest SM in Hellinger distance."""

    sms: Ints
    first_cycle: int  # The latency of the first bin. The outer bins also hold what lies beyond.
    counts: Floats  # [sm, line, bin]

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(np.array(plain["sms"]), plain["first_cycle"], np.array(plain["counts"], float))

    def histograms(self, cycles: Ints) -> Floats:
        """[..., line, load] latencies as [..., line, bin] counts."""
        bins = self.counts.shape[-1]
        index = np.clip(np.asarray(cycles, np.int64) - self.first_cycle, 0, bins - 1)
        rows = np.arange(index.size // index.shape[-1]).reshape(*index.shape[:-1], 1)
        counts = np.bincount((rows * bins + index).ravel(), minlength=rows.size * bins)
        return counts.reshape(*index.shape[:-1], bins).astype(float)

    def predict(self, counts: Floats) -> Ints:
        """From [probe, line, bin], for the model's lines or the first few of them."""
        _, lines, bins = self.counts.shape
        if counts.ndim != 3 or not 0 < counts.shape[1] <= lines or counts.shape[2] != bins:
            raise InputError(f"expected [probe, up to {lines} lines, {bins} bins]: {counts.shape}")
        known = _root_shares(self.counts[:, : counts.shape[1]])
        return np.asarray(self.sms[rms_distances(_root_shares(counts), known).argmin(axis=1)])


def _root_shares(counts: Floats) -> Floats:
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray(np.sqrt(shares).reshape(len(counts), -1))


def quarter_sums(cycles: Ints) -> Ints:
    """[..., load] as [..., 4]: the cycles of the fastest quarter of the loads, and so on."""
    if cycles.shape[-1] == 0 or cycles.shape[-1] % _QUARTERS:
        raise InputError(f"the loads of a line must be a multiple of 4, not {cycles.shape[-1]}")
    ordered = np.sort(cycles, axis=-1).reshape(*cycles.shape[:-1], _QUARTERS, -1)
    return np.asarray(ordered.sum(axis=-1, dtype=np.int64))


def quarter_means(cycles: Ints) -> Floats:
    """What AnyPagesClassifier takes, from [..., line, load] latencies."""
    return np.asarray(quarter_sums(cycles) / (cycles.shape[-1] // _QUARTERS))


@dataclass(frozen=True)
class AnyPagesClassifier:
    """For any lines: each lies in some slice, and the SM whose slices explain them best wins."""

    sms: Ints
    quarters: Floats  # [sm, slice, quarter], in cycles per load.

    @classmethod
    def train(cls, sms: Ints, quarters: Floats) -> Self:
        """From [sm, line, quarter]. Lines that look alike from every SM are averaged."""
        lines = quarters.transpose(1, 0, 2).reshape(quarters.shape[1], -1)
        slices = cluster(lines, max(nearest_neighbour_distance(lines), _NOISE_FLOOR)).labels
        means = group_means(lines, slices).reshape(-1, len(sms), _QUARTERS)
        return cls(sms, means.transpose(1, 0, 2).round(2))

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(np.array(plain["sms"]), np.array(plain["quarters"], float))

    def predict(self, quarters: Floats) -> Ints:
        """From [probe, line, quarter]."""
        return self.predictions_by_lines(quarters)[:, -1]

    def predictions_by_lines(self, quarters: Floats) -> Ints:
        """[probe, n - 1]: the answer after the first n lines."""
        if quarters.ndim != 3 or quarters.shape[1] == 0 or quarters.shape[2] != _QUARTERS:
            raise InputError(f"expected [probe, line, 4 quarters]: {quarters.shape}")
        centre = self.quarters.mean()
        known = (self.quarters - centre).transpose(1, 0, 2).reshape(-1, _QUARTERS)
        # |line - known|^2 less |line|^2, as one product with [line, 1].
        weights = np.vstack([-2 * known.T, (known**2).sum(axis=1)]).astype(np.float32)
        lines = np.concatenate([quarters - centre, np.ones_like(quarters[..., :1])], axis=-1)
        squares = np.empty((*quarters.shape[:2], len(self.sms)))
        for probe, own in enumerate(lines.astype(np.float32)):
            squares[probe] = (own @ weights).reshape(len(own), -1, len(self.sms)).min(axis=1)
        squares += ((quarters - centre) ** 2).sum(axis=-1, keepdims=True)
        costs = np.minimum(np.sqrt(np.maximum(squares, 0)), _UNKNOWN_LINE)
        return np.asarray(self.sms[costs.cumsum(axis=1).argmin(axis=-1)])
