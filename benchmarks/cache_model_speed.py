"""How many accesses a second `cache_model(...).simulate` plays on one core. It needs no GPU.

PYTHONPATH=workflow python benchmarks/cache_model_speed.py DEVICE
"""

import sys
import time

import numpy as np

import l2atlas
from l2atlas.models.cache.workloads import OPS, workload

LINES, ACCESSES, TRIALS = 600_000, 4_000_000, 3

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    model = l2atlas.load().cache_model(sys.argv[1])
    model.simulate([0])  # Compiles the simulator, or loads it.
    for kind in ("random", "cyclic", "zipf", "hints", "stores", "strided"):
        addresses, codes = workload(kind, LINES, ACCESSES)[:2]
        ops = np.array(OPS)[codes] if codes.any() else "load"
        seconds = []
        for _ in range(TRIALS):
            started = time.process_time()
            model.simulate(addresses, ops)
            seconds.append(time.process_time() - started)
        print(f"{kind:8} {ACCESSES / np.median(seconds) / 1e6:5.1f} million accesses a second")
