// Clocks, memory operations and the timed window that every probe shares.
#pragma once

using Word = unsigned long long;

// Wraps after about two seconds; differences are right for any shorter window.
__device__ __forceinline__ unsigned cycles32() {
  unsigned now;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now)::"memory");
  return now;
}

__device__ __forceinline__ Word cycles64() {
  Word now;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
  return now;
}

__device__ __forceinline__ Word nanoseconds() {
  Word now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
  return now;
}

// Volatile because preemption can move a block to another SM.
__device__ __forceinline__ unsigned sm_id() {
  unsigned id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id)::"memory");
  return id;
}

struct Instant {
  Word cycles;
  Word ns;
};

// %globaltimer ticks as slowly as once a microsecond, so pair the two clocks on a tick.
__device__ __forceinline__ Instant next_tick() {
  constexpr int kMaxPolls = 4096;
  const Word before = nanoseconds();
  Word now = before;
#pragma unroll 1
  for (int poll = 0; poll < kMaxPolls && now == before; ++poll) now = nanoseconds();
  return {cycles64(), now};
}

// Each pass takes at least a cycle, so the count bounds the wait even if the clock misbehaves.
__device__ __forceinline__ void pause(unsigned cycles) {
  const Word start = cycles64();
#pragma unroll 1
  for (unsigned pass = 0; pass < cycles && cycles64() - start < cycles; ++pass) {
  }
}

// An operation returns the word at `address`. `zero` is 0, but the compiler must not know it.
#define L2ATLAS_LOAD(Name, instruction)                                          \
  struct Name {                                                                  \
    static __device__ __forceinline__ Word follow(Word address, Word /*zero*/) { \
      Word value;                                                                \
      asm volatile(instruction " %0, [%1];" : "=l"(value) : "l"(address) : "memory"); \
      return value;                                                              \
    }                                                                            \
  }

L2ATLAS_LOAD(Load, "ld.global.cg.u64");
L2ATLAS_LOAD(CachedLoad, "ld.global.ca.u64");  // Through L1.

// Unlike a load, an atomic always travels to the line's home slice.
struct Atomic {
  static __device__ __forceinline__ Word follow(Word address, Word zero) {
    Word value;
    asm volatile("atom.global.add.u64 %0, [%1], %2;"
                 : "=l"(value)
                 : "l"(address), "l"(zero)
                 : "memory");
    return value;
  }
};

// Cycles for `steps` (at least 1) dependent operations from `cursor`, which is advanced.
// The loop is not unrolled, so windows of any length run the same code and share one overhead.
template <class Op>
__device__ __forceinline__ unsigned timed_chain(Word& cursor, int steps, Word zero) {
  __shared__ volatile Word sink;
  sink = cursor;  // Waits for whatever produced the cursor, outside the window.
  const unsigned start = cycles32();
#pragma unroll 1
  do {
    cursor = Op::follow(cursor, zero);
  } while (--steps > 0);
  sink = cursor;  // Holds the clock read back until the last operation has returned.
  return cycles32() - start;
}
