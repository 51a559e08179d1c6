"""Naming an SM from its single loads of any lines, by the slices that they must lie in."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.errors import InputError
from l2atlas.models.identity.slice_likelihood import QUARTERS, UPPER, SliceLikelihood
from l2atlas.models.slices.clustering import cluster, group_means, nearest_neighbour_distance
from l2atlas.models.slices.line_noise import NOISE_FLOOR

UNSURE = -1

_ERROR_RATE = 0.01  # At which both tests of `predict_if_sure` are set.
_LEAST_MARGIN = 2.33  # Standard errors: the normal quantile of that rate.
_HELD_OUT = slice(None, None, 4)  # The training lines that calibrate those tests.
# A slice has few lines, so its scatter is blended with this many lines' worth of its SM's.
_PRIOR_LINES = 3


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
    unknown_cycles: float  # The rms distance from a line to its slice. It stands in for `scatter`.
    # [sm, slice, 10]: the upper triangle of the covariance of a new line around `quarters`.
    scatter: Floats | None = None
    # An answer is sure if it passes both. The defaults serve a model that was never calibrated.
    least_margin: float = _LEAST_MARGIN
    least_fit: float = 0.0

    @classmethod
    def train(cls, sms: Ints, quarters: Floats) -> Self:
        """From [sm, line, quarter].

        A first model is fitted without some of the lines, which then serve as one probe of each
        SM. Its verdicts on those set the thresholds of the final model.
        """
        latencies = quarters.mean(axis=-1).T
        labels = cluster(latencies, max(nearest_neighbour_distance(latencies), NOISE_FLOOR))
        kept = np.delete(np.arange(len(labels)), _HELD_OUT)
        first = cls._fitted(sms, quarters[:, kept], labels[kept])
        best, margin, fit = first._likelihood.judge(quarters[:, _HELD_OUT])
        wrong_margins = np.where(best == np.arange(len(sms)), 0, margin)
        return replace(
            cls._fitted(sms, quarters, labels),
            least_margin=max(_LEAST_MARGIN, float(np.quantile(wrong_margins, 1 - _ERROR_RATE))),
            least_fit=round(float(np.quantile(fit, _ERROR_RATE)), 2),
        )

    @classmethod
    def _fitted(cls, sms: Ints, quarters: Floats, slice_of_line: Ints) -> Self:
        _, labels, sizes = np.unique(slice_of_line, return_inverse=True, return_counts=True)
        lines, counts = quarters.swapaxes(0, 1), sizes[:, None, None]

        def slice_means(values: Floats) -> Floats:
            flat = group_means(values.reshape(len(labels), -1), labels)
            return flat.reshape(-1, *values.shape[1:])

        centres = slice_means(lines)
        residuals = lines - centres[labels]
        squares = counts * slice_means(residuals[..., UPPER[0]] * residuals[..., UPPER[1]])
        pooled = squares.sum(axis=0) / max(len(labels) - len(counts), 1)
        scatter = (squares + _PRIOR_LINES * pooled) / (counts - 1 + _PRIOR_LINES)
        scatter *= 1 + 1 / counts  # The centre is uncertain too.
        noise = float(np.sqrt(pooled[:, UPPER[0] == UPPER[1]].sum(axis=1).mean()))
        return cls(sms, centres.swapaxes(0, 1).round(2), noise, scatter.swapaxes(0, 1).round(4))

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {
            key: np.array(value) if isinstance(value, list) else value
            for key, value in plain.items()
        }
        return cls(**fields)

    def predict(self, quarters: Floats) -> Ints:
        """The likeliest SM, from [probe, line, quarter]."""
        return self.predict_and_check(quarters)[0]

    def predict_if_sure(self, quarters: Floats) -> Ints:
        """The same, or UNSURE if another SM fits nearly as well, or none fits well."""
        answers, sure = self.predict_and_check(quarters)
        return np.where(sure, answers, UNSURE)

    def predict_and_check(self, quarters: Floats) -> tuple[Ints, Mask]:
        """The likeliest SM of each probe, and whether that answer is sure."""
        best, margin, fit = self._likelihood.judge(_checked(quarters))
        return self.sms[best], (margin > self.least_margin) & (fit > self.least_fit)

    @cached_property
    def _likelihood(self) -> SliceLikelihood:
        covariances = np.zeros((*self.quarters.shape, QUARTERS))
        if self.scatter is None:
            covariances += self.unknown_cycles**2 / QUARTERS * np.eye(QUARTERS)
        else:
            covariances[..., UPPER[0], UPPER[1]] = self.scatter
            covariances[..., UPPER[1], UPPER[0]] = self.scatter
        return SliceLikelihood(self.quarters, covariances)


def _checked(quarters: Floats) -> Floats:
    if quarters.ndim != 3 or quarters.shape[1] == 0 or quarters.shape[2] != QUARTERS:
        raise InputError(f"expected [probe, line, 4 quarters]: {quarters.shape}")
    if not np.all(np.isfinite(quarters) & (quarters > 0)):
        raise InputError("a probe's latencies must all be positive numbers")
    return quarters
