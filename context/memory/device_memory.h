#pragma once

#include <memory>
#include <vector>

#include "context/memory/residents.h"
#include "degree/statistics.h"
#include "kernels/backend.h"

namespace degree::core {

class PoolAllocator;

/// A device's memory: its limit, its pool, and the eviction that makes room.
class DeviceMemory {
 public:
  /// Only a `discrete` device has a host to evict to.
  DeviceMemory(Backend& backend, std::shared_ptr<Allocator> source, size_t limit, bool discrete, bool pooling);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory();

  /// Evicts matrices if it must. Throws OutOfMemory.
  Buffer allocate(size_t bytes);
  [[noreturn]] void refuse(double bytes) const;

  Residents& residents() { return residents_; }
  size_t limit() const { return limit_; }
  size_t liveBytes() const;
  size_t peakBytes() const;
  int64_t allocations() const;
  /// How much it could hold now, which is less than the limit if others use the device.
  size_t capacity() const;
  /// The size to give the blocks of a matrix that does not fit.
  size_t blockBytes() const;

  /// Whether work that does not fit can go through in blocks of rows, or to the CPU.
  bool mayStream() const { return discrete_ && !streaming_ && !isRecording(); }
  /// Whether blocks of rows are going through.
  bool isStreaming() const { return streaming_; }
  void setStreaming(bool streaming) noexcept { streaming_ = streaming; }

  /// While a device loop is recorded, `buffers` takes all new memory, which the loop uses again on each trip. Null ends
  /// that.
  void recordInto(std::vector<Buffer>* buffers) noexcept { recorded_ = buffers; }
  bool isRecording() const { return recorded_ != nullptr; }

  /// Lets it take back what a worker's pool does not use, whenever that worker is not running.
  void addWorker(DeviceMemory& worker) { workerPools_.push_back(worker.pool_); }

  void report(Statistics& statistics) const;

 private:
  Backend& backend_;
  size_t limit_;
  bool discrete_;
  std::shared_ptr<PoolAllocator> pool_;
  std::vector<std::shared_ptr<PoolAllocator>> workerPools_;
  Residents residents_;
  std::vector<Buffer>* recorded_ = nullptr;
  int64_t evictions_ = 0;
  bool streaming_ = false;
};

}  // namespace degree::core
