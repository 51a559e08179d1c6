// A single thread's random pointer chase on a chosen SM. The host side is l2atlas/gpu/chase.py.
#pragma once
#include "turns.cuh"

// A cycle through `nodes` words that are `stride` bytes apart. Its order is computed, because a
// table of it would take room in the cache under test.
struct Chain {
  Word base;
  unsigned nodes;
  unsigned stride;
  unsigned bits;  // Of the smallest power of two that is at least `nodes`, and at least 1.
  unsigned key;
};

// A keyed bijection on `bits` bits, applied again until it lands on a node.
__device__ __forceinline__ Word node_address(const Chain& chain, unsigned position) {
  const unsigned mask = (1u << chain.bits) - 1, shift = (chain.bits + 1) / 2;
  unsigned node = position % chain.nodes;
#pragma unroll 1
  for (unsigned walked = 0; walked <= mask; ++walked) {
#pragma unroll
    for (int round = 0; round < 4; ++round) {
      node = (node * 0x9E3779B1u + (chain.key >> (4 * round))) & mask;
      node ^= node >> shift;
    }
    if (node < chain.nodes) break;
  }
  return chain.base + Word(node) * chain.stride;
}

struct Placement {
  TurnRecord record;  // Stays zero if no block reached the SM.
  unsigned claimed;
  unsigned padding;
};

// Runs `work` in the first block that lands on `sm`; all others leave. Unlike a launch with one
// block per SM, this takes no shared memory from L1.
template <class Work>
__device__ __forceinline__ void on_sm(unsigned sm, Placement* placement, Work work) {
  const bool first = threadIdx.x == 0 && sm_id() == sm && atomicExch(&placement->claimed, 1) == 0;
  if (!__syncthreads_or(first)) return;
  const Instant start = next_tick();
  work();
  const Instant stop = next_tick();
  if (first) placement->record = {stop.cycles - start.cycles, stop.ns - start.ns, sm, sm_id()};
}

// The whole block reads the next `count` nodes in chain order. The cache sees what the chase
// would have shown it, hundreds of times sooner.
template <class Op>
__device__ __forceinline__ void fast_forward(const Chain& chain, unsigned from, unsigned count) {
  __shared__ volatile Word arrived;
#pragma unroll 1
  for (unsigned done = 0; done < count; done += blockDim.x) {
    const unsigned index = done + threadIdx.x;
    if (index < count) arrived = Op::follow(node_address(chain, from + index), 0);
    __syncthreads();
  }
}

struct Sampling {
  unsigned warm_nodes;  // Fast-forwarded before the first window.
  unsigned windows;
  unsigned steps;       // Timed in each window.
  unsigned skipped;     // Fast-forwarded after each window.
};

template <class Op>
__device__ __forceinline__ void chase(const Chain& chain, const Sampling& sampling, Word zero,
                                      unsigned* cycles, Word* starts) {
  fast_forward<Op>(chain, 0, sampling.warm_nodes);
  unsigned position = sampling.warm_nodes;
#pragma unroll 1
  for (unsigned window = 0; window < sampling.windows; ++window) {
    if (threadIdx.x == 0) {
      const Word start = node_address(chain, position);
      Word cursor = start;
      cycles[window] = timed_chain<Op>(cursor, sampling.steps, zero);
      starts[window] = start;
    }
    __syncthreads();
    fast_forward<Op>(chain, position + sampling.steps, sampling.skipped);
    position += sampling.steps + sampling.skipped;
  }
}

#define L2ATLAS_CHASE_KERNEL(name, Op)                                                          \
  extern "C" __global__ void name(unsigned sm, Placement* placement, Chain chain,               \
                                  Sampling sampling, Word zero, unsigned* cycles, Word* starts) { \
    on_sm(sm, placement, [&] { chase<Op>(chain, sampling, zero, cycles, starts); });            \
  }

// Times one operation at each address, in order. Launch it with one thread per block.
#define L2ATLAS_EACH_KERNEL(name, Op)                                                       \
  extern "C" __global__ void name(unsigned sm, Placement* placement, const Word* addresses, \
                                  int count, int one, Word zero, unsigned* cycles) {        \
    on_sm(sm, placement, [&] {                                                              \
      _Pragma("unroll 1") for (int i = 0; i < count; ++i) {                                 \
        Word cursor = addresses[i];                                                         \
        cycles[i] = timed_chain<Op>(cursor, one, zero);                                     \
      }                                                                                     \
    });                                                                                     \
  }
