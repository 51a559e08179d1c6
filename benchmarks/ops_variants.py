"""The fastest plain and partitioned variant of an op, beside the ones that l2atlas.ops would pick.

The tables of l2atlas/ops/choice.py come from this. It needs a GPU:

    python benchmarks/ops_variants.py take --row-elements 1 --batches 131072 1048576
"""

import argparse
from itertools import product
from typing import get_args

import numpy as np

from l2atlas.experiments.locality.replays import Replay
from l2atlas.experiments.locality.spec import Case, Settings
from l2atlas.experiments.locality.tuning import tune
from l2atlas.experiments.locality.workloads import Point, Workload
from l2atlas.gpu.context import open_gpu
from l2atlas.mapping.partition_probe import find_die_partitions
from l2atlas.ops import choice
from l2atlas.ops.kernels import KernelVariant, Op


def compare(point: Point, work: Workload) -> None:
    def seconds(variant: KernelVariant) -> float:
        return Replay(work, work.by_variant(variant)).seconds()

    device, die = work.gpu.device, find_die_partitions(work.gpu.device.index)
    picked = choice.chosen(device, work.sizes, None if die.reason else die.fewest_sms)
    print(f"{point.batch} indices, {point.table_size} x L2")
    print(f"  picked {1e6 * seconds(picked):7.1f} us ({picked})")
    for partitioned in [False] if die.reason else [False, True]:
        start = picked._replace(partitioned=partitioned)
        best, least = next(iter(tune(point.case.op, start, point.table_size, seconds).items()))
        print(f"  best   {1e6 * least:7.1f} us ({best})")


def main() -> None:
    defaults = Settings()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("op", choices=get_args(Op))
    parser.add_argument("--row-elements", type=int, default=1, help="of float32")
    parser.add_argument("--sizes", type=float, nargs="+", default=defaults.table_sizes)
    parser.add_argument("--batches", type=int, nargs="+", default=defaults.batches)
    asked = parser.parse_args()
    gpu, case = open_gpu(0), Case(asked.op, "", asked.row_elements, (0, 0))
    with gpu.cupy.cuda.Stream(non_blocking=True):
        room = gpu.cupy.empty(int(max(asked.sizes) * gpu.device.l2_bytes), np.uint8)
        for batch, size in product(asked.batches, asked.sizes):
            point = Point(case, size, batch)
            compare(point, Workload(gpu, None, point, room, seed=0))


if __name__ == "__main__":
    main()
