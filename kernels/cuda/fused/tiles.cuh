#pragma once

#include "kernels/cuda/fused/device.cuh"

// What kernels over tiles of very wide rows are built from. NVRTC compiles it; the build only embeds it.
//
// A warp has 16 rows, and goes along them 32 columns at a time. Of each such tile, its lane (g, t) = (lane / 4, lane %
// 4) holds cells[r][k], which is in the row 8r + g and the column 4k + t.

namespace degree::core::cuda {

constexpr int kTileCols = 32;
using TileCells = double[2][kTileCols / 4];

/// A warp's 16 rows of a product's left factor, as the tensor cores take them.
template <int depth>
struct LeftFactor {
  double cells[2][(depth + 3) / 4];

  __device__ __forceinline__ LeftFactor(const double* matrix, Index firstRow, Index rows) {
    DEGREE_EACH(r, 2) DEGREE_EACH(step, (depth + 3) / 4) {
      const int col = 4 * step + threadIdx.x % 4;
      cells[r][step] = firstRow + 8 * r < rows && col < depth ? matrix[(firstRow + 8 * r) * depth + col] : 0;
    }
  }
};

/// In shared memory, the `depth` cells that a product's right factor has for each of a tile's columns. Those are a row
/// of the stored matrix, or else a column.
template <int depth, int width, bool areRows>
struct RightFactor {
  static constexpr int kPitch = pitchOf(depth);
  static constexpr int kPadded = (depth + 7) / 8 * 8;
  double* buffers;
  const double* matrix;

  __device__ __forceinline__ double* buffer(int step) const { return buffers + step % 2 * kTileCols * kPitch; }

  /// By the whole block. A product that gives the tile takes its columns `interleaved`, so that they come out in order.
  template <int threads, bool interleaved>
  __device__ __forceinline__ void start(int step) const {
    const auto slot = [&](int col) {
      return buffer(step) + (interleaved ? col / 8 * 8 + col % 4 * 2 + col % 8 / 4 : col) * kPitch;
    };
    // Four threads share a column.
    static_assert(threads == 4 * kTileCols);
    const int col = areRows ? threadIdx.x / 4 : threadIdx.x % kTileCols;
    const int share = areRows ? threadIdx.x % 4 : threadIdx.x / kTileCols;
    const bool present = step * kTileCols + col < width;
    const double* source = matrix + (present ? Index(step * kTileCols + col) * (areRows ? depth : 1) : 0);
    const auto copy = [&]<int atOnce>() {
      DEGREE_EACH(k, kPadded / (4 * atOnce)) {
        const int level = (4 * k + share) * atOnce;
        startCopy<atOnce>(slot(col) + level, source + (level < depth ? level * Index(areRows ? 1 : width) : 0),
                          present && level < depth);
      }
    };
    if (areRows && depth % 2 == 0 && reinterpret_cast<size_t>(matrix) % 16 == 0) {
      copy.template operator()<2>();
    } else {
      copy.template operator()<1>();
    }
  }

  /// tile = left · this.
  __device__ __forceinline__ void give(int step, const LeftFactor<depth>& left, TileCells& tile) const {
    const double* own = buffer(step) + threadIdx.x % 32 / 4 * kPitch + threadIdx.x % 4;
    DEGREE_EACH(r, 2) DEGREE_EACH(k, kTileCols / 4) tile[r][k] = 0;
    DEGREE_EACH(level, (depth + 3) / 4) DEGREE_EACH(j, kTileCols / 8) {
      multiplyAddPair(tile[0][2 * j], tile[0][2 * j + 1], tile[1][2 * j], tile[1][2 * j + 1], left.cells[0][level],
                      left.cells[1][level], own[8 * j * kPitch + 4 * level]);
    }
  }

  /// sums += tile · this, where sums[r][k] is in the column 8 (k / 2) + 2t + k % 2.
  __device__ __forceinline__ void take(int step, const TileCells& tile, double (&sums)[2][kPadded / 4]) const {
    const double* own = buffer(step) + threadIdx.x % 4 * kPitch + threadIdx.x % 32 / 4;
    DEGREE_EACH(k, kTileCols / 4) {
      const bool present = step * kTileCols + 4 * k + threadIdx.x % 4 < width;
      DEGREE_EACH(j, kPadded / 8) {
        multiplyAddPair(sums[0][2 * j], sums[0][2 * j + 1], sums[1][2 * j], sums[1][2 * j + 1],
                        present ? tile[0][k] : 0, present ? tile[1][k] : 0, own[4 * k * kPitch + 8 * j]);
      }
    }
  }
};

/// Calls visit(r, k, position) for the lane's cells of a tile that the matrix has.
template <int width, class Visit>
__device__ __forceinline__ void forTileCells(Index firstRow, Index rows, int step, Visit visit) {
  const int left = step * kTileCols + threadIdx.x % 4;
  const Index first = firstRow * width + left;
  DEGREE_EACH(r, 2) {
    const int present = firstRow + 8 * r < rows ? width - left : 0;
    DEGREE_EACH(k, kTileCols / 4) if (4 * k < present) visit(r, k, first + (Index(8 * r) * width + 4 * k));
  }
}

template <int width>
__device__ __forceinline__ void loadTile(TileCells& tile, const double* matrix, Index firstRow, Index rows, int step) {
  DEGREE_EACH(r, 2) DEGREE_EACH(k, kTileCols / 4) tile[r][k] = 1;
  forTileCells<width>(firstRow, rows, step, [&](int r, int k, Index at) { tile[r][k] = matrix[at]; });
}

template <int width>
__device__ __forceinline__ void storeTile(const TileCells& tile, double* matrix, Index firstRow, Index rows, int step) {
  forTileCells<width>(firstRow, rows, step, [&](int r, int k, Index at) { matrix[at] = tile[r][k]; });
}

/// Has the next tile of a warp's rows fetched from memory meanwhile. The four lanes of two rows take a line each.
template <int width>
__device__ __forceinline__ void prefetchTile(const double* matrix, Index firstRow, Index rows, int step) {
  const Index row = firstRow + threadIdx.x % 4 / 2 * 8;
  const int col = step * kTileCols + threadIdx.x % 2 * 16;
  if (row < rows && col < width) asm("prefetch.global.L2 [%0];" ::"l"(matrix + row * width + col));
}

/// Folds what each of several bands of columns has left for the same cells, with the whole grid.
template <class F, int bands>
__device__ __forceinline__ void finishBands(const double* partials, Index cells, void* out) {
  for (Index at = Index(blockIdx.x) * blockDim.x + threadIdx.x; at < cells; at += Index(gridDim.x) * blockDim.x) {
    double total = partials[at];
#pragma unroll 8
    for (int band = 1; band < bands; ++band) total = F::combine(total, partials[band * cells + at]);
    static_cast<double*>(out)[at] = total;
  }
}

}  // namespace degree::core::cuda
