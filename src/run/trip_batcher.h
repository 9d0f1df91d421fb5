#pragma once

#include "src/plan/blocks.h"
#include "src/run/region_variant.h"

namespace degree::core::ir {

/// Runs several trips of a `for` as one region, where they are independent and then share a pass over a large matrix.
class TripBatcher {
 public:
  TripBatcher(const Graph& graph, int loop);

  /// Called before the trip that counts `next`, with the carried values in place. Returns how many trips it has run.
  int64_t run(const Visit& visit, int64_t next, const Range& range);

  const Variants<RegionVariant>& variants() const { return variants_; }

 private:
  bool mayPay(const Visit& visit) const;
  std::shared_ptr<RegionVariant> specialise(const Visit& visit, int64_t trips) const;
  int64_t chooseBatch(const Visit& visit, int64_t most) const;

  const Node& loop_;
  /// The values from outside that a trip reads; none if a trip is more than formulas.
  std::vector<int> reads_;
  /// The carried values that a trip does more with than to turn them into their next.
  std::vector<int> dependent_;
  /// 0 until it is chosen.
  int64_t batch_ = 0;
  Variants<RegionVariant> variants_;
};

}  // namespace degree::core::ir
