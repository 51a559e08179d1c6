// Keeps one thread per SM busy, and reports which SM that was and how fast its clock ran.
#include "turns.cuh"

extern "C" __global__ void spin(unsigned cycles, TurnRecord* records) {
  const unsigned sm_before = sm_id();
  const Instant start = next_tick();
  pause(cycles);
  const Instant stop = next_tick();
  records[blockIdx.x] = {stop.cycles - start.cycles, stop.ns - start.ns, sm_before, sm_id()};
}
