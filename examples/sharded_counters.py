"""Tickets from sharded counters: a kernel bound by atomics, at full occupancy.

Each item draws a ticket that is unique among the items with its key, as the first pass of a
counting sort or a group-by does. The counters are far too many for shared memory. With a map they
are sharded by L2 partition, and each SM draws from the shard in its taken partition.

    python examples/sharded_counters.py
"""

import time
from itertools import product

import cupy as cp
import numpy as np

from l2atlas.placement import LINE_BYTES, Layout, map_buffer
from l2atlas.placement.race import Race, Variant, race

SOURCE = r"""
// `runs` says where each run of 2^run_bits counters is kept; null means that they are in order.
extern "C" __global__ void draw(const unsigned* keys, unsigned items, unsigned* counters,
                                unsigned per_shard, const unsigned* shard_of_sm, unsigned shards,
                                const unsigned* runs, unsigned run_bits, unsigned* tickets) {
  unsigned sm;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  const unsigned shard = shard_of_sm[sm], threads = gridDim.x * blockDim.x;
  for (unsigned first = blockIdx.x * blockDim.x + threadIdx.x; first < items;
       first += AT_ONCE * threads) {
    unsigned value[AT_ONCE];
    for (int i = 0; i < AT_ONCE; ++i)
      if (first + i * threads < items) value[i] = __ldcs(keys + first + i * threads);
    for (int i = 0; i < AT_ONCE; ++i) {
      if (first + i * threads >= items) continue;
      unsigned at = shard * per_shard + value[i];
      if (runs) at = __ldg(runs + (at >> run_bits)) + at % (1u << run_bits);
      value[i] = atomicAdd(counters + at, 1);
    }
    for (int i = 0; i < AT_ONCE; ++i)
      if (first + i * threads < items)
        __stcs(tickets + first + i * threads, value[i] * shards + shard);
  }
}
"""
AT_ONCE = (1, 2, 4, 8)  # Atomics that a thread has in flight.
MAX_SHARDS = 4


def place_shards(layout: Layout, per_shard: int) -> tuple[np.ndarray, int]:
    """Where each run of counters goes, so that shard p lies in partition p; and its `run_bits`."""
    partition = layout.partition_of_slice[layout.slice_of_line]
    lines = 1
    while lines < 32 and np.mean(np.ptp(partition.reshape(-1, 2 * lines), axis=1) > 0) < 0.01:
        lines *= 2  # A partition holds long runs of lines, which keeps the table small.
    run = lines * LINE_BYTES // 4
    home, free, chosen = partition[::lines], np.arange(len(partition) // lines), []
    for shard in range(layout.partition_of_sm.max() + 1):
        near_first = free[np.argsort(home[free] != shard, kind="stable")]
        taken, free = np.split(near_first, [per_shard // run])
        chosen.append(taken * run)
    return np.concatenate(chosen).astype(np.uint32), run.bit_length() - 1


def are_tickets(keys: np.ndarray, tickets: np.ndarray, shards: int) -> bool:
    """Whether each shard has numbered the items of each key 0, 1, 2, ... with no gap or repeat."""
    number, shard = np.divmod(tickets, np.uint32(shards))
    counter = keys * np.uint32(shards) + shard
    drawn = np.bincount(counter)
    slot = (np.cumsum(drawn) - drawn)[counter] + number
    return bool(np.all(number < drawn[counter]) and np.all(np.bincount(slot) == 1))


def run(seed: int = 0, trials: int = 20, items: int = 1 << 22, per_shard: int = 1 << 19) -> Race:
    keys = np.random.default_rng(seed).integers(per_shard, size=items, dtype=np.uint32)
    device_keys, tickets = cp.asarray(keys), cp.zeros(items, np.uint32)
    counters = cp.zeros(MAX_SHARDS * per_shard, np.uint32)
    kernels = {n: cp.RawKernel(f"#define AT_ONCE {n}\n{SOURCE}", "draw") for n in AT_ONCE}
    resident = cp.cuda.Device().attributes["MaxThreadsPerMultiProcessor"]

    started = time.perf_counter()
    layout = map_buffer(counters)
    runs, run_bits = place_shards(layout, per_shard)
    device_runs = cp.asarray(runs)
    partition_of_sm = np.zeros(layout.sms.max() + 1, np.uint32)
    partition_of_sm[layout.sms] = layout.partition_of_sm
    setup_seconds = time.perf_counter() - started

    def variants(shard_of_sm: np.ndarray, table: object) -> list[Variant]:
        shards, on_device = int(shard_of_sm.max()) + 1, cp.asarray(shard_of_sm.astype(np.uint32))
        arguments = (
            *(device_keys, np.uint32(items), counters, np.uint32(per_shard), on_device),
            *(np.uint32(shards), table, np.uint32(run_bits), tickets),
        )

        def variant(at_once: int, blocks: int, threads: int) -> Variant:
            kernel = kernels[at_once]
            kernel.compile()

            def launch() -> None:
                kernel((blocks * len(layout.sms),), (threads,), arguments)

            def is_right() -> bool:
                counters.fill(0)
                tickets.fill(0)
                launch()
                return are_tickets(keys, tickets.get(), shards)

            name = f"shards: {shards}, blocks per SM: {blocks} of {threads}, at once: {at_once}"
            return Variant(name, min(blocks * threads, resident), launch, is_right)

        return [variant(*shape) for shape in product(AT_ONCE, (1, 2, 4, 16, 64), (256, 512, 1024))]

    in_order, sms = np.uint64(0), np.arange(len(partition_of_sm))
    without_map = [each for shards in (1, 2, 4) for each in variants(sms % shards, in_order)]
    timings = race(without_map, variants(partition_of_sm, device_runs), trials)
    return Race(*timings, working_set=4 * len(runs) << run_bits, setup_seconds=setup_seconds)


if __name__ == "__main__":
    print(run())
