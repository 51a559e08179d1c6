"""A fast map that times every line with care, and so can be stored like a serial one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints, flatten_grid
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.screening import TurnStatus
from l2atlas.gpu.timetable import Timetable
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.fast_map import FastMap
from l2atlas.settings import Timing

REPS = 2  # The fewest launches that can confirm a count of slices.
_PHASES = 2
_LAUNCH_NS = 100e6  # Far below a display's watchdog.
_OUTLIER_CYCLES = 0.5  # A collision of two SMs in one slice delays a window by more than this.
_MAX_OUTLIERS = 0.1  # A sweep with a larger share of outliers met a dip of the clock.


class _Sweep(NamedTuple):
    windows: Ints  # [sm, line]
    cycles: Ints  # [sm, 1], over the whole sweep.
    ns: Ints  # Likewise.
    excess: Floats  # Cycles per step beyond the fast map's.


def time_every_line(
    timetable: Timetable,
    fast_map: FastMap,
    buffer: ChainBuffer,
    offsets: Ints,
    timing: Timing,
    rng: np.random.Generator,
) -> Columns:
    """Rows as in observations.map_columns, for self-pointing lines that `fast_map` has sorted.

    Each stored window is the median of three. The SMs visit the lines slice by slice, far enough
    apart that no two meet in a slice.
    """
    lines, labels = buffer.addresses(offsets), fast_map.slice_of_line
    slices = int(labels.max()) + 1
    spacing = int(np.bincount(labels).max()) + 1
    phases = max(_PHASES, -(-len(timetable.sms) * spacing // len(lines)))

    def sweep(op: str, steps: int) -> _Sweep:
        order = np.argsort(rng.permutation(slices)[labels], kind="stable")
        windows = np.empty((len(timetable.sms), len(lines)), np.int64)
        cycles, ns = np.zeros((2, len(timetable.sms), 1), np.int64)
        batches = -(-len(lines) // timetable.lines_per_launch(steps, phases, _LAUNCH_NS))
        for batch in (order[first::batches] for first in range(batches)):
            seats = timetable.sweep_seats(len(batch), phases)
            timed = timetable.run("chase", op, lines[batch], seats, steps)
            windows[:, batch] = timed.windows.reshape(-1, len(batch))
            cycles[:, 0] += timed.records["cycles"].astype(np.int64)
            ns[:, 0] += timed.records["ns"].astype(np.int64)
        return _Sweep(windows, cycles, ns, windows / steps - fast_map.cycles[op][:, labels])

    # Each is [operation, rep, sm, line], or broadcasts to that.
    grid = (len(OPERATIONS), REPS, len(timetable.sms))
    windows = np.empty((*grid, len(lines)), np.int64)
    short_cycles, turn_cycles, turn_ns = np.empty((3, *grid, 1), np.int64)
    for index, op in enumerate(OPERATIONS):
        short_cycles[index] = sweep(op, timing.short_loads).windows.sum(axis=1, keepdims=True)
        steady = _steady_sweeps(partial(sweep, op, timing.loads), 3 * REPS)
        for rep in range(REPS):
            three = steady[rep::REPS]
            windows[index, rep] = _undisturbed(three)
            turn_cycles[index, rep] = sum(each.cycles for each in three)
            turn_ns[index, rep] = sum(each.ns for each in three)
    return flatten_grid(
        rep=np.arange(REPS)[:, None, None],
        op=np.array(OPERATIONS)[:, None, None, None],
        sm=timetable.sms[:, None],
        address=offsets,
        loads=timing.loads,
        window_cycles=windows,
        short_loads=timing.short_loads,
        turn_lines=len(lines),
        turn_short_cycles=short_cycles,
        turn_cycles=turn_cycles,
        turn_ns=turn_ns,
        attempts=1,
        status=TurnStatus.GOOD,
    )


def _usual_excess(sweeps: list[_Sweep]) -> Floats:
    return np.asarray(np.median([each.excess[:, ::16] for each in sweeps], axis=(0, 2))[:, None])


def _undisturbed(three: list[_Sweep]) -> Ints:
    """The median window; or, if collisions hit two, the one that agrees with the fast map.

    Loads of lines from different partitions can still meet in one slice. If none of the three
    windows agrees with the fast map, the median stands.
    """
    windows = np.array([each.windows for each in three])
    errors = np.array([each.excess for each in three]) - _usual_excess(three)
    closest = np.take_along_axis(windows, np.abs(errors).argmin(axis=0)[None], axis=0)[0]
    outlying = np.abs(np.median(errors, axis=0)) > _OUTLIER_CYCLES
    escaped = np.abs(errors).min(axis=0) <= _OUTLIER_CYCLES / 2
    return np.asarray(np.where(outlying & escaped, closest, np.sort(windows, axis=0)[1]))


def _steady_sweeps(sweep: Callable[[], _Sweep], count: int) -> list[_Sweep]:
    """Repeat the sweeps in which the clock of L2 or of a GPC dipped, as it does for 100 ms."""
    sweeps = [sweep() for _ in range(count)]
    usual = _usual_excess(sweeps)

    def outlier_share(each: _Sweep) -> float:
        return float(np.mean(np.abs(each.excess - usual) > _OUTLIER_CYCLES))

    for _ in range(count):
        shares = [outlier_share(each) for each in sweeps]
        if max(shares) <= _MAX_OUTLIERS:
            break
        worst = int(np.argmax(shares))
        sweeps[worst] = min(sweeps[worst], sweep(), key=outlier_share)
    return sweeps
