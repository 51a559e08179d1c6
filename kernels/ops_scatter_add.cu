// l2atlas.ops.scatter_add
#include "ops_numbers.cuh"
#include "ops_tiles.cuh"

// The hardware adds 16-bit floats in pairs, and one alone only by a loop of compare-and-swap. So
// add -0, which changes no number, to its neighbour, if the table has that one.
__device__ __forceinline__ void add_to_table(const Job& job, Size unit, Unit value) {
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

extern "C" __global__ void __launch_bounds__(1024, BLOCKS_PER_SM)
    scatter_add(l2atlas::Partitions map, Job job) {
  for_each_unit<false>(map, job, [&](Size unit, Unit value) { add_to_table(job, unit, value); });
}
