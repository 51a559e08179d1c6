"""Time and memory of planning, on a shipped map. It needs no GPU.

python benchmarks/planning.py
"""

import time
import tracemalloc

import numpy as np

from l2atlas import paths
from l2atlas.models.scheduling.assignment import assign_near
from l2atlas.models.slices.slice_map import reduce_to_slices
from l2atlas.readers.files import read_map


def main() -> None:
    die = reduce_to_slices(read_map(min(paths.SHIPPED.glob("*/*/map.0.*.parquet"))))
    cycles = die.mean("load")
    assign_near(cycles, np.zeros(1, np.int64), np.ones(1))  # Imports the solver.
    print(f"{'tasks':>10} {'seconds':>8} {'peak MiB':>9}")
    for tasks in (10_000, 100_000, 1_000_000, 10_000_000):
        slices = np.random.default_rng(tasks).integers(die.slices.count, size=tasks)
        started = time.perf_counter()
        assign_near(cycles, slices, np.ones(tasks))
        seconds = time.perf_counter() - started
        tracemalloc.start()
        assign_near(cycles, slices, np.ones(tasks))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{tasks:>10} {seconds:>8.2f} {peak / 2**20:>9.1f}")


if __name__ == "__main__":
    main()
