#pragma once

#include <array>
#include <optional>

#include "context/variables/value.h"
#include "instructions/primitives/blocks.h"

// Single cells and small blocks of a matrix on the CPU. Touching them costs far less than making a primitive does.

namespace degree::core {

/// Whether it is a dense matrix of its own in the host's memory, and no other rank has a part in it.
bool hasCellsOnHost(const Value& value);
/// The block, if the first and last row and column are whole numbers within the matrix; else nothing.
std::optional<Window> plainWindowOf(const GPUObject& matrix, const std::array<const Value*, 4>& bounds);

double readCellOnHost(GPUObject& matrix, Window cell);
Matrix readBlockOnHost(GPUObject& matrix, Window block);
/// The matrix must be exclusive.
void writeCellOnHost(GPUObject& matrix, Window cell, double value);

}  // namespace degree::core
