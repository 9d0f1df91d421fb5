#pragma once

#include "kernels/portable/entries.h"
#include "kernels/reductions.h"

// Kernels over the rows of CSR matrices. An item is a row.

namespace degree::core {

/// Gives each stored cell of `pattern` the value that a dense or broadcast operand has there.
struct SampleDense {
  CsrView pattern;
  CellOperand operand;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    for (Index at = pattern.rowPointers[row] + team.lane(); at < pattern.rowPointers[row + 1]; at += team.size()) {
      const Index col = pattern.columns[at];
      static_cast<T*>(out)[at] = operand.at<T>(row, col, row * pattern.cols + col);
    }
  }
};
DEGREE_PORTABLE_KERNEL(SampleDense);

/// Item: a piece of a row of the pattern.
struct SampleSparse {
  CsrView pattern;
  CsrView operand;
  Index piecesPerRow;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team team) const {
    const Index row = item / piecesPerRow;
    const Index first = pattern.rowPointers[row];
    const Index length = ceilDiv(pattern.rowPointers[row + 1] - first, piecesPerRow);
    const Index begin = first + item % piecesPerRow * length;
    const Index end = lesser(begin + length, pattern.rowPointers[row + 1]);
    for (Index at = begin + team.lane(); at < end; at += team.size()) {
      // The two often store the same cells, as do a matrix and its mask.
      const Index twin = operand.rowPointers[row] + at - first;
      const bool isTwin = twin < operand.rowPointers[row + 1] && operand.columns[twin] == pattern.columns[at];
      static_cast<T*>(out)[at] =
          isTwin ? static_cast<const T*>(operand.values)[twin] : operand.cell<T>(row, pattern.columns[at]);
    }
  }
};
DEGREE_PORTABLE_KERNEL(SampleSparse);

/// Computes u · t(v) at the stored cells of `pattern`. The team shares each dot product.
struct SampleProduct {
  CsrView pattern;
  DenseView u;
  DenseView v;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    const T* left = static_cast<const T*>(u.data) + row * u.cols;
    for (Index at = pattern.rowPointers[row]; at < pattern.rowPointers[row + 1]; ++at) {
      const T* right = static_cast<const T*>(v.data) + pattern.columns[at] * v.cols;
      T dot = 0;
      for (Index k = team.lane(); k < u.cols; k += team.size()) dot += left[k] * right[k];
      const double total = team.sum(dot);
      if (team.lane() == 0) static_cast<T*>(out)[at] = static_cast<T>(total);
    }
  }
};
DEGREE_PORTABLE_KERNEL(SampleProduct);

/// Counts the cells that a or b stores or, given `out` with its row pointers, writes their columns.
struct MergePatterns {
  CsrView a;
  CsrView b;
  Index* counts;
  CsrView out;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team /*team*/) const {
    const Index aEnd = a.rowPointers[row + 1];
    const Index bEnd = b.rowPointers[row + 1];
    Index next = counts != nullptr ? 0 : out.rowPointers[row];
    for (Index i = a.rowPointers[row], j = b.rowPointers[row]; i < aEnd || j < bEnd; ++next) {
      const Index aCol = i < aEnd ? a.columns[i] : a.cols;
      const Index bCol = j < bEnd ? b.columns[j] : a.cols;
      if (counts == nullptr) out.columns.set(next, lesser(aCol, bCol));
      if (aCol <= bCol) ++i;
      if (bCol <= aCol) ++j;
    }
    if (counts != nullptr) counts[row] = next;
  }
};
DEGREE_PORTABLE_KERNEL(MergePatterns);

/// Item: a row of the window. Counts its stored cells or, given `out` with its row pointers, copies them.
struct SliceSparse {
  CsrView in;
  Window window;
  Index* counts;
  CsrView out;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    const Index begin = in.seek(window.top + row, window.left);
    if (counts != nullptr) {
      counts[row] = in.seek(window.top + row, window.right) - begin;
      return;
    }
    const Index start = out.rowPointers[row];
    for (Index k = team.lane(); k < out.rowPointers[row + 1] - start; k += team.size()) {
      out.columns.set(start + k, in.columns[begin + k] - window.left);
      static_cast<T*>(out.values)[start + k] = static_cast<const T*>(in.values)[begin + k];
    }
  }
};
DEGREE_PORTABLE_KERNEL(SliceSparse);

/// Item: a cell of a dense block, which starts at a row-major position.
struct SliceSparseToDense {
  CsrView in;
  Index start;
  const double* deviceStart;  ///< Stands for `start`, unless it is null.
  DenseView out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    const Index first = deviceStart != nullptr ? Index(*deviceStart) : start;
    static_cast<T*>(out.data)[at] = in.cell<T>(first / in.cols + at / out.cols, first % in.cols + at % out.cols);
  }
};
DEGREE_PORTABLE_KERNEL(SliceSparseToDense);

/// Item: a stored cell. Writes it to its place in a dense matrix.
struct PlaceStoredCells {
  CsrView in;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    static_cast<T*>(out)[in.rowOf(at) * in.cols + in.columns[at]] = static_cast<const T*>(in.values)[at];
  }
};
DEGREE_PORTABLE_KERNEL(PlaceStoredCells);

struct SparseDiagonal {
  CsrView in;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team /*team*/) const {
    static_cast<T*>(out)[row] = in.cell<T>(row, row);
  }
};
DEGREE_PORTABLE_KERNEL(SparseDiagonal);

/// out = a · b, summed in a fixed order. The lanes share the columns of a wide b, and else the row's entries.
struct MultiplySparseRows {
  CsrView a;
  DenseView b;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    const bool wide = 2 * b.cols > team.size();
    for (Index col = wide ? team.lane() : 0; col < b.cols; col += wide ? team.size() : 1) {
      double total = 0;
      for (Index at = a.rowPointers[row] + (wide ? 0 : team.lane()); at < a.rowPointers[row + 1];
           at += wide ? 1 : team.size()) {
        total += static_cast<const T*>(a.values)[at] * static_cast<const T*>(b.data)[a.columns[at] * b.cols + col];
      }
      if (!wide) total = team.sum(total);
      if (wide || team.lane() == 0) static_cast<T*>(out)[row * b.cols + col] = static_cast<T>(total);
    }
  }
};
DEGREE_PORTABLE_KERNEL(MultiplySparseRows);

struct MeasureRows {
  CsrView in;
  void* lengths;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team /*team*/) const {
    static_cast<T*>(lengths)[row] = static_cast<T>(in.rowPointers[row + 1] - in.rowPointers[row]);
  }
};
DEGREE_PORTABLE_KERNEL(MeasureRows);

/// Item: a row. Puts its stored values first in a dense row, which must have room for them, and zeros after them.
struct PadStoredValues {
  CsrView in;
  DenseView out;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    for (Index col = team.lane(); col < out.cols; col += team.size()) {
      const Index at = in.rowPointers[row] + col;
      static_cast<T*>(out.data)[row * out.cols + col] =
          at < in.rowPointers[row + 1] ? static_cast<const T*>(in.values)[at] : T(0);
    }
  }
};
DEGREE_PORTABLE_KERNEL(PadStoredValues);

/// Adds a · b to a dense matrix. Lanes take different cells of one row of b, so no two write the same cell at once.
struct AccumulateSparseProduct {
  CsrView a;
  CsrView b;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    T* cells = static_cast<T*>(out) + row * b.cols;
    for (Index at = a.rowPointers[row]; at < a.rowPointers[row + 1]; ++at) {
      const T scale = static_cast<const T*>(a.values)[at];
      const Index inner = a.columns[at];
      for (Index k = b.rowPointers[inner] + team.lane(); k < b.rowPointers[inner + 1]; k += team.size()) {
        cells[b.columns[k]] += scale * static_cast<const T*>(b.values)[k];
      }
      team.sync();
    }
  }
};
DEGREE_PORTABLE_KERNEL(AccumulateSparseProduct);

/// Aggregates each row, its unstored zeros included. Of `args`, the input and factors are not used.
struct ReduceSparseRows {
  CsrView in;
  Reduction reduction;
  ReduceArgs args;
  /// Null, or a factor for the stored cells of each column.
  const void* scales = nullptr;

  /// The last column of the row that is not stored, from 1, or 0 if all are.
  DEGREE_HD Index lastUnstored(Index row) const {
    Index col = in.cols;
    for (Index at = in.rowPointers[row + 1]; at > in.rowPointers[row] && in.columns[at - 1] == col - 1; --at) --col;
    return col;
  }

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    visitReduction(reduction, [&](auto reducer) {
      using R = decltype(reducer);
      const Index begin = in.rowPointers[row];
      const Index end = in.rowPointers[row + 1];
      const double centre = centreOf<R>(args, row);
      double total = R::identity();
      for (Index at = begin + team.lane(); at < end; at += team.size()) {
        const T scale = scales != nullptr ? static_cast<const T*>(scales)[in.columns[at]] : T(1);
        total = R::combine(total, R::term(static_cast<const T*>(in.values)[at] * scale, centre, in.columns[at]));
      }
      total = team.fold(total, [](double a, double b) { return R::combine(a, b); });
      if (team.lane() != 0) return;
      if (R::kReduction == Reduction::LastMatch && centre == 0) total = greater(total, double(lastUnstored(row)));
      storeResult<R, T>(args, row, total, in.cols - (end - begin));
    });
  }
};
DEGREE_PORTABLE_KERNEL(ReduceSparseRows);

/// Raises the fault, with the row from 1, unless a host program's arrays are what CsrView promises.
struct CheckCsr {
  CsrView in;
  FaultSink fault;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team /*team*/) const {
    const Index begin = in.rowPointers[row];
    const Index end = in.rowPointers[row + 1];
    bool valid =
        begin >= 0 && begin <= end && end <= in.nnz && (row > 0 || begin == 0) && (row + 1 < in.rows || end == in.nnz);
    for (Index at = begin; valid && at < end; ++at) {
      valid = in.columns[at] > (at > begin ? in.columns[at - 1] : -1) && in.columns[at] < in.cols;
    }
    if (!valid) fault.raise(double(row + 1));
  }
};
DEGREE_PORTABLE_KERNEL(CheckCsr);

}  // namespace degree::core
