"""Taking a change of clock out of a map."""

import numpy as np

from l2atlas.arrays import Floats, Mask

# Two steps of the clock differ by more than this share, and two GPCs' clocks by far less.
_BETWEEN_STEPS = 0.02


def rescale(cycles: Floats, clock_ratio: Floats, reference: Floats) -> Floats:
    """The [sm, line] map as it would read at the reference's clocks.

    Part of a load's time passes on L2's clock, so its cycles follow a line in clock_ratio. Each
    step of the clock also gets an offset, since L2's clock may drop with the SM's, and a slope in
    the cell's latency. Each half of the SMs is corrected with the fit to the other half, so a
    change of map cannot hide in the fit. A cell is NaN if the other half has no turn at its step.
    """
    ratio, change = cycles / reference, clock_ratio - 1
    wire = 1 - np.nanmean(reference) / reference
    known = np.isfinite(ratio + change)
    half = (np.arange(len(cycles)) // 2 % 2 == 0)[:, None]  # The two SMs of a TPC stay together.
    steps = _clock_steps(clock_ratio, known)
    rescaled = np.full(cycles.shape, np.nan)
    for corrected in (half, ~half):
        trend = _line(change, ratio, known & ~corrected)
        for step in steps:
            scale = trend * _line(change * wire, ratio / trend, step & ~corrected)
            rescaled[step & corrected] = (cycles / scale)[step & corrected]
    return rescaled


def _line(x: Floats, y: Floats, fitted: Mask) -> Floats:
    """At every x, the straight line through the `fitted` points; NaN if there are none."""
    if not fitted.any():
        return np.full(x.shape, np.nan)
    design = np.stack([np.ones_like(x), x], axis=-1)
    return np.asarray(design @ np.linalg.lstsq(design[fitted], y[fitted], rcond=1e-3)[0])


def _clock_steps(clock_ratio: Floats, known: Mask) -> list[Mask]:
    """The known cells at each step that the clock stood at."""
    seen = np.unique(clock_ratio[known])
    steps = np.split(seen, np.flatnonzero(np.diff(seen) > _BETWEEN_STEPS) + 1)
    return [known & np.isin(clock_ratio, step) for step in steps]
