#pragma once

#include "kernels/bin_terms.h"

// Kernels whose items add into places that their data picks. On a GPU the order of those additions varies.

namespace degree::core {

template <class T>
DEGREE_HD void addAtomically(T* total, T term) {
#ifdef __CUDA_ARCH__
  atomicAdd(total, term);
#else
  T seen;
  __atomic_load(total, &seen, __ATOMIC_RELAXED);
  for (T sum = seen + term; !__atomic_compare_exchange(total, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
    sum = seen + term;
#endif
}

/// Several copies of a table of sums, which keep items out of each other's way.
struct Bins {
  double* sums;
  Index cells;
  Index copies;
};

struct ClearBins {
  Bins bins;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    bins.sums[at] = 0;
  }
};
DEGREE_PORTABLE_KERNEL(ClearBins);

/// Item: `length` terms. On the CPU, each item needs a copy of the bins to itself.
template <class Terms>
struct AddToBins {
  Terms terms;
  Index length;
  Bins bins;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team team) const {
    double* sums = bins.sums + (item * team.size() + team.lane()) % bins.copies * bins.cells;
    const Index end = lesser((item + 1) * length, terms.count);
    for (Index at = item * length + team.lane(); at < end; at += team.size()) {
      const BinnedTerm term = terms.template place<T>(at, terms.template read<T>(at));
      if (term.bin < 0) continue;
#ifdef __CUDA_ARCH__
      if (term.value != 0) addAtomically(sums + term.bin, term.value);
#else
      sums[term.bin] += term.value;
#endif
    }
  }
};
using AddToTable = AddToBins<TableTerms>;
using AddToGroups = AddToBins<GroupTerms>;
DEGREE_PORTABLE_KERNEL(AddToTable);
DEGREE_PORTABLE_KERNEL(AddToGroups);

/// Item: an observation. Lists it under its cell's key or, if it has no place, under the key past the last cell.
struct ListObservations {
  TableTerms terms;
  uint64_t* keys;
  void* values;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team /*team*/) const {
    const BinnedTerm term = terms.place<T>(at, terms.read<T>(at));
    keys[at] = term.bin >= 0 ? term.bin : terms.bins();
    static_cast<T*>(values)[at] = static_cast<T>(term.value);
  }
};
DEGREE_PORTABLE_KERNEL(ListObservations);

/// Item: a cell of the table, whose copies it sums.
struct SumBins {
  Bins bins;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team team) const {
    double total = 0;
    for (Index copy = team.lane(); copy < bins.copies; copy += team.size()) total += bins.sums[copy * bins.cells + at];
    total = team.sum(total);
    if (team.lane() == 0) static_cast<T*>(out)[at] = static_cast<T>(total);
  }
};
DEGREE_PORTABLE_KERNEL(SumBins);

/// Item: a stored cell of a. Adds its multiple of a row of b to the dense product.
struct ScatterSparseProduct {
  CsrView a;
  CsrView b;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index at, Team team) const {
    T* cells = static_cast<T*>(out) + (lowerBound(a.rowPointers, 0, a.rows + 1, at + 1) - 1) * b.cols;
    const T scale = static_cast<const T*>(a.values)[at];
    const Index inner = a.columns[at];
    for (Index k = b.rowPointers[inner] + team.lane(); k < b.rowPointers[inner + 1]; k += team.size())
      addAtomically(cells + b.columns[k], scale * static_cast<const T*>(b.values)[k]);
  }
};
DEGREE_PORTABLE_KERNEL(ScatterSparseProduct);

}  // namespace degree::core
