"""The plateaus of a latency curve, and the knees at which they end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError

MIN_SIZES = 5

# A stretch is flat if its latency stays within this ratio, or within its noise,
_BAND = 1.10
_BAND_OVER_NOISE = 4.0
# if it has no trend steeper than this, in log latency over log size, or lies between
# flanks that are this much steeper still,
_MAX_SLOPE = 0.15
_FLANK_OVER_SLOPE = 2.5
# and if it is wider than the shoulders that a transition can have.
_MIN_WIDTH = 1.25
# Levels of a memory hierarchy differ by more than this; TLB reach and ripple, by less.
_MIN_STEP = 1.15
# A plateau ends where this share of the step to the next one has been climbed.
_KNEE_SHARE = 0.05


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
    sizes, cycles = median_curve(sizes, cycles)
    if len(sizes) < MIN_SIZES:
        raise InputError(f"a curve needs at least {MIN_SIZES} sizes; this one has {len(sizes)}")
    x, raw = np.log(sizes), np.log(cycles)
    noise, y = _noise(raw), _without_spikes(raw)
    stretches = _flat_stretches(x, y, noise)
    groups = _merge_alike(stretches, raw, noise)
    cores = [max(group, key=lambda s: x[s.stop - 1] - x[s.start]) for group in groups]
    levels = [float(np.median(cycles[core])) for core in cores]

    plateaus = []
    for index, (core, level) in enumerate(zip(cores, levels, strict=True)):
        last = groups[index][-1].stop - 1
        if index + 1 < len(groups):
            allowed = max(_KNEE_SHARE * abs(levels[index + 1] - level), 2 * noise * level)
            before_next = slice(core.start, groups[index + 1][0].start)
            direction = np.sign(levels[index + 1] - level)
            level_there = direction * (np.exp(y[before_next]) - level) <= allowed
            last = core.start + int(np.flatnonzero(level_there).max(initial=0))
        elif y[-1] - np.log(level) < _smallest_step(noise):
            last = len(sizes) - 1
        following = int(sizes[last + 1]) if last + 1 < len(sizes) else None
        begin, end, up_to = sizes[[core.start, min(core.stop - 1, last), last]].tolist()
        plateaus.append(Plateau(level, begin, end, up_to, following))
    return plateaus


def summarise_curve(sizes: Ints, cycles: Floats) -> dict[str, Any]:
    """What `l2atlas analyze` prints about a curve."""
    plateaus = find_plateaus(sizes, cycles)
    return {
        "sizes": len(np.unique(sizes)),
        "smallest_bytes": int(np.min(sizes)),
        "largest_bytes": int(np.max(sizes)),
        "plateaus": [{"cycles": p.cycles, "up_to_bytes": p.up_to_bytes} for p in plateaus],
        "knees": [
            {"after_bytes": p.up_to_bytes, "before_bytes": p.next_bytes}
            for p in plateaus
            if p.next_bytes
        ],
    }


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


def _noise(y: Floats) -> float:
    """The scatter of one point. Second differences ignore trends, and their median the steps."""
    return float(1.4826 * np.median(np.abs(np.diff(y, 2))) / np.sqrt(6))


def _smallest_step(noise: float) -> float:
    return max(float(np.log(_MIN_STEP)), _BAND_OVER_NOISE * noise)


def _without_spikes(y: Floats) -> Floats:
    """A running median, which leaves a rising curve exactly as it is."""
    reach = 2 if len(y) >= 30 else 1
    padded = np.pad(y, reach, mode="edge")
    return np.asarray(np.median(sliding_window_view(padded, 2 * reach + 1), axis=1))


def _flat_stretches(x: Floats, y: Floats, noise: float) -> list[slice]:
    """Take the widest stretch within the band, then look to its left and right."""
    band = max(float(np.log(_BAND)), _BAND_OVER_NOISE * noise)
    reach = _reach_within(y, band)
    found, waiting = [], [(0, len(x))]
    while waiting:
        begin, end = waiting.pop()
        if end - begin < 2:
            continue
        widths = x[np.minimum(reach[begin:end], end) - 1] - x[begin:end]
        start = begin + int(widths.argmax())
        stretch = slice(start, min(int(reach[start]), end))
        if widths.max() < np.log(_MIN_WIDTH):
            continue
        waiting += [(begin, stretch.start), (stretch.stop, end)]
        enough = stretch.stop - stretch.start > 2 or widths.max() > np.log(1.9)
        if enough and not _is_ramp(x, y, stretch, noise):
            found.append(stretch)
    return sorted(found, key=lambda stretch: stretch.start)


def _is_ramp(x: Floats, y: Floats, stretch: slice, noise: float) -> bool:
    left, right = x[stretch][[0, -1]]
    slope = abs(_slope(x[stretch], y[stretch]))
    if slope <= _MAX_SLOPE + noise / (right - left):
        return False
    reach = (right - left) / 2
    heights = np.interp([left - reach, left, right, right + reach], x, y)
    flank = min(heights[1] - heights[0], heights[3] - heights[2]) - 2 * noise
    return bool(flank / reach < _FLANK_OVER_SLOPE * slope)


def _slope(x: Floats, y: Floats) -> float:
    """Between the medians of the two halves, which a point on the edge of a step cannot tilt."""
    half = len(x) // 2
    rise, run = (np.median(v[-half:]) - np.median(v[:half]) for v in (y, x))
    return float(rise / run)


def _reach_within(y: Floats, band: float) -> Ints:
    """For each point, the end of the longest run from it whose range is within `band`."""
    reach, stop = np.zeros(len(y), np.int64), 0
    for start in range(len(y)):
        stop = max(stop, start + 1)
        while stop < len(y) and np.ptp(y[start : stop + 1]) <= band:
            stop += 1
        reach[start] = stop
    return reach


def _merge_alike(stretches: list[slice], y: Floats, noise: float) -> list[list[slice]]:
    groups: list[list[slice]] = []
    for stretch in stretches:
        step = abs(np.median(y[stretch]) - np.median(y[groups[-1][-1]])) if groups else np.inf
        if step < _smallest_step(noise):
            groups[-1].append(stretch)
        else:
            groups.append([stretch])
    return groups
