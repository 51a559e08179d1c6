"""From the raw counts of a serial map to cycles per operation."""

import numpy as np

from l2atlas.arrays import Columns, Floats
from l2atlas.errors import InputError
from l2atlas.latency_map import OPERATIONS, LatencyMap


def timer_overhead(columns: Columns, op: str) -> float:
    """Cycles that a window costs beyond its operations, from the two window lengths."""
    rows = (columns["status"] == 0) & (columns["op"] == op)
    if not rows.any():
        raise InputError(f"no turn of the {op} map is good")
    long = columns["window_cycles"][rows].mean()
    short = (columns["turn_short_cycles"][rows] / columns["turn_lines"][rows]).mean()
    long_steps, short_steps = columns["loads"][rows][0], columns["short_loads"][rows][0]
    return float((long_steps * short - short_steps * long) / (long_steps - short_steps))


def to_latency_map(columns: Columns) -> LatencyMap:
    """Cycles per operation, with the timer's overhead cancelled and bad turns as NaN."""
    gross = np.where(columns["status"] == 0, columns["window_cycles"] / columns["loads"], np.nan)
    latency = LatencyMap.from_rows(
        columns["sm"], columns["address"], columns["op"], columns["rep"], gross
    )
    for op, grid in latency.cycles.items():
        grid -= timer_overhead(columns, op) / columns["loads"][0]
    return latency


def turn_mhz(columns: Columns) -> Floats:
    """The true SM clock behind each row; NaN if its turn was bad."""
    mhz = 1e3 * columns["turn_cycles"] / np.maximum(columns["turn_ns"], 1)
    return np.where(columns["status"] == 0, mhz, np.nan)


def to_clock_map(columns: Columns) -> LatencyMap:
    """The same grid as `to_latency_map`, holding the SM clock in MHz."""
    return LatencyMap.from_rows(
        columns["sm"], columns["address"], columns["op"], columns["rep"], turn_mhz(columns)
    )


def seconds_in_operations(columns: Columns) -> float:
    """GPU time inside the timed chains of good turns, less the timer's overhead."""
    cycles = columns["window_cycles"] + columns["turn_short_cycles"] / columns["turn_lines"]
    for op in OPERATIONS:
        if (rows := columns["op"] == op).any():
            cycles[rows] -= 2 * timer_overhead(columns, op)
    return float(np.nansum(cycles / turn_mhz(columns)) / 1e6)
