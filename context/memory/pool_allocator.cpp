#include "context/memory/pool_allocator.h"

#include <algorithm>
#include <bit>

namespace degree::core {

/// Sizes go up in steps of at most a sixteenth, so that a matrix that grows in a loop still finds idle blocks.
size_t PoolAllocator::blockSize(size_t bytes) const {
  if (!roundsSizes_) return bytes;
  const size_t step = std::max<size_t>(256, std::bit_floor(bytes) / 16);
  return (bytes + step - 1) / step * step;
}

void* PoolAllocator::allocate(size_t bytes, size_t spared) {
  const size_t size = blockSize(bytes);
  const std::lock_guard lock(mutex_);
  void* data = nullptr;
  if (const auto found = idle_.find(size); found != idle_.end() && !found->second.empty()) {
    data = found->second.back();
    found->second.pop_back();
    usage_.idleBytes -= size;
  } else {
    constexpr size_t kAlwaysKept = size_t{256} << 20;
    if (usage_.idleBytes > std::max(kAlwaysKept, 2 * usage_.peakBytes)) releaseIdle();
    data = upstream_->allocate(size);
    if (data == nullptr && usage_.idleBytes > spared) {
      releaseIdle();
      data = upstream_->allocate(size);
    }
    if (data == nullptr) return nullptr;
    ++usage_.misses;
  }
  ++usage_.allocations;
  usage_.liveBytes += size;
  usage_.peakBytes = std::max(usage_.peakBytes, usage_.liveBytes);
  return data;
}

void PoolAllocator::deallocate(void* data, size_t bytes) noexcept {
  const size_t size = blockSize(bytes);
  const std::lock_guard lock(mutex_);
  usage_.liveBytes -= size;
  if (!keepsBlocks_) return upstream_->deallocate(data, size);
  try {
    idle_[size].push_back(data);
    usage_.idleBytes += size;
  } catch (const std::bad_alloc&) {
    upstream_->deallocate(data, size);
  }
}

void PoolAllocator::deallocateNow(void* data, size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  usage_.liveBytes -= blockSize(bytes);
  upstream_->deallocateNow(data, blockSize(bytes));
}

void PoolAllocator::trim() noexcept {
  const std::lock_guard lock(mutex_);
  releaseIdle();
}

void PoolAllocator::close() noexcept {
  const std::lock_guard lock(mutex_);
  keepsBlocks_ = false;
  releaseIdle();
}

PoolAllocator::Usage PoolAllocator::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

void PoolAllocator::releaseIdle() noexcept {
  for (const auto& [size, blocks] : idle_) {
    for (void* block : blocks) upstream_->deallocate(block, size);
  }
  idle_.clear();
  usage_.idleBytes = 0;
}

}  // namespace degree::core
