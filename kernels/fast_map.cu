// Many SMs time lines at once, to a timetable. The host side is l2atlas/gpu/timetable.py.
#include "turns.cuh"

// A dependent chain on one word of any contents. The loaded value is masked with a zero that the
// compiler cannot see, so each operation waits for the last but the address never changes.
template <class Op>
struct InPlace {
  static __device__ __forceinline__ Word follow(Word address, Word zero) {
    const unsigned nothing = unsigned(Op::follow(address, zero)) & unsigned(zero);
    return address | nothing;
  }
};

// An SM visits lines[first + (rotation + v) % count] for v = 0, 1, ..., in slot v * phases + phase.
struct Seat {
  unsigned first;
  unsigned count;
  unsigned rotation;
  unsigned phase;
  unsigned row;  // Where its `count` windows go.
};

struct TimetableState {
  Word epoch_ns;
  Word interruptions;
};

struct Timetable {
  const Seat* seats;  // Indexed by %smid.
  const Word* lines;
  unsigned* windows;
  TurnRecord* records;    // Indexed by %smid; they cover the time since the last interruption.
  TimetableState* state;  // Zero at launch.
  Word zero;
  unsigned sm_limit;
  unsigned phases;
  unsigned slot_ns;
  int steps;
};

// The GPU runs processes in turn, and stops every SM meanwhile. Each SM sees that as a gap between
// two readings of the timer, far longer than any wait for memory.
constexpr Word kMinGapNs = 25000;

struct Watch {
  Word now;

  // Returns the time since the last reading if that exceeds `allowed` by a gap, and otherwise zero.
  __device__ __forceinline__ Word lost(Word allowed) {
    const Word before = now;
    now = nanoseconds();
    return now - before > allowed + kMinGapNs ? now - before : 0;
  }

  // Waiting on the timer, unlike on a flag, puts no traffic in the way of the SMs at work.
  __device__ __forceinline__ Word lost_waiting_until(Word ns) {
    constexpr int kMaxPolls = 1 << 20;
    Word gap = 0;
#pragma unroll 1
    for (int poll = 0; poll < kMaxPolls && now < ns && !gap; ++poll) gap = lost(0);
    return gap;
  }
};

template <class Op>
__device__ __forceinline__ void follow_timetable(const Timetable& table) {
  constexpr int kWarmUpSteps = 2;
  constexpr Word kLeadNs = 20000, kResumeNs = 60000;  // For the other blocks to arrive, or return.
  constexpr unsigned kMaxInterruptions = 256;
  const unsigned sm = sm_id();
  if (sm >= table.sm_limit) return;
  const Seat seat = table.seats[sm];
  Watch watch{nanoseconds()};
  const Word agreed = atomicCAS(&table.state->epoch_ns, 0, watch.now + kLeadNs);
  Word epoch = agreed ? agreed : watch.now + kLeadNs;

  Instant start = next_tick();
  Word slot = Word(seat.phase) * table.slot_ns;
  unsigned line = seat.rotation, interruptions = 0;
#pragma unroll 1
  for (unsigned visit = 0; visit < seat.count;) {
    Word gap = watch.lost_waiting_until(epoch + slot);
    if (!gap) {
      Word cursor = table.lines[seat.first + line];
      unsigned cycles;
      // One loop, so that the warm-up also loads the instructions of the timed pass.
#pragma unroll 1
      for (int pass = 0; pass < 2; ++pass)
        cycles = timed_chain<Op>(cursor, pass ? table.steps : kWarmUpSteps, table.zero);
      table.windows[seat.row + line] = cycles;
      gap = watch.lost(2 * table.slot_ns);
    }
    if (!gap) {
      ++visit;
      line = line + 1 == seat.count ? 0 : line + 1;
      slot += Word(table.phases) * table.slot_ns;
      continue;
    }
    // All SMs delay the timetable by the longest gap that any saw, and make this visit again.
#pragma unroll 1
    for (; gap; gap = watch.lost_waiting_until(watch.now + kResumeNs)) {
      if (++interruptions > kMaxInterruptions) return;
      epoch += gap + 2 * kResumeNs;
      atomicMax(&table.state->epoch_ns, epoch);
    }
    epoch = atomicMax(&table.state->epoch_ns, epoch);
    atomicMax(&table.state->interruptions, Word(interruptions));
    if (sm_id() != sm) return;
    start = next_tick();
  }
  const Instant stop = next_tick();
  table.records[sm] = {stop.cycles - start.cycles, stop.ns - start.ns, sm, sm_id()};
}

#define L2ATLAS_TIMETABLE_KERNEL(name, Op) \
  extern "C" __global__ void name(Timetable table) { follow_timetable<Op>(table); }

L2ATLAS_TIMETABLE_KERNEL(chase_load, Load)
L2ATLAS_TIMETABLE_KERNEL(chase_atomic, Atomic)
L2ATLAS_TIMETABLE_KERNEL(in_place_load, InPlace<Load>)
L2ATLAS_TIMETABLE_KERNEL(in_place_atomic, InPlace<Atomic>)

// Gives each of a team's lines the slice that its windows resemble most. A collision can spoil any
// one window, so each error is capped at `cap` cycles.
// `expected` is [slice][load, atomic][member], and `rows` holds each member's Seat::row.
extern "C" __global__ void classify(const unsigned* loads, const unsigned* atomics,
                                    const unsigned* rows, int members, const float* expected,
                                    int slices, float cap, int lines, unsigned short* labels) {
  const int line = blockIdx.x * blockDim.x + threadIdx.x;
  if (line >= lines) return;
  float least = 3e38f;
  int best = 0;
  for (int slice = 0; slice < slices; ++slice) {
    const float* wanted = expected + 2 * members * slice;
    float loss = 0;
    for (int member = 0; member < members; ++member) {
      const float load = fminf(fabsf(loads[rows[member] + line] - wanted[member]), cap);
      const float atomic =
          fminf(fabsf(atomics[rows[member] + line] - wanted[members + member]), cap);
      loss += load * load + atomic * atomic;
    }
    if (loss < least) least = loss, best = slice;
  }
  labels[line] = best;
}
