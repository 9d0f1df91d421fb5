#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kernels/fused/kernel.h"

namespace degree::core::fused {

/// What to do about code that is not compiled yet.
enum class Urgency { IfCached, Background, Wait };

class PreparedKernel {
 public:
  virtual ~PreparedKernel() = default;
  /// Throws DeviceError for code that has failed to compile or load.
  virtual bool isReady(Urgency urgency) = 0;
  /// Queues the kernel, or adds it to the loop that is being recorded. `rows` is the kernel's own number or,
  /// outside a loop, a smaller one.
  virtual void run(const Bindings& bindings, Index rows) = 0;
};

/// One line of a loop's body.
struct LoopItem {
  enum class Is { Kernel, OtherWork, If, Else, EndIf, Repeat } is;
  const Kernel* kernel = nullptr;
  /// A number for what each of the kernel's nodes holds, or for the condition. Equal numbers are the same memory.
  /// Those of the plan's variables are not negative. OtherWork may list all that it touches, and last what it writes.
  std::vector<int> values;
};

/// A body that is recorded once, and then repeated by the device with no call from the host. Whatever is queued while
/// it records must be what its items announced, and must not wait. Conditions are doubles in device memory.
class DeviceLoop {
 public:
  virtual ~DeviceLoop() = default;
  /// `a CUDA graph`.
  virtual const char* kind() const = 0;
  virtual bool isReady(Urgency urgency) = 0;

  /// Whether the kernels of its body must be ready too.
  virtual bool usesPreparedKernels() const = 0;
  /// Whether it is queued like one kernel. It then tests its condition before the first trip too, and may be forgotten
  /// while it runs.
  virtual bool isOneLaunch() const = 0;

  /// The condition of a loop that `isCounted` holds for all the trips that it will be launched for.
  virtual void beginRecording(bool isCounted) = 0;
  /// Called before the work of each Kernel and OtherWork.
  virtual void beginStep() {}
  /// A back end that cannot record OtherWork takes a function to call in its place, and returns true.
  virtual bool defer(const std::function<void()>& /*work*/) { return false; }
  virtual void beginIf(const double* condition) = 0;
  virtual void beginElse() = 0;
  virtual void endIf() = 0;
  virtual void endRecording(const double* condition) = 0;
  /// Drops the recording, finished or not.
  virtual void forget() noexcept = 0;

  /// Queues trips while the condition holds, up to `trips`.
  virtual void launch(Index trips) = 0;
};

/// A back end's way of running fused kernels.
class Fuser {
 public:
  virtual ~Fuser() = default;
  /// Why the kernel cannot run in one pass, or would be slow that way; null if it can. `repeatable` forbids atomics.
  virtual const char* objection(const Kernel& kernel, bool repeatable) const = 0;
  virtual std::unique_ptr<PreparedKernel> prepare(const Kernel& kernel) = 0;
  /// Null if the back end cannot repeat such a body.
  virtual std::unique_ptr<DeviceLoop> prepareLoop(const std::vector<LoopItem>& body) = 0;
};

/// Keeps compiled code between processes. Any thread may call it, and it never throws.
class CodeCache {
 public:
  virtual ~CodeCache() = default;
  virtual std::optional<std::string> load(const std::string& key) const noexcept = 0;
  virtual void store(const std::string& key, const std::string& code) const noexcept = 0;
};

}  // namespace degree::core::fused
