// Plays lists of single accesses and times each. The host side is l2atlas/gpu/trace_player.py.
// The lists and the times stay in shared memory, because global memory would take room in L2.
#include "timing.cuh"

// A step is an action in its top bits, and below them an offset in units of `unit_bytes`.
enum Action : unsigned { kLoad, kStore, kAtomic, kEvictFirst, kEvictLast, kDiscard, kReadBack };
constexpr int kOffsetBits = 29;

struct Part {
  unsigned first;  // Its place in the array of all steps.
  unsigned count;
  unsigned after;  // How many other parts must have ended before it starts.
};

#define L2ATLAS_HINTED_LOAD(Name, priority)                                               \
  struct Name {                                                                           \
    static __device__ __forceinline__ Word follow(Word address, Word /*zero*/) {          \
      Word value;                                                                         \
      asm volatile("{ .reg .b64 policy; createpolicy.fractional.L2::" priority            \
                   ".b64 policy, 1.0; ld.global.cg.L2::cache_hint.u64 %0, [%1], policy; }" \
                   : "=l"(value) : "l"(address) : "memory");                              \
      return value;                                                                       \
    }                                                                                     \
  }

L2ATLAS_HINTED_LOAD(EvictFirst, "evict_first");
L2ATLAS_HINTED_LOAD(EvictLast, "evict_last");

// Returns the cycles of a load or an atomic, or for kReadBack which step stored the word.
__device__ __forceinline__ Word play_step(unsigned action, Word address, Word stamp, unsigned step,
                                          Word zero) {
  switch (action) {
    case kLoad: return timed_chain<Load>(address, 1, zero);
    case kAtomic: return timed_chain<Atomic>(address, 1, zero);
    case kReadBack: return Load::follow(address, zero) - stamp;
    case kStore:  // A whole sector, so that L2 needs nothing from DRAM.
      asm volatile("st.global.cg.v2.u64 [%0], {%1, %1}; st.global.cg.v2.u64 [%0+16], {%1, %1};"
                   ::"l"(address), "l"(stamp + step) : "memory");
      break;
#if __CUDA_ARCH__ >= 800
    case kEvictFirst: return timed_chain<EvictFirst>(address, 1, zero);
    case kEvictLast: return timed_chain<EvictLast>(address, 1, zero);
    case kDiscard: asm volatile("discard.global.L2 [%0], 128;" ::"l"(address) : "memory");
#endif
  }
  __threadfence();  // The next step must not overtake this one.
  return 0;
}

// Polls with an atomic, which leaves no copy in the other partition. False after a timeout.
__device__ __forceinline__ bool wait_until(unsigned* counter, unsigned goal, Word zero) {
  constexpr int kMaxPolls = 1 << 17, kNapNs = 40000;
#pragma unroll 1
  for (int poll = 0; poll < kMaxPolls; ++poll) {
    if (atomicAdd(counter, unsigned(zero)) >= goal) return true;
    __nanosleep(kNapNs);
  }
  return false;
}

// One block on each SM. `counter` counts the blocks that have read their steps, and then those
// that have played them. No block writes its results until all have played.
extern "C" __global__ void play(const Part* part_of_sm, unsigned parts, const unsigned* steps,
                                Word base, Word unit_bytes, Word stamp, Word zero,
                                unsigned* counter, unsigned short* results) {
  extern __shared__ unsigned staged[];
  const unsigned sm = sm_id();
  const Part part = part_of_sm[sm];
  if (part.count == 0) return;
  for (unsigned i = threadIdx.x; i < part.count; i += blockDim.x) staged[i] = steps[part.first + i];
  __syncthreads();
  bool played = false;
  if (threadIdx.x == 0) {
    atomicAdd(counter, 1);
    if (wait_until(counter, parts + part.after, zero)) {
#pragma unroll 1
      for (unsigned i = 0; i < part.count; ++i) {
        const Word address = base + (staged[i] & ((1u << kOffsetBits) - 1)) * unit_bytes;
        staged[i] = min(play_step(staged[i] >> kOffsetBits, address, stamp, i, zero), Word(0xffff));
      }
      atomicAdd(counter, 1);
      played = wait_until(counter, 2 * parts, zero) && sm_id() == sm;
    }
  }
  if (!__syncthreads_or(played)) return;
  for (unsigned i = threadIdx.x; i < part.count; i += blockDim.x) results[part.first + i] = staged[i];
  if (threadIdx.x == 0) atomicAdd(counter, 1);
}

// Fills L2 with clean lines of other memory, at the normal priority.
extern "C" __global__ void read_lines(Word base, Word lines) {
  __shared__ volatile Word sink;
  const Word threads = Word(gridDim.x) * blockDim.x;
  for (Word line = blockIdx.x * blockDim.x + threadIdx.x; line < lines; line += threads)
    sink = Load::follow(base + 128 * line, 0);
}
