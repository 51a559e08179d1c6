// l2atlas.ops.scatter_add
#include "ops_numbers.cuh"
#include "ops_tiles.cuh"

// Units of the other partition are all marked kSkipped, and must not count as repeats.
__device__ __forceinline__ bool is_served(Size unit) { return !PARTITIONED || unit != kSkipped; }

// Whether any lane has the same unit as one of the next few. It costs less than comparing all.
__device__ __forceinline__ bool has_repeats(Size unit) {
  bool repeats = false;
#pragma unroll
  for (unsigned step = 1; step <= 8; ++step)
    repeats |= __shfl_sync(kEveryLane, unit, threadIdx.x + step) == unit;
  return __any_sync(kEveryLane, repeats && is_served(unit));
}

// Of the lanes that have the same unit, the first gets the sum of their values, and the rest skip it.
template <class Word>
__device__ __forceinline__ void join_repeats(Size& unit, Word& value) {
  const unsigned alike = __match_any_sync(kEveryLane, unit);
  const unsigned peers = is_served(unit) ? alike : 0;
  Sum sum = as<Element>(value);
#pragma unroll 1
  for (unsigned left = peers & (peers - 1); __any_sync(kEveryLane, left); left &= left - 1) {
    const Element other = as<Element>(__shfl_sync(kEveryLane, unsigned(value), __ffs(left) - 1));
    if (left) sum += other;
  }
  value = as<Word>(Element(sum));
  if (threadIdx.x % 32 != __ffs(peers) - 1) unit = kSkipped;
}

struct ScatterAdd {
  static constexpr bool kGathers = false;

  // Atomics to one address are served one by one, so skewed indices are summed in the warp first.
  template <class Word>
  __device__ __forceinline__ static void prepare(Size* units, Word* values) {
    if constexpr (kRowUnits == 1 && sizeof(Word) == sizeof(Element) && sizeof(Word) <= 4) {
      if (!has_repeats(units[0])) return;
#pragma unroll
      for (unsigned k = 0; k < kInFlight; ++k) join_repeats(units[k], values[k]);
    }
  }

  // The hardware adds 16-bit floats in pairs, and one alone only by a loop of compare-and-swap. So
  // add -0, which changes no number, to its neighbour, if the table has that one.
  __device__ __forceinline__ static void visit(const Job& job, Size unit, Unit value) {
    Unit* target = job.table + unit;
    if constexpr (kHasPairAtomic && sizeof(Unit) == 2) {
      const bool second = l2atlas::Address(target) & 2;
      if (second ? unit > 0 : unit + 1 < Size(job.rows) * kRowUnits) {
        const unsigned pair = __byte_perm(as<unsigned short>(value), 0x8000, second ? 0x1054 : 0x5410);
        return add_atomically(reinterpret_cast<unsigned*>(target - second), pair, is_kept(job, unit));
      }
    }
    add_atomically(target, value, is_kept(job, unit));
  }
};

extern "C" __global__ void __launch_bounds__(1024, BLOCKS_PER_SM)
    scatter_add(l2atlas::Partitions map, Job job) {
  for_each_unit<ScatterAdd>(map, job);
}
