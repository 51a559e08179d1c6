// The kernels that find L2 partitions by timing. Python and C++ only launch them, round after
// round, until the verdict is clear.
//
// An atomic travels to its line's home, so it is slower from the far partition. Other work can only
// add to its time, so the least of many tries counts. The atomics add zero, and change nothing.
#pragma once
#include "l2atlas_partitions.cuh"

#ifdef __CUDACC_RTC__
#define L2ATLAS_KERNEL extern "C" __global__
#else
#define L2ATLAS_KERNEL static __global__  // So that several files of a program can include this.
#endif

namespace l2atlas {
namespace probe {

constexpr unsigned kLineShift = 7;
constexpr unsigned kDieWords = 128;  // Timed from every SM, in a page of our own.
constexpr unsigned kSamples = 512;   // Random lines of an array, which check its map.
constexpr unsigned kTries = 6;
constexpr unsigned kRounds = 64;  // The host gives up after these. A quiet GPU needs one or two.
constexpr unsigned kBlocksPerSm = 4;
constexpr float kFarRatio = 1.15f;     // Far is at least this much slower; on Hopper, 1.3 or more.
constexpr float kSteadyRatio = 1.05f;  // Two timings of an undisturbed word differ by less.

enum Verdict : unsigned { kDisturbed, kFound, kOnePartition, kNoMask };

// A least time, kept as its complement so that zeroed memory means "not timed yet".
struct Least {
  unsigned complement;
  __device__ bool timed() const { return complement != 0; }
  __device__ unsigned cycles() const { return ~complement; }
};

__device__ __forceinline__ unsigned cycle() {
  unsigned now;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now)::"memory");
  return now;
}

// `zero` is 0, but the compiler must not know it. A time counts only if it was all spent on `sm`.
__device__ inline void time_word(Address word, unsigned zero, unsigned sm, Least& result) {
  __shared__ volatile unsigned sink;
  unsigned least = ~0u;
#pragma unroll 1
  for (unsigned attempt = 0; attempt < kTries; ++attempt) {
    sink = unsigned(word);  // Waits for the address, outside the window.
    const unsigned start = cycle();
    unsigned value;
    asm volatile("atom.global.add.u32 %0, [%1], %2;" : "=r"(value) : "l"(word), "r"(zero) : "memory");
    sink = value;  // Holds the clock read back until the reply.
    least = min(least, cycle() - start);
    if (partition_detail::sm_id() != sm) return;
  }
  atomicMax(&result.complement, ~least);
}

__device__ inline unsigned long long scramble(unsigned long long x) {
  x = (x + 1) * 0x9E3779B97F4A7C15ull;
  x = (x ^ x >> 29) * 0xBF58476D1CE4E5B9ull;
  return x ^ x >> 32;
}

// The page's start; then each address bit alone, which gives the mask; then lines that check it.
__device__ inline unsigned die_offset(unsigned word, unsigned page_shift) {
  const unsigned bits = page_shift - kLineShift;
  const unsigned line = word <= bits ? (1u << word) / 2 : unsigned(scramble(word)) % (1u << bits);
  return line << kLineShift;
}

struct Die {
  Partitions page;  // The map of the page that was timed.
  Verdict verdict;
  unsigned seen[kMaxSms / 32];  // The %smid that were met.
};

// Zeroed before the first round.
struct DieTimes : Die {
  Least times[kMaxSms][kDieWords][2];  // Of even and of odd rounds.

  __device__ unsigned cycles(unsigned sm, unsigned word) const {
    return min(times[sm][word][0].cycles(), times[sm][word][1].cycles());
  }
};

// The time that parts an SM's near words from its far ones, or 0 if they form no two groups.
__device__ inline unsigned far_from(const DieTimes& die, unsigned sm) {
  unsigned least = ~0u, most = 0, slowest_near = 0, fastest_far = ~0u;
  for (unsigned word = 0; word < kDieWords; ++word)
    least = min(least, die.cycles(sm, word)), most = max(most, die.cycles(sm, word));
  for (unsigned word = 0; word < kDieWords; ++word) {
    const unsigned cycles = die.cycles(sm, word);
    if (cycles < least + (most - least) / 2) slowest_near = max(slowest_near, cycles);
    else fastest_far = min(fastest_far, cycles);
  }
  return slowest_near && fastest_far >= kFarRatio * slowest_near ? fastest_far : 0;
}

__device__ inline bool is_steady(const DieTimes& die, unsigned sm) {
  for (unsigned word = 0; word < kDieWords; ++word) {
    const Least even = die.times[sm][word][0], odd = die.times[sm][word][1];
    if (max(even.cycles(), odd.cycles()) > kSteadyRatio * die.cycles(sm, word)) return false;
  }
  return true;
}

// Any grid, of one thread a block.
L2ATLAS_KERNEL void time_die(DieTimes* die, Address page, unsigned page_shift, unsigned round,
                             unsigned zero) {
  const unsigned sm = partition_detail::sm_id();
  if (sm >= kMaxSms) return;
  for (unsigned step = 0; step < kDieWords; ++step) {
    const unsigned word = (step + blockIdx.x) % kDieWords;
    time_word(page + die_offset(word, page_shift), zero, sm, die->times[sm][word][round % 2]);
  }
}

// One thread. Partitions are found only if one mask explains every word from every SM. They are
// denied only if the times repeat, since a busy GPU hides them too.
L2ATLAS_KERNEL void judge_die(DieTimes* die, Address page, unsigned page_shift, unsigned sms) {
  Partitions& map = die->page;
  map = {nullptr, 0, page, 0, page_shift, 0, 1u << kLineShift, {0, 0}, {}};
  unsigned met = 0, split = 0;
  bool explained = true, steady = true;
  for (unsigned sm = 0; sm < kMaxSms; ++sm) {
    unsigned timed = 0;
    while (timed < kDieWords && die->cycles(sm, timed) != ~0u) ++timed;
    if (timed < kDieWords) continue;
    ++met;
    die->seen[sm / 32] |= 1u << sm % 32;
    steady = steady && is_steady(*die, sm);
    const unsigned limit = far_from(*die, sm);
    if (!limit) continue;
    const auto is_far = [&](unsigned word) { return unsigned(die->cycles(sm, word) >= limit); };
    if (split++ == 0) {  // The first SM's partition is number 0.
      map.first_flips = is_far(0);
      for (unsigned word = 1; word <= page_shift - kLineShift; ++word)
        if (is_far(word) != is_far(0)) map.mask |= die_offset(word, page_shift);
    }
    const unsigned partition = is_far(0) ^ unsigned(map.first_flips);
    map.sm_bits[sm / 32] |= partition << sm % 32;
    ++map.sms[partition];
    for (unsigned word = 0; word < kDieWords; ++word) {
      const Address address = page + die_offset(word, page_shift);
      explained &= is_far(word) == (partition_of(map, reinterpret_cast<void*>(address)) ^ partition);
    }
  }
  if (met == sms && split == sms && explained && map.sms[1] > 0) {
    map.run_bytes = map.mask & -map.mask;
    die->verdict = kFound;
    return;
  }
  map = {nullptr, 0, page, 0, page_shift, 0, 1u << kLineShift, {sms, 0}, {}};
  die->verdict = met != sms || !steady ? kDisturbed : split ? kNoMask : kOnePartition;
}

// The words that are timed for an array: two in each page, then samples, then the die's own words.
// Those last have known answers, which show up a load that slows one partition's SMs alone.
struct Words {
  Address begin, end;  // Of the array.
  Address first_page;
  unsigned pages;
  unsigned samples;
};

__host__ __device__ inline unsigned count_in_array(const Words& words) {
  return 2 * words.pages + words.samples;
}

__host__ __device__ inline unsigned count_of(const Words& words) {
  return count_in_array(words) + kDieWords;
}

__device__ inline Address address_of(const Partitions& die, const Words& words, unsigned word) {
  if (word >= count_in_array(words))
    return die.first_page + die_offset(word - count_in_array(words), die.page_shift);
  if (word >= 2 * words.pages)
    return (words.begin + scramble(word) % (words.end - words.begin)) & ~3ull;
  const Address first = max(words.first_page + (Address(word / 2) << die.page_shift), words.begin);
  const Address second = min((first | (die.run_bytes - 1)) + 1, words.end - 1);
  return (word % 2 ? second : first) & ~3ull;
}

// Zeroed before each round.
struct Tally {
  unsigned drawn[2];  // Words that each partition has taken.
  unsigned misfits;
};

// Any grid, of one thread a block. `times` is [word][partition], zeroed before the first round.
L2ATLAS_KERNEL void time_pages(Partitions die, Words words, Least* times, Tally* tally,
                               unsigned zero) {
  for (unsigned step = 0; step < count_of(words); ++step) {
    const unsigned sm = partition_detail::sm_id(), partition = partition_of_sm(die, sm);
    const unsigned word = atomicAdd(&tally->drawn[partition], 1u);
    if (word >= count_of(words)) return;
    time_word(address_of(die, words, word), zero, sm, times[2 * word + partition]);
  }
}

// Whether the page of a word is flipped, by which partition reached it sooner; 2 if it is unclear.
__device__ inline unsigned vote(const Partitions& die, const Words& words, const Least* times,
                                unsigned word) {
  const Least from0 = times[2 * word], from1 = times[2 * word + 1];
  const unsigned near = min(from0.cycles(), from1.cycles()), far = max(from0.cycles(), from1.cycles());
  if (!from0.timed() || !from1.timed() || far < kFarRatio * near) return 2;
  return (__popc(unsigned(address_of(die, words, word)) & die.mask) & 1) ^ (from1.cycles() == near);
}

// A thread for each word. The map holds if no word is a misfit. `flips` is zeroed before each round.
L2ATLAS_KERNEL void judge_pages(Partitions die, Words words, const Least* times, Tally* tally,
                                unsigned long long* flips) {
  const unsigned word = blockIdx.x * blockDim.x + threadIdx.x;
  if (word >= count_of(words)) return;
  unsigned flip = unsigned(die.first_flips);
  if (word < count_in_array(words)) {
    const unsigned page = unsigned((address_of(die, words, word) - words.first_page) >> die.page_shift);
    flip = vote(die, words, times, 2 * page);
    if (word == 2 * page && flip == 1) atomicOr(flips + page / 64, 1ull << page % 64);
  }
  if (flip == 2 || vote(die, words, times, word) != flip) atomicAdd(&tally->misfits, 1u);
}

}  // namespace probe
}  // namespace l2atlas

#undef L2ATLAS_KERNEL
