#pragma once

#include "kernels/portable/ordering.h"

namespace degree::core {

/// A search for the cell of some rank, which finds the digits of its sort key from the highest down.
struct RankSearch {
  /// The digits so far.
  uint64_t key;
  /// From 1, among the cells that have those digits.
  Index rank;
};

/// One pass of a radix selection. It counts how often each digit comes next in the cells that two searches still have,
/// and so finds their next digits.
struct DigitCounts {
  static constexpr int kBits = 11;
  static constexpr int kDigits = 1 << kBits;
  static constexpr int kSearches = 2;
  static constexpr int kBins = kSearches * kDigits;
  /// A spare counter follows the bins.
  static constexpr int kCounters = kBins + 1;

  const void* cells;
  Index count;
  /// The bits of the digits so far, and the lowest of this one.
  uint64_t known;
  int shift;
  /// The results go behind them.
  RankSearch* searches;
  /// They start at zero. Searches with the same key share the first's.
  Index* bins;

  DEGREE_HD Index* binsOf(int search) const { return bins + (searches[search].key == searches[0].key ? 0 : kDigits); }

  /// Continues the search with the digit, if its rank is among the `own` cells that follow `below` others.
  DEGREE_HD void offer(int search, int digit, Index below, Index own) const {
    const RankSearch sought = searches[search];
    if (sought.rank > below && sought.rank <= below + own)
      searches[kSearches + search] = {sought.key | uint64_t(digit) << shift, sought.rank - below};
  }

  /// -1 for a cell that neither search has.
  template <class T>
  DEGREE_HD int binOf(T cell, uint64_t firstKey, uint64_t secondKey) const {
    const uint64_t key = sortKeyOf(cell);
    const int digit = int(key >> shift) & (kDigits - 1);
    if ((key & known) == firstKey) return digit;
    return (key & known) == secondKey ? kDigits + digit : -1;
  }
};

}  // namespace degree::core
