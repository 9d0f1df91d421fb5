#pragma once

#include "kernels/portable/cumulative.h"

// Sparse matrices as lists of entries. An entry's key is its cell's row-major position, row · cols + col.

namespace degree::core {

/// A rectangle of cells, from 0, without its ends.
struct Window {
  Index top = 0;
  Index bottom = 0;
  Index left = 0;
  Index right = 0;

  DEGREE_HD Index rows() const { return bottom - top; }
  DEGREE_HD Index cols() const { return right - left; }
  DEGREE_HD bool holds(Index row, Index col) const { return row >= top && row < bottom && col >= left && col < right; }
};

/// Item: a row. Lists each stored cell under the key base + row · rowStride + col · colStride.
struct ListEntries {
  CsrView in;
  Index base;
  Index rowStride;
  Index colStride;
  Window cleared;  ///< Cells in here are listed as zeros.
  uint64_t* keys;
  void* values;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    for (Index at = in.rowPointers[row] + team.lane(); at < in.rowPointers[row + 1]; at += team.size()) {
      const Index col = in.columns[at];
      keys[at] = base + row * rowStride + col * colStride;
      static_cast<T*>(values)[at] = cleared.holds(row, col) ? T(0) : static_cast<const T*>(in.values)[at];
    }
  }
};
DEGREE_PORTABLE_KERNEL(ListEntries);

/// Item: a cell of a vector. Lists it under the key cell · stride.
struct ListStrided {
  const void* in;
  Index stride;
  uint64_t* keys;
  void* values;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    keys[at] = at * stride;
    static_cast<T*>(values)[at] = static_cast<const T*>(in)[at];
  }
};
DEGREE_PORTABLE_KERNEL(ListStrided);

/// One level of a tree that folds the rows of each sorted key into its first. Before it, each row that is a multiple of
/// `stride` or the first of its key holds its key's fold up to the next multiple; after it, the same holds for a stride
/// kFanIn times as long. Item: a column of a row that is a multiple of `stride`.
struct FoldEqualKeys {
  static constexpr Index kFanIn = 32;
  const uint64_t* keys;
  DenseView values;
  Index stride;
  ScanOp op;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team /*team*/) const {
    const Index node = values.cols == 1 ? item : item / values.cols;
    const Index row = node * stride;
    const uint64_t key = keys[row];
    const bool opensBlock = node % kFanIn == 0;
    if (!opensBlock && keys[row - stride] == key) return;
    const Index first = opensBlock ? row : lowerBound(keys, row - stride + 1, row, key);
    const Index end = lesser((node / kFanIn + 1) * kFanIn * stride, values.rows);
    T* cells = static_cast<T*>(values.data) + (item - node * values.cols);
    double total = cells[first * values.cols];
    for (Index next = first < row ? row : row + stride; next < end && keys[next] == key; next += stride) {
      total = combine(op, total, cells[next * values.cols]);
    }
    cells[first * values.cols] = static_cast<T>(total);
  }
};
DEGREE_PORTABLE_KERNEL(FoldEqualKeys);

/// Item: a sorted entry. Keeps the first of each key below `end`, unless it is zero.
struct FlagKeptEntries {
  const uint64_t* keys;
  const void* values;
  uint64_t end;
  Index* kept;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    const bool first = at == 0 || keys[at - 1] != keys[at];
    kept[at] = first && keys[at] < end && static_cast<const T*>(values)[at] != 0 ? 1 : 0;
  }
};
DEGREE_PORTABLE_KERNEL(FlagKeptEntries);

/// Item: a sorted entry, or a row pointer. `places` is the scan of what FlagKeptEntries kept, or null to keep all.
struct StoreEntries {
  const uint64_t* keys;
  const void* values;
  const Index* places;
  Index count;
  CsrView out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    if (at <= out.rows) out.rowPointers.set(at, placeOf(lowerBound(keys, 0, count, uint64_t(at * out.cols))));
    if (at < count && placeOf(at + 1) != placeOf(at)) {
      out.columns.set(placeOf(at), Index(keys[at] % uint64_t(out.cols)));
      static_cast<T*>(out.values)[placeOf(at)] = static_cast<const T*>(values)[at];
    }
  }

  DEGREE_HD Index placeOf(Index at) const { return places != nullptr ? places[at] : at; }
};
DEGREE_PORTABLE_KERNEL(StoreEntries);

/// Item: a row of a. Counts the terms of that row of a · b or, given their `starts`, lists them.
struct ListProductTerms {
  CsrView a;
  CsrView b;
  Index* starts;
  uint64_t* keys;
  void* values;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team /*team*/) const {
    Index next = keys != nullptr ? starts[row] : 0;
    for (Index at = a.rowPointers[row]; at < a.rowPointers[row + 1]; ++at) {
      const Index begin = b.rowPointers[a.columns[at]];
      const Index length = b.rowPointers[a.columns[at] + 1] - begin;
      for (Index k = 0; keys != nullptr && k < length; ++k) {
        keys[next + k] = row * b.cols + b.columns[begin + k];
        static_cast<T*>(values)[next + k] =
            static_cast<const T*>(a.values)[at] * static_cast<const T*>(b.values)[begin + k];
      }
      next += length;
    }
    if (keys == nullptr) starts[row] = next;
  }
};
DEGREE_PORTABLE_KERNEL(ListProductTerms);

}  // namespace degree::core
