#pragma once

#include "kernels/cell_math.h"
#include "kernels/portable/kernel.h"

// Scans down the columns. Each run of rows is totalled, the totals are scanned the same way, and then each run is
// scanned from the total before it.

namespace degree::core {

enum class ScanOp : int { Sum, Product, Min, Max };

DEGREE_HD double combine(ScanOp op, double a, double b) {
  switch (op) {
    case ScanOp::Sum: return a + b;
    case ScanOp::Product: return a * b;
    case ScanOp::Min: return minimum(a, b);
    default: return maximum(a, b);
  }
}

struct ScanRuns {
  static constexpr Index kLength = 32;
  const void* in;
  bool inIsDouble;  ///< Totals are kept in double in both precisions.
  Index rows;
  Index cols;
  const double* carried;  ///< The scanned totals of the runs, or null for none.
  void* out;
  bool outIsDouble;
  bool totalsOnly;
  Index length = kLength;

  template <class T>
  DEGREE_HD double load(Index at) const {
    return inIsDouble ? static_cast<const double*>(in)[at] : double(static_cast<const T*>(in)[at]);
  }
  template <class T>
  DEGREE_HD void store(Index at, double value) const {
    if (outIsDouble) {
      static_cast<double*>(out)[at] = value;
    } else {
      static_cast<T*>(out)[at] = static_cast<T>(value);
    }
  }
};

/// Item: one column of one run.
struct ScanColumns {
  ScanRuns runs;
  ScanOp op;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team /*team*/) const {
    const Index first = item / runs.cols * runs.length;
    const Index end = lesser(first + runs.length, runs.rows);
    const Index col = item % runs.cols;
    const bool continues = first > 0 && runs.carried != nullptr;
    double total = continues ? runs.carried[item - runs.cols] : 0;
    for (Index row = first; row < end; ++row) {
      const double x = runs.load<T>(row * runs.cols + col);
      total = row == first && !continues ? x : combine(op, total, x);
      if (!runs.totalsOnly) runs.store<T>(row * runs.cols + col, total);
    }
    if (runs.totalsOnly) runs.store<T>(item, total);
  }
};
DEGREE_PORTABLE_KERNEL(ScanColumns);

/// Item: one run of the rows (y, w) of z[i] = y[i] + w[i] · z[i-1]. A run's total is again such a row.
struct ScanRecurrence {
  ScanRuns runs;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team /*team*/) const {
    const Index first = item * runs.length;
    const Index end = lesser(first + runs.length, runs.rows);
    const bool continues = first > 0 && runs.carried != nullptr;
    double z = continues ? runs.carried[item - 1] : 0;
    double weight = 1;
    for (Index row = first; row < end; ++row) {
      const double w = runs.load<T>(2 * row + 1);
      // A product of weights may overflow where z itself stays 0.
      z = runs.load<T>(2 * row) + (z == 0 && !std::isnan(w) ? 0 : w * z);
      weight = w == 0 || weight == 0 ? 0 : weight * w;
      if (!runs.totalsOnly) runs.store<T>(row, z);
    }
    if (runs.totalsOnly) {
      runs.store<T>(2 * item, z);
      runs.store<T>(2 * item + 1, weight);
    }
  }
};
DEGREE_PORTABLE_KERNEL(ScanRecurrence);

}  // namespace degree::core
