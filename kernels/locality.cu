// The check of a partition map in the locality experiment.
#include "l2atlas_partition_probe.cuh"

// One thread, so that nothing else is in flight. A time is lost if the thread leaves its SM.
extern "C" __global__ void time_lines(const char* array, const long long* offsets, unsigned count,
                                      l2atlas::probe::Least* times, unsigned* sm, unsigned zero) {
  const unsigned first_sm = *sm = l2atlas::partition_detail::sm_id();
  for (unsigned line = 0; line < count; ++line)
    l2atlas::probe::time_word(l2atlas::Address(array + offsets[line]), zero, first_sm, times[line]);
}

// CuPy takes five seconds to compile its own comparison.
extern "C" __global__ void compare(const unsigned* a, const unsigned* b, size_t words,
                                   unsigned* differ) {
  const size_t word = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (word < words && a[word] != b[word]) *differ = 1;
}
