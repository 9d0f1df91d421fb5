#include <array>

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/vectors.h"

namespace degree::core::cpu {
namespace {

/// Cells are computed in strips that stay in the first-level cache.
constexpr Index kStrip = 512;

/// Lays out an operand's values for each strip, so that every operation needs just one loop over plain arrays.
template <class T>
class StripReader {
 public:
  StripReader(const CellArgs& args, int at, int arity) : operand_(args.in[at]), cols_(args.out.cols) {
    if (at < arity && operand_.isUniform())
      std::fill_n(strip_.begin(), std::min(kStrip, args.out.cells()), operand_.at<T>(0, 0, 0));
  }

  const T* read(Index first, Index count) {
    const T* values = static_cast<const T*>(operand_.data);
    if (operand_.broadcast == Broadcast::Full) return values + first;
    if (operand_.broadcast != Broadcast::Row && operand_.broadcast != Broadcast::Column) return strip_.data();
    for (Index done = 0, row = first / cols_, col = first % cols_; done < count; ++row, col = 0) {
      const Index length = std::min(count - done, cols_ - col);
      if (operand_.broadcast == Broadcast::Row) {
        std::copy_n(values + col, length, &strip_[done]);
      } else {
        std::fill_n(&strip_[done], length, values[row]);
      }
      done += length;
    }
    return strip_.data();
  }

 private:
  const CellOperand& operand_;
  Index cols_;
  std::array<T, kStrip> strip_;
};

template <class Op, class T>
DEGREE_WIDEST_VECTORS void computeStrip(const T* a, const T* b, const T* c, T* out, Index count) {
#pragma omp simd
  for (Index i = 0; i < count; ++i)
    out[i] = Op::apply(a[i], Op::kArity > 1 ? b[i] : T(0), Op::kArity > 2 ? c[i] : T(0));
}

template <class T>
void computeCells(CellOp op, const CellArgs& args) {
  const auto compute = visitCellOp(op, [](auto cell) { return &computeStrip<decltype(cell), T>; });
  const int arity = arityOf(op);
  forEachRange(ceilDiv(args.out.cells(), kStrip), kStrip, [&](Index begin, Index end) {
    StripReader<T> a(args, 0, arity);
    StripReader<T> b(args, 1, arity);
    StripReader<T> c(args, 2, arity);
    for (Index first = begin * kStrip; first < end * kStrip; first += kStrip) {
      const Index count = std::min(kStrip, args.out.cells() - first);
      compute(a.read(first, count), b.read(first, count), c.read(first, count), static_cast<T*>(args.out.data) + first,
              count);
    }
  });
}

}  // namespace

void cellwise(CellOp op, const CellArgs& args, NumberType type) {
  type == NumberType::Float64 ? computeCells<double>(op, args) : computeCells<float>(op, args);
}

}  // namespace degree::core::cpu
