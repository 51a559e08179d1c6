// One SM's turn of the serial map: a short and a long window on each line.
#pragma once
#include "turns.cuh"

// `windows` is [turn][line][short, long]. Each chain starts at lines[line].
template <class Op>
__device__ __forceinline__ void time_lines(const Turns& turns, const Word* lines, int line_count,
                                           int short_steps, int long_steps, Word zero,
                                           unsigned* windows) {
  constexpr int kWarmUpSteps = 2;  // Brings the line into the near partition and the TLB.
  extern __shared__ unsigned staged[];
  take_turn(
      turns,
      [&](int) {
#pragma unroll 1
        for (int line = 0; line < line_count; ++line) {
          Word cursor = lines[line];
          // One loop, so that the warm-up also loads the instructions of the timed passes.
#pragma unroll 1
          for (int pass = 0; pass < 3; ++pass) {
            const int steps = pass == 0 ? kWarmUpSteps : pass == 1 ? short_steps : long_steps;
            staged[2 * line + (pass == 2)] = timed_chain<Op>(cursor, steps, zero);
          }
        }
      },
      [&](int turn) {
        for (int i = 0; i < 2 * line_count; ++i) windows[2 * line_count * turn + i] = staged[i];
      });
}

#define L2ATLAS_LINE_KERNEL(name, Op)                                                    \
  extern "C" __global__ void name(Turns turns, const Word* lines, int line_count,        \
                                  int short_steps, int long_steps, Word zero,            \
                                  unsigned* windows) {                                   \
    time_lines<Op>(turns, lines, line_count, short_steps, long_steps, zero, windows);    \
  }
