#pragma once

#include "kernels/cuda/fused/device.cuh"
#include "kernels/generation.h"

// The cells of a random matrix, in whichever order a kernel's lanes hold them. They are those of FillRandom.

namespace degree::core::cuda {

/// Two jumps take a block's generator to any of its draws.
struct DrawJumps {
  static constexpr unsigned kBase = Generation::kLargestBlock;

  constexpr DrawJumps() {
    const JavaRandom::Jump one = JavaRandom::jumpOf(2);
    const JavaRandom::Jump many = JavaRandom::jumpOf(2 * kBase);
    for (unsigned at = 1; at <= kBase; ++at) {
      low[at] = low[at - 1].then(one);
      high[at] = high[at - 1].then(many);
    }
  }

  alignas(16) JavaRandom::Jump low[kBase + 1];
  alignas(16) JavaRandom::Jump high[kBase + 1];
};

__device__ constexpr DrawJumps kDrawJumps;

/// A cell's block, and its draw in that.
template <unsigned cols, unsigned side>
struct RandomCell {
  __device__ __forceinline__ RandomCell(unsigned row, unsigned col)
      : block(row / side * unsigned(ceilDiv(cols, side)) + col / side),
        draw(1 + row % side * min(side, cols - col / side * side) + col % side) {}

  __device__ __forceinline__ JavaRandom generatorAt(const Word* w, unsigned draw) const {
    JavaRandom random(static_cast<const BlockSeeds*>(w[0].pointer)[block].values);
    random.take(kDrawJumps.high[draw / DrawJumps::kBase]);
    random.take(kDrawJumps.low[draw % DrawJumps::kBase]);
    return random;
  }

  unsigned block;
  unsigned draw;
};

/// `cellAt(r, k)` gives a RandomCell.
template <class T, int R, int K, class CellAt>
__device__ __forceinline__ void drawUniform(T (&out)[R][K], const Word* w, CellAt cellAt) {
  DEGREE_EACH(r, R) DEGREE_EACH(k, K) {
    const auto cell = cellAt(r, k);
    out[r][k] = generatedCell<T>(w, cell.generatorAt(w, cell.draw).nextDouble());
  }
}

/// Two neighbouring cells share a logarithm and an angle, which cost far more than the rest. So the warp lists the
/// pairs that its lanes need, and deals those out. `shared` has two doubles for each cell of the block's threads.
template <class T, int R, int K, class CellAt>
__device__ __forceinline__ void drawNormal(T (&out)[R][K], const Word* w, double* shared, CellAt cellAt) {
  const unsigned lane = threadIdx.x % 32;
  double* pairs = shared + (threadIdx.x - lane) * R * K * 2;
  unsigned places[R][K];
  unsigned count = 0;
  DEGREE_EACH(r, R) DEGREE_EACH(k, K) {
    const auto cell = cellAt(r, k);
    const uint64_t seed = cell.generatorAt(w, cell.draw & ~1U).seed();
    const bool isNew = __shfl_up_sync(kWholeWarp, seed, 1) != seed || lane == 0;
    const unsigned newOnes = __ballot_sync(kWholeWarp, isNew);
    const unsigned pair = count + __popc(newOnes << (31 - lane)) - 1;
    if (isNew) pairs[2 * pair] = __longlong_as_double(seed);
    places[r][k] = 2 * pair + cell.draw % 2;
    count += __popc(newOnes);
  }
  __syncwarp();
#pragma unroll 1
  for (unsigned at = lane; at < count; at += 32) {
    JavaRandom random(__double_as_longlong(pairs[2 * at]));
    const double first = random.nextDouble();
    const NormalPair pair(first, random.nextDouble());
    const double former = pair.at(false);
    const double latter = pair.at(true);
    pairs[2 * at] = former;
    pairs[2 * at + 1] = latter;
  }
  __syncwarp();
  DEGREE_EACH(r, R) DEGREE_EACH(k, K) out[r][k] = generatedCell<T>(w, pairs[places[r][k]]);
  __syncwarp();
}

}  // namespace degree::core::cuda
