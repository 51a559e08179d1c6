"""Maps of planted dies as files: observations, and the tables that people bring."""

import numpy as np

from l2atlas.observations import store
from l2atlas.observations.map_columns import MAP_COLUMNS
from l2atlas.observations.provenance import DeviceInfo, Provenance

LOADS, SHORT_LOADS, OVERHEAD = 64, 8, 40


def map_rows(latency):
    ops = sorted(latency.cycles)
    cycles = np.stack([latency.cycles[op] for op in ops])
    op, rep, sm, line = np.indices(cycles.shape, np.int32).reshape(4, -1)
    return {
        "sm": latency.sms[sm],
        "address": latency.addresses[line],
        "op": np.array(ops)[op],
        "rep": rep,
        "cycles": cycles.ravel(),
    }


def map_table(latency):
    import pandas as pd

    return pd.DataFrame(map_rows(latency)).round(4)


def map_columns(latency, mhz=1500):
    """The rows that the serial probe would store for this map."""
    rows, lines = map_rows(latency), len(latency.addresses)
    cycles = rows.pop("cycles")

    def over_turn(values):
        return np.rint(values.reshape(-1, lines).sum(axis=1)).repeat(lines)

    long, short = np.rint(OVERHEAD + LOADS * cycles), over_turn(OVERHEAD + SHORT_LOADS * cycles)
    turn = over_turn(long) + short
    constants = {"loads": LOADS, "short_loads": SHORT_LOADS, "turn_lines": lines, "attempts": 1}
    columns = rows | {k: np.full(len(cycles), v) for k, v in (constants | {"status": 0}).items()}
    columns |= {"window_cycles": long, "turn_short_cycles": short, "turn_cycles": turn}
    return columns | {"turn_ns": np.rint(1e3 * turn / mhz)}


def save_map(raw, die, number, lines=192, reps=2, mhz=1500, day=1, seed=0, **provenance):
    """Store what the probe would have, had it measured `die`. `number` becomes the die id."""
    columns = map_columns(die.measure(lines, reps, seed=seed)[0], mhz)
    seconds = columns["turn_cycles"].sum() / lines / mhz / 1e6
    die_id = f"{number:08x}"
    fields = {
        "experiment": "map",
        "run": "default",
        "repeat": 0,
        "time": f"2026-01-{day:02}T00:00:00.000000+00:00",
        "device": DeviceInfo(
            f"synthetic-{die_id}", "Synthetic", die_id, len(die.sms), 1 << 20, 1 << 21, "9.0"
        ),
        "seed": seed,
        "settings": {},
        "facts": {"gpu_seconds": seconds, "longest_launch_seconds": 0.1},
    }
    return store.save(raw, Provenance(**fields | provenance), columns, MAP_COLUMNS)
