#pragma once

#include "kernels/cell_math.h"
#include "kernels/portable/kernel.h"

// Kernels for contingency tables and groups, whose cells are indexes that count from 1.

namespace degree::core {

/// What becomes of indexes that a table has no place for. NaN, and an index past the table, are always skipped.
struct TableRules {
  bool skipsZeroPairs = false;
  bool skipsNonPositive = false;  ///< Otherwise they are a fault.
  bool skipsFractions = false;    ///< Otherwise they are truncated.
};

struct Observation {
  double row;
  double col;
  double weight;
};

struct Observations {
  CellOperand row;
  CellOperand col;
  CellOperand weight;
  bool rowIsPosition;  ///< Whether each observation has the row of its own number.
  bool colIsPosition;
  TableRules rules;
  FaultSink fault;

  template <class T>
  DEGREE_HD static double read(const CellOperand& operand, Index at) {
    if (operand.broadcast == Broadcast::Full) return static_cast<const T*>(operand.data)[at];
    return operand.data != nullptr ? *static_cast<const double*>(operand.data) : operand.constant;
  }

  template <class T>
  DEGREE_HD Observation at(Index at) const {
    return {rowIsPosition ? double(at + 1) : read<T>(row, at), colIsPosition ? double(at + 1) : read<T>(col, at),
            read<T>(weight, at)};
  }

  /// Makes its indexes whole, or gives false if it does not count.
  DEGREE_HD bool locate(Observation& cells) const {
    const Observation given = cells;
    if (std::isnan(given.row) || std::isnan(given.col) || std::isnan(given.weight)) return false;
    cells.row = wholePart(given.row);
    cells.col = wholePart(given.col);
    if (rules.skipsZeroPairs && cells.row == 0 && cells.col == 0) return false;
    if (cells.row < 1 || cells.col < 1) {
      if (!rules.skipsNonPositive) fault.raise(cells.row < 1 ? given.row : given.col);
      return false;
    }
    return !rules.skipsFractions || (cells.row == given.row && cells.col == given.col);
  }
};

/// Item: a piece of the observations. Stores its greatest row and, in the second row of `out`, its greatest column.
struct MeasureTable {
  Observations in;
  RowPieces pieces;
  DenseView out;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team team) const {
    const RowPieces::Piece piece = pieces[item];
    double rows = 0;
    double cols = 0;
    for (Index at = piece.begin + team.lane(); at < piece.end; at += team.size()) {
      Observation cells = in.at<T>(at);
      if (!in.locate(cells)) continue;
      rows = greater(rows, cells.row);
      cols = greater(cols, cells.col);
    }
    const auto larger = [](double a, double b) { return greater(a, b); };
    rows = team.fold(rows, larger);
    cols = team.fold(cols, larger);
    if (team.lane() != 0) return;
    static_cast<T*>(out.data)[item] = static_cast<T>(rows);
    static_cast<T*>(out.data)[out.cols + item] = static_cast<T>(cols);
  }
};
DEGREE_PORTABLE_KERNEL(MeasureTable);

/// Item: an observation. Gives its column, or Infinity if it has no place among `cols`.
struct CheckLabels {
  Observations in;
  Index cols;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    Observation cells = in.at<T>(at);
    static_cast<T*>(out)[at] = in.locate(cells) && cells.col <= double(cols) ? static_cast<T>(cells.col) : T(INFINITY);
  }
};
DEGREE_PORTABLE_KERNEL(CheckLabels);

/// Item: a label from CheckLabels. Gives that row of `in`, or zeros.
struct LookUpRows {
  const void* labels;
  DenseView in;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team team) const {
    const T label = static_cast<const T*>(labels)[at];
    const T* from = std::isinf(label) ? nullptr : static_cast<const T*>(in.data) + (Index(label) - 1) * in.cols;
    T* to = static_cast<T*>(out) + at * in.cols;
    for (Index col = team.lane(); col < in.cols; col += team.size()) to[col] = from != nullptr ? from[col] : T(0);
  }
};
DEGREE_PORTABLE_KERNEL(LookUpRows);

/// A member's key is its group from 0, or `groups` if it belongs to none of them.
struct GroupKeys {
  /// Each member's group from 1, or else null and the keys themselves.
  const void* labels;
  const uint64_t* keys;
  Index groups;
  FaultSink fault;

  template <class T>
  DEGREE_HD double labelOf(Index member) const {
    return labels != nullptr ? double(static_cast<const T*>(labels)[member]) : double(keys[member] + 1);
  }
  DEGREE_HD Index keyOf(double label) const {
    if (!(label >= 1)) fault.raise(label);
    return label >= 1 && label < double(groups + 1) ? Index(label) - 1 : groups;
  }
};

/// Item: a member.
struct MakeGroupKeys {
  GroupKeys in;
  uint64_t* keys;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    keys[at] = in.keyOf(in.labelOf<T>(at));
  }
};
DEGREE_PORTABLE_KERNEL(MakeGroupKeys);

/// Item: a row. Gives each stored cell the key group · cols + col, from its row's key, and notes its row.
struct MakeCellKeys {
  CsrView in;
  const uint64_t* rowKeys;
  Index groups;
  uint64_t* keys;
  Index* rows;

  template <class T, class Team>
  DEGREE_HD void run(Index row, Team team) const {
    const auto group = Index(rowKeys[row]);
    for (Index at = in.rowPointers[row] + team.lane(); at < in.rowPointers[row + 1]; at += team.size()) {
      keys[at] = group * in.cols + (group < groups ? in.columns[at] : 0);
      rows[at] = row;
    }
  }
};
DEGREE_PORTABLE_KERNEL(MakeCellKeys);

/// Item: a cell of the result, whose row is a key. Takes it from that key's first row, or is 0 if there is none.
struct TakeFirstOfKeys {
  const uint64_t* keys;
  DenseView in;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    const auto key = uint64_t(at / in.cols);
    const Index first = lowerBound(keys, 0, in.rows, key);
    const bool present = first < in.rows && keys[first] == key;
    static_cast<T*>(out)[at] = present ? static_cast<const T*>(in.data)[first * in.cols + at % in.cols] : T(0);
  }
};
DEGREE_PORTABLE_KERNEL(TakeFirstOfKeys);

}  // namespace degree::core
