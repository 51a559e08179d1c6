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
from l2atlas.models.slices.rough_groups import middle_of_three, spoilt_lines
from l2atlas.settings import Timing

REPS = 2  # The least from which an analysis can tell noise from structure.
_PHASES = 2
_LAUNCH_NS = 100e6  # Far below a display's watchdog.
_STRAY_CYCLES, _MAX_STRAYS = 0.5, 0.1  # Collisions put a few cells that far out; a dip, many.


class _Pass(NamedTuple):
    windows: Ints  # [sm, line]
    cycles: Ints  # [sm, 1], as is `ns`: the clocks over the whole sweep.
    ns: Ints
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

    Each stored window is one of three. Lines are visited slice by slice, and the SMs at
    work are further apart than any slice is long, so that no two meet in one. A line that
    collisions have spoilt all the same is stored, but marked as disturbed.
    """
    lines, labels = buffer.addresses(offsets), fast_map.slice_of_line
    slices = int(labels.max()) + 1
    spacing = int(np.bincount(labels).max()) + 1
    phases = max(_PHASES, -(-len(timetable.sms) * spacing // len(lines)))

    def sweep(op: str, steps: int) -> _Pass:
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
        return _Pass(windows, cycles, ns, windows / steps - fast_map.cycles[op][:, labels])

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
    spoilt = spoilt_lines(windows.mean(axis=1).reshape(-1, len(lines)).T / timing.loads)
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
        status=np.where(spoilt, TurnStatus.PREEMPTED, TurnStatus.GOOD),
    )


def _usual_excess(sweeps: list[_Pass]) -> Floats:
    return np.asarray(np.median([each.excess[:, ::16] for each in sweeps], axis=(0, 2))[:, None])


def _undisturbed(three: list[_Pass]) -> Ints:
    """The middle window; or, if collisions have hit two, the one that agrees with the fast map.

    Loads of lines from different partitions still meet in one slice, several lines in a row, and
    such lines would pass for a slice of their own. Three windows that all disagree are believed.
    """
    windows = middle_of_three(*(each.windows for each in three))
    usual = _usual_excess(three)
    hit = np.abs(middle_of_three(*(each.excess for each in three)) - usual) > _STRAY_CYCLES
    sms, lines = np.nonzero(hit)
    for each in three:
        sound = np.abs(each.excess[sms, lines] - usual[sms, 0]) <= _STRAY_CYCLES / 2
        windows[sms[sound], lines[sound]] = each.windows[sms[sound], lines[sound]]
    return windows


def _steady_sweeps(sweep: Callable[[], _Pass], count: int) -> list[_Pass]:
    """Repeats those in which a clock dipped: that of L2 or of a GPC does, for 100 ms or so."""
    sweeps = [sweep() for _ in range(count)]
    usual = _usual_excess(sweeps)

    def strays(each: _Pass) -> float:
        return float(np.mean(np.abs(each.excess - usual) > _STRAY_CYCLES))

    for _ in range(count):
        shares = [strays(each) for each in sweeps]
        if max(shares) <= _MAX_STRAYS:
            break
        worst = int(np.argmax(shares))
        sweeps[worst] = min(sweeps[worst], sweep(), key=strays)
    return sweeps
