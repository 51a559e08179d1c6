from functools import partial

import numpy as np

from l2atlas.gpu.clock import TURN_RECORD
from l2atlas.gpu.timetable import SEAT
from tests.fake_gpu.machine import TIMER_CYCLES
from tests.fake_gpu.memory import at

IN_PLACE_CYCLES = 20


def _share_a_slot(seats, phases):
    start, lane = np.divmod(seats["phase"], phases)
    order = np.lexsort((start, lane))
    start, stop, lane = start[order], (start + seats["count"])[order], lane[order]
    return bool(np.any((lane[1:] == lane[:-1]) & (start[1:] < stop[:-1])))


def _follow_timetable(chain, op, gpu, table):
    table, faults = table[0], gpu.settings
    gpu.clock.launch += 1
    seats = at(table["seats"], table["sm_limit"], SEAT)
    crowded = _share_a_slot(seats[seats["count"] > 0], int(table["phases"]))
    timed_in_full = (chain, table["steps"]) == ("chase", 64)
    dip, collision = (
        waiting.pop(0) if waiting and timed_in_full else 0
        for waiting in (faults.dips, faults.collisions)
    )
    longest = 0
    for row, sm in enumerate(gpu.die.sms):
        first, count, _, _, output = seats[sm].tolist()
        lines = at(int(table["lines"]) + 8 * first, count, np.uint64)
        slices = gpu.memory.slice_of(lines)
        cycles = gpu.latency(op, row, slices) + IN_PLACE_CYCLES * (chain == "in_place") + dip
        if faults.other_traffic:
            cycles += gpu.rng.uniform(0, faults.other_traffic, count)
        if crowded:
            cycles += faults.crowding * np.sin(row + slices)
            cycles += faults.unlucky_lines * (lines // 128 % 50 == 0)
        if crowded and faults.cold_lines:
            first_here = lines // 128 % len(gpu.die.sms) == row
            cold = first_here & ~np.isin(lines, list(gpu.warm_lines))
            cycles += gpu.rng.uniform(0, faults.cold_lines, count) * cold
            gpu.warm_lines.update(lines[cold].tolist())
        if crowded and chain == "chase":
            cycles -= collision * (row < 2) * (lines // 128 % 3 == 0)
            cycles += faults.phantom * (slices == 0) * (lines // 128 % 2)
        windows = np.rint(TIMER_CYCLES + table["steps"] * cycles + gpu.rng.normal(0, 1, count))
        at(int(table["windows"]) + 4 * output, count, np.uint32)[:] = windows
        longest = max(longest, int(table["phases"]) * windows.sum())
    spent = gpu.clock.spend(longest)
    at(table["records"], table["sm_limit"], TURN_RECORD)[gpu.die.sms] = [
        (*spent, sm, sm + gpu.happens(faults.migrate)) for sm in gpu.die.sms
    ]


chase_load = partial(_follow_timetable, "chase", "load")
chase_atomic = partial(_follow_timetable, "chase", "atomic")
in_place_load = partial(_follow_timetable, "in_place", "load")
in_place_atomic = partial(_follow_timetable, "in_place", "atomic")


def classify(gpu, loads, atomics, rows, members, expected, slices, reach, lines, labels):
    cells = np.asarray(rows)[:, None] + np.arange(lines)
    windows = np.concatenate([np.asarray(loads)[cells], np.asarray(atomics)[cells]])
    errors = np.minimum(np.abs(windows - np.asarray(expected)[:, :, None]), reach)
    labels[:lines] = (errors**2).sum(axis=1).argmin(axis=0)
