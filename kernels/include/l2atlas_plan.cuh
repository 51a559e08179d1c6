// Runs a plan made by l2atlas.placement.plan_tasks: every task exactly once, wherever blocks land.
//
//   extern "C" __global__ void work(l2atlas::Plan plan, ...) {
//     l2atlas::for_each_task(plan, [&](unsigned task) { ... });
//   }
//
// Each SM's tasks are cut into shares. A block claims shares of the SM that it runs on, and then
// any share that is still unclaimed, so an SM without a block only costs time. Any grid and block
// shape will do. The last block to leave resets the plan for the next launch.
//
// All threads of all blocks must make the call, once per launch, and two launches at once need a
// plan each. A launch that breaks these rules stops with a device-side assertion.
//
// The reset needs a fence, and in a kernel with a fence every atomicAdd gets a reply, used or not.
// Where a task should not wait for one, use PTX's `red`.
#pragma once

#ifndef __CUDACC_RTC__
#include <cassert>
#endif

// The assertion names the cause. The trap also stops a build with NDEBUG.
#define L2ATLAS_PLAN_CHECK(condition, message) \
  if (!(condition)) {                          \
    assert(!message);                          \
    __trap();                                  \
  }

namespace l2atlas {

struct Plan {
  const unsigned* tasks;         // Task numbers, SM after SM.
  const unsigned* first;         // Where each SM's tasks begin; sm_limit + 1 entries.
  unsigned* counters;            // Claims on each SM; then shares claimed; then blocks that left.
  unsigned long long* arrivals;  // Low half: blocks that entered. High half: their checksum.
  unsigned sm_limit;             // One more than the highest %smid.
  unsigned shares_per_sm;
};

namespace detail {

constexpr unsigned kNoShare = ~0u;
// About 5 s of polling. Unlike a clock, a count stands still while the kernel is preempted.
constexpr unsigned kMaxPolls = 1u << 25;

__device__ __forceinline__ unsigned thread_rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

__device__ __forceinline__ unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }

__device__ __forceinline__ unsigned grid_size() { return gridDim.x * gridDim.y * gridDim.z; }

// A hash of this launch and a block number.
__device__ __forceinline__ unsigned block_hash(unsigned block) {
  constexpr unsigned long long kGoldenRatio = 0x9e3779b97f4a7c15;
  unsigned long long launch;
  asm("mov.u64 %0, %%gridid;" : "=l"(launch));
  const unsigned long long mixed = (launch * kGoldenRatio + block) * kGoldenRatio;
  return (mixed ^ mixed >> 32) * kGoldenRatio >> 32;
}

// Counts this block in. Each block adds the next block's hash minus its own, so the checksum is
// zero once every block of one launch has entered exactly once.
__device__ inline void enter(const Plan& plan) {
  const unsigned blocks = grid_size();
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const unsigned next = block + 1 == blocks ? 0 : block + 1;
  const unsigned long long term = block_hash(next) - block_hash(block);
  const unsigned long long entry = term << 32 | 1;
  const unsigned long long arrivals = atomicAdd(plan.arrivals, entry) + entry;
  L2ATLAS_PLAN_CHECK(unsigned(arrivals) < blocks || arrivals == blocks,
                     "l2atlas: two launches or calls used one plan at once");
}

// Claims a share of `sm` or of an SM after it. `untried` counts the SMs not yet seen exhausted.
__device__ inline unsigned claim(const Plan& plan, unsigned& sm, unsigned& untried, bool first) {
  const volatile unsigned* counters = plan.counters;
  for (; untried > 0; --untried, sm = sm + 1 == plan.sm_limit ? 0 : sm + 1) {
    if (!first) {
      const unsigned claimed = counters[plan.sm_limit], claims_here = counters[sm];
      if (claimed == plan.sm_limit * plan.shares_per_sm) break;
      if (claims_here >= plan.shares_per_sm) continue;
    }
    first = false;
    const unsigned share = atomicAdd(&plan.counters[sm], 1);
    if (share < plan.shares_per_sm) {
      atomicAdd(&plan.counters[plan.sm_limit], 1);
      return share;
    }
  }
  return kNoShare;
}

// Counts this block out. The last one resets the plan, which by then nobody else will touch.
__device__ inline void leave(const Plan& plan) {
  __threadfence();
  const unsigned left = atomicAdd(&plan.counters[plan.sm_limit + 1], 1) + 1;
  if (left < grid_size()) {
    // If no block is inside, this one waits for the next to enter. Otherwise a block that never
    // makes the call would let the launch end without a reset.
    const volatile unsigned long long* arrivals = plan.arrivals;
    for (unsigned polls = 0; unsigned(*arrivals) == left; ++polls)
      L2ATLAS_PLAN_CHECK(polls < kMaxPolls, "l2atlas: every block must call for_each_task");
    return;
  }
  __threadfence();
  for (unsigned i = 0; i < plan.sm_limit + 2; ++i) plan.counters[i] = 0;
  __threadfence();
  L2ATLAS_PLAN_CHECK(atomicExch(plan.arrivals, 0) == grid_size(),
                     "l2atlas: two launches or calls used one plan at once");
}

}  // namespace detail

// Calls run(tasks, count) from all threads of the block, for each share that the block claims.
template <class Run>
__device__ __forceinline__ void for_each_share(const Plan& plan, Run run) {
  __shared__ unsigned share_begin, share_end;
  const bool leader = detail::thread_rank() == 0;
  unsigned sm, untried = plan.sm_limit;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  sm %= plan.sm_limit;

  if (leader) detail::enter(plan);
  for (bool first = true;; first = false) {
    if (leader) {
      const unsigned share = detail::claim(plan, sm, untried, first);
      share_begin = detail::kNoShare;
      if (share != detail::kNoShare) {
        const unsigned begin = plan.first[sm], count = plan.first[sm + 1] - begin;
        const unsigned size = count / plan.shares_per_sm, longer = count % plan.shares_per_sm;
        share_begin = begin + share * size + min(share, longer);
        share_end = share_begin + size + (share < longer);
      }
    }
    L2ATLAS_PLAN_CHECK(__syncthreads_count(1) == detail::block_size(),
                       "l2atlas: every thread must call for_each_task");
    const unsigned begin = share_begin, end = share_end;
    if (begin == detail::kNoShare) break;
    run(plan.tasks + begin, end - begin);
    __syncthreads();
  }
  if (leader) detail::leave(plan);
}

// Calls run(task) from each of `Lanes` neighbouring threads: 1 for a thread, 32 for a warp.
// The block must hold at least `Lanes` threads; any beyond a multiple of it stay idle.
template <unsigned Lanes = 1, class Run>
__device__ __forceinline__ void for_each_task(const Plan& plan, Run run) {
  const unsigned team = detail::thread_rank() / Lanes, teams = detail::block_size() / Lanes;
  L2ATLAS_PLAN_CHECK(teams > 0, "l2atlas: a block needs at least Lanes threads");
  for_each_share(plan, [&](const unsigned* tasks, unsigned count) {
    if (team < teams)
      for (unsigned i = team; i < count; i += teams) run(tasks[i]);
  });
}

}  // namespace l2atlas

#undef L2ATLAS_PLAN_CHECK
