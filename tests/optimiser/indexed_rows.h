#pragma once

#include "tests/support/machine.h"

namespace degree::core::testing {

/// Runs passes that look rows up, write into a matrix, keep a slice or find a position, and checks that each is fused
/// and gives the plain instructions' answer.
void checkIndexedRows(const Setup& setup, Index rows, Index cols);

/// Likewise for scans down very many columns, which only a GPU fuses.
void checkFusedScans(const Setup& setup);

/// Likewise for both products of a matrix that is too wide for one warp, with a thin one.
void checkWideProducts(const Setup& setup, Index cols, Index thin);

}  // namespace degree::core::testing
