#pragma once

#include "src/passes/schedule.h"

namespace degree::core::ir {

/// Lets a pass make a sequence or a random matrix that nothing else reads, which then is never stored. It follows
/// scheduling, so that a pass which cannot make one does not end early for that.
void fuseGenerators(Schedule& schedule, const Graph& graph, Device& device, const std::vector<int>& results);

}  // namespace degree::core::ir
