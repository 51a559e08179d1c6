"""The plateaus of a latency curve, and the knees at which they end.

No cache makes a larger footprint faster, so the curve is fitted by isotonic regression. Page's
CUSUM test then finds the change points at which the fit starts to climb. Both axes are logarithmic.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.errors import InputError
from l2atlas.models.curves.points import MIN_SIZES, median_curve, noise_of, without_spikes
from l2atlas.sizes import format_size

_MIN_STEP = np.log(1.15)  # Levels of a memory hierarchy differ by more; ripple and TLBs, by less.
_MIN_WIDTH = np.log(1.25)  # A narrower flat stretch is a shoulder on the way to the next level.
_MAX_CREEP = 0.25  # TLB misses raise latency with a lower slope than this; a full cache, a higher.
_MIN_ALARM = 0.05  # The least threshold of the CUSUM test.
_SIGMAS = 5  # Every threshold is at least this many times the noise.
_KNEE_SHARE = 0.05  # A plateau ends where this share of the step to the next has been climbed.
_MAX_BURST = 4  # The largest ratio of sizes that one disturbance is taken to span.


@dataclass(frozen=True)
class Plateau:
    cycles: float
    from_bytes: int
    up_to_bytes: int  # The largest size that is still at this level.
    next_bytes: int | None  # The knee lies before this size. None if the curve ends first.


def find_plateaus(sizes: Ints, cycles: Floats) -> list[Plateau]:
    """In order of size. Sizes may come in any order, and more than once."""
    sizes, cycles = _checked_curve(sizes, cycles)
    scatter = _scatter(cycles)
    step = max(_MIN_STEP, scatter)
    kept = ~_slower_than_larger_sizes(cycles, step)
    sizes, cycles = sizes[kept], cycles[kept]
    x, fit = np.log(sizes), isotonic_regression(without_spikes(np.log(cycles))).x

    stretches: list[slice] = []
    for stretch in _flat_stretches(x, fit, scatter):
        if stretches and fit[stretch.start] - fit[stretches[-1].stop - 1] < step:
            stretches[-1] = slice(stretches[-1].start, stretch.stop)
        else:
            stretches.append(stretch)

    plateaus = []
    for index, stretch in enumerate(stretches):
        level, first, last = _level(x[stretch], cycles[stretch]), stretch.start, stretch.stop - 1
        following = stretches[index + 1] if index + 1 < len(stretches) else slice(-1, None)
        if fit[following][0] - fit[last] >= step:
            limit = level + _KNEE_SHARE * (_level(x[following], cycles[following]) - level)
            last = max(last, int(np.searchsorted(fit[: following.start], np.log(limit))) - 1)
            next_bytes = int(sizes[last + 1])
        else:
            # TLB misses go on growing past the last cache, so its level is where the curve settles.
            settled = x[fit > np.median(fit[-3:]) - max(_MIN_ALARM, scatter) / 2][0]
            tail = x >= max(x[first], min(settled, x[-1] - _MIN_WIDTH))
            level, last, next_bytes = _level(x[tail], cycles[tail]), -1, None
        plateaus.append(Plateau(level, int(sizes[first]), int(sizes[last]), next_bytes))
    return plateaus


def summarise_curve(sizes: Ints, cycles: Floats) -> dict[str, Any]:
    """What `l2atlas analyze` prints about a curve. One that is far from monotone is refused."""
    sizes, cycles = _checked_curve(sizes, cycles)
    step = max(_MIN_STEP, _scatter(cycles))
    slow = _slower_than_larger_sizes(cycles, step)
    _refuse_falls(sizes, cycles, slow, step)
    plateaus = find_plateaus(sizes, cycles)
    return {
        "sizes": len(sizes),
        "smallest_bytes": int(sizes[0]),
        "largest_bytes": int(sizes[-1]),
        "plateaus": [{"cycles": p.cycles, "up_to_bytes": p.up_to_bytes} for p in plateaus],
        "knees": [
            {"after_bytes": p.up_to_bytes, "before_bytes": p.next_bytes}
            for p in plateaus
            if p.next_bytes
        ],
        "sizes_set_aside": int(slow.sum()),
    }


def _checked_curve(sizes: Ints, cycles: Floats) -> tuple[Ints, Floats]:
    sizes, cycles = median_curve(sizes, cycles)
    if len(sizes) < MIN_SIZES:
        raise InputError(f"a curve needs at least {MIN_SIZES} sizes; this one has {len(sizes)}")
    return sizes, cycles


def _scatter(cycles: Floats) -> float:
    """The largest change in log latency that noise explains."""
    return _SIGMAS * noise_of(np.log(cycles))


def _slower_than_larger_sizes(cycles: Floats, step: float) -> Mask:
    floor = np.minimum.accumulate(without_spikes(cycles)[::-1])[::-1]
    return np.asarray(np.log(cycles / floor) > step)


def _refuse_falls(sizes: Ints, cycles: Floats, slow: Mask, step: float) -> None:
    """A burst of slow sizes may hide or move a knee, unless the curve is level around it."""
    for start, stop in np.flatnonzero(np.diff(slow, prepend=False)).reshape(-1, 2):
        earliest = np.searchsorted(sizes, sizes[stop - 1] / _MAX_BURST)
        around = slice(max(min(earliest, start - 1), 0), stop + 1)
        level = np.ptp(np.log(cycles[around][~slow[around]])) <= step
        harmless = stop - start == 1 or (level and start >= earliest)
        if not harmless or np.count_nonzero(~slow) < MIN_SIZES:
            raise InputError(
                f"latency falls from {cycles[start:stop].max():.0f} to {cycles[stop]:.0f} cycles "
                f"after {format_size(int(sizes[stop - 1]))}, which no cache explains. Measure "
                "again, or leave out the sizes that were disturbed or belong to another series."
            )


def _flat_stretches(x: Floats, fit: Floats, scatter: float) -> Iterator[slice]:
    """The stretches between CUSUM's alarms, without the climbs at their ends."""
    if len(x) < 2:
        return
    # In a zoom on one knee, flat means much flatter than the curve as a whole.
    excess = fit - x * max(_MAX_CREEP, float(np.ptp(fit) / np.ptp(x)) / 2)
    alarm, start = max(_MIN_ALARM, scatter), 0
    while start < len(x):
        cusum = excess[start:] - np.minimum.accumulate(excess[start:])
        stop = start + int(np.argmax(np.append(cusum, np.inf) > alarm))
        window = excess[start:stop]
        last = start + int(np.argmax(np.maximum.accumulate(window) - window))
        first = start + int(np.argmax(excess[start : last + 1]))
        # The curve's ends may cut a level short. The fit is least certain there.
        begins = start < (last - first) / 4 and fit[first] - fit[0] <= 2 * scatter
        ends = len(x) - stop < (last - first) / 4 and fit[-1] - fit[last] <= 2 * scatter
        is_cut = (begins or ends) and _is_level(x, fit, first, last, alarm)
        if x[last] - x[first] >= _MIN_WIDTH or is_cut:
            yield slice(first, last + 1)
        start = stop


def _is_level(x: Floats, fit: Floats, first: int, last: int, alarm: float) -> bool:
    """Whether latency climbs much more over an equal width beside a stretch, unlike on a ramp."""
    edges = x[first] + (x[last] - x[first]) * np.arange(-1, 3)
    before, inside, after = np.diff(np.interp(edges, x, fit))
    return bool(last - first >= 2 and max(before, after) > 2 * inside + alarm)


def _level(x: Floats, cycles: Floats) -> float:
    """The median, with each point weighted by the range of sizes that it stands for."""
    widths = np.gradient(x) if len(x) > 1 else None
    return float(np.quantile(cycles, 0.5, weights=widths, method="inverted_cdf"))
