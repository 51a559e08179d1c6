"""Why do L1 hits still stall?"""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.hierarchy.answers import Sheet
from l2atlas.experiments.hierarchy.readings import Readings

_LAYOUTS = ("one_line", "own_banks", "one_bank")
_CLEARLY_SLOWER = 1.5
# A step is a rise by this factor that holds for this many grids on each side.
_STEP_RISE, _STEP_WIDTH = 1.15, 3


def spread_cost(sheet: Sheet, readings: Readings, equal_within: float) -> None:
    counts, cost = readings.settings("spread_busy", "one_line"), {}
    for layout in _LAYOUTS:
        busy, alone = (  # Each is [count, round].
            np.array([readings.cycles_per_load(test, layout, count) for count in counts])
            for test in ("spread_busy", "spread_alone")
        )
        cost[layout] = np.nanmean(busy, axis=1)
        if layout != "one_line":
            sheet.add_mean(f"spread_{layout}_busy", "cycles", busy[-1])
            sheet.add_mean(f"spread_{layout}_wait", "cycles", alone[-1] - alone[0])

    base, widest = cost["one_line"][0], {layout: cost[layout][-1] for layout in _LAYOUTS}
    control_held = abs(widest["one_line"] - base) <= equal_within * base
    # The lines must be in different banks, since a bank conflict alone would also cost more.
    verdict = bool(widest["own_banks"] > _CLEARLY_SLOWER * base) if control_held else None
    sheet.add_flag("spread_costs_more", verdict)
    sheet.answer("spread", verdict, {"lines": counts[-1], "base": base, **widest})
    sheet.model["spread"] = {"counts": counts, **cost}


def find_steps(blocks: Ints, times: Floats) -> list[int]:
    """Each grid size after which the time jumps, and stays up."""
    steps = []
    for after in range(_STEP_WIDTH, len(times) - _STEP_WIDTH + 1):
        low, high = times[after - _STEP_WIDTH : after], times[after : after + _STEP_WIDTH]
        if high.min() > _STEP_RISE * low.max():
            steps.append(int(blocks[after - 1]))
    return steps


def row_sums(sheet: Sheet, readings: Readings, sms: int) -> None:
    # Some stored observations have only plain rows.
    case = "overlapping_rows" if "overlapping_rows" in readings.cases("sums") else "rows"
    block_sizes = readings.settings("sums", case)
    curves, steps, smooth = {}, [], True
    for threads in block_sizes:
        # A disturbance only ever adds time.
        rows, columns = (readings.values("sums", k, threads).min(axis=0) for k in (case, "columns"))
        blocks = np.unique(readings.rows("sums", case, threads)["index"])
        steps.append(find_steps(blocks, rows))
        smooth &= not any(step % sms == 0 for step in find_steps(blocks, columns))
        curves[threads] = {"rows": blocks * threads, "row_ns": rows, "column_ns": columns}
    at_full_waves = {sms in found and all(step % sms == 0 for step in found) for found in steps}

    row_ns, column_ns = (readings.values("sums", k, block_sizes[0]) for k in ("rows", "columns"))
    slowdown = row_ns[:, sms - 1] / column_ns[:, sms - 1]
    # Plain rows that are no slower than columns wait for DRAM, which hides a step of L1.
    hidden = case == "rows" and not any(at_full_waves) and np.median(slowdown) < _CLEARLY_SLOWER
    verdict = at_full_waves.pop() if smooth and len(at_full_waves) == 1 and not hidden else None
    sheet.add_flag("row_sum_steps", verdict)
    sheet.add_mean("row_sum_slowdown", "ratio", slowdown)
    evidence = {"sms": sms, "steps": steps[0], "hidden": hidden, "smooth": smooth}
    sheet.answer("row_sum", verdict, evidence)
    sheet.model["sums"] = curves
