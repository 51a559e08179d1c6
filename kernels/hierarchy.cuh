// What the kernels of the hierarchy experiment share.
#pragma once
#include "chase.cuh"

// A plain store, which a cache is free to hold back.
__device__ __forceinline__ void store(Word address, Word value) {
  asm volatile("st.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
}
