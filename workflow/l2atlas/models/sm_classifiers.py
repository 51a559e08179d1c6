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

_QUARTERS = 4
# Cycles. A GPC's clock can sag by a few tenths of a percent, and moves its histograms with it.
_SHIFTS = (-1.0, -0.5, 0.0, 0.5, 1.0)
# Cycles. A line further from an SM's slices than this, and than the noise, is merely unknown to
# it. Otherwise a slice that training missed would favour whichever SM happens to be nearest.
_UNKNOWN_BEYOND = 0.3
_NOISE_FLOOR = 1e-3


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
        """From [probe, line, bin], for the model's lines or the first few of them."""
        _, lines, bins = self.counts.shape
        if counts.ndim != 3 or not 0 < counts.shape[1] <= lines or counts.shape[2] != bins:
            raise InputError(f"expected [probe, up to {lines} lines, {bins} bins]: {counts.shape}")
        probes, known = _root_shares(counts), self.counts[:, : counts.shape[1]].astype(float)
        shifted = np.concatenate([_root_shares(_shifted(known, by)) for by in _SHIFTS])
        # The squared distance, less the probe's own square, which is the same for every SM.
        distances = (shifted**2).sum(axis=1) - probes @ (2 * shifted.T)
        return np.asarray(self.sms[distances.argmin(axis=1) % len(self.sms)])


def _shifted(counts: Floats, cycles: float) -> Floats:
    """Moved by up to one bin, either way."""
    step, ends = int(np.sign(cycles)), [(0, 0), (0, 0), (1, 1)]
    moved = np.roll(np.pad(counts, ends), step, axis=-1)[..., 1:-1]
    return np.asarray((1 - abs(cycles)) * counts + abs(cycles) * moved)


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
    unknown_cycles: float  # The most that one line can count against an SM.

    @classmethod
    def train(cls, sms: Ints, quarters: Floats) -> Self:
        """From [sm, line, quarter]. Lines that look alike from every SM are averaged."""
        lines = quarters.transpose(1, 0, 2).reshape(quarters.shape[1], -1)
        # Two lines of a slice differ by this rms over the quarters, and one from its mean by less.
        apart = max(nearest_neighbour_distance(lines), _NOISE_FLOOR)
        means = group_means(lines, cluster(lines, apart).labels).reshape(-1, len(sms), _QUARTERS)
        noise = apart * float(np.sqrt(_QUARTERS / 2))
        return cls(sms, means.transpose(1, 0, 2).round(2), max(_UNKNOWN_BEYOND, noise))

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(
            np.array(plain["sms"]), np.array(plain["quarters"], float), plain["unknown_cycles"]
        )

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
        costs = np.empty((*quarters.shape[:2], len(self.sms)))
        for probe, own in enumerate(lines.astype(np.float32)):
            squares = (own @ weights).reshape(len(own), -1, len(self.sms)).min(axis=1)
            squares = squares + ((quarters[probe] - centre) ** 2).sum(axis=-1, keepdims=True)
            costs[probe] = np.minimum(np.sqrt(np.maximum(squares, 0)), self.unknown_cycles)
        return np.asarray(self.sms[costs.cumsum(axis=1, out=costs).argmin(axis=-1)])
