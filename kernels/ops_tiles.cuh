// The loop of take and scatter_add, which move one unit between the table and a dense array for
// each unit of that array. A warp works on a tile of neighbouring units at once.
//
// With APART a launch makes one pass. Otherwise it makes them all, and a warp holds its tile in
// registers meanwhile, so that the indices are read once.
#pragma once
#include "ops.cuh"

// The rows that a launch serves.
struct Range {
  Size first_row, rows;
  Size last;  // Counted from first_row. The last range also serves the indices out of range.
};

// Or the compiler keeps each unit's address beside it, and registers spill.
__device__ __forceinline__ void forget_what_follows_from(unsigned& unit) {
  asm volatile("" : "+r"(unit));
}
__device__ __forceinline__ void forget_what_follows_from(unsigned long long&) {}

__device__ __forceinline__ void prefetch(const Unit* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

template <unsigned N, bool Gathers, class Visit>
__device__ __forceinline__ void serve_tile(const l2atlas::Partitions& map, const Job& job,
                                           const Worker& worker, const Range& range, Size first,
                                           Visit visit) {
  Unit* moved = job.moved + first;  // This lane's k-th unit is moved[32 * k].
  Unit values[N] = {};
  Index indices[N];
  const Index* next = job.indices + first / kRowUnits;
#pragma unroll
  for (unsigned k = 0; k < N; ++k) {
    indices[k] = __ldcs(next + (first % kRowUnits + 32 * k) / kRowUnits);
    if (!Gathers) values[k] = __ldcs(moved + 32 * k);
  }
  if (N > 1) __syncwarp();  // Or ptxas moves each load down to its use, and they do not overlap.
  Size units[N];            // Of the table.
  bool mine[N], exists[N];
#pragma unroll
  for (unsigned k = 0; k < N; ++k) {
    const Size row = row_of(indices[k], job.rows);
    units[k] = row * kRowUnits + (first + 32 * k) % kRowUnits;
    const bool owned = worker.owns(map, job, units[k]);
    mine[k] = owned & (row - range.first_row <= range.last);
    exists[k] = owned & (row - range.first_row < range.rows);
  }
  if constexpr (APART) {
#pragma unroll
    for (unsigned k = 0; k < N; ++k)
      if (exists[k]) visit(units[k], values[k]);
  } else {
    // Two marks past every range take the place of both flags, which would need more registers.
    constexpr Size kMissing = ~Size(0) / 2, kForeign = kMissing + 1;
#pragma unroll
    for (unsigned k = 0; k < N; ++k) units[k] = exists[k] ? units[k] : mine[k] ? kMissing : kForeign;
    const Size span = Size(job.rows_per_pass) * kRowUnits, step = job.descends ? -span : span;
    Size low = job.descends ? Size(job.end_pass - 1) * span : 0;
#pragma unroll 1
    for (unsigned left = job.end_pass; left; --left, low += step) {
      const Size next_span = !Gathers && job.prefetches && left > 1 ? span : 0;
#pragma unroll
      for (unsigned k = 0; k < N; ++k) {
        forget_what_follows_from(units[k]);
        if (!Gathers && units[k] - (low + step) < next_span) prefetch(job.table + units[k]);
        if (units[k] - low < span) visit(units[k], values[k]);
      }
    }
#pragma unroll
    for (unsigned k = 0; k < N; ++k) mine[k] = units[k] != kForeign;
  }
#pragma unroll
  for (unsigned k = 0; k < N; ++k)
    if (Gathers && mine[k]) __stcs(moved + 32 * k, values[k]);
}

// Calls visit(unit of the table, value). A kernel that gathers sets the value, which is then stored.
template <bool Gathers, class Visit>
__device__ __forceinline__ void for_each_unit(const l2atlas::Partitions& map, const Job& job,
                                              Visit visit) {
  constexpr Size kTile = 32 * kInFlight;
  const Size rows = job.rows, count = Size(job.index_count) * kRowUnits;
  const Size in_whole_tiles = count / kTile * kTile;
  const Worker worker(map);
  const Size low = Size(job.first_pass) * Size(job.rows_per_pass);
  const Size high = min(Size(job.end_pass) * Size(job.rows_per_pass), rows);
  const Range range = {low, high - low, high == rows ? ~low : high - low - 1};
  Size first = worker.warp * kTile + threadIdx.x % 32;
#pragma unroll 1
  for (; first < in_whole_tiles; first += worker.warps * kTile)
    serve_tile<kInFlight, Gathers>(map, job, worker, range, first, visit);
#pragma unroll 1
  for (; first < count; first += 32) serve_tile<1, Gathers>(map, job, worker, range, first, visit);
}
