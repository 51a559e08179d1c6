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

__device__ __forceinline__ unsigned block_rank() {
  return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}

__device__ __forceinline__ unsigned grid_blocks() { return gridDim.x * gridDim.y * gridDim.z; }

__device__ __forceinline__ void require_whole_block() {
  const unsigned threads = __syncthreads_count(1);
  L2ATLAS_REQUIRE(threads == blockDim.x * blockDim.y * blockDim.z,
                  "some threads returned early, so their items would be left out");
}

// The blocks of a launch count themselves in a slot, which the launch holds from its first block's
// arrival until its last Share is gone. It leaves the slot zeroed, or else fails.
struct alignas(16) Slot {
  unsigned long long owner;
  unsigned long long arrivals;  // Those in partition 0 are in the low half.
};
constexpr unsigned kSlots = 1024, kMaxPlaces = (1u << 20) - 1;
static __device__ Slot slots[kSlots];
static __device__ unsigned long long departures[kSlots];  // The high half sums the blocks' balances.

__device__ __forceinline__ unsigned half_of(unsigned long long word, unsigned high) {
  return unsigned(word >> 32 * high);
}

__device__ __forceinline__ unsigned sum_of_halves(unsigned long long word) {
  return half_of(word, 0) + half_of(word, 1);
}

__device__ __forceinline__ unsigned checksum(unsigned count) {
  const unsigned once = count * 0x9E3779B1u, twice = (once ^ once >> 15) * 0x85EBCA6Bu;
  return twice ^ twice >> 13;
}

// The weights of all numbers below n, each taken once, add up to checksum(n).
__device__ __forceinline__ unsigned weight(unsigned number) {
  return checksum(number + 1) - checksum(number);
}

// What a block adds to its balance for the claim, and for each loop over `items` items.
__device__ __forceinline__ unsigned part_of_block(unsigned turn, unsigned items) {
  return weight(block_rank()) - (turn == 0 ? checksum(grid_blocks()) + checksum(items) : 0);
}

// It also gets the weight of each item that the block serves. If every block takes part once and
// every item is served once, the balances of a launch add up to zero.
__device__ __forceinline__ unsigned& balance() {
  __shared__ unsigned sum;
  return sum;
}

// How many of the block's Shares are alive in its first thread.
__device__ __forceinline__ unsigned& holders() {
  __shared__ unsigned count;
  return count;
}

// Launches that can overlap differ in %gridid, even two instances of one captured graph.
__device__ __forceinline__ unsigned long long launch_id() {
  unsigned long long id;
  asm("mov.u64 %0, %%gridid;" : "=l"(id));
  return id + 1;  // 0 marks a free slot.
}

__device__ __forceinline__ unsigned slot_number() { return unsigned(launch_id()) % kSlots; }

// Another launch seldom has the same slot, so this seldom waits.
__device__ __forceinline__ void enter_slot() {
#pragma unroll 1
  for (unsigned polls = 0;; ++polls) {
    const unsigned long long owner = atomicCAS(&slots[slot_number()].owner, 0ull, launch_id());
    if (owner == 0 || owner == launch_id()) return;
    L2ATLAS_REQUIRE(polls < L2ATLAS_MAX_POLLS, "another launch never gave up its slot");
  }
}

// It is one 16-byte store, so the next owner cannot see the old arrivals.
__device__ __forceinline__ void free_slot() {
  __stcg(reinterpret_cast<ulonglong2*>(slots + slot_number()), ulonglong2{0, 0});
}

// Only one block waits here, and no block of its launch waits for that one.
__device__ __forceinline__ void wait_for_arrivals() {
  const volatile unsigned long long& arrivals = slots[slot_number()].arrivals;
  unsigned long long seen = 0;
#pragma unroll 1
  for (unsigned polls = 0; sum_of_halves(seen) < grid_blocks(); ++polls) {
    const unsigned long long now = arrivals;
    if (now != seen) seen = now, polls = 0;
    L2ATLAS_REQUIRE(polls < L2ATLAS_MAX_POLLS, "a block never claimed its share; did it return early?");
  }
}

__device__ __forceinline__ void depart() {
  const unsigned long long mine = (unsigned long long)balance() << 32 | 1;
  const unsigned long long total = atomicAdd(departures + slot_number(), mine) + mine;
  if (half_of(total, 0) < grid_blocks()) return;
  L2ATLAS_REQUIRE(half_of(total, 1) == 0,
                  "items were lost or repeated: a block claimed two shares or skipped "
                  "for_each_item, or `locate` gave two answers");
  departures[slot_number()] = 0;
  __threadfence();
  free_slot();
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

namespace partition_detail {

// A block's part in a launch. It is number `rank` of the `blocks` that serve `partition`; between
// them those must look at every item, and serve the ones that they own.
struct Place {
  unsigned partition;
  unsigned rank;
  unsigned blocks;
  bool alone;     // No block serves the other partition, so this one owns everything.
  unsigned turn;  // How many blocks claimed before this one.

  __device__ __forceinline__ bool owns(const Partitions& map, const void* address) const {
    return alone | (partition_of(map, address) == partition);
  }
};

__device__ __forceinline__ bool works_alone(const Partitions& map) {
  return grid_blocks() == 1 || grid_blocks() > kMaxPlaces || map.mask == 0;
}

__device__ __forceinline__ Place place_alone(unsigned turn) {
  return {0, block_rank(), grid_blocks(), true, turn};
}

// There are as many places as blocks, in a row: partition 0's first, in proportion to its SMs.
// Blocks in partition 0 take places from the front, and the others from the back. So each place is
// taken once wherever the blocks land. The launch must then free its slot.
__device__ __forceinline__ Place claim_place(const Partitions& map) {
  const unsigned places = grid_blocks();
  __shared__ Place claimed;
  if (thread_rank() == 0) {
    const unsigned mine = my_partition(map);
    enter_slot();
    const unsigned long long earlier = atomicAdd(&slots[slot_number()].arrivals, 1ull << 32 * mine);
    const unsigned turn = sum_of_halves(earlier);
    const unsigned sms = map.sms[0] + map.sms[1];
    const unsigned fair = (places * map.sms[0] + sms / 2) / sms;
    const unsigned border = max(1u, min(fair, places - 1));
    const unsigned place = mine ? places - 1 - half_of(earlier, 1) : half_of(earlier, 0);
    claimed = place < border ? Place{0, place, border, false, turn}
                             : Place{1, places - 1 - place, places - border, false, turn};
    // This comes last, so that the division above overlaps the atomic.
    L2ATLAS_REQUIRE(turn < places, "a block claimed two shares");
  }
  __syncthreads();
  return claimed;
}

}  // namespace partition_detail

// A place that checks the launch once it and all its copies have gone out of scope.
class Share : public partition_detail::Place {
 public:
  __device__ __forceinline__ Share() : Place() {}

  __device__ __forceinline__ explicit Share(const Place& claimed) : Place(claimed) {
    if (!is_holder()) return;
    partition_detail::holders() = 1;
    partition_detail::balance() = partition_detail::part_of_block(turn, 0);
  }

  __device__ __forceinline__ Share(const Share& other) : Place(other) { hold(); }

  __device__ __forceinline__ Share& operator=(const Share& other) {
    other.hold();
    release();
    Place::operator=(other);
    return *this;
  }

  __device__ __forceinline__ ~Share() { release(); }

 private:
  __device__ __forceinline__ bool is_holder() const {
    return blocks && partition_detail::thread_rank() == 0;
  }

  __device__ __forceinline__ void hold() const {
    if (is_holder()) ++partition_detail::holders();
  }

  __device__ __forceinline__ void release() const {
    if (!is_holder() || --partition_detail::holders()) return;
    if (turn == 0) partition_detail::wait_for_arrivals();
    partition_detail::depart();
  }
};

// Every thread of every block calls this once. A launch that does not either gets right shares all
// the same or fails an assertion. The grid has under 2^32 blocks.
__device__ __forceinline__ Share claim_share(const Partitions& map) {
  using namespace partition_detail;
  require_whole_block();
  // A launch that does not split its work claims too, so that it is checked like any other.
  const Place claimed = claim_place(map);
  return Share(works_alone(map) ? place_alone(claimed.turn) : claimed);
}

// Calls run(i, locate(i)) from exactly one thread for each i below `count`: a thread in the
// partition of that address, if blocks land evenly. Both partitions call locate(i), and the launch
// fails if that loses or repeats an item. `InFlight` items are located at once, so that their loads
// overlap.
template <unsigned InFlight = 4, class Locate, class Run>
__device__ __forceinline__ void for_each_item(const Partitions& map, const Share& share,
                                              size_t count, Locate locate, Run run) {
  using namespace partition_detail;
  require_whole_block();
  const size_t threads = blockDim.x * blockDim.y * blockDim.z, stride = threads * share.blocks;
  unsigned served = thread_rank() == 0 ? part_of_block(share.turn, count) : 0;
  for (size_t first = share.rank * threads + thread_rank(); first < count;
       first += InFlight * stride) {
    decltype(locate(first)) addresses[InFlight];
#pragma unroll
    for (unsigned k = 0; k < InFlight; ++k)
      addresses[k] = first + k * stride < count ? locate(first + k * stride) : nullptr;
#pragma unroll
    for (unsigned k = 0; k < InFlight; ++k) {
      const size_t item = first + k * stride;
      if (item >= count || !share.owns(map, addresses[k])) continue;
      run(item, addresses[k]);
      served += weight(item);
    }
  }
  atomicAdd(&balance(), served);
  __syncthreads();
}

// The same for a kernel with one such loop. It calls claim_share.
template <unsigned InFlight = 4, class Locate, class Run>
__device__ __forceinline__ void for_each_item(const Partitions& map, size_t count, Locate locate,
                                              Run run) {
  for_each_item<InFlight>(map, claim_share(map), count, locate, run);
}

}  // namespace l2atlas
