"""How well the launches of one map agree."""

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
    per_cell = between_launches(deviation) if launches > 1 else np.nan
    variance = np.nanvar(cycles)
    # A fit meets noise twice: in the launch that scores it, and in the mean of the others.
    share = per_cell**2 * launches / max(launches - 1, 1) / variance if variance else np.nan

    fixed, steady = Estimate(np.nan), np.nan
    lines_per_mean = -(-FIXED_LOADS // loads_per_line)
    if launches > 1 and lines >= lines_per_mean:
        grids = (deviation, clock, cycles - deviation)
        means, clocks, levels = (_block_means(grid, lines_per_mean) for grid in grids)
        fixed, steady = (
            _with_interval(means),
            between_launches(_without_clocks(means, clocks, levels)),
        )
    return [
        Quantity("loads_per_sm", "count", lines * loads_per_line),
        Quantity("noise_fixed_loads", "cycles", *fixed),
        Quantity("noise_steady_clocks", "cycles", steady),
        Quantity("noise_per_cell", "cycles", per_cell),
        Quantity("load_noise_share", "fraction", np.minimum(share, 1)),
    ]


def between_launches(deviation: Floats) -> float:
    """The standard deviation between launches, which are the first axis."""
    return float(np.sqrt(np.nanmean(deviation**2) * len(deviation) / (len(deviation) - 1)))


def _block_means(grid: Floats, lines: int) -> Floats:
    """[launch, sm, block] over consecutive lines, as a map of just these would have timed them."""
    blocks = grid.shape[2] // lines
    return mean_of_known(grid[..., : blocks * lines].reshape(*grid.shape[:2], blocks, lines), 3)


def _with_interval(deviation: Floats) -> Estimate:
    """What moves all SMs alike shows only once in a launch, so it is bounded apart from the rest.

    The two parts' distances to their bounds add in quadrature.
    """
    common = mean_of_known(deviation, axis=1)[:, None]
    below, above = np.hypot(_variance_margins(common), _variance_margins(deviation - common))
    value = between_launches(deviation)
    low, high = np.sqrt([max(value**2 - below, 0), value**2 + above])
    return Estimate(value, float(low), float(high))


def _variance_margins(deviation: Floats) -> Floats:
    """From the variance to each end of its chi-squared interval, after Satterthwaite.

    SMs that drift together count as one. Two launches cannot show which do, so then all are one.
    """
    from scipy.special import chdtri

    variance, rows = (
        between_launches(deviation) ** 2,
        np.nan_to_num(deviation).reshape(len(deviation), -1),
    )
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
    """Less each launch's offset and scale, which any clock moves, and each SM's own clock."""
    rest, own, level = (
        grid - mean_of_known(grid, axis=1)[:, None] for grid in (deviation, clock, level)
    )
    return _less_fit(_less_fit(rest, level, axis=1), own, axis=None)


def _less_fit(values: Floats, cause: Floats, axis: int | None) -> Floats:
    along, size = (np.nansum(cause * own, axis=axis, keepdims=True) for own in (values, cause))
    return np.asarray(values - cause * along / np.where(size > 0, size, 1))
