#pragma once

#include "context/matrix/gpu_object.h"

// What is worked out from a matrix's cells once, and kept with it until they change.

namespace degree::core {

/// Waits.
Index countNonZeros(GPUObject& matrix);

/// The most cells that a row of a sparse matrix stores. Waits.
Index longestRow(GPUObject& matrix);

/// The transpose of a sparse matrix with its cells in place, or null if scattering from this one is likely cheaper.
/// It is built on the second call, or when `needed`, and kept for later ones unless blocks are going through.
Matrix keptTranspose(GPUObject& matrix, bool needed);

/// Notes that one column of a dense matrix is read. Once such reads have cost about as much, it gives a copy that has
/// each column as a row; else null.
Matrix keptColumns(GPUObject& matrix);

}  // namespace degree::core
