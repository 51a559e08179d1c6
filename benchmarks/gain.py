"""What `estimate_gain` promises, beside what a plan then saves; and plans at higher occupancy.

python benchmarks/gain.py [--workloads 60] [--seed 0]

Workloads are drawn at random. It exits with 1 if a "worth it" is over 10 points from the measured.
"""

import argparse
from dataclasses import dataclass

import cupy as cp
import numpy as np

from l2atlas.latency_map import OPERATIONS, Operation
from l2atlas.models.scheduling.assignment import split_in_order
from l2atlas.placement import BufferMap, Plan, estimate_gain, header, map_buffer, plan_tasks
from l2atlas.placement.race import Variant, race
from l2atlas.sizes import MIB

SOURCE = r"""
using Word = unsigned long long;
struct Work { const Word* starts; const int* steps; Word* ends; Word zero, tasks, other_cycles; };

// The buffer holds zeros, so each task stays on its word.
__device__ void run(const Work& work, unsigned task) {
  if (threadIdx.x % LANES) return;
  Word at = work.starts[task];
  #pragma unroll 1
  for (int steps = work.steps[task]; steps > 0; --steps) {
    at += ATOMIC ? atomicAdd((Word*)at, work.zero) : __ldcg((Word*)at);
    #pragma unroll 1
    for (unsigned spent = 0; spent < work.other_cycles; spent += 100)
      for (int i = 0; i < 25; ++i)  // Four cycles each.
        asm volatile("{.reg .u32 a, b; mov.b64 {a, b}, %0; mad.lo.u32 a, a, %1, a;"
                     " mov.b64 %0, {a, b};}" : "+l"(at) : "r"(unsigned(work.zero)));
  }
  work.ends[task] = at;
}
extern "C" __global__ void planned(Work work, l2atlas::Plan plan) {
  l2atlas::for_each_task<LANES>(plan, [&](unsigned task) { run(work, task); });
}
extern "C" __global__ void split(Work work) {
  const unsigned end = (blockIdx.x + 1) * work.tasks / gridDim.x;
  unsigned task = blockIdx.x * work.tasks / gridDim.x + threadIdx.x / LANES;
  for (; task < end; task += blockDim.x / LANES) run(work, task);
}
extern "C" __global__ void split_by_steps(Work work, const unsigned* first) {
  const unsigned end = first[blockIdx.x + 1];
  unsigned task = first[blockIdx.x] + threadIdx.x / LANES;
  for (; task < end; task += blockDim.x / LANES) run(work, task);
}
// A warp draws a task for each of its threads at work. The first draw is free.
extern "C" __global__ void queue(Work work, unsigned* drawn, bool ahead) {
  if (threadIdx.x % LANES) return;  // Lanes that waited for it would slow the one at work.
  const unsigned width = LANES == 1 ? min(32, blockDim.x) : 1, lane = threadIdx.x % 32 / LANES;
  const unsigned mask = __activemask(), threads = gridDim.x * blockDim.x / LANES;
  unsigned first = (blockIdx.x * blockDim.x + threadIdx.x) / LANES - lane;
  while (first < work.tasks) {
    unsigned next = 0;
    if (ahead && threadIdx.x % 32 == 0) next = atomicAdd(drawn, width);
    if (first + lane < work.tasks) run(work, first + lane);
    if (!ahead && threadIdx.x % 32 == 0) next = atomicAdd(drawn, width);
    first = threads + __shfl_sync(mask, next, 0);
  }
}
"""
BUFFER_BYTES, MAX_BLOCK, TRIALS = 16 * MIB, 1024, 3
ALLOWED_ERROR = 0.1


@dataclass(frozen=True)
class Workload:
    op: Operation
    threads: int
    offsets: np.ndarray
    steps: np.ndarray
    other_cycles: int = 0
    lanes: int = 1  # To a task.


def draw(layout: BufferMap, rng: np.random.Generator) -> tuple[str, Workload]:
    threads, op = int(rng.choice([1, 2, 4, 8, 16, 32])), OPERATIONS[rng.choice(2)]
    tasks = int(len(layout.sms) * threads * np.exp(rng.uniform(0.3, 3.7)))
    lines, steps = layout.lines(), rng.choice([8, 32, 128, 256])
    order = rng.choice(["scattered", "in order", "shared"])
    offsets = {
        "scattered": np.resize(rng.permutation(lines), tasks),
        "in order": np.resize(lines, tasks),
        "shared": rng.choice(rng.choice(lines, 2048), tasks),
    }[order]
    uneven, other = rng.random() < 0.3, int(rng.choice([0, 0, 200]))
    each = rng.integers(1, 2 * steps, tasks) if uneven else np.full(tasks, steps)
    name = f"{op}, {threads} threads, {tasks} tasks {order}, {'about ' * uneven}{steps} steps"
    lanes = 32 if tasks % 2 else 1
    name += f", {other} other cycles, {lanes} lanes"
    return name, Workload(op, threads, offsets, each, other, lanes)


def cuts(buffer: cp.ndarray, work: Workload, plan: Plan) -> list[float]:
    """Against an equal split, and against the best of that, a split by steps and a queue."""
    lanes = work.lanes
    defines = f"#define LANES {lanes}\n#define ATOMIC {int(work.op == 'atomic')}\n"
    module = cp.RawModule(code=defines + header() + SOURCE)
    starts = cp.asarray((buffer.data.ptr + work.offsets).astype(np.uint64))
    steps, ends = cp.asarray(work.steps.astype(np.int32)), cp.zeros(len(starts), np.uint64)
    pointers = [array.data.ptr for array in (starts, steps, ends)]
    struct = np.array([(*pointers, 0, len(starts), work.other_cycles)], "u8,u8,u8,u8,u8,u8")
    blocks, drawn = -(-work.threads * lanes // MAX_BLOCK), cp.zeros(1, np.uint32)
    shape = (blocks * len(plan.layout.sms),), (work.threads * lanes // blocks,)

    def variant(name: str, *arguments: object) -> Variant:
        kernel = module.get_function(name)

        def launch() -> None:
            if name == "queue":
                drawn.data.memset_async(0, drawn.nbytes)
            kernel(*shape, (struct, *arguments))

        def is_right() -> bool:
            ends.data.memset_async(0, ends.nbytes)
            launch()
            return np.array_equal(ends.get(), starts.get())

        return Variant(name, work.threads, launch, is_right)

    split, planned = variant("split"), variant("planned", plan.argument(blocks))
    others = [variant("queue", drawn, np.bool_(ahead)) for ahead in (False, True)]
    block_of_task = split_in_order(work.steps, np.ones(shape[0]))
    first = np.searchsorted(block_of_task, np.arange(shape[0][0] + 1)).astype(np.uint32)
    others.append(variant("split_by_steps", cp.asarray(first)))
    races = (race(side, [planned], TRIALS) for side in ([split], [split, *others]))
    return [float(1 - np.median(after.seconds / before.seconds)) for before, after in races]


def check_estimates(buffer: cp.ndarray, layout: BufferMap, workloads: int, seed: int) -> float:
    rng, errors = np.random.default_rng(seed), []
    for _ in range(workloads):
        name, work = draw(layout, rng)
        tasks = (layout, work.offsets, work.op, work.steps)
        gain = estimate_gain(
            *tasks,
            threads_per_sm=work.threads,
            other_cycles=work.other_cycles,
            warp_per_task=work.lanes > 1,
        )
        if gain.worth_it:
            plan = plan_tasks(*tasks, threads_per_sm=work.threads)
            promised = np.array([gain.cut_against_split, gain.cut_against_queue])
            measured = np.array(cuts(buffer, work, plan))
            errors.append(np.abs(measured - promised).max())
            print(f"{name}: promised {promised.round(2)}, measured {measured.round(2)}")
    worst = float(max(errors, default=0.0))
    print(f"Worth it: {len(errors)} of {workloads}; the worst is {100 * worst:.1f} points off")
    return worst


def compare_plans(buffer: cp.ndarray, layout: BufferMap) -> None:
    lines = np.random.default_rng(0).permutation(layout.lines())
    print("Cut against the better of split and queue: default plan, told the occupancy, spread")
    for threads, rounds in ((32, 16), (128, 8), (512, 4), (2048, 2)):
        offsets = np.resize(lines, len(layout.sms) * threads * rounds)
        for op in OPERATIONS:
            work = Workload(op, threads, offsets, np.full(len(offsets), 64))
            knobs = ((1, False), (threads, False), (threads, True))
            plans = [plan_tasks(layout, offsets, op, threads_per_sm=n, spread=s) for n, s in knobs]
            print(f"{op}, {threads} threads:", *(f"{cuts(buffer, work, p)[1]:.0%}" for p in plans))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    buffer = cp.zeros(BUFFER_BYTES, np.uint8)
    layout = map_buffer(buffer)
    print(layout, "with SMs in partitions of", np.bincount(layout.partition_of_sm))
    worst = check_estimates(buffer, layout, arguments.workloads, arguments.seed)
    compare_plans(buffer, layout)
    raise SystemExit(worst > ALLOWED_ERROR)


if __name__ == "__main__":
    main()
