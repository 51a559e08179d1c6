// l2atlas.ops.take
#include "ops_tiles.cuh"

struct Take {
  static constexpr bool kGathers = true;

  __device__ __forceinline__ static void prepare(Size*, Unit*) {}

  __device__ __forceinline__ static void visit(const Job& job, Size unit, Unit& value) {
    value = load_unit(job, unit);
  }
};

extern "C" __global__ void __launch_bounds__(1024, BLOCKS_PER_SM)
    take(l2atlas::Partitions map, Job job) {
  for_each_unit<Take>(map, job);
}
