// Tasks of dependent operations, run to a plan or drawn from one shared queue.
#include "l2atlas_plan.cuh"
#include "timing.cuh"

struct Work {
  const Word* starts;  // Each line holds a pointer to the next, and then a payload.
  Word* answers;       // Zero at launch, so that a task done twice or never shows.
  Word zero;
  unsigned tasks;
  int steps;
};

// The last of the task's operations reads the payload of the line where it ends.
template <class Op>
__device__ __forceinline__ void run_task(const Work& work, unsigned task, Word cursor) {
#pragma unroll 1
  for (int step = 1; step < work.steps; ++step) cursor = Op::follow(cursor, work.zero);
  const Word answer = Op::follow(cursor + sizeof(Word), work.zero);
  // Not atomicAdd, whose reply the next planned task would wait for.
  asm volatile("red.global.add.u64 [%0], %1;" ::"l"(work.answers + task), "l"(answer) : "memory");
}

// A plan says what comes next, so each task's start is fetched while the one before it runs.
template <class Op>
__device__ __forceinline__ void run_share(const Work& work, const unsigned* tasks, unsigned count) {
  if (threadIdx.x >= count) return;
  unsigned next_task = tasks[threadIdx.x];
  Word next_start = work.starts[next_task];
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
    const unsigned task = next_task;
    const Word start = next_start;
    next_task = tasks[min(i + blockDim.x, count - 1)];
    next_start = work.starts[next_task];
    run_task<Op>(work, task, start);
  }
}

// A warp draws `chunk` tasks for each of its threads at once; its first draw costs no atomic.
// With `look_ahead` it draws before it works, which hides the draw but commits to it earlier.
template <class Op>
__device__ __forceinline__ void drain_queue(const Work& work, unsigned* drawn, unsigned chunk,
                                            bool look_ahead) {
  const unsigned lane = threadIdx.x % 32, lanes = min(32, blockDim.x - (threadIdx.x - lane));
  const unsigned warp = ~0u >> (32 - lanes);
  const auto draw = [&] { return lane == 0 ? atomicAdd(drawn, lanes * chunk) : 0; };
  unsigned first = (blockIdx.x * blockDim.x + threadIdx.x - lane) * chunk;
  while (first < work.tasks) {
    unsigned next = look_ahead ? draw() : 0;
    const unsigned end = min(first + lanes * chunk, work.tasks);
    for (unsigned task = first + lane; task < end; task += lanes)
      run_task<Op>(work, task, work.starts[task]);
    if (!look_ahead) next = draw();
    first = gridDim.x * blockDim.x * chunk + __shfl_sync(warp, next, 0);
  }
}

#define L2ATLAS_MAKESPAN_KERNELS(op, Op)                                                        \
  extern "C" __global__ void planned_##op(Work work, l2atlas::Plan plan) {                      \
    l2atlas::for_each_share(                                                                    \
        plan, [&](const unsigned* tasks, unsigned n) { run_share<Op>(work, tasks, n); });       \
  }                                                                                             \
  extern "C" __global__ void queued_##op(Work work, unsigned* drawn, unsigned chunk,            \
                                         unsigned look_ahead) {                                 \
    drain_queue<Op>(work, drawn, chunk, look_ahead);                                            \
  }

L2ATLAS_MAKESPAN_KERNELS(load, Load)
L2ATLAS_MAKESPAN_KERNELS(atomic, Atomic)
