#pragma once

#include "context/variables/value.h"
#include "instructions/primitives/type.h"
#include "kernels/generation.h"

// SystemDS's seeded generators, number for number.

namespace degree::core {

enum class Distribution { Uniform, Normal, Poisson, CounterUniform, CounterNormal };

/// Each block has a seed of its own, and the device draws the cells, except Poisson ones. Those are SystemDS's only for
/// a mean below 40. Counter-based ones are those of SystemDS on one thread.
struct RandomRequest {
  Index rows;
  Index cols;
  Index blockSize;
  double min;
  double max;
  double sparsity;
  Distribution distribution;
  int64_t seed;
  double mean = 1;  ///< Of the Poisson distribution.
};

/// The BlockSeeds of a random matrix, from which a fused kernel draws its cells.
Buffer seedBlocks(Device& device, const Generation& cells, Shape shape, int64_t seed);

/// A column of `size` numbers from 1 to `range`. Each draw depends on the last, so the host makes them.
Matrix randomSample(Device& device, Index range, Index size, bool withReplacement, int64_t seed);

}  // namespace degree::core
