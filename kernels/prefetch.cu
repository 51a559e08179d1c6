// Loads with each L2 prefetch modifier. L2::256B needs sm_80, and the host checks for that.
#include "chase.cuh"

#define L2ATLAS_PREFETCH_KERNELS(suffix, modifier)            \
  L2ATLAS_LOAD(Load_##suffix, "ld.global.cg" modifier ".u64"); \
  L2ATLAS_CHASE_KERNEL(chase_##suffix, Load_##suffix)         \
  L2ATLAS_EACH_KERNEL(each_##suffix, Load_##suffix)

L2ATLAS_PREFETCH_KERNELS(none, "")
#if __CUDA_ARCH__ >= 800
L2ATLAS_PREFETCH_KERNELS(64B, ".L2::64B")
L2ATLAS_PREFETCH_KERNELS(128B, ".L2::128B")
L2ATLAS_PREFETCH_KERNELS(256B, ".L2::256B")
#endif
