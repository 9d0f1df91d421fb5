#include "kernels/cuda/launch_args.h"
#include "kernels/cuda/tensor_cores.cuh"

// The upper triangle of t(X) · (w * X) for a tall X. A block computes one tile over one part of the rows. Blocks that
// run together share their rows, so X comes from memory about once.

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "This module needs the tensor cores of sm_80 or later."
#endif

namespace degree::core::cuda {

/// The tile's first row and column, counting tiles along the rows of the triangle.
__device__ int2 gramTileOrigin(int tile, int across) {
  int row = 0;
  for (; tile >= across - row; ++row) tile -= across - row;
  return {row * kGramTile, (row + tile) * kGramTile};
}

/// A row's weight goes into the padding behind its cells.
__device__ void startGramWeights(double* stage, const double* weights, Index top, Index bottom, int rows) {
  if (threadIdx.x >= rows) return;
  const Index row = top + threadIdx.x;
  startCopy<1>(stage + threadIdx.x * kGramPitch + kGramTile, weights + lesser(row, bottom - 1), row < bottom);
}

template <int width, bool isWeighted>
__device__ void startGramStage(double* stage, const GramArgs& args, Index top, Index bottom, int2 origin) {
  const DenseView x = args.x;
  if constexpr (isWeighted) startGramWeights(stage, args.weights, top, bottom, kGramRows);
  constexpr int kPerRow = kGramTile / width;
  const int col = threadIdx.x % kPerRow * width;
#pragma unroll
  for (int step = 0; step < kGramRows * kPerRow / kBlockThreads; ++step) {
    const int row = threadIdx.x / kPerRow + step * (kBlockThreads / kPerRow);
    const double* line = static_cast<const double*>(x.data) + lesser(top + row, bottom - 1) * x.cols;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const int source = (side == 0 ? origin.x : origin.y) + col;
      startCopy<width>(stage + (side * kGramRows + row) * kGramPitch + col, line + (source < x.cols ? source : 0),
                       top + row < bottom && source < x.cols);
    }
  }
}

/// Each of the eight warps holds 64 x 32 of the tile.
template <int width, bool isWeighted>
__device__ void computeGramTile(const GramArgs& args) {
  extern __shared__ __align__(16) double stages[];
  constexpr int kStageCells = 2 * kGramRows * kGramPitch;
  const int2 origin = gramTileOrigin(blockIdx.x % args.tiles, int(ceilDiv(args.x.cols, kGramTile)));
  const Index top = blockIdx.x / args.tiles * args.partLength;
  const Index bottom = lesser(top + args.partLength, args.x.rows);
  const int steps = int(ceilDiv(bottom - top, kGramRows));
  const int g = threadIdx.x % 32 / 4;
  const int t = threadIdx.x % 4;
  const int warpRow = threadIdx.x / 128 * 64;
  const int warpCol = threadIdx.x / 32 % 4 * 32;
  double sums[8][4][2] = {};

  for (int step = 0; step < kGramStages - 1; ++step) {
    startGramStage<width, isWeighted>(stages + step * kStageCells, args, top + step * kGramRows, bottom, origin);
    commitCopies();
  }
  for (int step = 0; step < steps; ++step) {
    awaitCopies<kGramStages - 2>();
    __syncthreads();
    const double* left = stages + step % kGramStages * kStageCells + t * kGramPitch + warpRow + g;
    const double* right = left + kGramRows * kGramPitch + warpCol - warpRow;
#pragma unroll
    for (int k = 0; k < kGramRows; k += 4) {
      double a[8];
      double b[4];
#pragma unroll
      for (int i = 0; i < 8; ++i) a[i] = left[k * kGramPitch + 8 * i];
#pragma unroll
      for (int j = 0; j < 4; ++j) b[j] = right[k * kGramPitch + 8 * j];
      if constexpr (isWeighted) {
        const double weight = left[k * kGramPitch + kGramTile - warpRow - g];
#pragma unroll
        for (int j = 0; j < 4; ++j) b[j] *= weight;
      }
#pragma unroll
      for (int i = 0; i < 8; i += 2) {
#pragma unroll
        for (int j = 0; j < 4; ++j)
          multiplyAddPair(sums[i][j][0], sums[i][j][1], sums[i + 1][j][0], sums[i + 1][j][1], a[i], a[i + 1], b[j]);
      }
      // Issued behind the first products, which keep the tensor cores busy meanwhile.
      if (k == 0) {
        const int ahead = step + kGramStages - 1;
        startGramStage<width, isWeighted>(stages + ahead % kGramStages * kStageCells, args,
                                          top + Index{ahead} * kGramRows, bottom, origin);
        commitCopies();
      }
    }
  }
  awaitCopies<0>();

  double* tile =
      args.partials + Index{blockIdx.x} * kGramTile * kGramTile + (warpRow + g) * kGramTile + warpCol + 2 * t;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j)
      *reinterpret_cast<double2*>(tile + 8 * i * kGramTile + 8 * j) = {sums[i][j][0], sums[i][j][1]};
  }
}

// A matrix of one tile needs only the patches on and above the diagonal. Four warps deal those out among themselves,
// and the other four do the same for the second half of each stage's rows.

constexpr int kNarrowRows = 2 * kGramRows;

template <int patches, int width>
__device__ void startNarrowCells(double* stage, DenseView x, Index top, Index bottom) {
#pragma unroll
  for (int step = 0; step < kNarrowRows * 32 / kBlockThreads; ++step) {
    const int row = threadIdx.x / 32 + step * (kBlockThreads / 32);
    const double* line = static_cast<const double*>(x.data) + lesser(top + row, bottom - 1) * x.cols;
#pragma unroll
    for (int first = 0; first < patches * kGramPatch; first += 32 * width) {
      const int col = first + threadIdx.x % 32 * width;
      if (col < x.cols) startCopy<width>(stage + row * kGramPitch + col, line + col, top + row < bottom);
    }
  }
}

template <int patches>
__device__ void startNarrowStage(double* stages, const GramArgs& args, int step, Index top, Index bottom) {
  double* stage = stages + step % kGramStages * kNarrowRows * kGramPitch;
  top += Index{step} * kNarrowRows;
  if (args.weights != nullptr) startGramWeights(stage, args.weights, top, bottom, kNarrowRows);
  if (args.isAligned) {
    startNarrowCells<patches, 2>(stage, args.x, top, bottom);
  } else {
    startNarrowCells<patches, 1>(stage, args.x, top, bottom);
  }
  commitCopies();
}

/// Calls visit(slot, row, col) for the warp's patches, which are neighbours and so share operands.
template <int patches, int quarter, class Visit>
__device__ __forceinline__ void forOwnPatches(Visit visit) {
  constexpr int kAll = patches * (patches + 1) / 2;
#pragma unroll
  for (int row = 0; row < patches; ++row) {
#pragma unroll
    for (int col = 0; col < patches; ++col) {
      const int number = row * patches - row * (row + 1) / 2 + col;
      if (col >= row && number >= quarter * kAll / 4 && number < (quarter + 1) * kAll / 4)
        visit(number - quarter * kAll / 4, row, col);
    }
  }
}

template <int patches>
struct PatchSums {
  /// For each patch, its left and right half, with two cells of each of two rows.
  double sums[(patches * (patches + 1) / 2 + 3) / 4][2][4] = {};

  template <int quarter>
  __device__ __forceinline__ void add(const double* rows) {
#pragma unroll
    for (int k = 0; k < kGramRows; k += 4) {
      const double* line = rows + (k + threadIdx.x % 4) * kGramPitch;
      const double weight = line[kGramTile];
      const double* cells = line + threadIdx.x % 32 / 4;
      forOwnPatches<patches, quarter>([&](int slot, int row, int col) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          double(&c)[4] = sums[slot][half];
          multiplyAddPair(c[0], c[1], c[2], c[3], cells[kGramPatch * row] * weight,
                          cells[kGramPatch * row + 8] * weight, cells[kGramPatch * col + 8 * half]);
        }
      });
    }
  }

  template <int quarter>
  __device__ __forceinline__ void store(double* tile, bool adds) const {
    double* corner = tile + threadIdx.x % 32 / 4 * kGramTile + 2 * (threadIdx.x % 4);
    forOwnPatches<patches, quarter>([&](int slot, int row, int col) {
#pragma unroll
      for (int at = 0; at < 8; ++at) {
        double& cell = corner[(kGramPatch * row + at / 2 % 2 * 8) * kGramTile + kGramPatch * col + at / 4 * 8 + at % 2];
        cell = (adds ? cell : 0) + sums[slot][at / 4][at % 4];
      }
    });
  }
};

template <int patches>
__device__ void computeNarrowGram(const GramArgs& args) {
  extern __shared__ __align__(16) double stages[];
  const Index top = blockIdx.x * args.partLength;
  const Index bottom = lesser(top + args.partLength, args.x.rows);
  const int steps = int(ceilDiv(bottom - top, kNarrowRows));
  const int quarter = threadIdx.x / 32 % 4;
  const int half = threadIdx.x / 128;
  // No copy reaches the columns past the matrix's, nor weights that are not given.
  for (int at = threadIdx.x; at < kGramStages * kNarrowRows * kGramPitch; at += kBlockThreads)
    stages[at] = at % kGramPitch == kGramTile ? 1 : 0;
  __syncthreads();
  PatchSums<patches> own;
  for (int step = 0; step < kGramStages - 1; ++step) startNarrowStage<patches>(stages, args, step, top, bottom);
  for (int step = 0; step < steps; ++step) {
    awaitCopies<kGramStages - 2>();
    __syncthreads();
    // One half multiplies while the other starts its copies.
    if (half == 0) startNarrowStage<patches>(stages, args, step + kGramStages - 1, top, bottom);
    const double* rows = stages + (step % kGramStages * kNarrowRows + half * kGramRows) * kGramPitch;
    switch (quarter) {
      case 0: own.template add<0>(rows); break;
      case 1: own.template add<1>(rows); break;
      case 2: own.template add<2>(rows); break;
      default: own.template add<3>(rows);
    }
    if (half == 1) startNarrowStage<patches>(stages, args, step + kGramStages - 1, top, bottom);
  }
  awaitCopies<0>();
  double* tile = args.partials + Index{blockIdx.x} * kGramTile * kGramTile;
  for (int turn = 0; turn < 2; ++turn) {
    __syncthreads();
    if (turn != half) continue;
    switch (quarter) {
      case 0: own.template store<0>(tile, turn > 0); break;
      case 1: own.template store<1>(tile, turn > 0); break;
      case 2: own.template store<2>(tile, turn > 0); break;
      default: own.template store<3>(tile, turn > 0);
    }
  }
}

#define DEGREE_GRAM_ENTRY(variant, ...)                                                              \
  extern "C" __global__ void __launch_bounds__(kBlockThreads, 1) gram##variant##F64(GramArgs args) { \
    __VA_ARGS__(args);                                                                               \
  }

DEGREE_GRAM_ENTRY(Aligned, computeGramTile<2, false>)
DEGREE_GRAM_ENTRY(Unaligned, computeGramTile<1, false>)
DEGREE_GRAM_ENTRY(AlignedWeighted, computeGramTile<2, true>)
DEGREE_GRAM_ENTRY(UnalignedWeighted, computeGramTile<1, true>)
DEGREE_GRAM_ENTRY(Narrow3, computeNarrowGram<3>)
DEGREE_GRAM_ENTRY(Narrow4, computeNarrowGram<4>)
DEGREE_GRAM_ENTRY(Narrow5, computeNarrowGram<5>)
DEGREE_GRAM_ENTRY(Narrow6, computeNarrowGram<6>)
DEGREE_GRAM_ENTRY(Narrow7, computeNarrowGram<7>)
DEGREE_GRAM_ENTRY(Narrow8, computeNarrowGram<8>)

/// A thread sums the parts of one cell of one tile.
extern "C" __global__ void gramSumF64(const double* partials, int tiles, int parts, DenseView out) {
  constexpr int kCells = kGramTile * kGramTile;
  const Index at = Index{blockIdx.x} * kBlockThreads + threadIdx.x;
  const int2 origin = gramTileOrigin(int(at / kCells), int(ceilDiv(out.cols, kGramTile)));
  const Index row = origin.x + at % kCells / kGramTile;
  const Index col = origin.y + at % kGramTile;
  if (row > col || col >= out.cols) return;
  double total = 0;
#pragma unroll 4
  for (int part = 0; part < parts; ++part) total += partials[Index{part} * tiles * kCells + at];
  static_cast<double*>(out.data)[row * out.cols + col] = total;
}

}  // namespace degree::core::cuda
