#pragma once

#include <cblas.h>

#include <algorithm>

#include "kernels/backend.h"
#include "kernels/cpu/vectors.h"
#include "kernels/precision.h"

// What fused kernels do on one thread to blocks that are in its cache.

namespace degree::core::cpu {

template <class T>
void copyRows(Index rows, Index cols, const T* from, Index fromPitch, T* to, Index toPitch) {
  if (cols == 1) {
    // Without a call for each cell, many of its misses of the cache overlap.
    for (Index row = 0; row < rows; ++row) to[row * toPitch] = from[row * fromPitch];
  } else {
    for (Index row = 0; row < rows; ++row) std::copy_n(from + row * fromPitch, cols, to + row * toPitch);
  }
}

/// gemv reads several rows at once, which takes them from memory at little over half this rate.
template <class T>
DEGREE_WIDEST_VECTORS void multiplyRows(const T* cells, Index rows, Index cols, const T* vector, T* out) {
  for (Index row = 0; row < rows; ++row) out[row] = dotProduct(cells + row * cols, vector, cols);
}

/// No dimension is zero.
template <class T>
void multiplyBlocks(Factor a, Factor b, T* out) {
  const auto operation = [](Factor factor) { return factor.transposed ? CblasTrans : CblasNoTrans; };
  const auto* left = static_cast<const T*>(a.stored.data);
  const auto* right = static_cast<const T*>(b.stored.data);
  const auto pitch = int(a.stored.cols);
  if (b.cols() > 1) {
    pick<T>(cblas_dgemm, cblas_sgemm)(CblasRowMajor, operation(a), operation(b), int(a.rows()), int(b.cols()),
                                      int(a.cols()), 1, left, pitch, right, int(b.stored.cols), 0, out, int(b.cols()));
  } else if (!a.transposed) {
    multiplyRows(left, a.rows(), a.cols(), right, out);
  } else if (a.rows() == 1) {
    *out = pick<T>(cblas_ddot, cblas_sdot)(int(a.cols()), left, 1, right, 1);
  } else {
    std::fill_n(out, a.rows(), T(0));
    pick<T>(cblas_dgemv, cblas_sgemv)(CblasRowMajor, CblasTrans, int(a.stored.rows), pitch, 1, left, pitch, right, 1, 1,
                                      out, 1);
  }
}

}  // namespace degree::core::cpu
