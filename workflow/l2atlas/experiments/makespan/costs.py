"""The speed and the accuracy of the fast map, and the time that mapping and planning take."""

import numpy as np

from l2atlas.arrays import Columns
from l2atlas.experiments.findings import Quantity
from l2atlas.experiments.makespan.rows import MILLI, NANO, rows_where
from l2atlas.models.statistics import mean_interval, rms
from l2atlas.sizes import GIB

_PLANNED = {100_000: "planning_seconds", 1_000_000: "planning_seconds_million"}


def fast_map_quantities(columns: Columns) -> list[Quantity]:
    probes, cells = rows_where(columns, part="probe"), rows_where(columns, part="cell")
    serial = probes["variant"] == "serial"
    seconds, slices = probes["measured"][~serial] / NANO, probes["count"][~serial]
    serial_seconds = probes["measured"][serial].mean() / NANO
    errors = (cells["measured"] - cells["reference"]) / MILLI
    by_trial = [rms(errors[cells["trial"] == trial]) for trial in np.unique(cells["trial"])]
    same_count = slices == probes["count"][serial][0]
    return [
        Quantity("fast_map_speedup", "ratio", *mean_interval(serial_seconds / seconds, lowest=0)),
        Quantity("fast_map_seconds", "s", *mean_interval(seconds, lowest=0)),
        Quantity("fast_map_rms", "cycles", float(np.median(by_trial))),
        Quantity("fast_map_rms_worst", "cycles", max(by_trial)),
        Quantity("fast_map_slices", "count", float(np.sort(slices)[len(slices) // 2])),
        Quantity("fast_map_serial_slices", "count", int(probes["count"][serial][0])),
        Quantity("fast_map_same_slices", "fraction", float(same_count.mean())),
        Quantity("fast_map_fallbacks", "count", int(np.sum(probes["variant"] == "fallback"))),
    ]


def setup_quantities(columns: Columns) -> list[Quantity]:
    buffers, planning = rows_where(columns, part="buffer"), rows_where(columns, part="planning")
    seconds, sizes = buffers["measured"] / NANO, buffers["bytes"]
    largest = sizes.argmax()
    return [
        Quantity("buffer_map_bytes", "bytes", int(sizes[0])),
        Quantity("buffer_map_seconds", "s", float(seconds[0])),
        Quantity("buffer_map_seconds_per_gib", "s", seconds[largest] * GIB / sizes[largest]),
        Quantity(
            "buffer_map_rms", "cycles", rms(rows_where(columns, part="line")["measured"] / MILLI)
        ),
        *(
            Quantity(name, "s", planning["measured"][planning["count"] == tasks].mean() / NANO)
            for tasks, name in _PLANNED.items()
            if tasks in planning["count"]
        ),
    ]
