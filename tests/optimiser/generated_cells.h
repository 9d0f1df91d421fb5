#pragma once

#include "tests/support/machine.h"

namespace degree::core::testing {

/// Checks that passes make uniform and normal matrices of this shape, bit for bit as the plain instruction does, with
/// and without row aggregates.
void checkDrawsInPass(const Setup& setup, Index rows, Index cols, Index blockSize);

/// Checks a sequence, and several generators, in one pass.
void checkSeveralGenerators(const Setup& setup);

}  // namespace degree::core::testing
