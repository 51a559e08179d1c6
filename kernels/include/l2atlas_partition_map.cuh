// Maps an array's L2 partitions from C++17, as l2atlas.placement.map_partitions does from Python.
// It needs nvcc 12.5 and the CUDA runtime, and nothing else.
//
//   l2atlas::PartitionMap map(bins, bytes);
//   count<<<blocks, threads, 0, stream>>>(map.argument(), bins, keys, n);
#pragma once
#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <bitset>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "l2atlas_partition_probe.cuh"

namespace l2atlas {
namespace partition_detail {

constexpr char kAdvice[] =
    ". Map while nothing else runs on the GPU, in a context that has all of its SMs.";

inline void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("l2atlas: ") + cudaGetErrorString(status));
}

template <class T>
using Owned = std::unique_ptr<T, cudaError_t (*)(void*)>;

template <class T>
Owned<T> zeroed(size_t count, cudaStream_t stream) {
  T* memory;
  check(cudaMalloc(&memory, count * sizeof(T)));
  Owned<T> owned(memory, cudaFree);
  check(cudaMemsetAsync(memory, 0, count * sizeof(T), stream));
  return owned;
}

inline void fetch(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  check(cudaGetLastError());
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
}

inline unsigned page_shift_of(int device) {
  void* entry = nullptr;  // Looked up, so that a program need not link the driver.
  check(cudaGetDriverEntryPointByVersion("cuMemGetAllocationGranularity", &entry, 12000,
                                         cudaEnableDefault));
  CUmemAllocationProp memory = {};
  memory.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  memory.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  size_t bytes = 0;
  const auto granularity = reinterpret_cast<decltype(&cuMemGetAllocationGranularity)>(entry);
  if (!entry || granularity(&bytes, &memory, CU_MEM_ALLOC_GRANULARITY_MINIMUM) != CUDA_SUCCESS)
    throw std::runtime_error("l2atlas: the driver does not give its page size");
  return unsigned(std::bitset<64>(bytes - 1).count());
}

using probe::Die;

inline Die time_die(int device, cudaStream_t stream) {
  int sms;
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device));
  const unsigned shift = page_shift_of(device);
  auto scratch = zeroed<char>(size_t(2) << shift, stream);
  const Address page = ((Address(scratch.get()) >> shift) + 1) << shift;
  const auto times = zeroed<probe::DieTimes>(1, stream);
  for (unsigned round = 0; round < probe::kRounds; ++round) {
    probe::time_die<<<probe::kBlocksPerSm * sms, 1, 0, stream>>>(times.get(), page, shift, round, 0);
    probe::judge_die<<<1, 1, 0, stream>>>(times.get(), page, shift, sms);
    Die die;
    fetch(&die, times.get(), sizeof die, stream);
    if (die.verdict == probe::kDisturbed) continue;
    scratch.release();  // Every later map times this page again.
    return die;
  }
  throw std::runtime_error(std::string("l2atlas: not every SM gave steady times") + kAdvice);
}

inline Die die_of(int device, cudaStream_t stream) {
  static std::mutex mutex;
  static std::map<std::pair<int, unsigned long long>, Die> dies;
  // cudaDeviceReset frees the page that was timed, and gives the default stream another id.
  std::pair<int, unsigned long long> context = {device, 0};
  check(cudaStreamGetId(cudaStreamLegacy, &context.second));
  const std::lock_guard<std::mutex> lock(mutex);
  if (!dies.count(context)) dies.emplace(context, time_die(device, stream));
  return dies.at(context);
}

}  // namespace partition_detail

// The array must be on the current device. Throws std::invalid_argument for other memory, and
// std::runtime_error if CUDA fails or other work keeps the times unclear.
class PartitionMap {
 public:
  PartitionMap(const void* array, size_t bytes, cudaStream_t stream = nullptr)
      : begin_(Address(array)), bytes_(bytes) {
    using namespace partition_detail;
    int device;
    cudaPointerAttributes where;
    check(cudaGetDevice(&device));
    check(cudaPointerGetAttributes(&where, array));
    if (!bytes || where.type != cudaMemoryTypeDevice || where.device != device)
      throw std::invalid_argument("l2atlas: the array must lie in the current GPU's own memory");
    const Die die = die_of(device, stream);
    verdict_ = die.verdict;
    map_ = die.page;
    map_.first_page = begin_ >> map_.page_shift << map_.page_shift;
    map_.last_page = unsigned((begin_ + bytes - 1 - map_.first_page) >> map_.page_shift);
    flips_.resize(map_.last_page / 64 + 1);
    auto device_flips = zeroed<unsigned long long>(flips_.size(), stream);
    if (verdict_ == probe::kFound) time_flips(die.page, device_flips.get(), stream);
    check(cudaStreamSynchronize(stream));
    map_.first_flips = flips_[0];
    // These few bytes are never freed, since a graph that reads them may outlive the map.
    if (flips_.size() > 1) map_.flips = device_flips.release();
  }

  // 2, or 1 if there are none to use; then reason() says why, and everything is in 0.
  unsigned partitions() const { return verdict_ == probe::kFound ? 2 : 1; }

  const char* reason() const {
    if (verdict_ == probe::kFound) return "";
    return verdict_ == probe::kNoMask ? "no parity of address bits explains the partitions"
                                      : "L2 acts as one partition";
  }

  unsigned sms(unsigned partition) const { return partition < 2 ? map_.sms[partition] : 0; }

  unsigned partition_of(size_t offset) const {
    if (offset >= bytes_) throw std::out_of_range("l2atlas: the offset is outside the array");
    const Address from_page = begin_ + offset - map_.first_page, page = from_page >> map_.page_shift;
    return (std::bitset<64>(from_page & map_.mask).count() + (flips_[page / 64] >> page % 64)) % 2;
  }

  // It serves any number of launches, on any stream and in any graph.
  Partitions argument(cudaStream_t = nullptr) const { return map_; }

 private:
  static constexpr unsigned kJudges = 256;

  void time_flips(const Partitions& die, unsigned long long* device_flips, cudaStream_t stream) {
    using namespace partition_detail;
    const unsigned samples = unsigned(std::min<size_t>(probe::kSamples, bytes_ >> probe::kLineShift));
    const probe::Words words = {begin_, begin_ + bytes_, map_.first_page, map_.last_page + 1, samples};
    const auto times = zeroed<probe::Least>(2 * count_of(words), stream);
    const auto tally = zeroed<probe::Tally>(1, stream);
    const size_t flip_bytes = flips_.size() * sizeof flips_[0];
    for (unsigned round = 0; round < probe::kRounds; ++round) {
      check(cudaMemsetAsync(tally.get(), 0, sizeof(probe::Tally), stream));
      check(cudaMemsetAsync(device_flips, 0, flip_bytes, stream));
      probe::time_pages<<<probe::kBlocksPerSm * (die.sms[0] + die.sms[1]), 1, 0, stream>>>(
          die, words, times.get(), tally.get(), 0);
      probe::judge_pages<<<count_of(words) / kJudges + 1, kJudges, 0, stream>>>(
          die, words, times.get(), tally.get(), device_flips);
      probe::Tally judged;
      fetch(&judged, tally.get(), sizeof judged, stream);
      if (!judged.misfits) return fetch(flips_.data(), device_flips, flip_bytes, stream);
    }
    throw std::runtime_error(std::string("l2atlas: the times fit no map of the array") + kAdvice);
  }

  Address begin_;
  size_t bytes_;
  probe::Verdict verdict_;
  Partitions map_;
  std::vector<unsigned long long> flips_;
};

}  // namespace l2atlas
