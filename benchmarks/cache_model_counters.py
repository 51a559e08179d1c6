"""Compare the cache model's totals with Nsight Compute's counters, which need no timing.

PYTHONPATH=workflow python benchmarks/cache_model_counters.py DEVICE
"""

import sys

import numpy as np
from nsight import profile

import l2atlas
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.clock import sm_ids
from l2atlas.gpu.context import open_gpu
from l2atlas.gpu.trace_player import ATOMIC, TracePlayer, steps
from l2atlas.models.cache.workloads import OPS, SECTOR_BYTES, workload
from l2atlas.sizes import LINE_BYTES, MIB

TRACES = (("random", 32), ("random", 64), ("cyclic", 40), ("zipf", 96), ("hints", 64))  # MiB.
ACCESSES, STEP_BYTES = 1_200_000, 4
NEAR_HITS = "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum"
DRAM_SECTORS = "dram__sectors_read.sum"


def play() -> None:
    gpu = open_gpu(0)
    player, sms = TracePlayer(gpu, ChainBuffer(gpu, 128 * MIB).words, SECTOR_BYTES), sm_ids(gpu)
    # SMs that are as far from one line as the first SM is share its partition.
    atomics = player.in_turn(sms, [steps(np.zeros(8, int), ATOMIC)] * len(sms))
    cycles = np.median(atomics.reshape(len(sms), -1), axis=1)
    partition = sms[(cycles > cycles.mean()) == (cycles[0] > cycles.mean())]
    for kind, mib in TRACES:
        addresses, ops, _ = workload(kind, mib * MIB // LINE_BYTES, ACCESSES)
        trace = steps(addresses // SECTOR_BYTES, ops)
        player.in_turn(partition, np.array_split(trace, -(-ACCESSES // player.steps_per_sm)))


def count() -> list[dict[str, float]]:
    counters = NEAR_HITS, DRAM_SECTORS
    return profile([__file__, "--play"], "play", counters, 1 + len(TRACES), flush_caches=False)[1:]


def compare(device: str, launches: list[dict[str, float]]) -> None:
    model = l2atlas.load().cache_model(device)
    print(
        "| Trace | Near hits: model | counted | From DRAM: model | counted |\n|---|--:|--:|--:|--:|"
    )
    for (kind, mib), counted in zip(TRACES, launches, strict=True):
        addresses, ops, _ = workload(kind, mib * MIB // LINE_BYTES, ACCESSES)
        levels = model.simulate(addresses, np.array(OPS)[ops], full=True)
        # The kernel also reads its list of steps from DRAM, once.
        dram_bytes = counted[DRAM_SECTORS] * SECTOR_BYTES - ACCESSES * STEP_BYTES
        near, dram = (np.sum(levels == level) for level in ("near", "dram"))
        counts = near, counted[NEAR_HITS], dram, dram_bytes / model.rules.fill_bytes
        print(f"| {kind}, {mib} MiB |", *(f"{number:,.0f} |" for number in counts))


if __name__ == "__main__":
    if sys.argv[1:] == ["--play"]:
        play()
    elif len(sys.argv) == 2:
        compare(sys.argv[1], count())
    else:
        sys.exit(__doc__)
