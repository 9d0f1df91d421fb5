#pragma once

#include <functional>

#include "context/variables/moving.h"

// The last resort for work that does not fit on a GPU.

namespace degree::core {

/// Work whose operands all belong to the device that it is given.
using Operation = std::function<Values(Device&, const Values&)>;

/// Whether the value is a matrix that is split over the ranks, or a view of one.
bool isSplit(const Value& value);
/// The same values, of which none is split.
Values gatherAll(Values values);

/// Runs the operation on the CPU for the running instruction, with a notice. Operands and results belong to `device`.
/// Split operands are gathered instead, and then the device has the first try.
Values computeOnCpu(Device& device, const Values& operands, const Operation& operation);

}  // namespace degree::core
