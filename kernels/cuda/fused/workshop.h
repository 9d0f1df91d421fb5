#pragma once

#include "kernels/cuda/fused/compiler.h"
#include "kernels/cuda/fused/generator.h"
#include "kernels/cuda/launcher.h"

namespace degree::core::cuda {

/// Takes the kernels that are run while a loop of one kernel is being recorded.
class StageRecorder {
 public:
  virtual ~StageRecorder() = default;
  virtual void record(const fused::Kernel& kernel, const fused::Bindings& bindings) = 0;
};

/// What one back end's fused kernels and loops share.
class Workshop {
 public:
  explicit Workshop(Launcher& launcher) : launcher(launcher), target(launcher.target) {}

  /// Null if it is not compiled yet. It stays loaded, since unloading would wait for the GPU.
  KernelModule* moduleOf(const std::string& source, fused::Urgency urgency);

  Launcher& launcher;
  const Target& target;
  StageRecorder* recorder = nullptr;

 private:
  std::shared_ptr<Compiler> compiler_;
  std::map<const std::string*, std::unique_ptr<KernelModule>> modules_;
};

/// Appends a kernel's arguments; see wordsOf.
void appendWords(std::vector<uint64_t>& words, const fused::Kernel& kernel, const fused::Bindings& bindings,
                 Index parts, void* partials);

std::unique_ptr<fused::DeviceLoop> makeGraphLoop(Launcher& launcher, const std::vector<fused::LoopItem>& body);
/// Null if layOutLoop gives nothing.
std::unique_ptr<fused::DeviceLoop> makePersistentLoop(Workshop& workshop, const std::vector<fused::LoopItem>& body);

std::unique_ptr<fused::Fuser> makeFuser(Launcher& launcher);

}  // namespace degree::core::cuda
