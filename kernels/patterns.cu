// The serial map with other load instructions, and along chains that change line at every hop.
#include "line_windows.cuh"

L2ATLAS_LOAD(LoadVolatile, "ld.volatile.global.u64");
L2ATLAS_LOAD(LoadUncached, "ld.global.cv.u64");
L2ATLAS_LOAD(LoadReadOnly, "ld.global.nc.L1::no_allocate.u64");

L2ATLAS_LINE_KERNEL(time_volatile, LoadVolatile)
L2ATLAS_LINE_KERNEL(time_uncached, LoadUncached)
L2ATLAS_LINE_KERNEL(time_read_only, LoadReadOnly)

// Follows the chain from lines[0] and times every hop alone, so that each cycle belongs to one
// line. It has a line kernel's parameters, but the two windows are sums over laps, and each hop
// holds the timer's overhead.
extern "C" __global__ void time_hops(Turns turns, const Word* lines, int line_count,
                                     int short_laps, int long_laps, Word zero, unsigned* windows) {
  extern __shared__ unsigned staged[];
  take_turn(
      turns,
      [&](int) {
        const Word first = lines[0];
#pragma unroll 1
        for (int lap = -1; lap < short_laps + long_laps; ++lap) {  // Lap -1 warms up.
          const bool restart = lap <= 0 || lap == short_laps;
          Word cursor = first;
#pragma unroll 1
          for (int hop = 0; hop < line_count; ++hop) {
            const unsigned cycles = timed_chain<Load>(cursor, 1, zero);
            unsigned& sum = staged[2 * hop + (lap >= short_laps)];
            sum = restart ? cycles : sum + cycles;
          }
        }
      },
      [&](int turn) {
        for (int i = 0; i < 2 * line_count; ++i) windows[2 * line_count * turn + i] = staged[i];
      });
}
