// Plays a short script of loads and stores on each of many untouched lines, and times its steps.
// Every word of the buffer points to itself. The host side is probes/scripts.py.
#include "hierarchy.cuh"

enum Action : int {
  kLoadL1,      // `argument` dependent loads, as for the next two.
  kLoadL2,
  kAtomic,
  kStore,       // `argument` words, in one instruction of that many lanes.
  kOverlapL1,   // A load at `offset`, and `argument` cycles later a timed one at offset 0.
  kOverlapL2,
  kPause,       // `argument` cycles.
};

struct Step {
  int action;
  int offset;
  int argument;
};

struct Script {
  const Step* steps;
  Word first_block;  // Trials are spread over the blocks from here on, one each.
  Word sweep_start;  // Read after the first `steps_before_sweep` steps of every trial.
  unsigned block_bytes;
  unsigned block_mask;
  unsigned block_stride;
  unsigned trials;
  unsigned sweep_lines;
  unsigned sweep_mask;
  int steps_before_sweep;
  int step_count;
};

constexpr int kMaxSteps = 8, kMaxTrials = 256, kWarp = 32, kLineBytes = 128;

template <class Op>
__device__ __forceinline__ unsigned timed_overlap(Word first, Word second, unsigned delay) {
  __shared__ volatile Word sink;
  first = Op::follow(first, 0);
  pause(delay);
  const unsigned start = cycles32();
  sink = Op::follow(second, 0);
  const unsigned cycles = cycles32() - start;
  sink = first;
  return cycles;
}

__device__ __forceinline__ unsigned play(Step step, Word block, Word zero) {
  Word address = block + step.offset;
  if (step.action == kStore) {
    address += 8 * threadIdx.x;
    if (threadIdx.x < step.argument) store(address, address);
    return 0;
  }
  if (threadIdx.x != 0) return 0;
  switch (step.action) {
    case kLoadL1: return timed_chain<CachedLoad>(address, step.argument, zero);
    case kLoadL2: return timed_chain<Load>(address, step.argument, zero);
    case kAtomic: return timed_chain<Atomic>(address, step.argument, zero);
    case kOverlapL1: return timed_overlap<CachedLoad>(address, block, step.argument);
    case kOverlapL2: return timed_overlap<Load>(address, block, step.argument);
    default: pause(step.argument); return 0;
  }
}

// Reductions are done in L2 and return nothing, so they push lines out of L2 but not out of L1.
__device__ __forceinline__ void sweep(const Script& script, Word zero) {
#pragma unroll 4
  for (unsigned line = threadIdx.x; line < script.sweep_lines; line += kWarp) {
    const Word address = script.sweep_start + Word(line & script.sweep_mask) * kLineBytes;
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(address), "l"(zero) : "memory");
  }
  if (script.sweep_lines) pause(50000);  // For the last of them to land.
}

// One warp. `cycles` is [trial][kMaxSteps], and holds the last kMaxTrials trials.
extern "C" __global__ void play_script(unsigned sm, Placement* placement, Script script,
                                       Word zero, unsigned short* cycles) {
  __shared__ Step steps[kMaxSteps];
  __shared__ unsigned short staged[kMaxTrials * kMaxSteps];
  on_sm(sm, placement, [&] {
    if (threadIdx.x < script.step_count) steps[threadIdx.x] = script.steps[threadIdx.x];
    __syncwarp();
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      if (half) sweep(script, zero);
      const int end = half ? script.step_count : script.steps_before_sweep;
#pragma unroll 1
      for (unsigned trial = 0; trial < script.trials; ++trial) {
        const Word slot = trial * script.block_stride & script.block_mask;
        const Word block = script.first_block + slot * script.block_bytes;
#pragma unroll 1
        for (int i = half ? script.steps_before_sweep : 0; i < end; ++i) {
          const unsigned took = play(steps[i], block, zero);
          if (threadIdx.x == 0) staged[trial % kMaxTrials * kMaxSteps + i] = min(took, 0xffffu);
          __syncwarp();
        }
      }
    }
    if (cycles)
      for (int i = threadIdx.x; i < kMaxTrials * kMaxSteps; i += kWarp) cycles[i] = staged[i];
  });
}
