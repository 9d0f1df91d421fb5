#include "kernels/cuda/teams.cuh"

namespace degree::core::cuda {

/// A block moves one tile of 2^kTileShift cells through shared memory. A thin matrix gets a thin tile.
template <class T>
__device__ void transposeTile(DenseView in, T* out, int colShift, unsigned band) {
  extern __shared__ double sharedTile[];
  constexpr int kCount = (1 << kTileShift) / kTransposeThreads;
  T* tile = reinterpret_cast<T*>(sharedTile);
  const int rowShift = kTileShift - colShift;
  const int pitch = (1 << colShift) + 1;
  // Blocks go down a band of tiles, so that they write neighbouring cells.
  const unsigned down = unsigned((in.rows + (1 << rowShift) - 1) >> rowShift);
  const Index top = Index{blockIdx.x / band % down} << rowShift;
  const Index left = Index{blockIdx.x / band / down * band + blockIdx.x % band} << colShift;
  const int height = int(lesser<Index>(in.rows - top, 1 << rowShift));
  const int width = int(lesser<Index>(in.cols - left, 1 << colShift));
  const T* source = static_cast<const T*>(in.data) + top * in.cols + left;
  T cells[kCount];
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    const int at = threadIdx.x + k * kTransposeThreads;
    const int row = at >> colShift;
    const int col = at & ((1 << colShift) - 1);
    cells[k] = row < height && col < width ? source[row * in.cols + col] : T(0);
  }
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    const int at = threadIdx.x + k * kTransposeThreads;
    tile[(at >> colShift) * pitch + (at & ((1 << colShift) - 1))] = cells[k];
  }
  __syncthreads();
  T* target = out + left * in.rows + top;
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    const int at = threadIdx.x + k * kTransposeThreads;
    const int col = at >> rowShift;
    const int row = at & ((1 << rowShift) - 1);
    if (row < height && col < width) target[col * in.rows + row] = tile[row * pitch + col];
  }
}

/// Gives each of a team's lanes the sums of both its rows' values. A team may span several warps.
__device__ void sumAcrossTeam(double (&values)[2], int lanes) {
  __shared__ double warpSums[2][kBlockThreads / 32];
  for (double& value : values) value = foldLanes<Fold<Reduction::Sum>>(value, lesser(lanes, 32));
  if (lanes <= 32) return;
  __syncthreads();
  if (threadIdx.x % 32 == 0) {
    for (int r = 0; r < 2; ++r) warpSums[r][threadIdx.x / 32] = values[r];
  }
  __syncthreads();
  const int firstWarp = threadIdx.x / lanes * (lanes / 32);
  for (int r = 0; r < 2; ++r) {
    values[r] = 0;
    for (int warp = 0; warp < lanes / 32; ++warp) values[r] += warpSums[r][firstWarp + warp];
  }
}

/// t(x) · f(x · v) in one pass: a team holds two rows in registers between the two products.
/// Without the `first` product the weights stand for its result, and without the `second` that result is stored.
template <bool first, bool second, class T>
__device__ void multiplyChain(DenseView x, const T* v, const T* weights, const T* targets, void* out, int lanes) {
  __shared__ T sums[kChainCells][kBlockThreads];
  const int cols = int(x.cols);
  const int teams = kBlockThreads / lanes;
  const int lane = threadIdx.x & (lanes - 1);
  T factors[kChainCells];
  T totals[kChainCells] = {};
#pragma unroll
  for (int k = 0; k < kChainCells; ++k) factors[k] = first && lane + k * lanes < cols ? v[lane + k * lanes] : T(0);

  for (Index top = Index{blockIdx.x} * 2 * teams; top < x.rows; top += Index{gridDim.x} * 2 * teams) {
    T cells[2][kChainCells];
    T scales[2];
    T shifts[2];
    double dots[2];
    const Index firstRow = top + threadIdx.x / lanes;
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const Index row = firstRow + r * teams;
      const T* line = static_cast<const T*>(x.data) + row * cols + lane;
#pragma unroll
      for (int k = 0; k < kChainCells; ++k)
        cells[r][k] = row < x.rows && lane + k * lanes < cols ? __ldg(line + k * lanes) : T(0);
      scales[r] = weights != nullptr && row < x.rows ? weights[row] : T(1);
      shifts[r] = targets != nullptr && row < x.rows ? targets[row] : T(0);
    }
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      T dot = 0;
#pragma unroll
      for (int k = 0; k < kChainCells; ++k) dot = fma(cells[r][k], factors[k], dot);
      dots[r] = dot;
    }
    if constexpr (first) sumAcrossTeam(dots, lanes);
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const Index row = firstRow + r * teams;
      const T inner = row < x.rows ? T(first ? dots[r] : 1) * scales[r] - shifts[r] : T(0);
      if (!second && row < x.rows && lane == 0) static_cast<T*>(out)[row] = inner;
#pragma unroll
      for (int k = 0; k < kChainCells; ++k) totals[k] = fma(inner, cells[r][k], totals[k]);
    }
  }
  if constexpr (second) {
#pragma unroll
    for (int k = 0; k < kChainCells; ++k) sums[k][threadIdx.x] = totals[k];
    __syncthreads();
    for (int col = threadIdx.x; col < cols; col += kBlockThreads) {
      double total = 0;
      for (int team = 0; team < teams; ++team) total += sums[col / lanes][team * lanes + col % lanes];
      static_cast<double*>(out)[Index{blockIdx.x} * cols + col] = total;
    }
  }
}

#define DEGREE_CHAIN_ENTRY(name, first, second, T)                                              \
  extern "C" __global__ void __launch_bounds__(kBlockThreads, 2)                                \
      name(DenseView x, const T* v, const T* weights, const T* targets, void* out, int lanes) { \
    multiplyChain<first, second>(x, v, weights, targets, out, lanes);                           \
  }
#define DEGREE_DENSE_ENTRIES(T, suffix)                                      \
  extern "C" __global__ void __launch_bounds__(kTransposeThreads)            \
      transpose##suffix(DenseView in, T* out, int colShift, unsigned band) { \
    transposeTile(in, out, colShift, band);                                  \
  }                                                                          \
  DEGREE_CHAIN_ENTRY(mmchain##suffix, true, true, T)                         \
  DEGREE_CHAIN_ENTRY(mmchainFirst##suffix, true, false, T)                   \
  DEGREE_CHAIN_ENTRY(mmchainSecond##suffix, false, true, T)
DEGREE_DENSE_ENTRIES(double, F64)
DEGREE_DENSE_ENTRIES(float, F32)

}  // namespace degree::core::cuda
