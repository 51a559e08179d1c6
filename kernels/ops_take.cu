// l2atlas.ops.take
#include "ops_tiles.cuh"

extern "C" __global__ void __launch_bounds__(1024, BLOCKS_PER_SM)
    take(l2atlas::Partitions map, Job job) {
  for_each_unit<true>(map, job, [&](Size unit, Unit& value) { value = load_unit(job, unit); });
}
