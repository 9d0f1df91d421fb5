#include "kernels/bin_terms.h"
#include "kernels/cuda/launch_args.h"

// A block sums its terms in shared memory, and then adds each of its sums to the common one. Few bins have several
// copies side by side, so that the lanes of a warp keep out of each other's way. Ones are counted in integers, which
// shared memory adds without a retry; a block must then have fewer than 2^32 terms.

namespace degree::core::cuda {

template <class T, class Sum, class Terms>
__device__ void sumInBlock(const Terms& terms, int copies, double* totals) {
  extern __shared__ __align__(16) double memory[];
  Sum* sums = reinterpret_cast<Sum*>(memory);
  const int bins = int(terms.bins());
  for (int at = threadIdx.x; at < bins * copies; at += kBinThreads) sums[at] = 0;
  __syncthreads();
  for (Index first = Index{blockIdx.x} * kBinTerms * kBinThreads + threadIdx.x; first < terms.count;
       first += Index{gridDim.x} * kBinTerms * kBinThreads) {
    decltype(terms.template read<T>(0)) cells[kBinTerms];
#pragma unroll
    for (int k = 0; k < kBinTerms; ++k)
      cells[k] = terms.template read<T>(lesser(first + k * kBinThreads, terms.count - 1));
#pragma unroll
    for (int k = 0; k < kBinTerms; ++k) {
      if (first + k * kBinThreads >= terms.count) break;
      const BinnedTerm term = terms.template place<T>(first + k * kBinThreads, cells[k]);
      if (term.bin < 0 || term.value == 0) continue;
      atomicAdd(sums + int(term.bin) * copies + (threadIdx.x & (copies - 1)),
                sizeof(Sum) == sizeof(double) ? Sum(term.value) : Sum(1));
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += kBinThreads) {
    double total = 0;
    for (int copy = 0; copy < copies; ++copy) total += sums[bin * copies + ((copy + bin) & (copies - 1))];
    if (total != 0) atomicAdd(totals + bin, total);
  }
}

#define DEGREE_BIN_ENTRY(Terms, T, suffix)                                                                           \
  extern "C" __global__ void __launch_bounds__(kBinThreads, 1)                                                       \
      sumBins##Terms##suffix(const Terms terms, int copies, double* totals) {                                        \
    terms.areOnes() ? sumInBlock<T, unsigned>(terms, copies, totals) : sumInBlock<T, double>(terms, copies, totals); \
  }

DEGREE_BIN_ENTRY(TableTerms, double, F64)
DEGREE_BIN_ENTRY(TableTerms, float, F32)
DEGREE_BIN_ENTRY(GroupTerms, double, F64)
DEGREE_BIN_ENTRY(GroupTerms, float, F32)

}  // namespace degree::core::cuda
