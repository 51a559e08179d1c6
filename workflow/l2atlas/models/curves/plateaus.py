"""The plateaus of a latency curve, and the knees at which they end."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.models.curves.curve_bursts import disturbed_sizes, unexplained_fall
from l2atlas.models.curves.flat_stretches import BAND_OVER_NOISE, MIN_STEP, LogCurve, flat_stretches

MIN_SIZES = 5

# A plateau ends where this share of the step to the next one has been climbed.
_KNEE_SHARE = 0.05
# Misses of the TLB make latency creep, in log latency over log size no faster than this. A cache
# ends with a jump that outruns it, or with a larger rise than any creep.
_CREEP_SLOPE, _MIN_JUMP, _MOST_CREEP = 0.2, 0.03, 1.3
_JUMP_OVER_CREEP = 4.0
# A curve has settled if it ends with such a range of sizes within this share of one latency.
_MIN_SETTLED_WIDTH, _SETTLED = 1.5, 0.02


@dataclass(frozen=True)
class Plateau:
    cycles: float
    from_bytes: int  # The stretch that `cycles` is the median of.
    to_bytes: int
    up_to_bytes: int  # The largest size that is still at this level.
    next_bytes: int | None  # The knee lies before this size. None if the curve ends first.


def median_curve(sizes: Ints, cycles: Floats) -> tuple[Ints, Floats]:
    """One point for each size, in order."""
    sizes, cycles = np.asarray(sizes), np.asarray(cycles, float)
    if sizes.ndim != 1 or sizes.shape != cycles.shape:
        raise InputError("a curve needs one latency for each size")
    if not np.all(np.isfinite(sizes) & np.isfinite(cycles) & (sizes > 0) & (cycles > 0)):
        raise InputError("a curve's bytes and cycles must all be positive numbers")
    order = np.lexsort((cycles, sizes))
    distinct, first, count = np.unique(sizes[order], return_index=True, return_counts=True)
    lower, upper = cycles[order][first + (count - 1) // 2], cycles[order][first + count // 2]
    return distinct, (lower + upper) / 2


def find_plateaus(sizes: Ints, cycles: Floats) -> list[Plateau]:
    """In order of size. Sizes may come in any order, and more than once."""
    sizes, cycles = _long_enough_curve(sizes, cycles)
    curve = LogCurve.of(sizes, cycles)
    groups = _merge_alike(curve, flat_stretches(curve))
    plateaus = []
    for index, group in enumerate(groups):
        core = max(group, key=curve.width)
        if index + 1 < len(groups):
            following = groups[index + 1]
            next_level = curve.level(max(following, key=curve.width))
            last = _knee(curve, core, following[0].start, next_level)
        elif _rises_at_the_end(curve, group[-1]):
            last = _knee(curve, core, len(sizes) - 1, float(curve.y[-1]))
        else:
            core, last = _where_it_settles(curve, core), len(sizes) - 1
        after = int(sizes[last + 1]) if last + 1 < len(sizes) else None
        begin, end, up_to = sizes[[core.start, min(core.stop - 1, last), last]].tolist()
        plateaus.append(Plateau(float(cycles[curve.middle(core)]), begin, end, up_to, after))
    return plateaus


def summarise_curve(sizes: Ints, cycles: Floats) -> dict[str, Any]:
    """What `l2atlas analyze` prints about a curve."""
    sizes, cycles = _long_enough_curve(sizes, cycles)
    disturbed = disturbed_sizes(sizes, cycles)
    if np.count_nonzero(~disturbed) < MIN_SIZES:
        last = np.flatnonzero(disturbed)[-1]
        raise unexplained_fall(cycles[last], cycles[last + 1], int(sizes[last]))
    plateaus = find_plateaus(sizes[~disturbed], cycles[~disturbed])
    for slow, fast in pairwise(plateaus):
        if fast.cycles < slow.cycles:
            raise unexplained_fall(slow.cycles, fast.cycles, slow.up_to_bytes)
    return {
        "sizes": len(sizes),
        "smallest_bytes": int(np.min(sizes)),
        "largest_bytes": int(np.max(sizes)),
        "plateaus": [{"cycles": p.cycles, "up_to_bytes": p.up_to_bytes} for p in plateaus],
        "knees": [
            {"after_bytes": p.up_to_bytes, "before_bytes": p.next_bytes}
            for p in plateaus
            if p.next_bytes
        ],
        "sizes_set_aside": int(disturbed.sum()),
    }


def _long_enough_curve(sizes: Ints, cycles: Floats) -> tuple[Ints, Floats]:
    sizes, cycles = median_curve(sizes, cycles)
    if len(sizes) < MIN_SIZES:
        raise InputError(f"a curve needs at least {MIN_SIZES} sizes; this one has {len(sizes)}")
    return sizes, cycles


def first_rise(sizes: Ints, cycles: Floats, rise: float) -> float:
    """The size, interpolated, past which latency stays `rise` above where it began; or NaN.

    Unlike a plateau's end it does not move in steps of the grid, so it can compare curves.
    """
    sizes, cycles = median_curve(sizes, cycles)
    if len(sizes) < MIN_SIZES:
        return np.nan
    threshold = (1 + rise) * np.median(cycles[:3])
    last = np.flatnonzero(cycles <= threshold)[-1]
    if last == len(sizes) - 1:
        return np.nan
    return float(np.interp(threshold, cycles[last : last + 2], sizes[last : last + 2]))


def _merge_alike(curve: LogCurve, stretches: list[slice]) -> list[list[slice]]:
    groups: list[list[slice]] = []
    for stretch in stretches:
        if groups and not _is_step(curve, groups[-1][-1], stretch):
            groups[-1].append(stretch)
        else:
            groups.append([stretch])
    return groups


def _is_step(curve: LogCurve, first: slice, second: slice) -> bool:
    """Whether two stretches are two levels, and not one that creeps or ripples."""
    step = abs(curve.level(second) - curve.level(first))
    if step < max(np.log(MIN_STEP), BAND_OVER_NOISE * curve.noise):
        return False
    # Each stretch may hold the near part of the way between them.
    middles = [(own.start + own.stop - 1) // 2 for own in (first, second)]
    x, y = (values[middles[0] : middles[1] + 1] for values in (curve.x, curve.y))
    beyond_creep = np.sign(y[-1] - y[0]) * y - _CREEP_SLOPE * x
    jump = np.max(beyond_creep - np.minimum.accumulate(beyond_creep))
    gap = curve.y[second.start] - curve.y[first.stop - 1]
    return bool(jump > _MIN_JUMP + 2 * curve.noise or abs(gap) > np.log(_MOST_CREEP))


def _rises_at_the_end(curve: LogCurve, stretch: slice) -> bool:
    end = slice(len(curve.x) - 1, len(curve.x))
    return curve.y[-1] > curve.level(stretch) and _is_step(curve, stretch, end)


def _knee(curve: LogCurve, core: slice, next_start: int, next_level: float) -> int:
    """The last point before the jump to the next level."""
    level = curve.level(core)
    step = np.expm1(next_level - level)
    climbed = np.expm1(curve.y[core.start : next_start + 1] - level) / step
    allowed = max(_KNEE_SHARE, 2 * curve.noise / abs(step))
    last = int(np.flatnonzero(climbed[:-1] <= allowed).max(initial=0))
    # A creep can use up that share long before the jump. The foot of the jump is then where a line
    # that is steeper than the creep, and much flatter than the jump, touches the curve from below.
    half = last + int(np.flatnonzero(climbed[last:-1] < 0.5).max(initial=0))
    x, y = curve.x[core.start :], np.sign(step) * curve.y[core.start :]
    jump_slope = (y[half + 1] - y[half]) / (x[half + 1] - x[half])
    slope = np.clip(jump_slope / _JUMP_OVER_CREEP, _CREEP_SLOPE, 2 * _CREEP_SLOPE)
    return int(core.start + last + np.argmin((y - slope * x)[last : half + 1]))


def _where_it_settles(curve: LogCurve, core: slice) -> slice:
    """The core, unless it is a shoulder below the level that the curve ends at."""
    tolerance = max(_SETTLED, 2 * curve.noise)
    end = np.median(curve.y[-3:])
    away = np.flatnonzero(np.abs(curve.y - end) > tolerance)
    tail = slice(max(int(away.max(initial=-1)) + 1, core.start), len(curve.x))
    if tail.start == tail.stop or curve.width(tail) < np.log(_MIN_SETTLED_WIDTH):
        return core
    return tail if curve.level(tail) - curve.level(core) > tolerance else core
