#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "kernels/buffer.h"
#include "kernels/card_limits.h"
#include "kernels/fused/fuser.h"

namespace degree::core {

/// Settings that let tests reach, on any machine, the paths that a GPU or huge data would take.
struct DeviceTuning {
  size_t memoryLimit = 0;  ///< 0 is all the memory there is.
  bool pooling = true;
  /// Treats the CPU's memory as a GPU's: values are transferred, scalars and faults wait, matrices are evicted.
  bool discrete = false;
  bool wideIndexes = false;
  /// Fuses whatever it can at once, however small.
  bool eagerFusion = false;
  /// With eager fusion, shares every independent parfor out to that many workers.
  int eagerWorkers = 0;
  /// Takes an optional library's routine even where it is slower.
  bool prefersLibraries = false;
  std::optional<CardLimits> lesserCard;
  /// Puts another fuser in front of the back end's.
  std::function<std::unique_ptr<fused::Fuser>(fused::Fuser&)> wrapFuser;
  /// Called before each kernel, library call and transfer, if the options ask for statistics.
  std::function<void(const char* label)> beforeStep;
  /// Puts a layer between the device's own allocator and the others.
  std::function<std::shared_ptr<Allocator>(std::shared_ptr<Allocator>)> wrapAllocator;
};

}  // namespace degree::core
