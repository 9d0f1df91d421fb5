#pragma once

#include <memory>
#include <set>
#include <string_view>

#include "context/device/error_word.h"
#include "context/device/tuning.h"
#include "context/memory/device_memory.h"
#include "context/text/log.h"
#include "degree/error.h"
#include "degree/options.h"
#include "degree/statistics.h"
#include "kernels/backend.h"
#include "kernels/portable/kernel.h"

namespace degree::core {

class Peers;
class Profiler;
class Swap;

using SharedBuffer = std::shared_ptr<Buffer>;

/// A back end as instructions use it: it queues their kernels and transfers, and ties its memory, error word and
/// statistics to the running instruction. One thread uses it at a time.
class Device final : public BackendServices {
 public:
  explicit Device(const Options& options, const DeviceTuning& tuning = {});
  ~Device() override;

  /// Makes the device the calling thread's for a scope.
  class Use {
   public:
    explicit Use(Device& device) : device_(device) { device.backend().enter(); }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() {
      device_.residents().releaseLocks();
      device_.site_ = nullptr;
      device_.backend().leave();
    }

   private:
    Device& device_;
  };

  /// Makes it work for a scope as if there were no other ranks.
  class Alone {
   public:
    /// Whether the work is this rank's own, or all do it and must get the same bits.
    enum Work { Own, Alike };

    Alone(Device& device, Work work)
        : device_(device),
          peers_(std::exchange(device.activePeers_, nullptr)),
          alike_(std::exchange(device.alike_, device.alike_ && work == Alike)) {}
    Alone(const Alone&) = delete;
    Alone& operator=(const Alone&) = delete;
    ~Alone() {
      device_.activePeers_ = peers_;
      device_.alike_ = alike_;
    }

   private:
    Device& device_;
    Peers* peers_;
    bool alike_;
  };

  /// From now on it works with other ranks. They must make the same choices and compute the same bits, so nothing may
  /// depend on timing, except in a rank's own work.
  void join(std::shared_ptr<Peers> peers);
  /// Null while it works alone.
  Peers* peers() const { return activePeers_; }
  /// Whether there are other ranks, even while it works alone.
  bool isRank() const { return peers_ != nullptr; }
  /// Whether there are other ranks, which do not do what this one is doing.
  bool doesOwnWork() const { return peers_ && !alike_; }

  Backend& backend() { return *backend_; }
  fused::Fuser& fuser() { return wrappedFuser_ ? *wrappedFuser_ : backend_->fuser(); }
  DeviceMemory& memory() { return memory_; }
  const DeviceMemory& memory() const { return memory_; }
  Residents& residents() { return memory_.residents(); }
  const Log& log() const { return log_; }
  NumberType cellType() const { return cellType_; }
  size_t cellBytes() const { return sizeOf(cellType_); }
  /// Whether the host must copy, and wait, to see device memory.
  bool isDiscrete() const { return discrete_; }
  bool isDeterministic() const { return deterministic_ || alike_; }
  bool forcesWideIndexes() const { return wideIndexes_; }
  Fusion fusion() const { return fusion_; }
  /// Whether to fuse whatever can be, at once, so that what runs depends on nothing but the plan and its shapes.
  bool fusesEagerly() const { return eagerFusion_; }
  /// Both are made on first use.
  Swap& swap();
  Device& cpu();
  /// How many workers may run beside each other. A worker is a device on the same memory, with one thread, and a
  /// stream and a pool of its own. It is made on first use.
  int workerCount() const { return peers_ ? 0 : workerCount_; }
  Device& worker(int index);

  /// Evicts matrices if it must.
  Buffer allocate(size_t bytes) override;
  Buffer allocate(Index count, NumberType type);
  SharedBuffer allocateShared(Index count, NumberType type) { return std::make_shared<Buffer>(allocate(count, type)); }

  /// Queues a portable kernel with one thread for each item. `cost` is about how many cells an item touches.
  template <class Kernel>
  void forEach(const Kernel& kernel, Index count, Index cost = 1) {
    if (count > 0) backend_->run(kPortable<Kernel>, &kernel, count, cost, false);
  }
  /// Likewise, with a team for each item.
  template <class Kernel>
  void forEachInTeams(const Kernel& kernel, Index count, Index cost) {
    if (count > 0) backend_->run(kPortable<Kernel>, &kernel, count, cost, true);
  }

  /// Copies within the device, converting between floating-point types or between integer types.
  void convert(void* to, NumberType toType, const void* from, NumberType fromType, Index count);
  /// Converts on the device. The host's memory may be reused on return, unless it is pinned.
  void upload(void* to, NumberType toType, const void* host, NumberType hostType, Index count);
  /// Converts on the device, waits, and throws any fault of earlier work.
  void download(void* host, NumberType hostType, const void* from, NumberType fromType, Index count);
  double fetch(const double* number);
  Index fetch(const Index* number);
  /// Replaces `count` counts and one spare element with their exclusive scan, and fetches the total.
  Index scanCounts(Index* counts, Index count);

  /// Waits for all queued work, and throws its fault, if any.
  void wait();
  /// Waits only if queued work may raise a fault.
  void settleFaults() {
    if (errorWord_.isArmed()) wait();
  }
  /// Lets a kernel of the running instruction fail. `message` is a static format string; see Fault.
  FaultSink faultSink(const char* message) { return errorWord_.sink(site(), message); }

  /// The place of the running instruction.
  const Location& site() const;
  /// The hooks around every instruction. The location must live until faults are settled.
  void beginInstruction(std::string_view opcode, const Location& location) {
    site_ = &location;
    if (watched_) beginWatching(opcode);
  }
  /// What follows belongs to no instruction.
  void leavePlan() { site_ = nullptr; }
  void endInstruction() {
    abandonInstruction();
    if (errorWord_.isArmed() && !discrete_) wait();
  }
  void abandonInstruction() noexcept {
    residents().releaseLocks();
    if (watching_) endWatching();
  }

  /// The times and transfers are there only if the options asked for them. Waits for the device.
  Statistics statistics();
  void noteTransfer(int64_t Cost::*counter, size_t bytes);

  void beginStep(const char* label) override;
  void endStep() noexcept override;
  void noteWait() override;
  std::shared_ptr<const fused::CodeCache> codeCache() override;
  void notice(const std::string& text) override;

 private:
  template <class Kernel, class T>
  static void runOnHost(const void* args, Index begin, Index end) {
    const Kernel kernel = *static_cast<const Kernel*>(args);
    for (Index item = begin; item < end; ++item) kernel.template run<T>(item, HostTeam{});
  }
  template <class Kernel>
  static constexpr PortableKernel kPortable = {kKernelName<Kernel>, &runOnHost<Kernel, double>,
                                               &runOnHost<Kernel, float>};

  void refuseWhileRecording() const;
  void beginWatching(std::string_view opcode);
  void endWatching() noexcept;

  Log log_;
  std::set<std::string> notices_;
  NumberType cellType_;
  int threads_;
  bool deterministic_;
  bool wideIndexes_;
  Fusion fusion_;
  bool eagerFusion_;
  std::unique_ptr<Backend> backend_;
  bool discrete_;
  DeviceMemory memory_;
  ErrorWord errorWord_;
  /// Conversions pass through it. It is set aside at the start, so that a full device can still give up its matrices.
  Buffer staging_;
  bool pooling_;
  std::unique_ptr<Swap> swap_;
  std::unique_ptr<Device> cpu_;
  int workerCount_;
  Options workerOptions_;
  DeviceTuning workerTuning_;
  std::vector<std::unique_ptr<Device>> workers_;
  std::shared_ptr<const fused::CodeCache> codeCache_;
  std::function<void(const char*)> beforeStep_;
  std::unique_ptr<Profiler> profiler_;
  std::unique_ptr<fused::Fuser> wrappedFuser_;
  std::shared_ptr<Peers> peers_;
  Peers* activePeers_ = nullptr;
  bool alike_ = false;
  const Location* site_ = nullptr;
  bool watched_ = false;
  bool watching_ = false;
};

}  // namespace degree::core
