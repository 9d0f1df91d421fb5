#include <cfloat>

#include "kernels/cuda/launch_args.h"
#include "kernels/factor_library.h"

// Factorisations of a matrix that fits in one block's shared memory. Each has the contract of its namesake in
// FactorLibrary.

namespace degree::core::cuda {

extern __shared__ double factorMemory[];

/// A column-major square in shared memory.
template <class T>
struct Square {
  T* cells;
  int n;

  __device__ T& operator()(int row, int col) const { return cells[col * factorPitch(n) + row]; }

  /// Shares out the cells from (first, first) on. A warp takes a column.
  template <class Visit>
  __device__ void forEachFrom(int first, Visit visit) const {
    for (int col = first + threadIdx.x / 32; col < n; col += blockDim.x / 32) {
      for (int row = first + threadIdx.x % 32; row < n; row += 32) visit(row, col);
    }
  }

  __device__ void store(T* to) const {
    forEachFrom(0, [&](int row, int col) { to[col * n + row] = (*this)(row, col); });
  }
};

template <class T>
__device__ Square<T> loadSquare(const T* from, int n, Index pitch) {
  const Square<T> square{reinterpret_cast<T*>(factorMemory), n};
  square.forEachFrom(0, [&](int row, int col) { square(row, col) = from[col * pitch + row]; });
  __syncthreads();
  return square;
}

/// The first row from `k` on with that column's greatest magnitude, where NaN beats all. By a whole warp.
template <class T>
__device__ int findPivot(Square<T> a, int k) {
  unsigned long long best = 0;
  int pivot = k;
  for (int row = k + threadIdx.x; row < a.n; row += 32) {
    const auto bits = static_cast<unsigned long long>(__double_as_longlong(a(row, k))) << 1;
    if (bits > best) best = bits, pivot = row;
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    const unsigned long long bits = __shfl_xor_sync(0xFFFFFFFFU, best, distance);
    const int row = __shfl_xor_sync(0xFFFFFFFFU, pivot, distance);
    if (bits > best || (bits == best && row < pivot)) best = bits, pivot = row;
  }
  return pivot;
}

template <class T>
__device__ void factorLu(T* cells, int n, int* swaps) {
  const Square<T> a = loadSquare(cells, n, n);
  for (int k = 0; k < n; ++k) {
    if (threadIdx.x < 32) {
      const int other = findPivot(a, k);
      const T pivot = a(other, k);
      if (threadIdx.x == 0) swaps[k] = other + 1;
      __syncwarp();
      for (int col = threadIdx.x; col < n; col += 32) {
        const T upper = a(k, col);
        a(k, col) = a(other, col);
        a(other, col) = upper;
      }
      __syncwarp();
      for (int row = k + 1 + threadIdx.x; row < n && pivot != 0; row += 32) a(row, k) /= pivot;
    }
    __syncthreads();
    a.forEachFrom(k + 1, [&](int row, int col) { a(row, col) = fma(-a(row, k), a(k, col), a(row, col)); });
    __syncthreads();
  }
  a.store(cells);
}

template <class T>
__device__ void cholesky(T* cells, int n, int* status) {
  const Square<T> a = loadSquare(cells, n, n);
  int k = 0;
  for (; k < n && a(k, k) > 0; ++k) {
    const T root = sqrt(a(k, k));
    __syncthreads();
    for (int row = k + threadIdx.x; row < n; row += blockDim.x) a(row, k) = row == k ? root : a(row, k) / root;
    __syncthreads();
    a.forEachFrom(k + 1, [&](int row, int col) {
      if (row >= col) a(row, col) = fma(-a(row, k), a(col, k), a(row, col));
    });
    __syncthreads();
  }
  if (threadIdx.x == 0) *status = k < n ? k + 1 : 0;
  a.store(cells);
}

/// A warp takes a right-hand side, and keeps it in registers.
template <class T>
__device__ void solveTriangular(TriangularFactor factor, bool transposed, T* sides, Index count) {
  constexpr int kHeld = kLargestSmallFactor / 32;
  const int n = int(factor.n);
  const Square<T> a = loadSquare(static_cast<const T*>(factor.cells), n, factor.pitch);
  const Index side = Index{blockIdx.x} * (blockDim.x / 32) + threadIdx.x / 32;
  if (side >= count) return;
  // Counted in the order in which the unknowns are found, the triangle is a lower one.
  const bool descends = (factor.part == Triangle::Upper) == transposed;
  const auto place = [&](int at) { return descends ? at : n - 1 - at; };
  const auto cell = [&](int row, int col) {
    return transposed ? a(place(col), place(row)) : a(place(row), place(col));
  };
  const int lane = threadIdx.x % 32;
  T x[kHeld];
#pragma unroll
  for (int k = 0; k < kHeld; ++k) x[k] = 32 * k + lane < n ? sides[side * n + place(32 * k + lane)] : T(0);
#pragma unroll
  for (int group = 0; group < kHeld; ++group) {
    for (int col = 32 * group; col < lesser(n, 32 * group + 32); ++col) {
      T known = __shfl_sync(0xFFFFFFFFU, x[group], col % 32);
      if (factor.part != Triangle::UnitLower) known /= cell(col, col);
      if (lane == 0) sides[side * n + place(col)] = known;
#pragma unroll
      for (int k = group; k < kHeld; ++k) {
        if (const int row = 32 * k + lane; row > col && row < n) x[k] = fma(-cell(row, col), known, x[k]);
      }
    }
  }
}

/// Of the rows, or columns, p and q.
struct Rotation {
  int p;
  int q;
  double cosine = 1;
  double sine = 0;

  __device__ void turn(double& atP, double& atQ) const {
    const double old = atP;
    atP = fma(cosine, old, -sine * atQ);
    atQ = fma(sine, old, cosine * atQ);
  }
};

/// The rotation that clears one cell, unless that is negligible. As in a tournament, every row meets every other in one
/// of the rounds.
__device__ Rotation chooseRotation(Square<double> a, int round, int pair, double noise) {
  const int last = a.n - 1;
  Rotation rotation{(round + pair) % last, pair == 0 ? last : (round + last - pair) % last};
  const double first = a(rotation.p, rotation.p);
  const double second = a(rotation.q, rotation.q);
  const double between = a(rotation.p, rotation.q);
  if (fabs(between) <= greater(DBL_EPSILON * lesser(fabs(first), fabs(second)), noise)) return rotation;
  const double cotangent = (second / 2 - first / 2) / between;
  const double tangent = copysign(1.0, cotangent) / (fabs(cotangent) + sqrt(fma(cotangent, cotangent, 1.0)));
  rotation.cosine = rsqrt(fma(tangent, tangent, 1.0));
  rotation.sine = tangent * rotation.cosine;
  return rotation;
}

/// Both sides of the matrix, in blocks of 2 x 2, and the columns of the vectors.
__device__ void applyRotations(const Rotation* rotations, Square<double> a, Square<double> vectors) {
  const int pairs = a.n / 2;
  for (int at = threadIdx.x; at < pairs * pairs; at += blockDim.x) {
    const Rotation rows = rotations[at % pairs];
    const Rotation cols = rotations[at / pairs];
    double block[2][2] = {{a(rows.p, cols.p), a(rows.p, cols.q)}, {a(rows.q, cols.p), a(rows.q, cols.q)}};
    for (int k = 0; k < 2; ++k) cols.turn(block[k][0], block[k][1]);
    for (int k = 0; k < 2; ++k) rows.turn(block[0][k], block[1][k]);
    if (rows.p == cols.p && rows.sine != 0) block[0][1] = block[1][0] = 0;
    for (int k = 0; k < 4; ++k) a(k < 2 ? rows.p : rows.q, k % 2 == 0 ? cols.p : cols.q) = block[k / 2][k % 2];
    for (int row = at % pairs; row < a.n; row += pairs) cols.turn(vectors(row, cols.p), vectors(row, cols.q));
  }
}

/// By Jacobi's method, in double. An odd matrix gets a row and a column of zeros, which no rotation touches.
template <class T>
__device__ void eigenSymmetric(T* cells, int n, T* values, int* status) {
  constexpr int kMostSweeps = 100;
  const int even = n + n % 2;
  const Square<double> a{factorMemory, even};
  const Square<double> vectors{factorMemory + even * factorPitch(even), even};
  auto* rotations = reinterpret_cast<Rotation*>(vectors.cells + even * factorPitch(even));
  __shared__ unsigned long long greatestBits;
  if (threadIdx.x == 0) greatestBits = 0;
  __syncthreads();
  double greatest = 0;
  a.forEachFrom(0, [&](int row, int col) {
    a(row, col) = row < n && col < n ? double(cells[lesser(row, col) * n + greater(row, col)]) : 0;
    vectors(row, col) = row == col ? 1 : 0;
    greatest = greater(greatest, fabs(a(row, col)));
  });
  atomicMax(&greatestBits, __double_as_longlong(greatest));
  __syncthreads();
  const double noise = __longlong_as_double(greatestBits) * (DBL_EPSILON / 1024);

  bool hasTurned = true;
  for (int sweep = 0; sweep < kMostSweeps && hasTurned; ++sweep) {
    hasTurned = false;
    for (int round = 0; round < even - 1; ++round) {
      const bool chooses = threadIdx.x < even / 2;
      if (chooses) rotations[threadIdx.x] = chooseRotation(a, round, threadIdx.x, noise);
      if (!__syncthreads_or(chooses && rotations[threadIdx.x].sine != 0)) continue;
      hasTurned = true;
      applyRotations(rotations, a, vectors);
      __syncthreads();
    }
  }

  if (threadIdx.x == 0) *status = int(hasTurned);
  for (int col = threadIdx.x / 32; col < n; col += blockDim.x / 32) {
    int rank = 0;
    for (int other = 0; other < n; ++other)
      rank += int(a(other, other) < a(col, col) || (a(other, other) == a(col, col) && other < col));
    if (threadIdx.x % 32 == 0) values[rank] = T(a(col, col));
    for (int row = threadIdx.x % 32; row < n; row += 32) cells[rank * n + row] = T(vectors(row, col));
  }
}

#define DEGREE_FACTOR_ENTRY extern "C" __global__ void __launch_bounds__(kFactorThreads)
#define DEGREE_FACTOR_ENTRIES(T, suffix)                                                                         \
  DEGREE_FACTOR_ENTRY factorLu##suffix(T* cells, int n, int* swaps) { factorLu(cells, n, swaps); }               \
  DEGREE_FACTOR_ENTRY cholesky##suffix(T* cells, int n, int* status) { cholesky(cells, n, status); }             \
  DEGREE_FACTOR_ENTRY solveTriangular##suffix(TriangularFactor factor, bool transposed, T* sides, Index count) { \
    solveTriangular(factor, transposed, sides, count);                                                           \
  }                                                                                                              \
  DEGREE_FACTOR_ENTRY eigenSymmetric##suffix(T* cells, int n, T* values, int* status) {                          \
    eigenSymmetric(cells, n, values, status);                                                                    \
  }

DEGREE_FACTOR_ENTRIES(double, F64)
DEGREE_FACTOR_ENTRIES(float, F32)

}  // namespace degree::core::cuda
