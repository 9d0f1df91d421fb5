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

struct alignas(8) RandomCell {
  /// In a matrix of `cols` columns, whose blocks have that `side`.
  template <unsigned cols, unsigned side>
  static __device__ __forceinline__ RandomCell at(unsigned row, unsigned col) {
    return {row / side * unsigned(ceilDiv(cols, side)) + col / side,
            1 + row % side * min(side, cols - col / side * side) + col % side};
  }

  __device__ __forceinline__ JavaRandom generator(const Word* w) const {
    JavaRandom random(static_cast<const BlockSeeds*>(w[0].pointer)[block].values);
    random.take(kDrawJumps.high[draw / DrawJumps::kBase]);
    random.take(kDrawJumps.low[draw % DrawJumps::kBase]);
    return random;
  }

  unsigned block;
  unsigned draw;
};

/// A pair of normal numbers, which first is the cell of the former.
union alignas(16) ListedPair {
  RandomCell cell;
  double numbers[2];
};

/// `cellAt(r, k)` gives a RandomCell.
template <class T, int R, int K, class CellAt>
__device__ __forceinline__ void drawUniform(T (&out)[R][K], const Word* w, CellAt cellAt) {
  DEGREE_EACH(r, R) DEGREE_EACH(k, K) out[r][k] = generatedCell<T>(w, cellAt(r, k).generator(w).nextDouble());
}

/// Two neighbouring cells share a logarithm and an angle, which cost far more than the rest. So the warp lists the
/// pairs that its lanes need, and deals those out. `shared` has two doubles for each cell of the block's threads.
template <class T, int R, int K, class CellAt>
__device__ __forceinline__ void drawNormal(T (&out)[R][K], const Word* w, double* shared, CellAt cellAt) {
  const unsigned lane = threadIdx.x % 32;
  ListedPair* pairs = reinterpret_cast<ListedPair*>(shared) + (threadIdx.x - lane) * R * K;
  const double* numbers[R][K];
  unsigned count = 0;
  DEGREE_EACH(r, R) DEGREE_EACH(k, K) {
    const RandomCell cell = cellAt(r, k);
    const RandomCell former{cell.block, cell.draw & ~1U};
    const RandomCell before{__shfl_up_sync(kWholeWarp, former.block, 1), __shfl_up_sync(kWholeWarp, former.draw, 1)};
    const bool isNew = lane == 0 || before.block != former.block || before.draw != former.draw;
    const unsigned newOnes = __ballot_sync(kWholeWarp, isNew);
    ListedPair& pair = pairs[count + __popc(newOnes << (31 - lane)) - 1];
    if (isNew) pair.cell = former;
    numbers[r][k] = pair.numbers + cell.draw % 2;
    count += __popc(newOnes);
  }
  __syncwarp();
#pragma unroll 1
  for (unsigned at = lane; at < count; at += 32) {
    JavaRandom random = pairs[at].cell.generator(w);
    const double first = random.nextDouble();
    const NormalPair pair(first, random.nextDouble());
    pairs[at].numbers[0] = pair.at(false);
    pairs[at].numbers[1] = pair.at(true);
  }
  __syncwarp();
  DEGREE_EACH(r, R) DEGREE_EACH(k, K) out[r][k] = generatedCell<T>(w, *numbers[r][k]);
  __syncwarp();
}

}  // namespace degree::core::cuda
