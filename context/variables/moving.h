#pragma once

#include <vector>

#include "context/variables/value.h"

// The same values on another device. What is one matrix or list stays one, and a view stays a view.

namespace degree::core {

using Values = std::vector<Value>;

/// The cells go by way of the host.
Values moveTo(Device& device, const Values& values);
/// The cells stay where they are, for a device that shares their memory, as a worker does. It must not use them before
/// their own device has done its work, and that must not work again before the borrower has done its own.
Values lendTo(Device& device, const Values& values);

}  // namespace degree::core
