#pragma once

#include "kernels/digit_counts.h"
#include "kernels/portable/quantiles.h"

// The small steps around the passes that select a quantile's two neighbouring values from unsorted cells.

namespace degree::core {

struct QuantileRequest {
  CellOperand probability;
  Index count;
  FaultSink fault;

  DEGREE_HD Index rank() const { return rankOfProbability<double>(probability.at<double>(0, 0, 0), count, fault); }
};

/// Item: a bin of any pass.
struct StartSearches {
  QuantileRequest request;
  RankSearch* searches;
  Index* bins;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    bins[at] = 0;
    if (at < DigitCounts::kSearches) searches[at] = {0, greater<Index>(lesser(request.rank() + at, request.count), 1)};
  }
};
DEGREE_PORTABLE_KERNEL(StartSearches);

struct FinishSearches {
  QuantileRequest request;
  const RankSearch* searches;
  CellOperand nonZeros;
  double* out;

  template <class T, class Team>
  DEGREE_HD void run(Index /*item*/, Team /*team*/) const {
    const double value = cellOfKey<T>(searches[0].key);
    const bool halfway = goesHalfway(request.rank(), request.count, Index(nonZeros.at<double>(0, 0, 0)));
    *out = halfway ? (value + cellOfKey<T>(searches[1].key)) / 2 : value;
  }
};
DEGREE_PORTABLE_KERNEL(FinishSearches);

}  // namespace degree::core
