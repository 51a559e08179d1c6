// The loop of take and scatter_add, which move one unit between the table and a dense array for
// each unit of that array. A warp works on a tile of neighbouring units at once.
//
// With APART a launch makes one pass. Otherwise it makes them all, and a warp holds its tile in
// registers meanwhile, so that the indices are read once.
#pragma once
#include "ops.cuh"

// A unit that is not to be visited gets this number, which is past every range. A flag for each
// would need more registers.
constexpr Size kSkipped = ~Size(0) / 2;

// Without this the compiler keeps each unit's address beside it, and registers spill.
__device__ __forceinline__ void hide_from_compiler(unsigned& unit) {
  asm volatile("" : "+r"(unit));
}
__device__ __forceinline__ void hide_from_compiler(unsigned long long&) {}

__device__ __forceinline__ void prefetch(const Unit* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// `Op` has kGathers, visit(job, unit of the table, value) and prepare(units, values). An op
// that gathers sets the value, which is then stored.
template <unsigned N, class Op>
__device__ __forceinline__ void serve_tile(const l2atlas::Partitions& map, const Job& job,
                                           const Worker& worker, Size first) {
  Unit* dense = job.dense + first;  // This lane's k-th unit is dense[32 * k].
  Unit values[N] = {};
  Index indices[N];
  const Index* next = job.indices + first / kRowUnits;
#pragma unroll
  for (unsigned k = 0; k < N; ++k) {
    indices[k] = __ldcs(next + (first % kRowUnits + 32 * k) / kRowUnits);
    if (!Op::kGathers && !PARTITIONED) values[k] = __ldcs(dense + 32 * k);
  }
  if (N > 1) __syncwarp();  // Or ptxas moves each load down to its use, and they do not overlap.

  Size units[N], last_row = 0;
#pragma unroll
  for (unsigned k = 0; k < N; ++k) {
    const Size row = row_of<true>(indices[k], job.rows);
    last_row = max(last_row, row);
    units[k] = row * kRowUnits + (first + 32 * k) % kRowUnits;
  }
  require_in_table(job, last_row);
  // ptxas waits for all of a tile's loads at once. Asking for the values only now lets them arrive
  // while the owners are worked out.
  if constexpr (!Op::kGathers && PARTITIONED) {
#pragma unroll
    for (unsigned k = 0; k < N; ++k) values[k] = __ldcs(dense + 32 * k);
    if (N > 1) __syncwarp();
  }
#pragma unroll
  for (unsigned k = 0; k < N; ++k) units[k] = worker.owns(map, job, units[k]) ? units[k] : kSkipped;
  if constexpr (N > 1) Op::prepare(units, values);

  const Size span = Size(job.rows_per_pass) * kRowUnits;
  bool mine[N];
  if constexpr (APART) {
    const Size low = Size(job.first_pass) * span;
#pragma unroll
    for (unsigned k = 0; k < N; ++k) mine[k] = units[k] - low < span;
#pragma unroll
    for (unsigned k = 0; k < N; ++k)
      if (mine[k]) Op::visit(job, units[k], values[k]);
  } else {
    const Size step = job.descends ? -span : span;
    Size low = job.descends ? Size(job.end_pass - 1) * span : 0;
#pragma unroll 1
    for (unsigned left = job.end_pass; left; --left, low += step) {
      const Size next_span = !Op::kGathers && job.prefetches && left > 1 ? span : 0;
#pragma unroll
      for (unsigned k = 0; k < N; ++k) {
        hide_from_compiler(units[k]);
        if (!Op::kGathers && units[k] - (low + step) < next_span) prefetch(job.table + units[k]);
        if (units[k] - low < span) Op::visit(job, units[k], values[k]);
      }
    }
#pragma unroll
    for (unsigned k = 0; k < N; ++k) mine[k] = units[k] != kSkipped;
  }
#pragma unroll
  for (unsigned k = 0; k < N; ++k)
    if (Op::kGathers && mine[k]) __stcs(dense + 32 * k, values[k]);
}

template <class Op>
__device__ __forceinline__ void for_each_unit(const l2atlas::Partitions& map, const Job& job) {
  constexpr Size kTile = 32 * kInFlight;
  const Size count = Size(job.index_count) * kRowUnits, in_whole_tiles = count / kTile * kTile;
  const Worker worker(map);
  Size first = worker.warp * kTile + threadIdx.x % 32;
#pragma unroll 1
  for (; first < in_whole_tiles; first += worker.warps * kTile)
    serve_tile<kInFlight, Op>(map, job, worker, first);
#pragma unroll 1
  for (; first < count; first += 32) serve_tile<1, Op>(map, job, worker, first);
}
