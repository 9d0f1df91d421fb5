#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "kernels/buffer.h"

namespace degree::core {

/// Keeps freed blocks for reuse on the same stream, since the device's own allocation and release wait for it.
class PoolAllocator final : public Allocator {
 public:
  struct Usage {
    size_t liveBytes = 0;
    size_t peakBytes = 0;
    size_t idleBytes = 0;
    int64_t allocations = 0;
    int64_t misses = 0;  ///< The allocations that no idle block could serve.
  };

  /// Without `keepsBlocks` every block has its exact size and is freed at once, which memory checkers need.
  PoolAllocator(std::shared_ptr<Allocator> upstream, bool keepsBlocks)
      : upstream_(std::move(upstream)), roundsSizes_(keepsBlocks), keepsBlocks_(keepsBlocks) {}
  ~PoolAllocator() override { releaseIdle(); }

  /// Gives the idle blocks back before it fails.
  void* allocate(size_t bytes) override { return allocate(bytes, 0); }
  /// Likewise, unless they are no more than `spared` bytes.
  void* allocate(size_t bytes, size_t spared);
  void deallocate(void* data, size_t bytes) noexcept override;
  void deallocateNow(void* data, size_t bytes) noexcept override;

  /// Gives the idle blocks back.
  void trim() noexcept;
  /// Stops keeping blocks. Buffers that outlive their runtime then hold no memory but their own.
  void close() noexcept;
  Usage usage() const;

 private:
  size_t blockSize(size_t bytes) const;
  void releaseIdle() noexcept;

  std::shared_ptr<Allocator> upstream_;
  bool roundsSizes_;
  bool keepsBlocks_;
  mutable std::mutex mutex_;
  std::unordered_map<size_t, std::vector<void*>> idle_;
  Usage usage_;
};

}  // namespace degree::core
