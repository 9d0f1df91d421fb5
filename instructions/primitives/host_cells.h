#pragma once

#include <array>
#include <optional>

#include "context/variables/value.h"

// Single cells of a matrix on the CPU. Touching one costs far less than a slice or an update does.

namespace degree::core {

/// Whether it is a dense matrix of its own in the host's memory, and no other rank has a part in it.
bool hasCellsOnHost(const Value& value);
/// The row-major position, if the first and last row and column are numbers that name one cell; else nothing.
std::optional<Index> positionOfCell(const GPUObject& matrix, const std::array<const Value*, 4>& bounds);

double readCellOnHost(GPUObject& matrix, Index position);
/// The matrix must be exclusive.
void writeCellOnHost(GPUObject& matrix, Index position, double value);

}  // namespace degree::core
