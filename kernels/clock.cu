// Keeps one thread per SM busy, and reports which SM that was and how fast its clock ran.
#include "turns.cuh"

extern "C" __global__ void spin(Word cycles, TurnRecord* records) {
  const unsigned sm_before = sm_id();
  const Instant start = next_tick();
  // Each pass takes at least a cycle, so the count bounds the wait even if the clock misbehaves.
#pragma unroll 1
  for (Word pass = 0; pass < cycles && cycles64() - start.cycles < cycles; ++pass) {
  }
  const Instant stop = next_tick();
  records[blockIdx.x] = {stop.cycles - start.cycles, stop.ns - start.ns, sm_before, sm_id()};
}
