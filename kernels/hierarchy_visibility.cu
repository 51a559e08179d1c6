// Does a store leave the SM with no fence behind it? Block 0 writes and block 1 watches.
#include "hierarchy.cuh"

enum Mode : int { kPlain, kFenced, kWithheld };

struct Mailbox {
  unsigned written;
  unsigned inspected;
  unsigned sm[2];
};

// Relaxed atomics only: they are done in L2, and order or flush nothing.
__device__ __forceinline__ bool await_count(unsigned* counter, unsigned goal) {
  constexpr int kMaxPolls = 1 << 18;
#pragma unroll 1
  for (int poll = 0; poll < kMaxPolls; ++poll)
    if (atomicAdd(counter, 0) >= goal) return true;
  return false;
}

// `lines` hold zeros. seen[trial] becomes 1 if the store had reached L2 while the writer was still
// running, and 0 if not; it is left alone if the other block never answered.
extern "C" __global__ void watch_stores(const Word* lines, unsigned trials, int mode,
                                        unsigned hold_cycles, Word zero, Mailbox* mailbox,
                                        int* seen) {
  mailbox->sm[blockIdx.x] = sm_id();
#pragma unroll 1
  for (unsigned trial = 0; trial < trials; ++trial) {
    const Word line = lines[trial];
    if (blockIdx.x == 0) {
      // The line is in L1 first, so that a write-back cache would have a place for the store.
      const Word token = CachedLoad::follow(line, zero) + 1;
      if (mode != kWithheld) store(line, token);
      if (mode == kFenced) __threadfence();
      pause(hold_cycles);
      atomicAdd(&mailbox->written, 1);
      if (!await_count(&mailbox->inspected, trial + 1)) return;
      if (mode == kWithheld) store(line, token);
    } else {
      if (!await_count(&mailbox->written, trial + 1)) return;
      const Word value = Atomic::follow(line, zero);
      seen[trial] = value != 0;
      atomicAdd(&mailbox->inspected, 1 + unsigned(value & zero));  // Waits for the value.
    }
  }
}
