"""Where a latency curve is flat, on logarithmic axes."""

from collections import deque
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from l2atlas.arrays import Floats, Ints

# Levels of a memory hierarchy differ by more than this; TLB reach and ripple, by less.
MIN_STEP = 1.15
# A stretch is flat if its latency stays within this ratio, or within its noise,
_BAND = 1.10
BAND_OVER_NOISE = 4.0
# if it has no trend steeper than this, in log latency over log size, or lies between
# flanks that are this much steeper still,
_MAX_SLOPE = 0.15
_FLANK_OVER_SLOPE = 2.5
# and if it is wider than the shoulders that a transition can have.
_MIN_WIDTH = 1.25
# The range of a zoomed curve may cut it shorter. It then needs this many points, at one level.
_FEWEST_POINTS_IF_CUT, _LEVEL_IF_CUT = 3, 0.02


@dataclass(frozen=True)
class LogCurve:
    x: Floats
    raw: Floats
    y: Floats  # Without spikes.
    noise: float  # The scatter of one point.

    @classmethod
    def of(cls, sizes: Ints, cycles: Floats) -> Self:
        """From one point for each size, in order."""
        raw = np.log(cycles)
        # Second differences ignore trends, and their median the steps.
        noise = float(1.4826 * np.median(np.abs(np.diff(raw, 2))) / np.sqrt(6))
        # A running median leaves a rising curve exactly as it is.
        reach = 2 if len(raw) >= 30 else 1
        windows = sliding_window_view(np.pad(raw, reach, mode="edge"), 2 * reach + 1)
        return cls(np.log(sizes), raw, np.median(windows, axis=1), noise)

    def width(self, stretch: slice) -> float:
        return float(self.x[stretch.stop - 1] - self.x[stretch.start])

    def middle(self, stretch: slice) -> int:
        """The median point. Each counts for the sizes around it, however dense the grid is."""
        x = self.x[stretch]
        widths = np.diff(np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]]))
        order = np.argsort(self.raw[stretch], kind="stable")
        below = np.cumsum(widths[order])
        return int(stretch.start + order[np.searchsorted(below, below[-1] / 2)])

    def level(self, stretch: slice) -> float:
        return float(self.raw[self.middle(stretch)])


def flat_stretches(curve: LogCurve) -> list[slice]:
    """In order. Take the widest stretch within the band, then look to its left and right."""
    x, points = curve.x, len(curve.x)
    reach = _reach_within(curve.y, max(float(np.log(_BAND)), BAND_OVER_NOISE * curve.noise))
    found, waiting = [], [(0, points)]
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
        if enough and not _is_ramp(curve, stretch):
            found.append(stretch)
    for cut in (slice(0, int(reach[0])), slice(int(np.argmax(reach == points)), points)):
        free = all(cut.stop <= other.start or other.stop <= cut.start for other in found)
        if free and _is_cut_short(curve, cut):
            found.append(cut)
    return sorted(found, key=lambda stretch: stretch.start)


def _is_cut_short(curve: LogCurve, stretch: slice) -> bool:
    """Whether a stretch at an end of the curve is level there, and stays so for long enough."""
    outward = 1 if stretch.start == 0 else -1
    x, y = curve.x[stretch][::outward], curve.y[stretch][::outward]
    if len(y) < _FEWEST_POINTS_IF_CUT:
        return False
    off = np.abs(y - np.median(y[:_FEWEST_POINTS_IF_CUT])) > max(_LEVEL_IF_CUT, 3 * curve.noise)
    level = int(np.argmax(off)) if off.any() else len(y)
    # On a fine grid, a ramp is level within the noise for a few points too.
    enough = max(_FEWEST_POINTS_IF_CUT, min(len(y) * 2 / 3, len(y) - 1))
    return bool(level >= enough and abs(_slope(x, y)) <= _MAX_SLOPE + 2 * curve.noise / np.ptp(x))


def _is_ramp(curve: LogCurve, stretch: slice) -> bool:
    left, right = curve.x[stretch][[0, -1]]
    slope = abs(_slope(curve.x[stretch], curve.y[stretch]))
    if slope <= _MAX_SLOPE + curve.noise / (right - left):
        return False
    reach = (right - left) / 2
    heights = np.interp([left - reach, left, right, right + reach], curve.x, curve.y)
    flank = min(heights[1] - heights[0], heights[3] - heights[2]) - 2 * curve.noise
    return bool(flank / reach < _FLANK_OVER_SLOPE * slope)


def _slope(x: Floats, y: Floats) -> float:
    """Between the medians of the two halves, which a point on the edge of a step cannot tilt."""
    half = len(x) // 2
    rise, run = (np.median(v[-half:]) - np.median(v[:half]) for v in (y, x))
    return float(rise / run)


def _reach_within(y: Floats, band: float) -> Ints:
    """For each point, the end of the longest run from it whose range is within `band`."""
    values = y.tolist()
    reach = np.full(len(y), len(y), np.int64)
    lows: deque[int] = deque()  # The points that are, or may become, the run's lowest,
    highs: deque[int] = deque()  # and its highest.
    start = 0
    for stop, value in enumerate(values):
        for extremes, sign in ((lows, 1), (highs, -1)):
            while extremes and sign * values[extremes[-1]] >= sign * value:
                extremes.pop()
            extremes.append(stop)
        while values[highs[0]] - values[lows[0]] > band:
            after = 1 + (lows if lows[0] < highs[0] else highs).popleft()
            reach[start:after], start = stop, after
    return reach
