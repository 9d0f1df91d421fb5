#pragma once

#include "kernels/portable/tables.h"

// Terms that are summed into bins which their data picks. Each kind has two steps, so that a kernel can start several
// terms' reads before it needs any: `read` gives a term's cells, and `place` its bin and value.

namespace degree::core {

struct BinnedTerm {
  /// Negative for none.
  Index bin;
  double value;
};

/// The weight of each observation, in its cell of a table.
struct TableTerms {
  Observations in;
  Index rows;
  Index cols;
  Index count;

  DEGREE_HD Index bins() const { return rows * cols; }
  DEGREE_HD bool areOnes() const { return in.weight.broadcast == Broadcast::Constant && in.weight.constant == 1; }

  template <class T>
  DEGREE_HD Observation read(Index at) const {
    return in.at<T>(at);
  }

  template <class T>
  DEGREE_HD BinnedTerm place(Index /*at*/, Observation cells) const {
    const bool counts = in.locate(cells) && cells.row <= double(rows) && cells.col <= double(cols);
    return {counts ? (Index(cells.row) - 1) * cols + Index(cells.col) - 1 : -1, cells.weight};
  }
};

/// Each cell of a matrix, in its column of its row's group: weight · (cell - centre) ^ power.
struct GroupTerms {
  GroupKeys keys;
  /// Null for ones.
  const void* values;
  Index cols;
  Index count;
  /// Null, or one for each row.
  const void* weights;
  /// Null, which leaves the power out too, or one for each bin.
  const void* centres;
  int power;

  struct Cells {
    double label;
    double value;
    double weight;
  };

  DEGREE_HD Index bins() const { return keys.groups * cols; }
  DEGREE_HD bool areOnes() const { return values == nullptr && weights == nullptr; }
  DEGREE_HD Index rowOf(Index at) const { return cols == 1 ? at : at / cols; }

  template <class T>
  DEGREE_HD Cells read(Index at) const {
    const Index row = rowOf(at);
    return {keys.labelOf<T>(row), values != nullptr ? static_cast<const T*>(values)[at] : T(1),
            weights != nullptr ? static_cast<const T*>(weights)[row] : T(1)};
  }

  template <class T>
  DEGREE_HD BinnedTerm place(Index at, Cells cells) const {
    const Index group = keys.keyOf(cells.label);
    if (group == keys.groups) return {-1, 0};
    const Index bin = (group - rowOf(at)) * cols + at;
    if (centres == nullptr) return {bin, cells.value * cells.weight};
    const double deviation = cells.value - static_cast<const T*>(centres)[bin];
    double term = power > 0 ? deviation : 1;
    for (int factor = 1; factor < power; ++factor) term *= deviation;
    return {bin, term * cells.weight};
  }
};

}  // namespace degree::core
