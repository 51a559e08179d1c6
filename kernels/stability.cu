// The soak: keeps the FP32 units, the tensor cores and the memory of every SM busy at once.

// Chaotic and bounded, so the bits keep changing. Constant data would draw far less power.
__device__ __forceinline__ float stir(float x) { return fmaf(x, x, -1.9f); }

__device__ __forceinline__ void multiply_tiles(float4& sum, const float4& from) {
#if __CUDA_ARCH__ >= 750
  constexpr unsigned kHalvesBelowOne = 0xBBFFBBFFu;
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
      : "r"(__float_as_uint(from.x) & kHalvesBelowOne),
        "r"(__float_as_uint(from.y) & kHalvesBelowOne),
        "r"(__float_as_uint(from.z) & kHalvesBelowOne));
#endif
}

// `data` holds `rows` values for each thread of the grid, and starts as zeros.
extern "C" __global__ void soak(float4* data, int rows, int passes) {
  __shared__ volatile float sink;
  const unsigned threads = gridDim.x * blockDim.x, thread = blockIdx.x * blockDim.x + threadIdx.x;
  const float salt = 1.0f + 0.8f * thread / threads;
  float4 sums[4] = {};
#pragma unroll 1
  for (int step = 0; step < rows * passes; ++step) {
    float4* element = data + static_cast<unsigned long long>(step % rows) * threads + thread;
    float4 value = __ldcg(element);
    if (value.x == 0) value = {salt, 0.9f * salt, 0.7f * salt, 0.3f * salt};
#pragma unroll
    for (int round = 0; round < 6; ++round) {
#pragma unroll
      for (int i = 0; i < 4; ++i) multiply_tiles(sums[i], value);
#pragma unroll
      for (int i = 0; i < 4; ++i) value = {stir(value.x), stir(value.y), stir(value.z), stir(value.w)};
    }
    __stcg(element, value);
  }
  sink = sums[0].x + sums[1].y + sums[2].z + sums[3].w;
}
