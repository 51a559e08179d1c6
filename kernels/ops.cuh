// What the kernels of l2atlas.ops share. workflow/l2atlas/ops/kernels.py defines these macros for
// each build; the defaults let a file compile by itself.
#pragma once
#include "l2atlas_partitions.cuh"

#ifndef ELEMENT
#define ELEMENT float
#define UNIT unsigned  // What a thread moves at once.
#define ROW_UNITS 1
#define INDEX int
#define OFFSET int
#define SIZE unsigned  // It counts the units of any array of the call, with a bit to spare.
#define PARTITIONED true
#define MANY_PAGES false
#define IN_FLIGHT 4
#define APART false
#define SORTS false
#define BLOCKS_PER_SM 1  // Of 1,024 threads, which limits the registers.
#endif

using Unit = UNIT;
using Index = INDEX;
using Size = SIZE;
constexpr Size kRowUnits = ROW_UNITS;
constexpr unsigned kInFlight = IN_FLIGHT;
constexpr unsigned kEveryLane = ~0u;

struct Job {
  Unit* table;
  const Index* indices;
  Unit* dense;            // The output, or the values to add.
  const OFFSET* offsets;  // Null if all bags are equally long.
  unsigned long long rows, index_count, bags;
  unsigned long long kept_rows;  // Later rows are the first to leave L2.
  // Each pass over the indices serves one range of rows, and a launch makes some of the passes.
  unsigned long long rows_per_pass, first_pass, end_pass;
  unsigned long long descends;    // The last range comes first.
  unsigned long long prefetches;  // Each pass asks for the rows of the next.
};

// The row that an index names, or `rows` or more if there is none.
template <bool NegativeCountsFromEnd>
__device__ __forceinline__ Size row_of(Index index, Size rows) {
  constexpr bool kWraps = NegativeCountsFromEnd && Index(-1) < Index(0);
  if constexpr (sizeof(Index) <= sizeof(Size)) {
    return kWraps ? min(Size(index), Size(index) + rows) : Size(index);
  } else {
    const unsigned long long wide = index;
    return Size(min(kWraps ? min(wide, wide + rows) : wide, (unsigned long long)rows));
  }
}

__device__ __forceinline__ void require_in_table(const Job& job, Size row) {
  L2ATLAS_REQUIRE(row < Size(job.rows), "an index is out of range");
}

__device__ __forceinline__ bool is_kept(const Job& job, Size unit) {
  return unit < Size(job.kept_rows) * kRowUnits;
}

__device__ __forceinline__ Unit load_unit(const Job& job, Size unit) {
  const Unit* address = job.table + unit;
  return is_kept(job, unit) ? __ldg(address) : __ldcs(address);
}

// A block's share, and its warps' numbers among those that serve the same partition.
// These kernels always serve their share, so they skip the checks of l2atlas::Share.
struct Worker {
  l2atlas::partition_detail::Place share{0, blockIdx.x, gridDim.x, true, 0};
  Size warp, warps;

  __device__ __forceinline__ explicit Worker(const l2atlas::Partitions& map) {
    using namespace l2atlas::partition_detail;
    if (PARTITIONED) share = works_alone(map) ? place_alone(0) : claim_place(map);
    if (!share.alone && share.turn == gridDim.x - 1 && threadIdx.x == 0) free_slot();
    warp = Size(share.rank) * (blockDim.x / 32) + threadIdx.x / 32;
    warps = Size(share.blocks) * (blockDim.x / 32);
  }

  // Up to 64 pages, this is Place::owns in 32 bits and with no load.
  __device__ __forceinline__ bool owns(const l2atlas::Partitions& map, const Job& job,
                                       Size unit) const {
    if (MANY_PAGES) return share.owns(map, job.table + unit);
    // A block that is alone finds nothing foreign, with no test for each unit.
    const unsigned long long flips = share.partition ? ~map.first_flips : map.first_flips;
    const unsigned long long foreign = share.alone ? 0 : flips;
    const unsigned mask = share.alone ? 0 : map.mask;
    const unsigned lead = unsigned(l2atlas::Address(job.table) - map.first_page);
    const unsigned offset = lead + unsigned(unit) * unsigned(sizeof(Unit));
    const unsigned flip = unsigned(foreign >> (offset >> map.page_shift) % 64);
    return (__popc(offset & mask) ^ flip) % 2 == 0;
  }
};
