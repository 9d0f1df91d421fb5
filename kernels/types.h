#pragma once

#include <cstddef>
#include <cstdint>

// The plain data that host code and kernels exchange. This header compiles for both.

#ifdef __CUDACC__
#define DEGREE_HD __host__ __device__ __forceinline__
#else
#define DEGREE_HD inline
#endif

namespace degree::core {

using Index = int64_t;

enum class NumberType : int { Float64, Float32, Int64, Int32 };

constexpr size_t sizeOf(NumberType type) { return type == NumberType::Float64 || type == NumberType::Int64 ? 8 : 4; }

DEGREE_HD constexpr Index ceilDiv(Index a, Index b) { return (a + b - 1) / b; }

template <class T>
DEGREE_HD constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
DEGREE_HD constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

/// A dense row-major matrix in device memory.
struct DenseView {
  void* data;
  Index rows;
  Index cols;

  DEGREE_HD Index cells() const { return rows * cols; }
};

/// An array of 32-bit or 64-bit indexes. Every thread of a kernel takes the same side of the width test.
struct IndexArray {
  void* data;
  bool wide;

  DEGREE_HD Index operator[](Index at) const {
    return wide ? static_cast<const int64_t*>(data)[at] : static_cast<const int32_t*>(data)[at];
  }
  DEGREE_HD void set(Index at, Index value) const {
    if (wide) {
      static_cast<int64_t*>(data)[at] = value;
    } else {
      static_cast<int32_t*>(data)[at] = static_cast<int32_t>(value);
    }
  }
  constexpr NumberType type() const { return wide ? NumberType::Int64 : NumberType::Int32; }
};

/// The first position in [begin, end) of an ascending array whose element is at least `value`.
template <class Array, class Value>
DEGREE_HD Index lowerBound(const Array& array, Index begin, Index end, Value value) {
  while (begin < end) {
    const Index middle = begin + (end - begin) / 2;
    if (array[middle] < value) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// A CSR matrix in device memory. Columns ascend within a row, and a stored cell may be zero.
struct CsrView {
  void* values;
  IndexArray rowPointers;
  IndexArray columns;
  Index rows;
  Index cols;
  Index nnz;

  /// The row of the stored cell `at`, which is `top` or a later one.
  DEGREE_HD Index rowOf(Index at, Index top = 0) const { return lowerBound(rowPointers, top, rows + 1, at + 1) - 1; }
  /// The first entry of `row` whose column is at least `col`.
  DEGREE_HD Index seek(Index row, Index col) const {
    return lowerBound(columns, rowPointers[row], rowPointers[row + 1], col);
  }
  template <class T>
  DEGREE_HD T cell(Index row, Index col) const {
    const Index at = seek(row, col);
    return at < rowPointers[row + 1] && columns[at] == col ? static_cast<const T*>(values)[at] : T(0);
  }
  /// What visiting one row costs on average, with a floor so that a rare long row is still shared by several lanes.
  constexpr Index rowCost() const { return 16 + nnz / (rows + 1); }
};

/// The error word. The device writes the first fault, and the host reads it whenever it has waited.
struct Fault {
  const void* site;     ///< Null while there is no fault. Like `message`, a host address that kernels only copy.
  const char* message;  ///< A format string that may take `first` and `second`.
  double first;
  double second;
};

/// What a kernel needs to report one kind of fault.
struct FaultSink {
  Fault* word;
  const void* site;
  const char* message;

  DEGREE_HD void raise(double first = 0, double second = 0) const {
    if (!claimWord()) return;
    word->message = message;
    word->first = first;
    word->second = second;
  }

  /// Of all the threads that find a fault, one may write the word. The others mostly get by with a read.
  DEGREE_HD bool claimWord() const {
#ifdef __CUDA_ARCH__
    using Bits = unsigned long long;
    Bits* claim = reinterpret_cast<Bits*>(&word->site);
    return *static_cast<volatile Bits*>(claim) == 0 && atomicCAS(claim, 0, reinterpret_cast<Bits>(site)) == 0;
#else
    const void* none = nullptr;
    return __atomic_load_n(&word->site, __ATOMIC_RELAXED) == none &&
           __atomic_compare_exchange_n(&word->site, &none, site, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
#endif
  }
};

}  // namespace degree::core
