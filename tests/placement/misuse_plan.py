"""Breaks one rule of l2atlas_plan.cuh, named on the command line. Each must end in an error."""

import sys
from types import SimpleNamespace

import numpy as np

from l2atlas.gpu.compiler import import_cupy
from l2atlas.placement import Plan, header

KERNELS = r"""
__device__ void work(const l2atlas::Plan& plan) {
  l2atlas::for_each_task(plan, [](unsigned) {
    for (long long start = clock64(); clock64() - start < 50000000;) {}
  });
}
extern "C" __global__ void guarded(l2atlas::Plan plan, unsigned threads) {
  if (blockIdx.x * blockDim.x + threadIdx.x >= threads) return;
  work(plan);
}
extern "C" __global__ void twice(l2atlas::Plan plan) {
  work(plan);
  work(plan);
}
"""
BLOCKS, THREADS = 64, 32


def main(misuse):
    cupy = import_cupy()
    # The wait for a missing block is shortened, to keep the test quick.
    module = cupy.RawModule(code=header().replace("1u << 25", "1u << 20") + KERNELS)
    guarded = module.get_function("guarded")
    layout = SimpleNamespace(sms=np.arange(8), device=0)
    plan = Plan(layout, np.arange(8)).argument()
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]

    def launch(threads=BLOCKS * THREADS):
        guarded((BLOCKS,), (THREADS,), (plan, np.uint32(threads)))

    if misuse == "blocks_return":
        launch(5 * THREADS)
    elif misuse == "threads_return":
        launch(BLOCKS * THREADS - 3)
    elif misuse == "two_calls":
        module.get_function("twice")((BLOCKS,), (THREADS,), (plan,))
    elif misuse == "two_streams":
        for stream in streams:
            with stream:
                launch()
    elif misuse == "two_graph_instances":
        with streams[0] as stream:
            stream.begin_capture()
            launch()
            graph = cupy.cuda.runtime.streamEndCapture(stream.ptr)
        instances = [cupy.cuda.runtime.graphInstantiate(graph) for _ in streams]
        for instance, stream in zip(instances, streams, strict=True):
            cupy.cuda.runtime.graphLaunch(instance, stream.ptr)
    cupy.cuda.runtime.deviceSynchronize()


if __name__ == "__main__":
    main(sys.argv[1])
