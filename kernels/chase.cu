// The chase that the capacity, line_tag, prefetch and persisting experiments share.
#include "chase.cuh"

L2ATLAS_CHASE_KERNEL(chase_through_l1, CachedLoad)
L2ATLAS_CHASE_KERNEL(chase_l2, Load)
L2ATLAS_EACH_KERNEL(each_load, Load)
L2ATLAS_EACH_KERNEL(each_atomic, Atomic)

extern "C" __global__ void link_chain(Chain chain) {
  const unsigned position = blockIdx.x * blockDim.x + threadIdx.x;
  if (position < chain.nodes)
    *reinterpret_cast<Word*>(node_address(chain, position)) = node_address(chain, position + 1);
}

// Reads every word once, from all SMs.
extern "C" __global__ void read_stream(const Word* words, Word count) {
  __shared__ volatile Word arrived;
  const Word threads = Word(gridDim.x) * blockDim.x;
  Word sum = 0;
#pragma unroll 4
  for (Word i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads)
    sum += Load::follow(reinterpret_cast<Word>(words + i), 0);
  arrived = sum;
}
