// Runs the headers' logic on the host, one thread at a time, on planted times and placements.
#include <algorithm>
#include <cstddef>
#include <memory>
#include <random>
#include <stdexcept>
#include <tuple>

#define __device__
#define __host__
#define __global__
#define __forceinline__ inline
#define __shared__ static
#define __popc __builtin_popcount
using std::max, std::min;

struct Dim { unsigned x, y, z; };
static Dim threadIdx = {0, 0, 0}, blockIdx = {0, 0, 0}, blockDim = {1, 1, 1}, gridDim = {1, 1, 1};
static unsigned current_sm;
static unsigned long long current_launch;
static void __syncthreads() {}
static void __threadfence() {}
static void __trap() {}
static unsigned __syncthreads_count(int) { return 1; }
static void __assertfail(const char* message, ...) {
  if (!std::uncaught_exceptions()) throw std::runtime_error(message);
}
static void while_waiting();
static unsigned __funnelshift_rc(unsigned x, unsigned, unsigned by) { return by < 32 ? x >> by : 0; }
struct ulonglong2 { unsigned long long x, y; };
static void __stcg(ulonglong2* at, ulonglong2 value) { *at = value; }
template <class T> T __ldg(const T* at) { return *at; }
template <class T> T atomicExch(T* at, T value) { return std::swap(*at, value), value; }
template <class T> T atomicCAS(T* at, T old, T value) { return *at == old ? atomicExch(at, value) : *at; }
template <class T> T atomicAdd(T* at, T value) { return (*at += value) - value; }
template <class T> void atomicOr(T* at, T value) { *at |= value; }
template <class T> void atomicMax(T* at, T value) { *at = max(*at, value); }

#define __CUDACC_RTC__
#define L2ATLAS_MAX_POLLS 100
#include "headers.h"

using namespace l2atlas;
using namespace l2atlas::probe;

constexpr unsigned kShift = 21, kSms = 20;
constexpr Address kPage = Address(7) << 32;

static unsigned side_of(unsigned sm) { return sm % 3 == 1; }

// A mask of 0 plants homes that no parity explains. `noise` is the most that a time is delayed.
extern "C" void judge_planted_die(unsigned mask, unsigned far_extra, unsigned noise, unsigned met,
                                  Die* found) {
  const auto die = std::make_unique<DieTimes>();
  std::mt19937 random;
  for (unsigned sm = 0; sm < met; ++sm)
    for (unsigned word = 0; word < kDieWords; ++word) {
      const unsigned offset = die_offset(word, kShift);
      const unsigned home = mask ? __popc(offset & mask) & 1 : scramble(offset) & 1;
      for (Least& time : die->times[sm][word])
        time = {~unsigned(280 + word % 30 + (home != side_of(sm)) * far_extra + random() % noise)};
    }
  judge_die(die.get(), kPage, kShift, kSms);
  *found = *die;
}

// `slowed` cycles are added to all that partition 0 times, and one page can have other homes.
extern "C" unsigned judge_planted_pages(const Partitions* die, unsigned long long planted,
                                        unsigned slowed, unsigned odd_page,
                                        unsigned long long* flips) {
  const Address first = Address(9) << 32;
  const Words words = {first + 100, first + (Address(40) << kShift) - 3, first, 40, kSamples};
  const auto times = std::make_unique<Least[]>(2 * count_of(words));
  for (unsigned word = 0; word < count_of(words); ++word) {
    const Address address = address_of(*die, words, word), page = (address - first) >> kShift;
    const unsigned flip = word < count_in_array(words) ? planted >> page & 1 : die->first_flips;
    const unsigned home = (__popc(address & (page == odd_page ? 0x5000 : die->mask)) & 1) ^ flip;
    times[2 * word] = {~(290 + 200 * home + slowed)};
    times[2 * word + 1] = {~(490 - 200 * home)};
  }
  Tally tally = {};
  for (blockIdx.x = 0; blockIdx.x < count_of(words); ++blockIdx.x)
    judge_pages(*die, words, times.get(), &tally, flips);
  return tally.misfits;
}

// A block of one launch that calls for_each_item. Each launch counts in a row of `visits`.
struct Arrival { unsigned launch, id, block, sm; };
static const Arrival *next_arrival, *last_arrival;
static const Partitions* visited_map;
static int* all_visits;
static unsigned item_count, far_visits;
static unsigned skipping_blocks, lost_item, repeated_item;

extern "C" void plant_mistakes(unsigned skipping, unsigned lost, unsigned repeated) {
  skipping_blocks = skipping, lost_item = lost, repeated_item = repeated;
}

static void run_block(int* visits) {
  Share share;
  share = claim_share(*visited_map);  // The copy outlives the claimed one.
  if (blockIdx.x < 32 && skipping_blocks >> blockIdx.x & 1) return;
  const auto locate = [&](size_t i) {
    int* at = visits + i;
    while (i == lost_item && partition_of(*visited_map, at) == share.partition) ++at;
    while (i == repeated_item && partition_of(*visited_map, at) != share.partition) ++at;
    return at;
  };
  for_each_item(*visited_map, Share(share), item_count, locate, [&](size_t, int* at) {
    ++*at;
    far_visits += partition_of(*visited_map, at) != my_partition(*visited_map);
  });
}

// The next block runs whenever one waits, and that one then goes on with its own registers.
static void while_waiting() {
  if (next_arrival == last_arrival) return;
  const Arrival arrival = *next_arrival++;
  unsigned &balance = partition_detail::balance(), &holders = partition_detail::holders();
  const auto before = std::make_tuple(current_launch, blockIdx.x, current_sm, balance, holders);
  current_launch = arrival.id, blockIdx.x = arrival.block, current_sm = arrival.sm;
  run_block(all_visits + arrival.launch * item_count);
  std::tie(current_launch, blockIdx.x, current_sm, balance, holders) = before;
}

// Returns how many items were served from the far partition, or -1 if an assertion failed.
extern "C" int visit(const Partitions* map, const Arrival* arrivals, unsigned arrival_count,
                     unsigned blocks, int* visits, unsigned count) {
  visited_map = map, all_visits = visits, item_count = count, far_visits = 0, gridDim.x = blocks;
  next_arrival = arrivals, last_arrival = arrivals + arrival_count;
  try {
    while (next_arrival != last_arrival) while_waiting();
    return far_visits;
  } catch (const std::runtime_error&) {  // On a GPU, the context would now be lost.
    std::fill_n(partition_detail::slots, partition_detail::kSlots, partition_detail::Slot{});
    std::fill_n(partition_detail::departures, partition_detail::kSlots, 0);
    return -1;
  }
}
