#pragma once

#include "src/optimiser/regions.h"
#include "src/optimiser/specialisation.h"
#include "src/optimiser/tracer.h"

namespace degree::core::optimiser {

/// How the device runs a loop for one set of shapes.
///
/// Each variable that the loop changes gets a buffer of its own for the whole run, which a piece overwrites once it no
/// longer needs the old value. So a variable must have one shape and type throughout.
struct LoopVariant {
  /// An integer variable that every trip raises, and at whose limit the loop ends.
  struct Count {
    int slot;
    Operand limit;
  };

  std::map<int, Signature> entry;  ///< Without the variables that are not set.
  std::vector<int> wanted;
  Settings settings;
  std::string refusal;
  /// The variables that get buffers, and after them the conditions.
  std::map<int, Signature> buffers;
  std::vector<std::unique_ptr<Specialisation>> pieces;
  std::unique_ptr<fused::DeviceLoop> loop;
  std::optional<Count> count;
  double tripSeconds = 0;
  bool callsRoutines = false;
};

inline int conditionSlot(const ExecutionContext& ec, size_t piece) { return int(ec.frame().slots.size() + piece); }

/// Fills in a variant that has its `entry` and `wanted`. Throws Refusal.
void planLoop(LoopVariant& variant, const LoopOutline& loop, ExecutionContext& ec);

}  // namespace degree::core::optimiser
