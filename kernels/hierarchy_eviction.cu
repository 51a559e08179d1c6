// Walks over a footprint until the cache has settled, then times single loads of the same walk.
#include "hierarchy.cuh"

struct Walk {
  Word first_line;
  unsigned lines;
  unsigned stride;  // Coprime with `lines` for a cyclic walk; 0 for independent random lines.
  unsigned stream_lines;  // If not 0, every other load goes to a stream over further lines.
  unsigned seed;
  unsigned warm_up;  // Loads by each thread.
  unsigned samples;
  unsigned bin_cycles;
  unsigned padding;
};

constexpr int kBins = 256, kLineBytes = 128;

// Addresses are computed, since a list of them would compete for the cache.
__device__ __forceinline__ Word address_at(const Walk& walk, Word position) {
  if (walk.stream_lines) {
    const bool streaming = position & 1;
    position /= 2;
    if (streaming)
      return walk.first_line + (walk.lines + position % walk.stream_lines) * kLineBytes;
  }
  // The finalizer of SplitMix64.
  Word mixed = (position + (Word(walk.seed) << 32)) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  const Word line = (walk.stride ? position * walk.stride : mixed ^ mixed >> 31) % walk.lines;
  return walk.first_line + line * kLineBytes;
}

// The threads share the warm-up, which for L2 would otherwise take seconds.
template <class Op>
__device__ __forceinline__ void walk_and_time(const Walk& walk, Word zero, unsigned* histogram) {
  __shared__ unsigned counts[kBins];
  for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x) counts[bin] = 0;
  Word position = threadIdx.x;
#pragma unroll 1
  for (unsigned load = 0; load < walk.warm_up; ++load) {
    position += blockDim.x + (Op::follow(address_at(walk, position), zero) & zero);
    __syncthreads();
  }
  if (threadIdx.x != 0) return;
#pragma unroll 1
  for (unsigned sample = 0; sample < walk.samples; ++sample) {
    Word cursor = address_at(walk, position++);
    // The compiler must not see that the chain has one step, or it would drop the shared loop.
    const unsigned cycles = timed_chain<Op>(cursor, 1 + int(zero), zero);
    ++counts[min(cycles / walk.bin_cycles, kBins - 1u)];
  }
  for (int bin = 0; bin < kBins; ++bin) histogram[bin] = counts[bin];
}

extern "C" __global__ void walk_l1(unsigned sm, Placement* placement, Walk walk, Word zero,
                                   unsigned* histogram) {
  on_sm(sm, placement, [&] { walk_and_time<CachedLoad>(walk, zero, histogram); });
}

extern "C" __global__ void walk_l2(unsigned sm, Placement* placement, Walk walk, Word zero,
                                   unsigned* histogram) {
  on_sm(sm, placement, [&] { walk_and_time<Load>(walk, zero, histogram); });
}
