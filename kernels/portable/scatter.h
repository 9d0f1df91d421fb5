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
    T* cells = static_cast<T*>(out) + a.rowOf(at) * b.cols;
    const T scale = static_cast<const T*>(a.values)[at];
    const Index inner = a.columns[at];
    for (Index k = b.rowPointers[inner] + team.lane(); k < b.rowPointers[inner + 1]; k += team.size())
      addAtomically(cells + b.columns[k], scale * static_cast<const T*>(b.values)[k]);
  }
};
DEGREE_PORTABLE_KERNEL(ScatterSparseProduct);

/// Adds a · b or t(a) · b to a dense matrix. Item: a run of a's stored cells, so that uneven rows do no harm. The
/// lanes share b's columns.
struct ScatterDenseProduct {
  static constexpr Index kRun = 32;

  CsrView a;
  bool transposed;
  DenseView b;
  void* out;

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team team) const {
    const Index end = (item + 1) * kRun < a.nnz ? (item + 1) * kRun : a.nnz;
    for (Index begin = item * kRun, row = -1; begin < end;) {
      const bool isNext = row >= 0 && a.rowPointers[row + 2] > begin;
      row = isNext ? row + 1 : a.rowOf(begin, row + 1);
      const Index rowEnd = a.rowPointers[row + 1] < end ? a.rowPointers[row + 1] : end;
      for (Index col = team.lane(); col < b.cols; col += team.size()) addTerms<T>(row, begin, rowEnd, col);
      begin = rowEnd;
    }
  }

  template <class T>
  DEGREE_HD void addTerms(Index row, Index begin, Index end, Index col) const {
    const T* values = static_cast<const T*>(a.values);
    const T* factors = static_cast<const T*>(b.data) + col;
    T* sums = static_cast<T*>(out) + col;
    if (transposed) {
      for (Index at = begin; at < end; ++at)
        addAtomically(sums + a.columns[at] * b.cols, values[at] * factors[row * b.cols]);
      return;
    }
    double total = 0;
    for (Index at = begin; at < end; ++at) total += values[at] * factors[a.columns[at] * b.cols];
    addAtomically(sums + row * b.cols, T(total));
  }
};
DEGREE_PORTABLE_KERNEL(ScatterDenseProduct);

}  // namespace degree::core
