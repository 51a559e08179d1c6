// Keeps each SM to the addresses of its own L2 partition.
//
//   extern "C" __global__ void count(l2atlas::Partitions map, int* bins, const int* keys, int n) {
//     l2atlas::for_each_item(map, n, [&](size_t i) { return bins + __ldcs(keys + i); },
//                            [&](size_t i, int* bin) { atomicAdd(bin, 1); });
//   }
//
// The map comes from l2atlas.placement.map_partitions in Python, or l2atlas_partition_map.cuh in
// C++. Only speed depends on it, and on where blocks land: every item is served exactly once.
#pragma once

// How often a block looks for another's progress before it gives up: about ten seconds on Hopper.
#ifndef L2ATLAS_MAX_POLLS
#define L2ATLAS_MAX_POLLS (1u << 25)
#endif

// A device-side assertion that NDEBUG does not remove. CUDA's next call on the host fails.
// The trap tells the compiler that the call never returns, so it saves no registers around it.
#define L2ATLAS_REQUIRE(condition, message) \
  ((condition) ? void() : (__assertfail("l2atlas: " message, __FILE__, __LINE__, "", 1), __trap()))
#ifndef __CUDACC_RTC__
extern "C" __device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);
#endif

namespace l2atlas {

using Address = unsigned long long;

constexpr unsigned kMaxSms = 256;

struct Partitions {
  const unsigned long long* flips;  // A bit for each page: whether its partitions are swapped.
  unsigned long long first_flips;   // flips[0], so that an array near the size of L2 needs no load.
  Address first_page;
  unsigned last_page;
  unsigned page_shift;
  unsigned mask;  // Inside a page, the parity of these bits picks the partition. 0 if none does.
  unsigned run_bytes;              // Aligned runs of this length lie in one partition.
  unsigned sms[2];                 // How many each partition has.
  unsigned sm_bits[kMaxSms / 32];  // The partition of each %smid.
};

namespace partition_detail {

// Volatile because preemption can move a block to another SM.
__device__ __forceinline__ unsigned sm_id() {
  unsigned id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

__device__ __forceinline__ unsigned thread_rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

__device__ __forceinline__ void require_whole_block() {
  const unsigned threads = __syncthreads_count(1);
  L2ATLAS_REQUIRE(threads == blockDim.x * blockDim.y * blockDim.z,
                  "some threads returned early, so their items would be left out");
}

// The blocks of a launch count themselves in a slot, which the launch holds from its first block's
// arrival to its last one's. It leaves the slot zeroed, or else fails.
constexpr unsigned kSlots = 1024;
static __device__ unsigned long long slot_owners[kSlots], slot_counts[kSlots];

// A count holds the arrivals in partition 0, those in partition 1, and a checksum of the blocks.
constexpr unsigned kCountBits = 20, kMaxCount = (1u << kCountBits) - 1;

__device__ __forceinline__ unsigned arrivals_in(unsigned long long count, unsigned partition) {
  return unsigned(count >> kCountBits * partition) & kMaxCount;
}

__device__ __forceinline__ unsigned arrivals(unsigned long long count) {
  return arrivals_in(count, 0) + arrivals_in(count, 1);
}

// Block b adds checksum(b + 1) - checksum(b). So n different blocks add up to checksum(n).
__device__ __forceinline__ unsigned long long checksum(unsigned blocks) {
  const unsigned spread = blocks * 0x9E3779B1u;
  return (unsigned long long)(spread ^ spread >> 15) << 2 * kCountBits;
}

// Launches that can overlap differ in %gridid, even two instances of one captured graph.
__device__ __forceinline__ unsigned long long launch_id() {
  unsigned long long id;
  asm("mov.u64 %0, %%gridid;" : "=l"(id));
  return id + 1;  // 0 marks a free slot.
}

// Returns whether this block is the first of its launch. Another launch seldom has the same slot.
__device__ __forceinline__ bool enter_slot(unsigned slot) {
#pragma unroll 1
  for (unsigned polls = 0;; ++polls) {
    const unsigned long long owner = atomicCAS(slot_owners + slot, 0ull, launch_id());
    if (owner == 0 || owner == launch_id()) return owner == 0;
    L2ATLAS_REQUIRE(polls < L2ATLAS_MAX_POLLS, "another launch never finished claiming its shares");
  }
}

// Waits until every block has arrived, and frees the slot. Other blocks never wait for this one.
__device__ __forceinline__ void free_slot(unsigned slot, unsigned blocks) {
  const volatile unsigned long long& count = slot_counts[slot];
  unsigned long long seen = 0;
#pragma unroll 1
  for (unsigned polls = 0; arrivals(seen) < blocks; ++polls) {
    const unsigned long long now = count;
    if (now != seen) seen = now, polls = 0;
    L2ATLAS_REQUIRE(polls < L2ATLAS_MAX_POLLS, "a block never claimed its share; did it return early?");
  }
  // The check needs the reply, so the count is zero before the slot can get another owner.
  const unsigned long long total = atomicExch(slot_counts + slot, 0ull);
  L2ATLAS_REQUIRE(!((total ^ checksum(blocks)) >> 2 * kCountBits), "a block claimed two shares");
  atomicExch(slot_owners + slot, 0ull);
}

}  // namespace partition_detail

__device__ __forceinline__ unsigned partition_of_sm(const Partitions& map, unsigned sm) {
  // An index known only at run time would copy the whole map to local memory. So every word is
  // shifted, and all but the right one are shifted out.
  unsigned bits = 0;
#pragma unroll
  for (unsigned word = 0; word < kMaxSms / 32; ++word)
    bits |= __funnelshift_rc(map.sm_bits[word], 0, sm - 32 * word);
  return bits & 1;
}

__device__ __forceinline__ unsigned my_partition(const Partitions& map) {
  return partition_of_sm(map, partition_detail::sm_id());
}

// An address outside the mapped array gets an arbitrary partition, but always the same one.
__device__ __forceinline__ unsigned partition_of(const Partitions& map, const void* address) {
  const Address offset = Address(address) - map.first_page;
  const unsigned page = min(unsigned(offset >> map.page_shift), map.last_page);
  const unsigned long long flips = page < 64 ? map.first_flips : __ldg(map.flips + page / 64);
  return (__popc(unsigned(offset) & map.mask) + unsigned(flips >> page % 64)) % 2;
}

// Element `index` of the shard that lies in `partition`. Each aligned pair of runs has one run in
// each partition, so `shards` must start on such a pair, and hold a pair for each run of a shard.
template <class T>
__device__ __forceinline__ T* in_partition(const Partitions& map, T* shards, unsigned partition,
                                           size_t index) {
  const Address offset = index * sizeof(T), within = offset & (map.run_bytes - 1);
  const Address pair = Address(shards) + 2 * (offset - within);
  const bool second = partition_of(map, reinterpret_cast<const void*>(pair)) != partition;
  return reinterpret_cast<T*>(pair + (second ? map.run_bytes : 0) + within);
}

// A block's part in a launch. It is number `rank` of the `blocks` that serve `partition`; between
// them those must look at every item, and serve the ones that they own.
struct Share {
  unsigned partition;
  unsigned rank;
  unsigned blocks;
  bool alone;  // No block serves the other partition, so this one owns everything.

  __device__ __forceinline__ bool owns(const Partitions& map, const void* address) const {
    return alone | (partition_of(map, address) == partition);
  }
};

// Every thread of every block calls this once. A launch that does not either gets right shares all
// the same or fails an assertion. The grid has under 2^32 blocks.
//
// There are as many places as blocks, in a row: partition 0's first, in proportion to its SMs.
// Blocks in partition 0 take places from the front, and the others from the back. So each place is
// taken once wherever the blocks land.
__device__ __forceinline__ Share claim_share(const Partitions& map) {
  using namespace partition_detail;
  require_whole_block();
  const unsigned places = gridDim.x * gridDim.y * gridDim.z;
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  if (places == 1 || places > kMaxCount || map.mask == 0) return {0, block, places, true};

  __shared__ Share share;
  const unsigned slot = unsigned(launch_id()) % kSlots;
  bool is_first = false;
  if (thread_rank() == 0) {
    is_first = enter_slot(slot);
    const unsigned mine = my_partition(map);
    const unsigned long long arrival =
        (1ull << kCountBits * mine) + checksum(block + 1) - checksum(block);
    const unsigned long long earlier = atomicAdd(slot_counts + slot, arrival);
    L2ATLAS_REQUIRE(arrivals(earlier) < places, "a block claimed two shares");
    const unsigned sms = map.sms[0] + map.sms[1];
    const unsigned fair = (places * map.sms[0] + sms / 2) / sms;
    const unsigned border = max(1u, min(fair, places - 1));
    const unsigned place = mine ? places - 1 - arrivals_in(earlier, 1) : arrivals_in(earlier, 0);
    share = place < border ? Share{0, place, border, false}
                           : Share{1, places - 1 - place, places - border, false};
  }
  __syncthreads();
  if (is_first) free_slot(slot, places);
  __syncwarp();  // Otherwise the thread that waited runs the whole kernel apart from its warp.
  return share;
}

// Calls run(i, locate(i)) from exactly one thread for each i below `count`: a thread in the
// partition of that address, if blocks land evenly. Both partitions call locate(i), so it must give
// the same pointer each time. `InFlight` items are located at once, so that their loads overlap.
template <unsigned InFlight = 4, class Locate, class Run>
__device__ __forceinline__ void for_each_item(const Partitions& map, const Share& share,
                                              size_t count, Locate locate, Run run) {
  partition_detail::require_whole_block();
  const size_t threads = blockDim.x * blockDim.y * blockDim.z, stride = threads * share.blocks;
  for (size_t first = share.rank * threads + partition_detail::thread_rank(); first < count;
       first += InFlight * stride) {
    decltype(locate(first)) addresses[InFlight];
#pragma unroll
    for (unsigned k = 0; k < InFlight; ++k)
      addresses[k] = first + k * stride < count ? locate(first + k * stride) : nullptr;
#pragma unroll
    for (unsigned k = 0; k < InFlight; ++k)
      if (first + k * stride < count && share.owns(map, addresses[k]))
        run(first + k * stride, addresses[k]);
  }
}

// The same for a kernel with one such loop. It calls claim_share.
template <unsigned InFlight = 4, class Locate, class Run>
__device__ __forceinline__ void for_each_item(const Partitions& map, size_t count, Locate locate,
                                              Run run) {
  for_each_item<InFlight>(map, claim_share(map), count, locate, run);
}

}  // namespace l2atlas
