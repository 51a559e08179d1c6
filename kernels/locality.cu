// The locality experiment's data, and its checks of a partition map and of the ops' results.
#include "l2atlas_partition_probe.cuh"

// One thread, so that nothing else is in flight. A time is lost if the thread leaves its SM.
extern "C" __global__ void time_lines(const char* array, const long long* offsets, unsigned count,
                                      l2atlas::probe::Least* times, unsigned* sm, unsigned zero) {
  const unsigned first_sm = *sm = l2atlas::partition_detail::sm_id();
  for (unsigned line = 0; line < count; ++line)
    l2atlas::probe::time_word(l2atlas::Address(array + offsets[line]), zero, first_sm, times[line]);
}

// The rest have a thread for each item. CuPy would take seconds to compile its own forms of them.
__device__ inline size_t item() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

// Whole numbers from 1 to `largest`. A bfloat16 is the upper half of a float32.
extern "C" __global__ void fill(size_t count, void* array, unsigned item_bytes, unsigned largest) {
  if (item() >= count) return;
  const float number = 1 + l2atlas::probe::scramble(item()) % largest;
  if (item_bytes == 4) static_cast<float*>(array)[item()] = number;
  else static_cast<unsigned short*>(array)[item()] = __float_as_uint(number) >> 16;
}

// Rank k is drawn in proportion to k to the power of -exponent, which must not be 1. A prime
// larger than any table spreads the ranks over its rows.
extern "C" __global__ void draw(size_t count, int* indices, size_t seed, size_t rows,
                                double exponent) {
  if (item() >= count) return;
  const double share = (l2atlas::probe::scramble(seed + item()) >> 11) * 0x1p-53;
  const double first = pow(0.5, 1 - exponent), last = pow(rows + 0.5, 1 - exponent);
  const size_t rank = pow(first + share * (last - first), 1 / (1 - exponent)) + 0.5;
  indices[item()] = rank * 4294967291ull % rows;
}

extern "C" __global__ void compare(size_t count, const unsigned short* a, const unsigned short* b,
                                   unsigned* differ) {
  if (item() < count && a[item()] != b[item()]) *differ = 1;
}
