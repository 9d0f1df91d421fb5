#include "kernels/cuda/launch_args.h"
#include "kernels/cuda/tensor_cores.cuh"

// A general product on the tensor cores. A block computes one tile of the result over one part of the inner dimension.

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "This module needs the tensor cores of sm_80 or later."
#endif

namespace degree::core::cuda {

/// A tile's rows of the left factor, or its columns of the right one: its lines. They keep their orientation in shared
/// memory, where either pitch avoids bank conflicts.
template <bool linesAreRows>
struct Panel {
  static constexpr int kLineStep = linesAreRows ? kProductDepth + 4 : 1;
  static constexpr int kInnerStep = linesAreRows ? 1 : kProductTile + 4;
  static constexpr int kRun = linesAreRows ? kProductDepth : kProductTile;

  DenseView matrix;
  Index firstLine;

  __device__ void start(double* stage, Index firstInner, Index endInner) const {
    const bool hasAlignedPairs = matrix.cols % 2 == 0 && reinterpret_cast<uintptr_t>(matrix.data) % 16 == 0;
    hasAlignedPairs ? startCopies<2>(stage, firstInner, endInner) : startCopies<1>(stage, firstInner, endInner);
  }

  /// Of `width` cells each. Lines that the matrix lacks stay as they are, since they reach no cell of the result.
  template <int width>
  __device__ void startCopies(double* stage, Index firstInner, Index endInner) const {
    constexpr int kLanes = kRun / width;
    const double* cells = static_cast<const double*>(matrix.data);
    const int along = threadIdx.x % kLanes * width;
    const Index col = (linesAreRows ? firstInner : firstLine) + along;
    const Index top = (linesAreRows ? firstLine : firstInner) + threadIdx.x / kLanes;
    if (!linesAreRows && col >= matrix.cols) return;
    const int rows = int(lesser<Index>((linesAreRows ? matrix.rows : endInner) - top, kProductTile));
    const double* source = cells + top * matrix.cols + col;
#pragma unroll
    for (int row = 0; row < kProductTile * kProductDepth / kRun; row += kProductThreads / kLanes) {
      if (linesAreRows && row >= rows) continue;
      const bool present = linesAreRows ? col < endInner : row < rows;
      startCopy<width>(stage + (row + threadIdx.x / kLanes) * (kRun + 4) + along,
                       present ? source + row * matrix.cols : cells, present);
    }
  }

  static __device__ double at(const double* stage, int line, int inner) {
    return stage[line * kLineStep + inner * kInnerStep];
  }
};

__device__ void storeProductCell(const ProductArgs& args, Index at, double sum) {
  double& cell = static_cast<double*>(args.out.data)[at];
  cell = args.accumulates ? fma(args.scale, sum, cell) : sum;
}

/// Each of the four warps holds a quarter of the tile.
template <bool leftIsTransposed, bool rightIsTransposed>
__device__ void multiplyTile(const ProductArgs& args) {
  extern __shared__ __align__(16) double panels[];
  const auto across = unsigned(ceilDiv(args.out.cols, kProductTile));
  const unsigned tiles = across * unsigned(ceilDiv(args.out.rows, kProductTile));
  const Panel<!leftIsTransposed> left{args.left, Index{blockIdx.x % tiles / across} * kProductTile};
  const Panel<rightIsTransposed> right{args.right, Index{blockIdx.x % across} * kProductTile};
  const Index first = blockIdx.x / tiles * args.partLength;
  const Index end = lesser(first + args.partLength, leftIsTransposed ? args.left.rows : args.left.cols);
  const auto stageOf = [&](int step) { return panels + step % kProductStages * 2 * kProductPanel; };
  const auto startStep = [&](int step) {
    const Index inner = first + Index{step} * kProductDepth;
    if (inner < end) {
      left.start(stageOf(step), inner, end);
      right.start(stageOf(step) + kProductPanel, inner, end);
    }
    commitCopies();
  };
  const int t = threadIdx.x % 4;
  const int g = threadIdx.x % 32 / 4;
  const int warpRow = threadIdx.x / 64 * 32;
  const int warpCol = threadIdx.x / 32 % 2 * 32;

  double sums[4][4][2] = {};
  // Over the first `rows` and `cols` groups of eight in the warp's quarter.
  const auto multiplyStage = [&]<int rows, int cols>(const double* stage) {
#pragma unroll
    for (int k = 0; k < kProductDepth; k += 4) {
      double a[rows];
      double b[cols];
#pragma unroll
      for (int i = 0; i < rows; ++i) a[i] = left.at(stage, warpRow + 8 * i + g, k + t);
#pragma unroll
      for (int j = 0; j < cols; ++j) b[j] = right.at(stage + kProductPanel, warpCol + 8 * j + g, k + t);
#pragma unroll
      for (int i = 0; i < rows; i += 2) {
#pragma unroll
        for (int j = 0; j < cols; ++j)
          multiplyAddPair(sums[i][j][0], sums[i][j][1], sums[i + 1][j][0], sums[i + 1][j][1], a[i], a[i + 1], b[j]);
      }
    }
  };
  const int rowsLeft = int(lesser<Index>(args.out.rows - left.firstLine, kProductTile)) - warpRow;
  const int colsLeft = int(lesser<Index>(args.out.cols - right.firstLine, kProductTile)) - warpCol;
  for (int step = 0; step < kProductStages - 1; ++step) startStep(step);
  for (int step = 0; first + Index{step} * kProductDepth < end; ++step) {
    awaitCopies<kProductStages - 2>();
    __syncthreads();
    startStep(step + kProductStages - 1);
    if (rowsLeft <= 0 || colsLeft <= 0) continue;
    if (colsLeft <= 16) {
      multiplyStage.template operator()<4, 2>(stageOf(step));
    } else if (rowsLeft <= 16) {
      multiplyStage.template operator()<2, 4>(stageOf(step));
    } else {
      multiplyStage.template operator()<4, 4>(stageOf(step));
    }
  }

#pragma unroll
  for (int k = 0; k < 32; ++k) {
    const Index row = left.firstLine + warpRow + k / 8 * 8 + g;
    const Index col = right.firstLine + warpCol + k / 2 % 4 * 8 + 2 * t + k % 2;
    const Index at = row * args.out.cols + col;
    if (row >= args.out.rows || col >= args.out.cols) continue;
    if (args.parts > 1) {
      args.partials[blockIdx.x / tiles * args.out.cells() + at] = sums[k / 8][k / 2 % 4][k % 2];
    } else {
      storeProductCell(args, at, sums[k / 8][k / 2 % 4][k % 2]);
    }
  }
}

#define DEGREE_PRODUCT_ENTRY(variant, ...)                                      \
  extern "C" __global__ void __launch_bounds__(kProductThreads, kProductBlocks) \
      product##variant##F64(ProductArgs args) {                                 \
    multiplyTile<__VA_ARGS__>(args);                                            \
  }

DEGREE_PRODUCT_ENTRY(NN, false, false)
DEGREE_PRODUCT_ENTRY(NT, false, true)
DEGREE_PRODUCT_ENTRY(TN, true, false)
DEGREE_PRODUCT_ENTRY(TT, true, true)

/// A thread sums the parts of one cell.
extern "C" __global__ void productSumF64(ProductArgs args) {
  const Index at = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at >= args.out.cells()) return;
  double total = 0;
#pragma unroll 8
  for (Index part = 0; part < args.parts; ++part) total += args.partials[part * args.out.cells() + at];
  storeProductCell(args, at, total);
}

}  // namespace degree::core::cuda
