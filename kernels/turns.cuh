// One block per SM, one SM at work at a time. The host side is l2atlas/gpu/turns.py.
#pragma once
#include "timing.cuh"

struct TurnRecord {
  Word cycles;
  Word ns;
  unsigned sm_before;
  unsigned sm_after;
};

struct TurnState {
  unsigned arrived;
  unsigned current;
  unsigned timed_out;
};

struct Turns {
  const int* turn_of_sm;  // Indexed by %smid; negative for an SM that sits this launch out.
  TurnState* state;
  TurnRecord* records;    // One per turn.
  unsigned* sm_of_block;
  Word timeout_ns;
  unsigned sm_limit;      // Length of turn_of_sm.
  unsigned turn_ns;       // About how long a turn lasts; it only paces the waiting.
};

// Sleeps until *counter reaches `goal`, longer the further off that is, because every poll
// disturbs the SM at work. False after a timeout.
__device__ __forceinline__ bool wait_for(const Turns& turns, const volatile unsigned* counter,
                                         unsigned goal, unsigned ns_per_step) {
  constexpr Word kShortestNapNs = 2000, kLongestNapNs = 1000000;
  constexpr int kMaxPolls = 1 << 22;
  volatile unsigned* timed_out = &turns.state->timed_out;
  const Word deadline = nanoseconds() + turns.timeout_ns;
#pragma unroll 1
  for (int poll = 0; poll < kMaxPolls && nanoseconds() < deadline; ++poll) {
    const unsigned reached = *counter;
    if (reached >= goal) return true;
    // A nap may last twice what was asked for.
    const Word nap = kShortestNapNs + Word(goal - reached - 1) * ns_per_step / 4;
    __nanosleep(unsigned(min(nap, kLongestNapNs)));
  }
  *timed_out = 1;
  return false;
}

// Runs measure(turn) alone on the GPU, then save(turn) before the next SM starts, so that
// results can stay in shared memory while the clock runs. Call it from one thread per block.
template <class Measure, class Save>
__device__ __forceinline__ void take_turn(const Turns& turns, Measure measure, Save save) {
  const unsigned sm = sm_id();
  turns.sm_of_block[blockIdx.x] = sm;
  const int turn = sm < turns.sm_limit ? turns.turn_of_sm[sm] : -1;
  atomicAdd(&turns.state->arrived, 1);
  if (turn < 0) return;
  if (turn == 0 ? !wait_for(turns, &turns.state->arrived, gridDim.x, 0)
                : !wait_for(turns, &turns.state->current, turn, turns.turn_ns))
    return;

  const unsigned sm_before = sm_id();
  const Instant start = next_tick();
  measure(turn);
  const Instant stop = next_tick();
  turns.records[turn] = {stop.cycles - start.cycles, stop.ns - start.ns, sm_before, sm_id()};
  save(turn);
  __threadfence();
  atomicAdd(&turns.state->current, 1);
}
