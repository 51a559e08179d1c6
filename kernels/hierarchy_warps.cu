// What whole warps pay for loads that hit in L1 or in shared memory.
#include "hierarchy.cuh"

constexpr int kWarp = 32, kTableBytes = 4096, kUnroll = 8;

// Each read returns zero, since the tables hold nothing else.
#define L2ATLAS_READS(Name, Address, constraint, instruction)                          \
  struct Name {                                                                        \
    using Cursor = Address;                                                            \
    static __device__ __forceinline__ unsigned read4(Cursor address) {                 \
      unsigned x;                                                                      \
      asm volatile(instruction ".u32 %0, [%1];" : "=r"(x) : constraint(address) : "memory"); \
      return x;                                                                        \
    }                                                                                  \
    static __device__ __forceinline__ unsigned read16(Cursor address) {                \
      unsigned x, y, z, w;                                                             \
      asm volatile(instruction ".v4.u32 {%0, %1, %2, %3}, [%4];"                       \
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)                                \
                   : constraint(address)                                               \
                   : "memory");                                                        \
      return x | y | z | w;                                                            \
    }                                                                                  \
  }

L2ATLAS_READS(FromL1, Word, "l", "ld.global.ca");
L2ATLAS_READS(FromShared, unsigned, "r", "ld.shared");

// Each thread runs kChains independent chains of kUnroll reads a pass. `windows` is [short, long].
template <class Space, int kBytes, int kChains>
__device__ __forceinline__ void time_warps(Word table, const unsigned* offset_of_lane,
                                           int short_passes, int long_passes, Word zero,
                                           unsigned* windows) {
  __shared__ volatile unsigned sink;
  __shared__ unsigned staged[2];
  typename Space::Cursor cursors[kChains];
#pragma unroll
  for (int chain = 0; chain < kChains; ++chain)
    cursors[chain] = table + offset_of_lane[threadIdx.x % kWarp] + chain * zero;
#pragma unroll 1
  for (int window = 0; window < 3; ++window) {  // The first warms the data and the instructions.
    int passes = window == 2 ? long_passes : short_passes;
    __syncthreads();
    const unsigned start = cycles32();
#pragma unroll 1
    do {
#pragma unroll
      for (int i = 0; i < kUnroll * kChains; ++i) {
        auto& cursor = cursors[i % kChains];
        cursor += kBytes == 4 ? Space::read4(cursor) : Space::read16(cursor);
      }
    } while (--passes > 0);
#pragma unroll
    for (int chain = 0; chain < kChains; ++chain) sink = cursors[chain];
    __syncthreads();
    const unsigned cycles = cycles32() - start;
    if (threadIdx.x == 0) staged[window == 2] = cycles;
  }
  if (threadIdx.x == 0) windows[0] = staged[0], windows[1] = staged[1];
}

__device__ __forceinline__ Word zeros_in_shared(Word zero) {
  __shared__ __align__(128) unsigned table[kTableBytes / 4];
  for (int i = threadIdx.x; i < kTableBytes / 4; i += blockDim.x) table[i] = zero;
  return __cvta_generic_to_shared(table);
}

#define L2ATLAS_WARP_KERNEL(name, Space, table, bytes, chains)                                  \
  extern "C" __global__ void __launch_bounds__(1024, 1)                                         \
      name(unsigned sm, Placement* placement, Word zeros, const unsigned* offset_of_lane,       \
           int short_passes, int long_passes, Word zero, unsigned* windows) {                   \
    on_sm(sm, placement, [&] {                                                                  \
      time_warps<Space, bytes, chains>(table, offset_of_lane, short_passes, long_passes, zero,  \
                                       windows);                                                \
    });                                                                                         \
  }

L2ATLAS_WARP_KERNEL(chase_l1_4, FromL1, zeros, 4, 1)
L2ATLAS_WARP_KERNEL(stream_l1_4, FromL1, zeros, 4, 4)
L2ATLAS_WARP_KERNEL(stream_l1_16, FromL1, zeros, 16, 4)
L2ATLAS_WARP_KERNEL(stream_shared_4, FromShared, zeros_in_shared(zero), 4, 4)
L2ATLAS_WARP_KERNEL(stream_shared_16, FromShared, zeros_in_shared(zero), 16, 4)
