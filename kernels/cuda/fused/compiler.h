#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "kernels/fused/fuser.h"

namespace degree::core::cuda {

/// Turns generated source into cubins with NVRTC, on threads of its own and through a cache. It needs no GPU.
class Compiler {
 public:
  /// Throws DeviceError if NVRTC is missing. A card that is newer than NVRTC gets PTX in place of cubins.
  Compiler(int architecture, std::shared_ptr<const fused::CodeCache> cache);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  /// Cancels what is still compiling.
  ~Compiler();

  /// The one that all who have this very cache use, so that workers compile nothing twice.
  static std::shared_ptr<Compiler> shared(int architecture, const std::shared_ptr<const fused::CodeCache>& cache);

  /// The source's cubin, which lives as long as the compiler, or null if it is not there yet. Once the source has
  /// failed to compile, it throws DeviceError with NVRTC's log.
  const std::string* cubinOf(const std::string& source, fused::Urgency urgency);

 private:
  struct Job {
    enum class State { NotCached, Queued, Done, Failed } state = State::NotCached;
    std::string result;  ///< The cubin or the log.
  };
  using Jobs = std::map<std::string, Job>;

  void work();
  Job compile(const std::string& source);

  /// NVRTC's name for what it makes, such as `sm_90`.
  std::string code_;
  std::shared_ptr<const fused::CodeCache> cache_;
  /// All that a cubin depends on besides its source.
  std::string environment_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Jobs jobs_;
  std::deque<Jobs::iterator> queue_;
  std::vector<std::thread> workers_;
  size_t idleWorkers_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace degree::core::cuda
