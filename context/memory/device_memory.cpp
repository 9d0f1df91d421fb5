#include "context/memory/device_memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "context/memory/limited_allocator.h"
#include "context/memory/pool_allocator.h"
#include "context/text/wording.h"

namespace degree::core {

DeviceMemory::DeviceMemory(Backend& backend, std::shared_ptr<Allocator> source, size_t limit, bool discrete,
                           bool pooling)
    : backend_(backend),
      limit_(limit),
      discrete_(discrete),
      pool_(std::make_shared<PoolAllocator>(std::make_shared<LimitedAllocator>(std::move(source), limit), pooling)) {}

DeviceMemory::~DeviceMemory() { pool_->close(); }

Buffer DeviceMemory::allocate(size_t bytes) {
  // Libraries refuse null pointers even for empty arrays.
  bytes = std::max<size_t>(bytes, 8);
  if (bytes > limit_) refuse(double(bytes));
  // Freeing memory waits for the device, which would stall a pass on each block for the sake of a few scraps.
  const size_t spared = streaming_ ? bytes / 4 : 0;
  void* data = pool_->allocate(bytes, spared);
  if (data == nullptr && !workerPools_.empty()) {
    for (const auto& pool : workerPools_) pool->trim();
    data = pool_->allocate(bytes, spared);
  }
  while (data == nullptr && discrete_ && !isRecording() && residents_.evictOne(std::min(bytes, liveBytes() / 32) / 8)) {
    ++evictions_;
    data = pool_->allocate(bytes, spared);
  }
  if (data == nullptr && spared > 0) data = pool_->allocate(bytes);
  if (data == nullptr) refuse(double(bytes));
  Buffer buffer(data, bytes, pool_);
  return isRecording() ? Buffer::borrow(recorded_->emplace_back(std::move(buffer)).data(), bytes) : std::move(buffer);
}

void DeviceMemory::refuse(double bytes) const {
  throw OutOfMemory(fmt::format("out of memory on {}: this needs {} more, and {} of {} is in use", backend_.name(),
                                formatBytes(bytes), formatBytes(double(liveBytes())), formatBytes(double(limit_))));
}

size_t DeviceMemory::liveBytes() const { return pool_->usage().liveBytes; }

size_t DeviceMemory::peakBytes() const { return pool_->usage().peakBytes; }

int64_t DeviceMemory::allocations() const { return pool_->usage().allocations; }

size_t DeviceMemory::capacity() const {
  const PoolAllocator::Usage usage = pool_->usage();
  size_t bytes = usage.liveBytes + usage.idleBytes + backend_.freeBytes();
  for (const auto& pool : workerPools_) bytes += pool->usage().idleBytes;
  return std::min(limit_, bytes);
}

size_t DeviceMemory::blockBytes() const { return std::clamp<size_t>(capacity() / 32, 256, size_t{128} << 20); }

void DeviceMemory::report(Statistics& statistics) const {
  const PoolAllocator::Usage usage = pool_->usage();
  statistics.allocations = usage.allocations;
  statistics.deviceAllocations = usage.misses;
  statistics.peakBytes = int64_t(usage.peakBytes);
  statistics.evictions = evictions_;
}

}  // namespace degree::core
