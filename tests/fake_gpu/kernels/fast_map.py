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
    # One entry for each visit of any SM.
    seats = seats[gpu.die.sms]
    counts = seats["count"].astype(int)
    rows = np.repeat(np.arange(len(seats)), counts)
    visits = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    inputs, outputs = seats["first"][rows] + visits, seats["row"][rows] + visits
    lines = at(table["lines"], inputs.max() + 1, np.uint64)[inputs]
    slices = gpu.memory.slice_of(lines)
    cycles = gpu.latency(op, rows, slices) + IN_PLACE_CYCLES * (chain == "in_place") + dip
    if faults.other_traffic:
        cycles += gpu.rng.uniform(0, faults.other_traffic, len(rows))
    if crowded and faults.crowding:
        cycles += faults.crowding * np.sin(rows + slices)
    if crowded and faults.unlucky_lines:
        cycles += faults.unlucky_lines * (lines // 128 % 50 == 0)
    if crowded and faults.cold_lines:
        cold = (lines // 128 % len(seats) == rows) & ~np.isin(lines, list(gpu.warm_lines))
        cycles += gpu.rng.uniform(0, faults.cold_lines, len(rows)) * cold
        gpu.warm_lines.update(lines[cold].tolist())
    if crowded and chain == "chase":
        cycles -= collision * (rows < 2) * (lines // 128 % 3 == 0)
        cycles += faults.phantom * (slices == 0) * (lines // 128 % 2)
    windows = np.rint(TIMER_CYCLES + table["steps"] * cycles + gpu.rng.normal(0, 1, len(rows)))
    at(table["windows"], outputs.max() + 1, np.uint32)[outputs] = windows
    spent = gpu.clock.spend(int(table["phases"]) * np.bincount(rows, windows).max())
    at(table["records"], table["sm_limit"], TURN_RECORD)[gpu.die.sms] = [
        (*spent, sm, sm + gpu.happens(faults.migrate)) for sm in gpu.die.sms
    ]


chase_load = partial(_follow_timetable, "chase", "load")
chase_atomic = partial(_follow_timetable, "chase", "atomic")
in_place_load = partial(_follow_timetable, "in_place", "load")
in_place_atomic = partial(_follow_timetable, "in_place", "atomic")


def classify(gpu, loads, atomics, rows, members, expected, slices, cap, lines, labels):
    cells = np.asarray(rows)[:, None] + np.arange(lines)
    windows = np.concatenate([np.asarray(loads)[cells], np.asarray(atomics)[cells]])
    errors = np.minimum(np.abs(windows - np.asarray(expected)[:, :, None]), cap)
    labels[:lines] = (errors**2).sum(axis=1).argmin(axis=0)
