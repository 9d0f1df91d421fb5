#pragma once

#include <cmath>
#include <cstring>

#include "kernels/portable/kernel.h"

// Kernels that make sort keys from cells, and that find equal cells and rows once they are in order.

namespace degree::core {

/// As many bits as the cell has, which ascend as it does. The two zeros are one key, and NaN is the greatest.
template <class T>
DEGREE_HD uint64_t sortKeyOf(T cell) {
  constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(T) - 1);
  constexpr uint64_t kAll = kSign | (kSign - 1);
  if (std::isnan(cell)) return kAll;
  if (cell == 0) return kSign;
  uint64_t bits = 0;
  memcpy(&bits, &cell, sizeof(T));  // Every device is little-endian.
  return (bits & kSign) != 0 ? bits ^ kAll : bits | kSign;
}

template <class T>
DEGREE_HD T cellOfKey(uint64_t key) {
  constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(T) - 1);
  const uint64_t bits = (key & kSign) != 0 ? key ^ kSign : ~key;
  T cell;
  memcpy(&cell, &bits, sizeof(T));
  return cell;
}

/// The cells of a dense matrix or, if there are none, of a sparse one.
struct AnyCells {
  const void* dense;
  CsrView sparse;
  Index cols;

  template <class T>
  DEGREE_HD T at(Index row, Index col) const {
    return dense != nullptr ? static_cast<const T*>(dense)[row * cols + col] : sparse.cell<T>(row, col);
  }
};

template <class T>
DEGREE_HD uint64_t sortKeyOf(T cell, bool descending) {
  return descending ? sortKeyOf(T(NAN)) - sortKeyOf(cell) : sortKeyOf(cell);
}

/// Item: a place in the order so far. Gives it the key of its row's cell in one column.
struct MakeSortKeys {
  AnyCells in;
  const Index* order;
  const void* columns;  ///< If not null, cells that count from 1, of which `column` picks one.
  Index column;
  bool descending;
  uint64_t* keys;
  FaultSink fault;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    Index col = column;
    if (columns != nullptr) {
      const double named = std::trunc(double(static_cast<const T*>(columns)[column]));
      const bool valid = named >= 1 && named <= double(in.cols);
      if (!valid && at == 0) fault.raise(named, double(in.cols));
      col = valid ? Index(named) - 1 : 0;
    }
    keys[at] = sortKeyOf(in.at<T>(order[at], col), descending);
  }
};
DEGREE_PORTABLE_KERNEL(MakeSortKeys);

/// A matrix's rows, in groups of `size` neighbours, to be ordered by one column.
struct GroupedRows {
  DenseView in;
  Index column;
  bool descending;
  Index size;

  /// A row past the last has the greatest key.
  template <class T>
  DEGREE_HD uint64_t keyOf(Index row) const {
    return row < in.rows ? sortKeyOf(static_cast<const T*>(in.data)[row * in.cols + column], descending)
                         : sortKeyOf(T(NAN));
  }
};

/// Item: a group.
struct FindLeastKeys {
  GroupedRows rows;
  uint64_t* least;

  template <class T, class Team>
  DEGREE_HD void run(Index group, Team team) const {
    uint64_t own = sortKeyOf(T(NAN));
    for (Index at = team.lane(); at < rows.size; at += team.size())
      own = lesser(own, rows.keyOf<T>(group * rows.size + at));
    // A team folds doubles, which hold half a key.
    const auto leastHalf = [&](uint32_t half) {
      return uint64_t(team.fold(double(half), [](double a, double b) { return lesser(a, b); }));
    };
    const uint64_t high = leastHalf(uint32_t(own >> 32));
    const uint64_t low = leastHalf(own >> 32 == high ? uint32_t(own) : ~uint32_t{0});
    if (team.lane() == 0) least[group] = high << 32 | low;
  }
};
DEGREE_PORTABLE_KERNEL(FindLeastKeys);

/// Item: a row of the chosen groups.
struct ListCandidates {
  GroupedRows rows;
  const Index* groups;
  uint64_t* keys;
  Index* positions;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    positions[at] = groups[at / rows.size] * rows.size + at % rows.size;
    keys[at] = rows.keyOf<T>(positions[at]);
  }
};
DEGREE_PORTABLE_KERNEL(ListCandidates);

/// Item: a place in an order of cells. Gives it its cell's row as the key.
struct MakeRowKeys {
  const Index* order;
  Index cols;
  uint64_t* keys;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    keys[at] = order[at] / cols;
  }
};
DEGREE_PORTABLE_KERNEL(MakeRowKeys);

/// Item: a cell of a row that has the stored cells of a sparse matrix, and one zero in the place of the first that is
/// not stored.
struct ListWithOneZero {
  CsrView in;
  void* out;

  /// Both ascend, and are 0 until a cell is left out.
  struct GapsBeforeRow {
    CsrView in;
    DEGREE_HD Index operator[](Index row) const { return row * in.cols - in.rowPointers[row]; }
  };
  struct GapsBeforeEntry {
    CsrView in;
    Index rowStart;
    DEGREE_HD Index operator[](Index at) const { return in.columns[at] - (at - rowStart); }
  };

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    const Index row = lowerBound(GapsBeforeRow{in}, 1, in.rows, 1) - 1;
    const Index start = in.rowPointers[row];
    const Index gap = lowerBound(GapsBeforeEntry{in, start}, start, in.rowPointers[row + 1], 1);
    static_cast<T*>(out)[at] = at == gap ? T(0) : static_cast<const T*>(in.values)[at < gap ? at : at - 1];
  }
};
DEGREE_PORTABLE_KERNEL(ListWithOneZero);

/// Item: a place in a stable order of the cells by row and value. Flags the cell there if its row has it first.
struct FlagNewValues {
  DenseView in;
  const Index* order;
  Index* flags;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    const T* cells = static_cast<const T*>(in.data);
    flags[order[at]] = at % in.cols == 0 || sortKeyOf(cells[order[at]]) != sortKeyOf(cells[order[at - 1]]) ? 1 : 0;
  }
};
DEGREE_PORTABLE_KERNEL(FlagNewValues);

/// Item: a row. `places` is the scan of what FlagNewValues flagged.
struct CountNewValues {
  const Index* places;
  Index cols;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team /*team*/) const {
    static_cast<T*>(out)[row] = static_cast<T>(places[(row + 1) * cols] - places[row * cols]);
  }
};
DEGREE_PORTABLE_KERNEL(CountNewValues);

/// Item: a cell. Lists a flagged one under its row and its bucket in a HashSet<Double> of Java's.
struct ListByBucket {
  DenseView in;
  const Index* places;
  Index buckets;
  uint64_t* keys;
  void* values;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    if (places[at + 1] == places[at]) return;
    const double cell = static_cast<const T*>(in.data)[at] + T(0);
    uint64_t bits = 0x7FF8000000000000;
    if (!std::isnan(cell)) memcpy(&bits, &cell, sizeof(bits));
    const auto hash = static_cast<uint32_t>(bits ^ bits >> 32);
    keys[places[at]] = at / in.cols * buckets + ((hash ^ hash >> 16) & (buckets - 1));
    static_cast<T*>(values)[places[at]] = static_cast<T>(cell);
  }
};
DEGREE_PORTABLE_KERNEL(ListByBucket);

/// Item: a value that ListByBucket listed, once they are sorted. Packs those of each row to its left.
struct PackRows {
  ListByBucket listed;
  DenseView out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    const Index row = Index(listed.keys[at]) / listed.buckets;
    const Index col = at - listed.places[row * listed.in.cols];
    if (col < out.cols) static_cast<T*>(out.data)[row * out.cols + col] = static_cast<const T*>(listed.values)[at];
  }
};
DEGREE_PORTABLE_KERNEL(PackRows);

/// Item: a place in a stable order of whole rows. Flags the row there if no earlier row equals it.
struct FlagNewRows {
  AnyCells in;
  const Index* order;
  Index* flags;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team team) const {
    double differences = at == 0 ? 1 : 0;
    for (Index col = team.lane(); col < in.cols && differences == 0; col += team.size()) {
      if (sortKeyOf(in.at<T>(order[at], col)) != sortKeyOf(in.at<T>(order[at - 1], col))) differences = 1;
    }
    differences = team.sum(differences);
    if (team.lane() == 0) flags[order[at]] = differences > 0 ? 1 : 0;
  }
};
DEGREE_PORTABLE_KERNEL(FlagNewRows);

/// What a comparison of a with b gives in each of the ways that they can stand to each other.
struct Comparison {
  bool ifLess;
  bool ifEqual;
  bool ifGreater;
  bool ifNaN;

  template <class T>
  DEGREE_HD bool operator()(T a, T b) const {
    return a < b ? ifLess : (a == b ? ifEqual : (a > b ? ifGreater : ifNaN));
  }
};

/// Item: a cell of a. Counts the cells of b, given as ascending keys, for which the comparison holds.
struct CountComparisons {
  Comparison comparison;
  const void* a;
  const uint64_t* keys;
  Index count;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    const T cell = static_cast<const T*>(a)[at];
    const Index numbers = std::isnan(cell) ? 0 : lowerBound(keys, 0, count, sortKeyOf(T(NAN)));
    const Index below = lowerBound(keys, 0, numbers, sortKeyOf(cell));
    const Index upTo = lowerBound(keys, below, numbers, sortKeyOf(cell) + 1);
    static_cast<T*>(out)[at] =
        static_cast<T>((comparison.ifGreater ? below : 0) + (comparison.ifEqual ? upTo - below : 0) +
                       (comparison.ifLess ? numbers - upTo : 0) + (comparison.ifNaN ? count - numbers : 0));
  }
};
DEGREE_PORTABLE_KERNEL(CountComparisons);

/// Item: a cell of a. Finds the last cell of b, from 1, for which the comparison is `wanted`, else the last of all.
struct FindLastComparison {
  Comparison comparison;
  bool wanted;
  const void* a;
  const void* b;
  Index count;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team team) const {
    const T cell = static_cast<const T*>(a)[at];
    Index last = count - team.lane();
    while (last > 0 && comparison(cell, static_cast<const T*>(b)[last - 1]) != wanted) last -= team.size();
    const double found = team.fold(double(last), [](double x, double y) { return greater(x, y); });
    if (team.lane() == 0) static_cast<T*>(out)[at] = static_cast<T>(found > 0 ? found : double(count));
  }
};
DEGREE_PORTABLE_KERNEL(FindLastComparison);

}  // namespace degree::core
