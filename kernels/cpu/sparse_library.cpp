#include <numeric>
#include <vector>

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/vectors.h"

namespace degree::core::cpu {
namespace {

template <class T>
class CsrLibrary final : public SparseLibrary {
 public:
  explicit CsrLibrary(BackendServices& services) : services_(services) {}

  bool multiplyDense(const CsrView& a, bool transposed, DenseView b, DenseView out) override {
    const Step step(services_, "sparse times dense");
    transposed ? scatterRows(a, b, out) : gatherRows(a, b, out);
    return true;
  }

  bool isRepeatable() const override { return true; }

  /// Gustavson's algorithm: one pass counts each row's cells, and a second sums them in a dense row.
  bool multiply(const CsrView& a, const CsrView& b, const CsrAllocator& allocate) override {
    if (b.cols > 16 * (a.nnz + b.nnz)) return false;  // The dense row would dwarf the operands.
    const Step step(services_, "sparse times sparse");
    const int parts = threadsFor(a.rows, a.rowCost() * b.rowCost() / 64);
    std::vector<Index> lastRow(parts * b.cols, -1);
    std::vector<Index> starts(a.rows + 1);
    forEachPart(parts, a.rows, [&](int part, Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        forEachTerm(a, b, row, [&](Index col, T /*term*/) {
          if (std::exchange(lastRow[part * b.cols + col], row) != row) ++starts[row + 1];
        });
      }
    });
    const CsrView out = allocateRows(starts, allocate);
    std::fill(lastRow.begin(), lastRow.end(), -1);
    std::vector<T> sums(parts * b.cols);
    std::vector<Index> touched(parts * b.cols);
    forEachPart(parts, a.rows, [&](int part, Index begin, Index end) {
      const Index mine = part * b.cols;
      for (Index row = begin; row < end; ++row) {
        Index count = 0;
        forEachTerm(a, b, row, [&](Index col, T term) {
          if (std::exchange(lastRow[mine + col], row) != row) touched[mine + count++] = col;
          sums[mine + col] += term;
        });
        std::sort(touched.begin() + mine, touched.begin() + mine + count);
        for (Index k = 0; k < count; ++k) {
          out.columns.set(starts[row] + k, touched[mine + k]);
          values(out)[starts[row] + k] = std::exchange(sums[mine + touched[mine + k]], T(0));
        }
      }
    });
    return true;
  }

  bool add(const CsrView& /*a*/, double /*beta*/, const CsrView& /*b*/, const CsrAllocator& /*allocate*/) override {
    return false;
  }

  bool transpose(const CsrView& a, const CsrView& out) override {
    const Step step(services_, "sparse transpose");
    std::vector<Index> next(a.cols + 1);
    for (Index at = 0; at < a.nnz; ++at) ++next[a.columns[at] + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (Index col = 0; col <= a.cols; ++col) out.rowPointers.set(col, next[col]);
    for (Index row = 0; row < a.rows; ++row) {
      for (Index at = a.rowPointers[row]; at < a.rowPointers[row + 1]; ++at) {
        const Index place = next[a.columns[at]]++;
        out.columns.set(place, row);
        values(out)[place] = values(a)[at];
      }
    }
    return true;
  }

  bool expand(const CsrView& a, DenseView out) override {
    const Step step(services_, "sparse to dense");
    forEachRange(a.rows, a.cols, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        T* line = cells(out) + row * a.cols;
        std::fill_n(line, a.cols, T(0));
        for (Index at = a.rowPointers[row]; at < a.rowPointers[row + 1]; ++at) line[a.columns[at]] = values(a)[at];
      }
    });
    return true;
  }

  void compress(DenseView a, bool /*wide*/, const CsrAllocator& allocate) override {
    const Step step(services_, "dense to sparse");
    std::vector<Index> starts(a.rows + 1);
    forEachRange(a.rows, a.cols, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        starts[row + 1] = a.cols - std::count(cells(a) + row * a.cols, cells(a) + (row + 1) * a.cols, T(0));
      }
    });
    const CsrView out = allocateRows(starts, allocate);
    forEachRange(a.rows, a.cols, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        for (Index col = 0, at = starts[row]; col < a.cols; ++col) {
          const T value = cells(a)[row * a.cols + col];
          if (value == 0) continue;
          out.columns.set(at, col);
          values(out)[at++] = value;
        }
      }
    });
  }

 private:
  static T* values(const CsrView& view) { return static_cast<T*>(view.values); }
  static T* cells(const DenseView& view) { return static_cast<T*>(view.data); }

  /// Turns the count of each row, at [row + 1], into row pointers, and allocates a matrix with them.
  static CsrView allocateRows(std::vector<Index>& starts, const CsrAllocator& allocate) {
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const CsrView out = allocate(starts.back());
    for (Index row = 0; row <= out.rows; ++row) out.rowPointers.set(row, starts[row]);
    return out;
  }

  template <class Visit>
  static void forEachTerm(const CsrView& a, const CsrView& b, Index row, Visit visit) {
    for (Index at = a.rowPointers[row]; at < a.rowPointers[row + 1]; ++at) {
      const Index inner = a.columns[at];
      for (Index k = b.rowPointers[inner]; k < b.rowPointers[inner + 1]; ++k) {
        visit(b.columns[k], values(a)[at] * values(b)[k]);
      }
    }
  }

  static void gatherRows(const CsrView& a, DenseView b, DenseView out) {
    forEachRange(a.rows, a.rowCost() * b.cols, [a, b, out](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        const Index stop = a.rowPointers[row + 1];
        T* line = cells(out) + row * b.cols;
        if (b.cols == 1) {
          T dot = 0;
          for (Index at = a.rowPointers[row]; at < stop; ++at) dot += values(a)[at] * cells(b)[a.columns[at]];
          *line = dot;
          continue;
        }
        std::fill_n(line, b.cols, T(0));
        for (Index at = a.rowPointers[row]; at < stop; ++at) {
          addScaledRow(values(a)[at], cells(b) + a.columns[at] * b.cols, line, b.cols);
        }
      }
    });
  }

  /// Each thread sums into a result of its own, so there are only as many as the entries pay for.
  void scatterRows(const CsrView& a, DenseView b, DenseView out) {
    const int parts = static_cast<int>(std::clamp<Index>(a.nnz / a.cols, 1, threadsFor(a.rows, a.rowCost() * b.cols)));
    const Buffer others = services_.allocate((parts - 1) * out.cells() * sizeof(T));
    const auto sumsOf = [&](int part) { return part == 0 ? cells(out) : others.as<T>() + (part - 1) * out.cells(); };
    forEachPart(parts, a.rows, [&, a, b](int part, Index begin, Index end) {
      T* sums = sumsOf(part);
      std::fill_n(sums, out.cells(), T(0));
      for (Index row = begin; row < end; ++row) {
        const Index stop = a.rowPointers[row + 1];
        const T* line = cells(b) + row * b.cols;
        if (b.cols == 1) {
          const T scale = *line;
          for (Index at = a.rowPointers[row]; at < stop; ++at) sums[a.columns[at]] += values(a)[at] * scale;
          continue;
        }
        for (Index at = a.rowPointers[row]; at < stop; ++at) {
          addScaledRow(values(a)[at], line, sums + a.columns[at] * b.cols, b.cols);
        }
      }
    });
    forEachRange(out.cells(), parts, [&](Index begin, Index end) {
      for (int part = 1; part < parts; ++part)
        addScaledRow(T(1), sumsOf(part) + begin, cells(out) + begin, end - begin);
    });
  }

  BackendServices& services_;
};

}  // namespace

std::unique_ptr<SparseLibrary> makeSparseLibrary(BackendServices& services, NumberType type) {
  if (type == NumberType::Float64) return std::make_unique<CsrLibrary<double>>(services);
  return std::make_unique<CsrLibrary<float>>(services);
}

}  // namespace degree::core::cpu
