"""Naming an SM from its single loads of any lines, by the slices that they must lie in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.models.identity.slice_evidence import QUARTERS, SliceTemplates, weigh
from l2atlas.models.slices.clustering import cluster, group_means, nearest_neighbour_distance
from l2atlas.models.slices.line_noise import NOISE_FLOOR

UNSURE = -1

_LEAST_UNKNOWN_CYCLES = 0.3
# A slice has few lines, so its scatter is blended with this many lines' worth of its SM's.
_PRIOR_LINES = 3
_PAIRS = np.triu_indices(QUARTERS)


def quarter_sums(cycles: Ints) -> Ints:
    """[..., load] as [..., 4]: the cycles of the fastest quarter of the loads, and so on."""
    if cycles.shape[-1] == 0 or cycles.shape[-1] % QUARTERS:
        raise InputError(f"the loads of a line must be a multiple of 4, not {cycles.shape[-1]}")
    ordered = np.sort(cycles, axis=-1).reshape(*cycles.shape[:-1], QUARTERS, -1)
    return np.asarray(ordered.sum(axis=-1, dtype=np.int64))


def quarter_means(cycles: Ints) -> Floats:
    """What AnyPagesClassifier takes, from [..., line, load] latencies."""
    return np.asarray(quarter_sums(cycles) / (cycles.shape[-1] // QUARTERS))


@dataclass(frozen=True)
class AnyPagesClassifier:
    """For any lines: each lies in some slice, and the SM whose slices explain them best wins."""

    sms: Ints
    quarters: Floats  # [sm, slice, quarter], in cycles per load.
    unknown_cycles: float  # A line that is further from a slice is not in it.
    # [sm, slice, 10]: the upper triangle of the covariance of a new line around `quarters`.
    scatter: Floats | None = None

    @classmethod
    def train(cls, sms: Ints, quarters: Floats) -> Self:
        """From [sm, line, quarter]. Lines whose means agree from every SM are one slice."""
        means = quarters.mean(axis=-1).T
        labels = cluster(means, max(nearest_neighbour_distance(means), NOISE_FLOOR)).labels
        lines, counts = quarters.transpose(1, 0, 2), np.bincount(labels)[:, None, None]

        def by_slice(values: Floats) -> Floats:
            flat = group_means(values.reshape(len(labels), -1), labels)
            return flat.reshape(-1, *values.shape[1:])

        centres = by_slice(lines)
        rest = lines - centres[labels]
        squares = counts * by_slice(rest[..., _PAIRS[0]] * rest[..., _PAIRS[1]])
        of_sm = squares.sum(axis=0) / max(len(labels) - len(counts), 1)
        scatter = (squares + _PRIOR_LINES * of_sm) / (counts - 1 + _PRIOR_LINES) * (1 + 1 / counts)
        noise = float(np.sqrt(of_sm[:, _PAIRS[0] == _PAIRS[1]].sum(axis=1).mean()))
        return cls(
            sms,
            centres.transpose(1, 0, 2).round(2),
            max(_LEAST_UNKNOWN_CYCLES, noise),
            scatter.transpose(1, 0, 2).round(4),
        )

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        scatter = None if plain.get("scatter") is None else np.array(plain["scatter"], float)
        quarters = np.array(plain["quarters"], float)
        return cls(np.array(plain["sms"]), quarters, plain["unknown_cycles"], scatter)

    def predict(self, quarters: Floats) -> Ints:
        """The likeliest SM, from [probe, line, quarter]."""
        return np.asarray(self.sms[weigh(self._templates, _checked(quarters)).best])

    def predict_if_sure(self, quarters: Floats) -> Ints:
        """The same, or UNSURE if another SM fits nearly as well, or none fits."""
        evidence = weigh(self._templates, _checked(quarters))
        return np.where(evidence.sure, self.sms[evidence.best], UNSURE)

    def predictions_by_lines(self, quarters: Floats) -> Ints:
        """[probe, n - 1]: the answer after the first n lines."""
        counts = range(1, _checked(quarters).shape[1] + 1)
        return np.column_stack([self.predict(quarters[:, :lines]) for lines in counts])

    @cached_property
    def _templates(self) -> SliceTemplates:
        covariance = np.zeros((*self.quarters.shape, QUARTERS))
        if self.scatter is not None:
            covariance[..., _PAIRS[0], _PAIRS[1]] = self.scatter
            covariance[..., _PAIRS[1], _PAIRS[0]] = self.scatter
        return SliceTemplates.of(self.quarters, covariance, self.unknown_cycles)


def _checked(quarters: Floats) -> Floats:
    if quarters.ndim != 3 or quarters.shape[1] == 0 or quarters.shape[2] != QUARTERS:
        raise InputError(f"expected [probe, line, 4 quarters]: {quarters.shape}")
    if not np.all(np.isfinite(quarters) & (quarters > 0)):
        raise InputError("a probe's latencies must all be positive numbers")
    return quarters
