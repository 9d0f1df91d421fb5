#pragma once

#include "tests/support/machine.h"

namespace degree::core::testing {

/// Runs passes that fold rows of `cols` cells, and checks that each is fused and gives the plain instructions' answer.
void checkWideRows(const Setup& setup, Index cols);
/// Likewise for passes in which such rows come from a product or go into one, whose thin side has `depth` cells.
void checkTiledProducts(const Setup& setup, Index rows, Index cols, Index depth);

}  // namespace degree::core::testing
