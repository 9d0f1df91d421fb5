#pragma once

#include "kernels/cuda/tensor_cores.cuh"
#include "kernels/reductions.h"

// What generated kernels are built from. NVRTC compiles it; the build only embeds it.

#define DEGREE_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

namespace degree::core::cuda {

constexpr unsigned kWholeWarp = 0xFFFFFFFF;

union Word {
  Index index;
  double number;
  void* pointer;
};

template <int count>
struct Words {
  Word at[count];
};

/// A scalar takes two words: its address on the device or null, and else its value.
__device__ __forceinline__ double scalarAt(const Word* w) {
  return w[0].pointer != nullptr ? *static_cast<const double*>(w[0].pointer) : w[1].number;
}

/// A generated matrix takes three words: its blocks' seeds, and its Generation's offset and scale.
template <class T>
__device__ __forceinline__ T generatedCell(const Word* w, double rowOrDraw) {
  return T(w[1].number + w[2].number * rowOrDraw);
}

/// By the whole block.
template <class T>
__device__ __forceinline__ void copyCells(void* to, const void* from, int count) {
#pragma unroll 4
  for (int at = threadIdx.x; at < count; at += blockDim.x) static_cast<T*>(to)[at] = static_cast<const T*>(from)[at];
}

/// a / b. A zero dividend would send the whole warp down the division's slow path, and masks are mostly zeros.
template <class T>
__device__ __forceinline__ T divide(T a, T b) {
  const bool vanishes = a == 0 && fabs(b) > 0;
  T dividend = vanishes ? T(1) : a;
  // Keeps the compiler from seeing that `a` would do as well.
  if constexpr (sizeof(T) == sizeof(float)) {
    asm("" : "+f"(dividend));
  } else {
    asm("" : "+d"(dividend));
  }
  const T quotient = dividend / b;
  return vanishes ? a * copysign(T(1), b) : quotient;
}

/// Several cells over one divisor. One correction of the product with its inverse rounds as the division does, as long
/// as nothing overflows or underflows (Brisebarre, Muller and Raina, 2004).
template <int count>
__device__ __forceinline__ void divideAll(double (&quotients)[count], const double (&dividends)[count],
                                          double divisor) {
  // From 2^-400 to 2^400.
  const auto isModerate = [](double x) { return unsigned(__double2hiint(x) << 1) - (623U << 21) < 800U << 21; };
  bool isSafe = isModerate(divisor);
  const double inverse = 1 / divisor;
  DEGREE_EACH(k, count) {
    const double guess = dividends[k] * inverse;
    const bool isZero = __double_as_longlong(dividends[k]) << 1 == 0;
    quotients[k] = isZero ? guess : fma(fma(-divisor, guess, dividends[k]), inverse, guess);
    isSafe &= isZero | isModerate(dividends[k]);
  }
  if (isSafe) return;
  DEGREE_EACH(k, count) quotients[k] = divide(dividends[k], divisor);
}

/// The sum, least or greatest of a few floats. Widening them would take turns from the tensor cores. From sm_80 on.
template <Reduction fold>
struct FloatReducer {
  __device__ static float identity() { return float(Fold<fold>::identity()); }
  __device__ static float term(float x, double /*centre*/, Index /*position*/) { return x; }
  __device__ static float combine(float a, float b) {
    float result = a + b;
    if constexpr (fold == Reduction::Min) asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    if constexpr (fold == Reduction::Max) asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
  }
};

template <class F>
using Total = decltype(F::identity());

/// Folds over the lanes whose numbers differ in the bits from `least` up to, but not including, `bound`.
template <class F, int least, int bound>
__device__ __forceinline__ Total<F> foldInWarp(Total<F> value) {
#pragma unroll
  for (int distance = least; distance < bound; distance *= 2)
    value = F::combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
  return value;
}

/// Gives each of a team's lanes the fold of all. The whole block takes part.
template <class F, int lanes>
__device__ __forceinline__ Total<F> foldTeam(Total<F> value) {
  value = foldInWarp<F, 1, (lanes < 32 ? lanes : 32)>(value);
  if constexpr (lanes > 32) {
    __shared__ double warps[32];
    __syncthreads();
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = F::identity();
    DEGREE_EACH(warp, lanes / 32) value = F::combine(value, warps[threadIdx.x / lanes * (lanes / 32) + warp]);
  }
  return value;
}

/// Gives a team's jth lane the sum of all its lanes' values[j]. Their count is a power of two, at most `lanes` and 32.
template <int lanes, int count>
__device__ __forceinline__ double sumTeam(double (&values)[count]) {
  using Sum = Fold<Reduction::Sum>;
  // Two lanes swap half of what each still holds.
#pragma unroll
  for (int distance = 1; distance < count; distance *= 2) {
    const bool upper = threadIdx.x & distance;
    DEGREE_EACH(j, count / 2) if (j < count / 2 / distance) {
      const double given = __shfl_xor_sync(kWholeWarp, upper ? values[2 * j] : values[2 * j + 1], distance);
      values[j] = (upper ? values[2 * j + 1] : values[2 * j]) + given;
    }
  }
  double total = foldInWarp<Sum, count, (lanes < 32 ? lanes : 32)>(values[0]);
  if constexpr (lanes > 32) {
    __shared__ double warps[16][count];
    __syncthreads();
    if (threadIdx.x % 32 < count) warps[threadIdx.x / 32][threadIdx.x % 32] = total;
    __syncthreads();
    total = 0;
    DEGREE_EACH(warp, lanes / 32) total += warps[threadIdx.x / lanes * (lanes / 32) + warp][threadIdx.x % count];
  }
  return total;
}

/// Gives each of a team's lanes the values of its first `count` lanes. The whole block takes part.
template <int lanes, int count, class T>
__device__ __forceinline__ void shareRow(T value, T (&row)[count]) {
  if constexpr (lanes <= 32) {
    DEGREE_EACH(j, count) row[j] = __shfl_sync(kWholeWarp, value, j, lanes);
  } else {
    __shared__ T rows[8][count];
    __syncthreads();
    if (threadIdx.x % lanes < count) rows[threadIdx.x / lanes][threadIdx.x % lanes] = value;
    __syncthreads();
    DEGREE_EACH(j, count) row[j] = rows[threadIdx.x / lanes][j];
  }
}

/// Folds the teams' totals of each column, and stores those below `count`. A lane's kth total is that of `local(k)`.
template <class F, int lanes, int threads, int cells, class Local>
__device__ __forceinline__ void storeColumnTotals(const double (&totals)[cells], Local local, double* shared,
                                                  double* out, Index count, int stride = 1) {
  constexpr bool kInWarp = lanes < 32 && (lanes & (lanes - 1)) == 0;
  constexpr int kSlots = threads / (kInWarp ? 32 : lanes);
  const int slot = threadIdx.x / (kInWarp ? 32 : lanes);
  if constexpr (lanes == threads) {
    DEGREE_EACH(k, cells) if (local(k) < count) out[local(k) * stride] = totals[k];
    return;
  }
  __syncthreads();
  DEGREE_EACH(k, cells) {
    const double total = kInWarp ? foldInWarp<F, lanes, 32>(totals[k]) : totals[k];
    if (kInWarp ? threadIdx.x % 32 < lanes : slot < kSlots) shared[slot * lanes * cells + local(k)] = total;
  }
  __syncthreads();
  for (int col = threadIdx.x; col < lanes * cells && col < count; col += threads) {
    double total = F::identity();
#pragma unroll 8
    for (int other = 0; other < kSlots; ++other) total = F::combine(total, shared[other * lanes * cells + col]);
    out[col * stride] = total;
  }
}

/// Folds partial totals, laid out as [part][cell], with the whole grid. `skew` gives other sinks' work to other warps.
template <class F, class Out, Index cells, int kLanes>
__device__ __forceinline__ void finishSink(const double* partials, Index parts, void* out, unsigned skew) {
  const unsigned warps = gridDim.x * blockDim.x / 32;
  const unsigned warp = threadIdx.x / 32 * gridDim.x + blockIdx.x;
  for (Index first = Index((warp + warps - skew % warps) % warps) * (32 / kLanes); first < cells;
       first += warps * (32 / kLanes)) {
    const Index cell = first + threadIdx.x % 32 / kLanes;
    double total = F::identity();
    for (Index part = threadIdx.x % kLanes; cell < cells && part < parts; part += 16 * kLanes) {
      double terms[16];
      DEGREE_EACH(k, 16)
      terms[k] = part + k * kLanes < parts ? partials[(part + k * kLanes) * cells + cell] : F::identity();
      DEGREE_EACH(k, 16) total = F::combine(total, terms[k]);
    }
    total = foldInWarp<F, 1, kLanes>(total);
    if (cell < cells && threadIdx.x % kLanes == 0) static_cast<Out*>(out)[cell] = Out(total);
  }
}

/// A lane's share of one row of a sparse matrix. The first entries stay in registers for every use.
template <class T, class Column, int lanes, int held>
struct SparseRow {
  const T* values;
  const Column* columns;
  Index first;
  int length;
  T value[held];
  int column[held];

  __device__ __forceinline__ void locate(const Word* w, Index row, bool live) {
    const Column* starts = static_cast<const Column*>(w[1].pointer);
    values = static_cast<const T*>(w[0].pointer);
    columns = static_cast<const Column*>(w[2].pointer);
    first = (live ? starts[row] : 0) + threadIdx.x % lanes;
    length = int((live ? starts[row + 1] : 0) - first);
  }
  /// The loads stream, which leaves the caches to what the columns point at.
  __device__ __forceinline__ void load() {
    DEGREE_EACH(k, held) {
      column[k] = k * lanes < length ? int(__ldcs(columns + first + k * lanes)) : 0;
      value[k] = k * lanes < length ? __ldcs(values + first + k * lanes) : T(0);
    }
  }
  /// The lane's share of the reduction of the row times a vector, with a zero if the row does not store all `cols`
  /// cells.
  template <class F>
  __device__ __forceinline__ double fold(const T* vector, Index cols) const {
    T factors[held];
    DEGREE_EACH(k, held) factors[k] = k * lanes < length ? vector[column[k]] : T(0);
    double total = F::identity();
    if (threadIdx.x % lanes == 0 && length < cols) total = F::combine(total, F::term(0, 0, 0));
    DEGREE_EACH(k, held) if (k * lanes < length) total = F::combine(total, F::term(value[k] * factors[k], 0, 0));
#pragma unroll 4
    for (int at = held * lanes; at < length; at += lanes)
      total = F::combine(total, F::term(values[first + at] * vector[columns[first + at]], 0, 0));
    return total;
  }

  /// The lane's cells of the row times a matrix that loadSide has laid out. The whole warp takes part.
  template <int cells>
  __device__ __forceinline__ void times(const double* side, T (&out)[cells]) const {
    const int lane = threadIdx.x % lanes;
    double totals[cells] = {};
    const auto add = [&](double scale, int col) {
      const auto* own =
          static_cast<const double*>(__builtin_assume_aligned(side + (col * lanes + lane) * cells, 8 * cells));
      DEGREE_EACH(k, cells) totals[k] = fma(scale, own[k], totals[k]);
    };
    DEGREE_EACH(k, held) {
#pragma unroll
      for (int from = 0; from < lanes; ++from) {
        const bool isStored = k * lanes + from < length + lane;
        if (from % 4 == 0 && !__any_sync(kWholeWarp, isStored)) break;
        const T scale = __shfl_sync(kWholeWarp, value[k], from, lanes);
        const int col = __shfl_sync(kWholeWarp, column[k], from, lanes);
        if (isStored) add(scale, col);
      }
    }
    for (int at = held * lanes - lane; at < length; ++at) add(values[first + at], int(columns[first + at]));
    DEGREE_EACH(k, cells) out[k] = T(totals[k]);
  }

  __device__ __forceinline__ void scatter(T scale, double* sums) const {
    DEGREE_EACH(k, held) {
      if (k * lanes < length) atomicAdd(sums + column[k], double(value[k] * scale));
    }
    for (int at = held * lanes; at < length; at += lanes)
      atomicAdd(sums + columns[first + at], double(values[first + at] * scale));
  }
};

/// By the whole block. Lays out a rows x width matrix so that each lane's cells of a row are neighbours.
template <int rows, int width, bool transposed, int lanes, int cells, class T>
__device__ __forceinline__ void loadSide(double* shared, const T* side) {
  for (int at = threadIdx.x; at < rows * lanes * cells; at += blockDim.x) {
    const int row = at / (lanes * cells);
    const int col = at % cells * lanes + at / cells % lanes;
    shared[at] = col < width ? side[transposed ? col * rows + row : row * width + col] : 1;
  }
}

// Thin products. A warp keeps 8 · groups rows of each operand in shared memory, padded with zeros. Cells of single
// precision widen as they are read.

/// Both a fragment and its transpose can then be read without bank conflicts.
__device__ constexpr int pitchOf(int width) { return (width + 15) / 16 * 16 + 4; }

template <int width, int rows, class T>
__device__ __forceinline__ void startTile(T* tile, const T* matrix, Index top, Index bottom) {
  constexpr int kAtOnce = 16 / sizeof(T);
  const int present = int(lesser<Index>(bottom - top, rows)) * width;
  const T* source = matrix + top * width;
  constexpr int kCopies = (rows * width + 32 * kAtOnce - 1) / (32 * kAtOnce);
  const bool aligned = width % kAtOnce == 0 && reinterpret_cast<size_t>(matrix) % 16 == 0;
  // A small tile is bound by instructions, so a whole one goes without the checks. A large one gains nothing.
  if (kCopies <= 16 && aligned && present == rows * width) {
    DEGREE_EACH(k, kCopies) {
      const unsigned at = (k * 32 + threadIdx.x % 32) * kAtOnce;
      if (at < rows * width) startCopy<kAtOnce>(tile + at + at / width * (pitchOf(width) - width), source + at, true);
    }
  } else if (kCopies > 16 && aligned) {
#pragma unroll 8
    for (int at = threadIdx.x % 32 * kAtOnce; at < rows * width; at += 32 * kAtOnce) {
      startCopy<kAtOnce>(tile + at / width * pitchOf(width) + at % width, at < present ? source + at : matrix,
                         at < present);
    }
  } else {
#pragma unroll 4
    for (int at = threadIdx.x % 32; at < rows * width; at += 32) {
      startCopy<1>(tile + at / width * pitchOf(width) + at % width, at < present ? source + at : matrix, at < present);
    }
  }
}

/// Like startTile, for the `slab` columns from `left` on. It leaves those past the matrix alone.
template <int width, int slab, int rows, class T>
__device__ __forceinline__ void startSlab(T* tile, const T* matrix, int left, Index top, Index bottom) {
  const auto copy = [&]<int atOnce>() {
    const T* source = matrix + top * width + left;
    const int present = int(lesser<Index>(bottom - top, rows));
    // Each quarter of the warp takes a row.
    DEGREE_EACH(group, rows / 4) {
      const int row = 4 * group + threadIdx.x % 32 / 8;
      const T* line = row < present ? source + row * width : matrix + left;
      DEGREE_EACH(k, (slab + 8 * atOnce - 1) / (8 * atOnce)) {
        const int col = (8 * k + threadIdx.x % 8) * atOnce;
        if (col < slab && col < width - left)
          startCopy<atOnce>(tile + row * pitchOf(slab) + col, line + col, row < present);
      }
    }
  };
  constexpr int kAtOnce = 16 / sizeof(T);
  if (width % kAtOnce == 0 && reinterpret_cast<size_t>(matrix) % 16 == 0) {
    copy.template operator()<kAtOnce>();
  } else {
    copy.template operator()<1>();
  }
}

/// Waits for the warps of a crew alone, so that one crew can multiply while another does its cell-wise steps.
template <int slabs>
__device__ __forceinline__ void syncCrew() {
  if constexpr (slabs == 1) {
    __syncwarp();
  } else {
    asm volatile("bar.sync %0, %1;" ::"r"(1 + threadIdx.x / (32 * slabs)), "n"(32 * slabs) : "memory");
  }
}

/// Sums the products of a crew's `used` slabs, and deals the rows out to its teams.
template <int slabs, int used, int width, int groups, int held, int cells, class T>
__device__ __forceinline__ void sumSlabs(const double (&own)[groups][held], double* exchange, T (&out)[groups][cells]) {
  constexpr int kLanes = 4 * slabs;
  const int slab = threadIdx.x / 32 % slabs;
  double* crew = exchange + threadIdx.x / 32 / slabs * used * groups * 32 * held;
  const auto row = [&](int of, int r, int at) { return crew + ((of * groups + r) * 8 + at) * 4 * held; };
  DEGREE_EACH(r, groups) DEGREE_EACH(k, held) {
    if (slab < used) row(slab, r, threadIdx.x % 32 / 4)[k / 2 * 8 + threadIdx.x % 4 * 2 + k % 2] = own[r][k];
  }
  syncCrew<slabs>();
  DEGREE_EACH(r, groups) DEGREE_EACH(k, cells) {
    const int col = width == 1 ? 0 : threadIdx.x % kLanes + k * kLanes;
    double total = col < width ? 0 : 1;
    DEGREE_EACH(of, used) if (col < width) total += row(of, r, threadIdx.x / kLanes % 8)[col];
    out[r][k] = total;
  }
}

/// Lays out an inner x width matrix, with zeros up to `padded` rows, as the fragments that multiplyTile reads in order.
template <int inner, int width, bool transposed, int padded, class T>
__device__ __forceinline__ void loadFragments(double* fragments, const T* side) {
  constexpr int kTiles = (width + 7) / 8;
  for (int at = threadIdx.x; at < (padded + 3) / 4 * kTiles * 32; at += blockDim.x) {
    const int row = at / 32 / kTiles * 4 + at % 4;
    const int col = at / 32 % kTiles * 8 + at % 32 / 4;
    fragments[at] = row < inner && col < width ? side[transposed ? col * inner + row : row * width + col] : 0;
  }
}

/// out = tile · side. A product has a long latency, so a narrow result is summed in several chains.
template <int inner, int width, int groups, int cells, class T, class Out>
__device__ __forceinline__ void multiplyTile(const T* tile, const double* fragments, Out (&out)[groups][cells]) {
  constexpr int kTiles = (width + 7) / 8;
  constexpr int kSteps = (inner + 3) / 4;
  constexpr int kChains = kSteps < 8 || kTiles * groups > 2 ? 1 : 4 / kTiles;
  const int lane = threadIdx.x % 32;
  const T* left = tile + lane / 4 * pitchOf(inner) + lane % 4;
  double sums[kChains][groups][2 * kTiles] = {};
#pragma unroll 4
  for (int first = 0; first < kSteps; first += kChains) {
    DEGREE_EACH(chain, kChains) {
      const int step = first + chain;
      if (kSteps % kChains != 0 && step >= kSteps) break;
      DEGREE_EACH(j, kTiles) {
        const double b = fragments[(step * kTiles + j) * 32 + lane];
        double(&c)[groups][2 * kTiles] = sums[chain];
        if constexpr (groups == 2) {
          multiplyAddPair(c[0][2 * j], c[0][2 * j + 1], c[1][2 * j], c[1][2 * j + 1], left[4 * step],
                          left[8 * pitchOf(inner) + 4 * step], b);
        } else {
          multiplyAdd(c[0][2 * j], c[0][2 * j + 1], left[4 * step], b);
        }
      }
    }
  }
  DEGREE_EACH(r, groups) DEGREE_EACH(k, cells) {
    double total = sums[0][r][k];
    DEGREE_EACH(chain, kChains - 1) total += sums[chain + 1][r][k];
    out[r][k] = width == 1 ? __shfl_sync(kWholeWarp, total, lane & ~3) : total;
  }
}

/// A warp's running t(wide) · thin.
template <int wide, int thin>
struct CrossSums {
  static constexpr int kDown = (wide + 15) / 16 * 2;
  static constexpr int kAcross = (thin + 7) / 8;
  double sums[kDown][kAcross][2] = {};

  template <int groups, class T>
  __device__ __forceinline__ void add(const T* wideTile, const T* thinTile) {
    const int lane = threadIdx.x % 32;
    DEGREE_EACH(step, 2 * groups) {
      const T* a = wideTile + (4 * step + lane % 4) * pitchOf(wide) + lane / 4;
      double b[kAcross];
      DEGREE_EACH(j, kAcross) b[j] = thinTile[(4 * step + lane % 4) * pitchOf(thin) + 8 * j + lane / 4];
      DEGREE_EACH(pair, kDown / 2) {
        const double above = a[16 * pair];
        const double below = a[16 * pair + 8];
        DEGREE_EACH(j, kAcross) {
          multiplyAddPair(sums[2 * pair][j][0], sums[2 * pair][j][1], sums[2 * pair + 1][j][0],
                          sums[2 * pair + 1][j][1], above, below, b[j]);
        }
      }
    }
  }

  /// Adds the warps' sums in order, and stores them as whole x thin, or `flipped`. Several warps may each have a slab.
  template <bool flipped, int whole, int slabs>
  __device__ __forceinline__ void store(double* shared, double* out) const {
    const int lane = threadIdx.x % 32;
    for (int warp = 0; warp < blockDim.x / 32; ++warp) {
      __syncthreads();
      if (warp != threadIdx.x / 32) continue;
      DEGREE_EACH(i, kDown) DEGREE_EACH(j, kAcross) DEGREE_EACH(e, 2) {
        const int row = warp % slabs * wide + 8 * i + lane / 4;
        const int col = 8 * j + lane % 4 * 2 + e;
        double* cell = shared + (flipped ? col * whole + row : row * thin + col);
        if (row < whole && col < thin) *cell = (warp < slabs ? 0 : *cell) + sums[i][j][e];
      }
    }
    __syncthreads();
    for (int at = threadIdx.x; at < whole * thin; at += blockDim.x) out[at] = shared[at];
  }
};

/// For small matrices: a team of lanes folds each line's terms, and one of them stores the total.
template <class F, int lines, int length, int lanes, int threads, class Term, class Store>
__device__ __forceinline__ void foldLines(Term term, Store store) {
  for (int first = 0; first < lines; first += threads / lanes) {
    const int line = first + threadIdx.x / lanes;
    double total = F::identity();
#pragma unroll 8
    for (int k = 0; k < (length + lanes - 1) / lanes; ++k) {
      const int at = k * lanes + threadIdx.x % lanes;
      if (line < lines && at < length) total = F::combine(total, term(line, at));
    }
    total = foldTeam<F, lanes>(total);
    if (line < lines && threadIdx.x % lanes == 0) store(line, total);
  }
}

}  // namespace degree::core::cuda
