// The latency of single loads. Nothing in a turn depends on %smid, the block or the turn's number.
#include "turns.cuh"

// Without the loop of timed_chain, the assembler would start the load before the first clock
// read, so the address depends on that read. `zero` is 0, but the compiler must not know it.
__device__ __forceinline__ unsigned timed_load(Word address, unsigned zero) {
  __shared__ volatile Word sink;
  sink = address;  // Waits for the address outside the window.
  const unsigned start = cycles32();
  sink = Load::follow(address + (start & zero), 0);  // Holds the second clock read back.
  return cycles32() - start;
}

// `cycles` is [turn][line][load], and saturates.
extern "C" __global__ void time_single_loads(Turns turns, const Word* lines, int line_count,
                                             int loads, int warm_up, unsigned zero,
                                             unsigned short* cycles) {
  constexpr unsigned kLongest = 0xffff;
  extern __shared__ unsigned short staged[];
  take_turn(
      turns,
      [&](int) {
#pragma unroll 1
        for (int line = 0; line < line_count; ++line) {
          const Word address = lines[line];
#pragma unroll 1
          for (int load = -warm_up; load < loads; ++load)
            staged[line * loads + max(load, 0)] = min(timed_load(address, zero), kLongest);
        }
      },
      [&](int turn) {
        const int count = line_count * loads;
        for (int i = 0; i < count; ++i) cycles[count * turn + i] = staged[i];
      });
}
