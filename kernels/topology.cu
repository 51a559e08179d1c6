// Which SMs share a GPC: by thread-block clusters, and by their cycle counters.
#include "timing.cuh"

// One block per SM. Each reports its cycle counter at a tick of the timer that all SMs share.
extern "C" __global__ void read_counters(Word* readings) {
  const Instant now = next_tick();
  Word* reading = readings + 3 * blockIdx.x;
  reading[0] = sm_id();
  reading[1] = now.cycles;
  reading[2] = now.ns;
}

#if __CUDA_ARCH__ >= 900
// Clusters stay for different times, so that later ones are fitted into ever different gaps.
__device__ __forceinline__ void report_cluster(int size, unsigned* sm_of_block) {
  constexpr unsigned kHoldCycles = 5000, kScramble = 2654435761u;
  sm_of_block[blockIdx.x] = sm_id();
  pause(kHoldCycles * (1 + (blockIdx.x / size * kScramble >> 29)));
}

#define L2ATLAS_CLUSTER_KERNEL(size)                                                        \
  extern "C" __global__ void __cluster_dims__(size, 1, 1) clusters_of_##size(unsigned* sms) { \
    report_cluster(size, sms);                                                              \
  }

L2ATLAS_CLUSTER_KERNEL(3)
L2ATLAS_CLUSTER_KERNEL(4)
L2ATLAS_CLUSTER_KERNEL(8)
#endif
