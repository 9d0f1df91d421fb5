#pragma once

#include "context/matrix/gpu_object.h"
#include "kernels/bin_terms.h"

// Sums by key that need no sort.

namespace degree::core {

/// Whether to sum `count` rows under `keyCount` keys by scattering them. Whole numbers give the same sum in any order.
bool prefersScatter(const Device& device, Index count, Index keyCount, bool areWhole);

/// The sum of each bin's terms, in rows of `terms.cols` bins.
template <class Terms>
Matrix scatterSums(Device& device, const Terms& terms);

}  // namespace degree::core
