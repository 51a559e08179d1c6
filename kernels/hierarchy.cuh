// What the kernels of the hierarchy experiment share.
#pragma once
#include "chase.cuh"

L2ATLAS_LOAD(CachedLoad, "ld.global.ca.u64");

// Each pass takes at least a cycle, so the count bounds the wait.
__device__ __forceinline__ void pause(unsigned cycles) {
  const Word start = cycles64();
#pragma unroll 1
  for (unsigned pass = 0; pass < cycles && cycles64() - start < cycles; ++pass) {
  }
}

// A plain store, which a cache is free to hold back.
__device__ __forceinline__ void store(Word address, Word value) {
  asm volatile("st.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
}
