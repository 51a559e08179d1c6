// l2atlas.ops.embedding_bag. A warp sums one strip of up to 32 units of one bag. If rows are
// narrower, teams of lanes take different rows. Partitions each add their sum to a zeroed output.
#include "ops_numbers.cuh"

constexpr unsigned team_size(unsigned lanes = 1) {
  return lanes == 32 || lanes >= kRowUnits ? lanes : team_size(2 * lanes);
}

constexpr unsigned kTeam = team_size();
constexpr Size kStrips = (kRowUnits + kTeam - 1) / kTeam;

struct Strip {
  Size begin, end;  // Of the bag's indices.
  Size column;      // The strip's first unit in a row.
  Sum sums[Elements<Unit>::kCount];

  __device__ __forceinline__ bool has_lane() const {
    return kRowUnits % kTeam == 0 || column + threadIdx.x % kTeam < kRowUnits;
  }

  __device__ __forceinline__ void add(const Unit (&found)[kInFlight]) {
#pragma unroll
    for (unsigned k = 0; k < kInFlight; ++k) {
      const auto elements = as<Elements<Unit>>(found[k]);
#pragma unroll
      for (unsigned e = 0; e < elements.kCount; ++e) sums[e] += elements.at[e];
    }
  }
};

__device__ __forceinline__ Strip strip_of(const Job& job, Size item) {
  const Size bag = item / kStrips, column = item % kStrips * kTeam;
  if (!job.offsets) {
    const Size length = Size(job.index_count) / Size(job.bags);
    return {bag * length, (bag + 1) * length, column};
  }
  const unsigned long long begin = __ldg(job.offsets + bag);  // If negative, it becomes too large.
  const unsigned long long end = bag + 1 == job.bags ? job.index_count : __ldg(job.offsets + bag + 1);
  L2ATLAS_REQUIRE(begin <= end && end <= job.index_count && (bag > 0 || begin == 0),
                  "offsets must start at 0, never fall, and stay within the indices");
  return {Size(begin), Size(end), column};
}

// Past the end of the bag it gives row 0, which the table has if the bag has any index.
__device__ __forceinline__ Size row_at(const Job& job, const Strip& strip, Size position) {
  const Size row = position < strip.end ? row_of<false>(__ldg(job.indices + position), job.rows) : 0;
  require_in_table(job, row);
  return row;
}

// Adds the rows that belong to one pass and to this worker.
__device__ __forceinline__ void add_rows(const l2atlas::Partitions& map, const Job& job,
                                         const Worker& worker, Size pass, Strip& strip) {
  const unsigned lane = threadIdx.x % 32;
  const Size length = job.rows_per_pass, low = pass * length;
#pragma unroll 1
  for (Size at = strip.begin; at < strip.end; at += 32) {
    const Size row = row_at(job, strip, at + lane);
    const Size first_unit = row * kRowUnits + strip.column;
    const bool wanted =
        (at + lane < strip.end) & (row - low < length) & worker.owns(map, job, first_unit);
    unsigned todo = __ballot_sync(kEveryLane, wanted) & (~0u >> (32 - kTeam) << lane / kTeam * kTeam);
#pragma unroll 1
    while (kTeam == 32 ? todo : __any_sync(kEveryLane, todo)) {
      Unit found[kInFlight] = {};
#pragma unroll
      for (unsigned k = 0; k < kInFlight; ++k) {
        const unsigned from = (31 - __clz(todo)) & 31;
        const Size unit = __shfl_sync(kEveryLane, first_unit, from) + lane % kTeam;
        if (todo && strip.has_lane()) found[k] = load_unit(job, unit);
        todo &= ~(1u << from);
      }
      strip.add(found);
    }
  }
}

// A bitonic sort over the warp. Number i ends in keys[i / 32] of lane i % 32.
__device__ __forceinline__ void sort_in_warp(Size (&keys)[2]) {
  const unsigned lane = threadIdx.x % 32;
#pragma unroll
  for (unsigned size = 2; size <= 64; size *= 2) {
    if (size == 64) {
      const Size less = min(keys[0], keys[1]);
      keys[1] = max(keys[0], keys[1]), keys[0] = less;
    }
#pragma unroll
    for (unsigned step = min(size / 2, 16u); step; step /= 2)
#pragma unroll
      for (unsigned half = 0; half < 2; ++half) {
        const Size other = __shfl_xor_sync(kEveryLane, keys[half], step);
        const bool keeps_less = !(lane & step) == !((lane + 32 * half) & size);
        keys[half] = keeps_less ? min(keys[half], other) : max(keys[half], other);
      }
  }
}

// Adds this worker's rows in the table's order, 64 indices at a time: as if each had its own pass.
__device__ __forceinline__ void add_sorted_rows(const l2atlas::Partitions& map, const Job& job,
                                                const Worker& worker, bool down, Strip& strip) {
  const unsigned lane = threadIdx.x % 32;
  const Size rows = job.rows;
#pragma unroll 1
  for (Size at = strip.begin; at < strip.end; at += 64) {
    Size keys[2];
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
      const Size position = at + 32 * half + lane, row = row_at(job, strip, position);
      const bool wanted =
          (position < strip.end) & worker.owns(map, job, row * kRowUnits + strip.column);
      keys[half] = !wanted ? rows : down ? rows - 1 - row : row;
    }
    sort_in_warp(keys);
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
      const unsigned count = __popc(__ballot_sync(kEveryLane, keys[half] < rows));
      const Size row = down ? rows - 1 - keys[half] : keys[half];
      const Size first_unit = row * kRowUnits + strip.column;
#pragma unroll 1
      for (unsigned done = 0; done < count; done += kInFlight * 32 / kTeam) {
        Unit found[kInFlight] = {};
#pragma unroll
        for (unsigned k = 0; k < kInFlight; ++k) {
          const unsigned from = done + (32 * k + lane) / kTeam;
          const Size unit = __shfl_sync(kEveryLane, first_unit, from) + lane % kTeam;
          if (from < count && strip.has_lane()) found[k] = load_unit(job, unit);
        }
        strip.add(found);
      }
    }
  }
}

__device__ __forceinline__ void write_sums(const Job& job, Size bag, Strip& strip, bool adds) {
  Elements<Unit> total;
#pragma unroll
  for (unsigned e = 0; e < total.kCount; ++e) {
#pragma unroll
    for (unsigned other = kTeam; other < 32; other *= 2)
      strip.sums[e] += __shfl_xor_sync(kEveryLane, strip.sums[e], other);
    total.at[e] = Element(strip.sums[e]);
  }
  if (threadIdx.x % 32 >= kTeam || !strip.has_lane()) return;
  Unit* target = job.dense + (bag * kRowUnits + strip.column + threadIdx.x % 32);
  if (adds) add_atomically(target, as<Unit>(total), true);
  else __stcs(target, as<Unit>(total));
}

// Passes are made for one strip after another, up the table and down again, so that the rows that
// were read last are wanted first. APART makes each for all strips, and keeps the sums in memory.
extern "C" __global__ void __launch_bounds__(1024, BLOCKS_PER_SM)
    embedding_bag(l2atlas::Partitions map, Job job) {
  const Worker worker(map);
  const Size strips = Size(job.bags) * kStrips;
  const unsigned passes = job.end_pass;
  bool down = false;
#pragma unroll 1
  for (unsigned outer = 0; outer < (APART ? passes : 1); ++outer) {
#pragma unroll 1
    for (Size item = worker.warp; item < strips; item += worker.warps, down = !down) {
      Strip strip = strip_of(job, item);
      if (SORTS) add_sorted_rows(map, job, worker, down, strip);
#pragma unroll 1
      for (unsigned inner = 0; inner < (SORTS ? 0 : APART ? 1 : passes); ++inner)
        add_rows(map, job, worker, APART ? outer : down ? passes - 1 - inner : inner, strip);
      write_sums(job, item / kStrips, strip, PARTITIONED || outer > 0);
    }
  }
}
