"""Which share of a buffer should be marked `evict_first`, if a kernel reads it again and again?

    python examples/evict_first_share.py DEVICE [--mib 64] [--gpu]

The cache model answers with no GPU. With `--gpu`, each share is also timed on the GPU at hand.
"""

import argparse

import numpy as np

import l2atlas
from l2atlas.models.cache.cache_model import CacheModel

SHARES = np.arange(11) / 10
LINE_BYTES, THREADS, PASSES = 128, 1024, 4

KERNEL = r"""
extern "C" __global__ void read(const uint4* data, long long count, long long kept, unsigned* out) {
  unsigned long long normal, first;
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  unsigned sum = 0, threads = gridDim.x * blockDim.x;
#pragma unroll 4
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads) {
    uint4 v;
    asm("ld.global.cg.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
        : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
        : "l"(data + i), "l"(i < kept ? normal : first));
    sum += v.x + v.y + v.z + v.w;
  }
  if (sum) *out = sum;
}
"""


def predicted_dram_shares(model: CacheModel, size: int) -> list[float]:
    addresses = np.tile(np.arange(0, size, LINE_BYTES), PASSES)
    # A block reads 16 bytes a thread at a time, and about every other block is in each partition.
    partitions = (
        addresses // (16 * THREADS) % (model.locate(addresses[:4096])["partition"].max() + 1)
    )
    found = []
    for share in SHARES:
        ops = np.where(addresses < (1 - share) * size, "load", "evict_first")
        levels = model.simulate(addresses, ops, partitions, full=True)
        found.append(float(np.mean(levels[-size // LINE_BYTES :] == "dram")))
    return found


def measured_microseconds(size: int, passes: int = 50) -> list[float]:
    import cupy

    kernel, sms = (
        cupy.RawKernel(KERNEL, "read"),
        cupy.cuda.Device().attributes["MultiProcessorCount"],
    )
    data, other, out = (cupy.zeros(count, np.uint8) for count in (size, 4 * size, 4))
    found = []
    for share in SHARES:
        other.max()  # Pushes the buffer out of L2.
        arguments = data, np.int64(size // 16), np.int64((1 - share) * size // 16), out
        events = [cupy.cuda.Event() for _ in range(passes)]
        for event in events:
            kernel((2 * sms,), (THREADS,), arguments)
            event.record()
        events[-1].synchronize()
        found.append(1e3 * np.median(list(map(cupy.cuda.get_elapsed_time, events, events[1:]))))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="a die that `l2atlas run sets` has analysed")
    parser.add_argument("--mib", type=int, default=64, help="the size of the buffer")
    parser.add_argument("--gpu", action="store_true", help="also time a pass on the GPU")
    options = parser.parse_args()
    predicted = predicted_dram_shares(l2atlas.load().cache_model(options.device), options.mib << 20)
    timed = measured_microseconds(options.mib << 20) if options.gpu else None
    for row, share in enumerate(SHARES):
        suffix = f", {timed[row]:.1f} us a pass" if timed else ""
        print(f"{share:4.0%} marked: {predicted[row]:4.0%} from DRAM{suffix}")
    print(f"Mark the last {SHARES[np.argmin(predicted)]:.0%} of the buffer.")
