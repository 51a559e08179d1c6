"""How well the launches of one map agree."""

import math

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.findings import Quantity
from l2atlas.latency_map import mean_of_known
from l2atlas.models.statistics import CONFIDENCE, Estimate

# A mean's noise falls with the loads behind it, so a verdict must fix their number.
# This is what the default preset gives each SM in one launch.
FIXED_LOADS = 65_536


def noise_quantities(cycles: Floats, mhz: Floats, loads_per_line: int) -> list[Quantity]:
    """`cycles` and `mhz` are [launch, sm, line] of the loads, with NaN for a bad turn."""
    # Deviations rather than means, so that a missing turn does not count as noise.
    deviation, clock = (grid - mean_of_known(grid, axis=0) for grid in (cycles, mhz))
    launches, _, lines = cycles.shape
    per_cell = _between_launches(deviation)
    variance = np.nanvar(cycles)
    # A fit meets noise twice: in the launch that scores it, and in the mean of the others.
    share = per_cell**2 * launches / max(launches - 1, 1) / variance if variance else np.nan

    fixed, steady = Estimate(np.nan), np.nan
    lines_per_mean = math.ceil(FIXED_LOADS / loads_per_line)
    if launches > 1 and lines >= lines_per_mean:
        grids = (deviation, clock, cycles - deviation)
        means, clocks, levels = (_block_means(grid, lines_per_mean) for grid in grids)
        fixed = _with_interval(means)
        steady = _between_launches(_without_clocks(means, clocks, levels))
    return [
        Quantity("loads_per_sm", "count", lines * loads_per_line),
        Quantity("noise_fixed_loads", "cycles", *fixed),
        Quantity("noise_steady_clocks", "cycles", steady),
        Quantity("noise_per_cell", "cycles", per_cell),
        Quantity("load_noise_share", "fraction", np.minimum(share, 1)),
    ]


def noise_per_sm(cycles: Floats, *, relative: bool = False) -> float:
    """The standard deviation of an SM's mean from launch to launch.

    `relative` leaves out what moves all SMs alike, as a drift of L2's clock does.
    """
    deviation = mean_of_known(cycles - mean_of_known(cycles, axis=0), axis=2)
    if relative:
        deviation -= mean_of_known(deviation, axis=1)[:, None]
    return _between_launches(deviation)


def _between_launches(deviation: Floats) -> float:
    """The standard deviation between launches, which are the first axis."""
    if len(deviation) < 2:
        return np.nan
    return float(np.sqrt(np.nanmean(deviation**2) * len(deviation) / (len(deviation) - 1)))


def _block_means(grid: Floats, lines: int) -> Floats:
    """[launch, sm, block] over consecutive lines, as a map of just these would have timed them."""
    blocks = grid.shape[2] // lines
    return mean_of_known(grid[..., : blocks * lines].reshape(*grid.shape[:2], blocks, lines), 3)


def _with_interval(deviation: Floats) -> Estimate:
    """The noise between launches, with its confidence interval.

    A drift of all SMs is sampled only once per launch, so it gets a margin of its own. The two
    margins add in quadrature.
    """
    common = mean_of_known(deviation, axis=1)[:, None]
    below, above = np.hypot(_variance_margins(common), _variance_margins(deviation - common))
    value = _between_launches(deviation)
    low, high = np.sqrt([max(value**2 - below, 0), value**2 + above])
    return Estimate(value, float(low), float(high))


def _variance_margins(deviation: Floats) -> Floats:
    """From the variance to each end of its chi-squared interval, after Satterthwaite.

    SMs that drift together count as one. Two launches cannot show which do, so then all are one.
    """
    from scipy.special import chdtri

    variance = _between_launches(deviation) ** 2
    rows = np.nan_to_num(deviation).reshape(len(deviation), -1)
    n, freedom = len(rows) - 1, 1.0
    if n > 1 and variance > 0:
        products = rows @ rows.T / n
        total = np.trace(products)
        # The unbiased estimate of the summed squares of the SMs' covariances.
        squares = n**2 / ((n - 1) * (n + 2)) * (np.sum(products**2) - total**2 / n)
        freedom = n * total**2 / max(squares, total**2 / rows.shape[1])
    tail = (1 - CONFIDENCE) / 2
    return np.asarray(variance * np.abs(freedom / chdtri(freedom, [tail, 1 - tail]) - 1))


def _without_clocks(deviation: Floats, clock: Floats, level: Floats) -> Floats:
    """The deviations without each launch's offset and scale, and without each SM's clock."""
    residual, clock, level = (
        grid - mean_of_known(grid, axis=1)[:, None] for grid in (deviation, clock, level)
    )
    return _regress_out(_regress_out(residual, level, axis=1), clock, axis=None)


def _regress_out(values: Floats, cause: Floats, axis: int | None) -> Floats:
    covariance = np.nansum(cause * values, axis=axis, keepdims=True)
    variance = np.nansum(cause**2, axis=axis, keepdims=True)
    return np.asarray(values - cause * covariance / np.where(variance > 0, variance, 1))
