#pragma once

#include <cmath>

#include "kernels/types.h"

// The arithmetic of sequences and random matrices, for the plain kernels and for generated ones.

namespace degree::core {

/// A matrix whose every cell follows from its place: `offset` plus `scale` times its row, from 0, or its draw.
struct Generation {
  enum class Of { Sequence, Uniform, Normal };
  /// Generated kernels jump within a block by tables, which end here.
  static constexpr Index kLargestBlock = 1024;

  Of of = Of::Sequence;
  double offset = 0;
  double scale = 1;
  /// The side of the square blocks that each have a seed.
  Index blockSize = 1;
};

/// The 48-bit linear congruential generator that Java specifies.
class JavaRandom {
 public:
  DEGREE_HD explicit JavaRandom(uint64_t seed) : state_(seed ^ kMultiplier) {}

  DEGREE_HD int32_t next(int bits) {
    state_ = state_ * kMultiplier + kIncrement;
    return static_cast<int32_t>((state_ & kMask) >> (48 - bits));
  }

  /// Takes two steps.
  DEGREE_HD double nextDouble() {
    const Index high = next(26);
    return double((high << 27) + next(27)) * 0x1.0p-53;
  }

  /// Many steps as one.
  struct Jump {
    uint64_t multiplier = 1;
    uint64_t increment = 0;

    DEGREE_HD constexpr Jump then(Jump next) const {
      return {multiplier * next.multiplier, increment * next.multiplier + next.increment};
    }
  };

  /// Takes logarithmic time, which lets any thread start anywhere in a block.
  DEGREE_HD static constexpr Jump jumpOf(Index steps) {
    Jump jump;
    for (Jump power{kMultiplier, kIncrement}; steps > 0; steps >>= 1, power = power.then(power)) {
      if ((steps & 1) != 0) jump = jump.then(power);
    }
    return jump;
  }
  DEGREE_HD void take(Jump jump) { state_ = state_ * jump.multiplier + jump.increment; }
  DEGREE_HD void skip(Index steps) { take(jumpOf(steps)); }

 private:
  static constexpr uint64_t kMultiplier = 0x5DEECE66D;
  static constexpr uint64_t kIncrement = 0xB;
  static constexpr uint64_t kMask = (uint64_t{1} << 48) - 1;
  uint64_t state_;
};

/// The Box-Muller transform, which makes a pair of normal numbers from two uniform ones.
class NormalPair {
 public:
  DEGREE_HD NormalPair(double first, double second) {
    const double radius = std::sqrt(-2 * std::log(first));
    const double angle = 6.283185307179586 * second;
#ifdef __CUDA_ARCH__
    // This spares sincos its path for huge angles. sincospi would take twice the instructions.
    __builtin_assume(fabs(angle) < 7);
#endif
    sincos(angle, &latter_, &former_);
    former_ *= radius;
    latter_ *= radius;
  }

  DEGREE_HD double at(bool latter) const { return latter ? latter_ : former_; }

 private:
  double former_ = 0;
  double latter_ = 0;
};

struct BlockSeeds {
  uint64_t values;
  uint64_t positions;
  uint64_t counter;  ///< Where a counter-based distribution starts.
  bool skips;  ///< Whether SystemDS would store the block sparse, and so draw gaps rather than a coin for each cell.
};

}  // namespace degree::core
