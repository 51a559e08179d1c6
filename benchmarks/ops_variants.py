"""The fastest plain and partitioned variant of an op, beside the ones that l2atlas.ops would pick.

The rule in l2atlas/ops/choice.py comes from this. It needs a GPU:

    python benchmarks/ops_variants.py take --row-bytes 4 --batches 131072 1048576
"""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any, get_args

import numpy as np

from l2atlas.experiments.locality.replays import Replay
from l2atlas.experiments.locality.spec import Case, Settings
from l2atlas.experiments.locality.tuning import tune
from l2atlas.experiments.locality.workloads import Arrays, OpCalls
from l2atlas.gpu.context import open_gpu
from l2atlas.ops.choice import partitioned_variant, partitions_pay, plain_variant
from l2atlas.ops.kernels import KernelVariant, Op
from l2atlas.ops.table_maps import can_partition


def tuned(work: OpCalls, size: float, start: KernelVariant) -> dict[KernelVariant, float]:
    return tune(work.op, start, size, lambda own: Replay(work, work.by_variant(own)).seconds())


def sweep(
    arrays: Arrays, case: Case, sizes: Sequence[float], batches: Sequence[int]
) -> Iterator[dict[str, Any]]:
    gpu = arrays.gpu
    for batch in batches:
        for size in sizes:
            work = OpCalls(arrays, case, size, batch)
            starts = [plain_variant(gpu.device, work.sizes)]
            if can_partition(gpu, work.sizes.table_bytes):
                starts.append(partitioned_variant(gpu.device, work.sizes))
            picked = starts[-1] if partitions_pay(gpu.device, work.sizes) else starts[0]
            for start in starts:
                point = {"batch": batch, "size": size, "rule": start, "picked": start == picked}
                yield point | {"times": tuned(work, size, start)}


def main() -> None:
    defaults = Settings()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("op", choices=get_args(Op))
    parser.add_argument("--row-bytes", type=int, default=4, help="a multiple of 4")
    parser.add_argument("--sizes", type=float, nargs="+", default=defaults.table_sizes)
    parser.add_argument("--batches", type=int, nargs="+", default=defaults.batches)
    asked = parser.parse_args()
    gpu = open_gpu(0)
    with gpu.cupy.cuda.Stream(non_blocking=True):
        arrays = Arrays(gpu, np.random.default_rng(0), int(max(asked.sizes) * gpu.device.l2_bytes))
        arrays.refill()
        case = Case(asked.op, "", asked.row_bytes, (0, 0))
        for row in sweep(arrays, case, asked.sizes, asked.batches):
            best, seconds = next(iter(row["times"].items()))
            print(
                f"{row['batch']:9} indices, {row['size']:4} L2: "
                f"rule {1e6 * row['times'][row['rule']]:7.1f} us{'*' if row['picked'] else ' '} "
                f"best {1e6 * seconds:7.1f} us ({best})"
            )


if __name__ == "__main__":
    main()
