#pragma once

#include <functional>
#include <map>

#include "instructions/primitives/composer.h"
#include "src/plan/blocks.h"

namespace degree::core {

/// Where a loop's runner keeps the values that the body takes from outside.
struct LoopValues {
  const Scope& scope;
  std::vector<Value*> read;
  /// By slot, the variables that the body sets and that may matter after a trip.
  std::map<int, Value*> carried;
};

/// Deals a parfor's iterations out to the ranks, each of which runs its part alone with `run`, and merges the matrices
/// that they have indexed or added to. The other values are as they were before, but for the counter.
///
/// Returns false, having done nothing, if the body reads something split, or if its text does not show that the trips
/// are independent. There must be ranks.
bool dealIterations(const ForBlock& loop, Range range, const LoopValues& values, ExecutionContext& ec,
                    const std::function<void(Range)>& run);
/// The same on the variables of the context's frame. One that only the body sets is unset afterwards.
bool dealIterations(const ForBlock& loop, Range range, ExecutionContext& ec, const std::function<void(Range)>& run);

}  // namespace degree::core
