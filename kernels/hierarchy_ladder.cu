// The latency of each memory inside an SM, from a short and a long chain of dependent reads.
#include "hierarchy.cuh"

L2ATLAS_LOAD(SharedLoad, "ld.shared.u64");
L2ATLAS_LOAD(ReadOnlyLoad, "ld.global.nc.u64");

__constant__ unsigned constant_zeros[64];

struct ConstantLoad {
  static __device__ __forceinline__ Word follow(Word offset, Word /*zero*/) {
    const char* bytes = reinterpret_cast<const char*>(constant_zeros);
    return *reinterpret_cast<const unsigned*>(bytes + offset);
  }
};

// The texture object, which covers zeros, travels in the place of the run-time zero.
struct TextureFetch {
  static __device__ __forceinline__ Word follow(Word index, Word texture) {
    return tex1Dfetch<unsigned>(texture, int(index));
  }
};

// These reads are about as fast as a pass of the timing loop, so a pass holds many.
constexpr int kReadsPerPass = 32;

template <class Op>
struct Unrolled {
  static __device__ __forceinline__ Word follow(Word cursor, Word zero) {
#pragma unroll
    for (int i = 0; i < kReadsPerPass; ++i) cursor = Op::follow(cursor, zero);
    return cursor;
  }
};

// `windows` is [short, long].
template <class Op>
__device__ __forceinline__ void time_rung(Word cursor, Word argument, int short_passes,
                                          int long_passes, unsigned* windows) {
  __shared__ unsigned staged[2];
#pragma unroll 1
  for (int window = 0; window < 3; ++window)  // The first warms the data and the instructions.
    staged[window == 2] =
        timed_chain<Unrolled<Op>>(cursor, window == 2 ? long_passes : short_passes, argument);
  windows[0] = staged[0];
  windows[1] = staged[1];
}

__device__ __forceinline__ Word self_pointer_in_shared() {
  __shared__ volatile Word word;
  word = __cvta_generic_to_shared(const_cast<Word*>(&word));
  return word;
}

// `line` points to itself. Adding threadIdx.x, which is 0, keeps a chain off the uniform datapath.
#define L2ATLAS_RUNG(name, Op, first)                                                          \
  extern "C" __global__ void name(unsigned sm, Placement* placement, Word line, Word texture,  \
                                  int short_passes, int long_passes, unsigned* windows) {      \
    on_sm(sm, placement, [&] {                                                                 \
      time_rung<Op>(first + 8 * threadIdx.x, texture, short_passes, long_passes, windows);     \
    });                                                                                        \
  }

L2ATLAS_RUNG(time_shared, SharedLoad, self_pointer_in_shared())
L2ATLAS_RUNG(time_constant, ConstantLoad, 0)
L2ATLAS_RUNG(time_l1, CachedLoad, line)
L2ATLAS_RUNG(time_read_only, ReadOnlyLoad, line)
L2ATLAS_RUNG(time_texture, TextureFetch, 0)
