// Every SM reads its own list of lines, all within one window of time. The host side is
// l2atlas/experiments/bandwidth/traffic.py.
#include "timing.cuh"

constexpr int kLanes = 32, kLineBytes = 128, kLanesPerLine = kLineBytes / sizeof(uint4);
constexpr int kBurstLines = 32;  // What a warp asks for before it waits.
constexpr int kLoadsPerBurst = kBurstLines * kLanesPerLine / kLanes;
constexpr int kReaders = 30;     // Warps. One more keeps the time, and one watches for preemption.
constexpr int kMaxPolls = 1 << 20;
constexpr unsigned kNapNs = 500;

struct Demand {
  unsigned first, bursts, warps;  // Warp w has `bursts` bursts: w, w + warps, ... of the SM's list.
  unsigned first_timed, timed;
};

struct Tally {
  Word clock_cycles, clock_ns;  // Over the whole launch, for the SM's clock.
  unsigned bursts, cycles;      // From the common start until the last burst has arrived.
  unsigned longest_gap_ns, sm_after, on_time;
};

struct Gate {
  Word start_ns;
  unsigned ready, timed;
};

struct Traffic {
  const Demand* demands;  // Indexed by %smid, as are the tallies.
  Tally* tallies;
  Gate* gate;
  Word buffer;
  const unsigned* lines;  // Counted from `buffer`.
  const Word* timed_lines;
  uint2* windows;         // Loads and atomics, for each timed line.
  Word zero;
  unsigned sm_limit, window_cycles, period_cycles, most_bursts, send_home, steps;
};

struct Board {
  unsigned start, stop, bursts, cycles, running, checksum;
};
__shared__ volatile Board board;
extern __shared__ uint4 list[];

// All but the watcher.
__device__ __forceinline__ void meet() {
  __syncwarp();
  asm volatile("bar.sync 1, %0;" ::"n"((kReaders + 1) * kLanes) : "memory");
}

// The lines that this lane reads a part of.
struct Burst {
  uint4 low, high;
};

__device__ __forceinline__ Burst look_up(unsigned index) {
  const uint4* entry = list + index * (kBurstLines / 4) + threadIdx.x % kLanes / kLanesPerLine * 2;
  return {entry[0], entry[1]};
}

// The addresses depend on `sum`, the result of the burst before. So ptxas cannot hoist the loads,
// and no line is asked for twice at once, which would merge the two requests.
template <bool kSendHome>
__device__ __forceinline__ unsigned fetch(const Traffic& traffic, const Burst& burst,
                                          unsigned sum) {
  const auto [low, high] = burst;
  const unsigned lines[kLoadsPerBurst] = {low.x,  low.y,  low.z,  low.w,
                                          high.x, high.y, high.z, high.w};
  const Word first =
      traffic.buffer + (threadIdx.x % kLanesPerLine * sizeof(uint4) | sum & traffic.zero);
  uint4 words[kLoadsPerBurst] = {};
#pragma unroll
  for (int i = 0; i < kLoadsPerBurst; ++i) {
    const Word address = first + Word(lines[i]) * kLineBytes;
    if (kSendHome)  // An atomic leaves the line in its home slice, and no copy elsewhere.
      words[i].x = unsigned(Atomic::follow(address, traffic.zero));
    else
      asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(words[i].x), "=r"(words[i].y), "=r"(words[i].z), "=r"(words[i].w)
                   : "l"(address));
  }
#pragma unroll
  for (const uint4& word : words) sum ^= word.x ^ word.y ^ word.z ^ word.w;
  return sum;
}

__device__ __forceinline__ void read(const Traffic& traffic, const Demand& demand) {
  const unsigned warp = threadIdx.x / kLanes, bursts = warp < demand.warps ? demand.bursts : 0;
  const unsigned end = bursts * demand.warps;
  unsigned sum = 0;
#pragma unroll 1
  for (unsigned index = warp; index < end; index += demand.warps) {
    reinterpret_cast<unsigned*>(list)[index * kBurstLines + threadIdx.x % kLanes] =
        traffic.lines[demand.first + index * kBurstLines + threadIdx.x % kLanes];
    __syncwarp();
    const Burst burst = look_up(index);
    sum = traffic.send_home ? fetch<true>(traffic, burst, sum) : fetch<false>(traffic, burst, sum);
  }
  board.checksum = sum;
  meet();  // Ready,
  meet();  // and go.
  if (bursts) {
    // Scattered phases, or all warps would ask at once.
    const unsigned scatter = (blockIdx.x * kReaders + warp) * 2654435761u;
    unsigned due = board.start + __umulhi(scatter, traffic.period_cycles), done = 0;
    Burst burst = look_up(warp);
#pragma unroll 1
    for (unsigned index = warp; done < traffic.most_bursts && !board.stop; ++done) {
#pragma unroll 1
      for (int poll = 0; poll < kMaxPolls && int(cycles32() - due) < 0; ++poll) {
      }
      due += traffic.period_cycles;
      sum = fetch<false>(traffic, burst, sum);
      if (bursts > 1) {  // Looking up takes a tenth of L1's time, which one SM alone would miss.
        index = index + demand.warps < end ? index + demand.warps : warp;
        burst = look_up(index);
      }
    }
    board.checksum = sum;  // Holds the clock read back until the last burst has arrived.
    const unsigned cycles = cycles32() - board.start;
    if (threadIdx.x % kLanes == 0) {
      atomicAdd(const_cast<unsigned*>(&board.bursts), done);
      atomicMax(const_cast<unsigned*>(&board.cycles), cycles);
    }
  }
  meet();
}

template <class Condition>
__device__ __forceinline__ bool nap_until(Condition met) {
#pragma unroll 1
  for (int poll = 0; poll < kMaxPolls; ++poll) {
    if (met()) return true;
    __nanosleep(kNapNs);
  }
  return false;
}

// The last SM to get ready names an instant, at which all start. False for one that missed it.
__device__ __forceinline__ bool start_together(Gate* gate) {
  constexpr Word kNoticeNs = 20000;
  volatile Word* start_ns = &gate->start_ns;
  if (atomicAdd(&gate->ready, 1) == gridDim.x - 1) *start_ns = nanoseconds() + kNoticeNs;
  nap_until([&] { return *start_ns != 0; });
  const Word start = *start_ns;
  const bool on_time = nanoseconds() < start;
#pragma unroll 1
  for (int poll = 0; poll < kMaxPolls && nanoseconds() < start; ++poll) {
  }
  return on_time;
}

template <class Op>
__device__ __forceinline__ unsigned time_line(const Traffic& traffic, Word cursor) {
  cursor = Op::follow(cursor, traffic.zero);  // The traffic may have evicted the line.
  return timed_chain<Op>(cursor, traffic.steps, traffic.zero);
}

// The window lasts until every SM has timed its lines, so that all of them see the full load.
__device__ __forceinline__ void keep_time(const Traffic& traffic, const Demand& demand,
                                          Tally& tally) {
  const bool leads = threadIdx.x % kLanes == 0;
  bool on_time = false;
  meet();
  if (leads) {
    on_time = start_together(traffic.gate);
    board.start = cycles32();
  }
  meet();
  if (leads) {
#pragma unroll 1
    for (unsigned i = demand.first_timed; i < demand.first_timed + demand.timed; ++i) {
      const Word line = traffic.timed_lines[i];
      const unsigned loads = time_line<Load>(traffic, line);
      traffic.windows[i] = {loads, time_line<Atomic>(traffic, line)};
    }
    nap_until([&] { return cycles32() - board.start >= traffic.window_cycles; });
    if (traffic.steps) {
      atomicAdd(&traffic.gate->timed, 1);
      const volatile unsigned* timed = &traffic.gate->timed;
      on_time &= nap_until([&] { return __nanosleep(40 * kNapNs), *timed == gridDim.x; });
    }
    board.stop = 1;
  }
  meet();
  if (leads) {
    tally.bursts = board.bursts, tally.cycles = board.cycles, tally.on_time = on_time;
    board.running = 0;
  }
}

// It never waits for L2, so a long gap between two looks at the timer means preemption.
__device__ __forceinline__ void watch(Tally& tally) {
  const Instant first = next_tick();
  Word last = first.ns, longest = 0;
  const bool ended = nap_until([&] {
    const bool over = !board.running;
    const Word now = nanoseconds();
    longest = max(longest, now - last), last = now;
    return over;
  });
  const Instant final = next_tick();
  tally.clock_cycles = final.cycles - first.cycles, tally.clock_ns = final.ns - first.ns;
  tally.longest_gap_ns = ended ? unsigned(min(longest, Word(~0u))) : ~0u;
  tally.sm_after = sm_id();
}

extern "C" __global__ void __launch_bounds__((kReaders + 2) * kLanes, 1) traffic(Traffic traffic) {
  const unsigned sm = sm_id(), warp = threadIdx.x / kLanes;
  if (sm >= traffic.sm_limit) return;
  if (threadIdx.x == 0) board.stop = board.bursts = board.cycles = 0, board.running = 1;
  const Demand demand = traffic.demands[sm];
  __syncthreads();
  if (warp < kReaders)
    read(traffic, demand);
  else if (warp == kReaders)
    keep_time(traffic, demand, traffic.tallies[sm]);
  else if (threadIdx.x % kLanes == 0)
    watch(traffic.tallies[sm]);
}

#if __CUDA_ARCH__ >= 900
#include "sm_to_sm.cuh"
#endif
