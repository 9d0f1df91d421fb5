#include <cub/block/block_scan.cuh>

#include "kernels/cuda/launch_args.h"
#include "kernels/digit_counts.h"

namespace degree::core::cuda {

/// The block that is the last to have added its counts does this, which spares a launch.
__device__ void chooseDigits(const DigitCounts& pass) {
  static_assert(DigitCounts::kDigits == 2 * kSelectThreads);
  using Scan = cub::BlockScan<Index, kSelectThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage[DigitCounts::kSearches];
  for (int search = 0; search < DigitCounts::kSearches; ++search) {
    const int digit = 2 * threadIdx.x;
    const volatile Index* own = pass.binsOf(search) + digit;
    const Index first = own[0];
    const Index second = own[1];
    Index below = 0;
    Scan(storage[search]).ExclusiveSum(first + second, below);
    pass.offer(search, digit, below, first);
    pass.offer(search, digit + 1, below + first, second);
  }
}

/// A block counts in shared memory, and must have fewer than 2^32 cells.
template <class T>
__device__ void countDigits(const DigitCounts& pass) {
  __shared__ unsigned bins[DigitCounts::kBins];
  for (int bin = threadIdx.x; bin < DigitCounts::kBins; bin += kSelectThreads) bins[bin] = 0;
  const uint64_t firstKey = pass.searches[0].key;
  const uint64_t secondKey = pass.searches[1].key;
  __syncthreads();
  for (Index first = Index{blockIdx.x} * kSelectCells * kSelectThreads + threadIdx.x; first < pass.count;
       first += Index{gridDim.x} * kSelectCells * kSelectThreads) {
    T cells[kSelectCells];
#pragma unroll
    for (int k = 0; k < kSelectCells; ++k)
      cells[k] = static_cast<const T*>(pass.cells)[lesser(first + k * kSelectThreads, pass.count - 1)];
#pragma unroll
    for (int k = 0; k < kSelectCells; ++k) {
      const int bin = pass.binOf(cells[k], firstKey, secondKey);
      if (bin >= 0 && first + k * kSelectThreads < pass.count) atomicAdd(bins + bin, 1U);
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < DigitCounts::kBins; bin += kSelectThreads) {
    if (bins[bin] != 0) atomicAdd(reinterpret_cast<unsigned long long*>(pass.bins + bin), bins[bin]);
  }
  __threadfence();
  __syncthreads();
  auto* finished = reinterpret_cast<unsigned long long*>(pass.bins + DigitCounts::kBins);
  if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(finished, 1) == gridDim.x - 1)) return;
  __threadfence();
  chooseDigits(pass);
}

extern "C" __global__ void __launch_bounds__(kSelectThreads) countDigitsF64(DigitCounts pass) {
  countDigits<double>(pass);
}
extern "C" __global__ void __launch_bounds__(kSelectThreads) countDigitsF32(DigitCounts pass) {
  countDigits<float>(pass);
}

}  // namespace degree::core::cuda
