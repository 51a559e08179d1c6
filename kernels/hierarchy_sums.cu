// One thread per sum of `length` floats, as a beginner writes it. The strides make it a sum of a
// row, where a warp's load spreads over 32 lines, or of a column, where it stays in one.
#include "timing.cuh"

struct Span {
  Word first_ns;  // Starts at the largest value.
  Word last_ns;
};

extern "C" __global__ void sum_each(const float* matrix, Word thread_stride, Word element_stride,
                                    int length, float* sums, Span* span) {
  if (threadIdx.x == 0) atomicMin(&span->first_ns, nanoseconds());
  const Word thread = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll 16
  for (int i = 0; i < length; ++i) sum += matrix[thread * thread_stride + i * element_stride];
  sums[thread] = sum;
  __syncthreads();
  if (threadIdx.x == 0) atomicMax(&span->last_ns, nanoseconds());
}
