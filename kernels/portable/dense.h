#pragma once

#include <cfloat>
#include <cmath>

#include "kernels/cell_math.h"
#include "kernels/portable/kernel.h"

// Kernels that move, generate and inspect dense cells.

namespace degree::core {

/// Item: an element. Converts between two floating-point types or between two integer types.
struct ConvertNumbers {
  const void* in;
  NumberType from;
  void* out;
  NumberType to;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    if (from == NumberType::Int64 || from == NumberType::Int32) {
      const IndexArray source{const_cast<void*>(in), from == NumberType::Int64};
      IndexArray{out, to == NumberType::Int64}.set(at, source[at]);
      return;
    }
    const double value =
        from == NumberType::Float64 ? static_cast<const double*>(in)[at] : static_cast<const float*>(in)[at];
    if (to == NumberType::Float64) {
      static_cast<double*>(out)[at] = value;
    } else {
      static_cast<float*>(out)[at] = static_cast<float>(value);
    }
  }
};
DEGREE_PORTABLE_KERNEL(ConvertNumbers);

/// Item: one of `longest` places in one of the copies. Several small copies for the price of one launch.
struct CopySeveral {
  static constexpr int kMost = 16;
  struct Copy {
    void* to;
    /// Null for a scalar that is `constant`.
    const void* from;
    double constant;
    /// 0 for a scalar, which is a double.
    Index cells;
  };
  Copy copies[kMost];
  Index longest;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team /*team*/) const {
    const Copy& copy = copies[item / longest];
    const Index at = item % longest;
    if (at < copy.cells) {
      static_cast<T*>(copy.to)[at] = static_cast<const T*>(copy.from)[at];
    } else if (at == 0) {
      *static_cast<double*>(copy.to) = copy.from != nullptr ? *static_cast<const double*>(copy.from) : copy.constant;
    }
  }
};
DEGREE_PORTABLE_KERNEL(CopySeveral);

/// Item: a cell.
struct FillSequence {
  void* out;
  double from;
  double step;
  Index skipped = 0;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    static_cast<T*>(out)[at] = static_cast<T>(from + double(skipped + at) * step);
  }
};
DEGREE_PORTABLE_KERNEL(FillSequence);

/// Where a block starts in a buffer, and how far apart its rows are.
struct BlockPlace {
  void* data;
  Index offset;
  Index rowStride;
  const double* deviceOffset = nullptr;  ///< A further offset that the device computed.

  DEGREE_HD Index start() const { return offset + (deviceOffset != nullptr ? Index(*deviceOffset) : 0); }
  template <class T>
  DEGREE_HD T* row(Index row) const {
    return static_cast<T*>(data) + start() + row * rowStride;
  }
};

/// Item: a piece of a row. Without a source, it fills the block with zeros.
struct CopyBlock {
  RowPieces pieces;
  BlockPlace from;
  BlockPlace to;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team team) const {
    const RowPieces::Piece piece = pieces[item];
    const T* __restrict__ source = from.data != nullptr ? from.row<T>(piece.row) : nullptr;
    T* __restrict__ target = to.row<T>(piece.row);
    for (Index col = piece.begin + team.lane(); col < piece.end; col += team.size()) {
      target[col] = source != nullptr ? source[col] : T(0);
    }
  }
};
DEGREE_PORTABLE_KERNEL(CopyBlock);

/// Item: a cell outside a block. Copies it between two matrices of one shape.
struct CopyAroundBlock {
  const void* from;
  BlockPlace to;
  Index rows;
  Index cols;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team /*team*/) const {
    const Index past = item - to.start();
    const Index gap = to.rowStride - cols;
    const Index rowsPassed = past < 0 ? 0 : (past < (rows - 1) * gap ? past / gap + 1 : rows);
    const Index at = item + rowsPassed * cols;
    static_cast<T*>(to.data)[at] = static_cast<const T*>(from)[at];
  }
};
DEGREE_PORTABLE_KERNEL(CopyAroundBlock);

/// One item. Moves an offset by an index that the device computed, or raises a fault and leaves it.
struct OffsetOfIndex {
  const double* index;
  Index limit;
  Index stride;
  CellOperand before;
  double* offset;
  FaultSink fault;

  template <class T, class Team>
  DEGREE_HD void run(Index /*item*/, Team /*team*/) const {
    const double position = std::trunc(*index);
    const bool valid = position >= 1 && position <= double(limit);
    if (!valid) fault.raise(position, double(limit));
    *offset = before.at<double>(0, 0, 0) + (valid ? (position - 1) * double(stride) : 0);
  }
};
DEGREE_PORTABLE_KERNEL(OffsetOfIndex);

/// One item. Raises the fault, with the scalar, if that is at the limit or above it.
struct CheckBelow {
  CellOperand scalar;
  double limit;
  FaultSink fault;

  template <class T, class Team>
  DEGREE_HD void run(Index /*item*/, Team /*team*/) const {
    if (const auto value = scalar.at<double>(0, 0, 0); value >= limit) fault.raise(value);
  }
};
DEGREE_PORTABLE_KERNEL(CheckBelow);

/// Item: a row of a square matrix. Copies the upper triangle to the lower.
struct MirrorUpperTriangle {
  DenseView matrix;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    T* cells = static_cast<T*>(matrix.data);
    for (Index col = team.lane(); col < row; col += team.size()) {
      cells[row * matrix.cols + col] = cells[col * matrix.cols + row];
    }
  }
};
DEGREE_PORTABLE_KERNEL(MirrorUpperTriangle);

/// Item: a row of a square matrix. Clears `holds` unless it equals its column.
struct TestSymmetry {
  DenseView matrix;
  double* holds;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    const T* cells = static_cast<const T*>(matrix.data);
    for (Index col = team.lane(); col < row; col += team.size()) {
      if (cells[row * matrix.cols + col] != cells[col * matrix.cols + row]) *holds = 0;
    }
  }
};
DEGREE_PORTABLE_KERNEL(TestSymmetry);

/// Item: a pivot of a Cholesky factor. Clears `holds` if it failed, or lost so much that LU should judge the matrix.
struct TestCholeskyPivots {
  DenseView matrix;
  const void* factor;
  const int* status;
  double* holds;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    const double pivot = static_cast<const T*>(factor)[at * (matrix.cols + 1)];
    const double epsilon = sizeof(T) == sizeof(double) ? DBL_EPSILON : double(FLT_EPSILON);
    const double least =
        16 * double(matrix.cols) * epsilon * static_cast<const T*>(matrix.data)[at * (matrix.cols + 1)];
    if (*status != 0 || !(pivot * pivot > least)) *holds = 0;
  }
};
DEGREE_PORTABLE_KERNEL(TestCholeskyPivots);

}  // namespace degree::core
