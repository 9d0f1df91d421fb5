#include "instructions/primitives/blocks.h"
#include "instructions/primitives/composer.h"
#include "instructions/primitives/map.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/cumulative.h"

namespace degree::core {
namespace {

/// Scans each run from the scanned totals of the runs before it. A run has `width` results in a row.
template <class MakeKernel>
void scanInRuns(Device& device, ScanRuns runs, Index width, MakeKernel makeKernel) {
  // So many columns fill a GPU by themselves, and one run spares it a pass.
  constexpr Index kManyColumns = Index{1} << 17;
  if (device.isDiscrete() && width >= kManyColumns) runs.length = std::max<Index>(runs.rows, 1);
  const Index count = ceilDiv(runs.rows, runs.length);
  Buffer carried;
  if (count > 1) {
    const Buffer totals = device.allocate(count * runs.cols, NumberType::Float64);
    carried = device.allocate(count * width, NumberType::Float64);
    device.forEach(makeKernel({runs.in, runs.inIsDouble, runs.rows, runs.cols, nullptr, totals.data(), true, true}),
                   count * width, ScanRuns::kLength);
    scanInRuns(device, {totals.data(), true, count, runs.cols, nullptr, carried.data(), true, false}, width,
               makeKernel);
    runs.carried = carried.as<double>();
  }
  device.forEach(makeKernel(runs), count * width, runs.length);
}

template <class MakeKernel>
Matrix scanWhole(const Matrix& matrix, Index width, MakeKernel makeKernel) {
  const DenseView in = matrix->acquireDenseRead();
  Matrix result = GPUObject::allocateDense(matrix->device(), in.rows, width);
  scanInRuns(matrix->device(),
             {in.data, false, in.rows, in.cols, nullptr, result->acquireDenseWrite().data, false, false}, width,
             makeKernel);
  return result;
}

Matrix rowOf(const Matrix& matrix, Index row) { return slice(matrix, {row, row + 1, 0, matrix->cols()}); }

/// Scans each share, and then again from what the shares above it come to. `total` gives the row that stands for a
/// share in a scan of the shares.
std::optional<Value> scanOverRanks(
    Device& device, const Matrix& matrix, const std::function<Matrix(const Matrix&)>& scan,
    const std::function<Matrix(const Matrix& share, const Matrix& scanned)>& total,
    const std::function<Matrix(Matrix scanned, const Matrix& share, const Matrix& above)>& resume) {
  const Split* split = matrix->split();
  if (split == nullptr) return std::nullopt;
  Matrix scanned;
  const Matrix totals = makeShares(device, split->ranges, [&](RowRange /*own*/) {
    scanned = scan(split->share);
    return total(split->share, scanned);
  });
  RowRanges wanted = totals->split()->ranges;
  for (RowRange& range : wanted) range = {0, range.top};
  const Matrix above = fetchRows(*totals, wanted);
  return makeShares(device, split->ranges, [&](RowRange /*own*/) {
    return above->rows() == 0 ? scanned
                              : resume(std::move(scanned), split->share, rowOf(scan(above), above->rows() - 1));
  });
}

std::optional<Value> scanColumnsOverRanks(Device& device, ScanOp op, const Matrix& matrix) {
  const CellOp step = std::array{CellOp::Add, CellOp::Multiply, CellOp::Min, CellOp::Max}[size_t(op)];
  return scanOverRanks(
      device, matrix, [&](const Matrix& rows) { return std::get<Matrix>(Calculator(device).scan(op, rows).value); },
      [](const Matrix& /*share*/, const Matrix& scanned) { return rowOf(scanned, scanned->rows() - 1); },
      [&](Matrix scanned, const Matrix& /*share*/, const Matrix& above) {
        return cellwise(step, above, std::move(scanned));
      });
}

std::optional<Value> recurrenceOverRanks(Device& device, const Matrix& pairs) {
  const auto scan = [&](const Matrix& rows) { return std::get<Matrix>(Calculator(device).recurrence(rows).value); };
  const auto total = [&](const Matrix& share, const Matrix& scanned) {
    Calculator c(device);
    const Term weights = slice(share, {0, share->rows(), 1, 2});
    // A product of weights may overflow before a zero among them.
    const Term product =
        c.map(CellOp::IfElse, c.contains(weights, 0), 0.0, c.reduce(Aggregate::Product, Along::Column, weights));
    return concatenate({rowOf(scanned, scanned->rows() - 1), std::get<Matrix>(product.value)}, Along::Row);
  };
  const auto resume = [&](const Matrix& /*scanned*/, const Matrix& share, const Matrix& above) {
    const Matrix first = concatenate({above, GPUObject::allocateZeros(device, 1, 1)}, Along::Row);
    return slice(scan(concatenate({first, share}, Along::Column)), {1, share->rows() + 1, 0, 1});
  };
  return scanOverRanks(device, pairs, scan, total, resume);
}

}  // namespace

Term Composer::scan(ScanOp op, Term matrix) {
  constexpr std::array kFolds = {Reduction::Sum, Reduction::Product, Reduction::Min, Reduction::Max};
  this->matrix(matrix);
  return applyForOne({.name = "Scan",
                      .attributes = {double(op)},
                      .resultTypes = [](const Types& in) { return Types{Type::dense(in[0].shape())}; },
                      .evaluate =
                          [op](Device&, Values& in) {
                            const auto makeKernel = [op](const ScanRuns& runs) { return ScanColumns{runs, op}; };
                            return Values{scanWhole(matrixAt(in, 0), matrixAt(in, 0)->cols(), makeKernel)};
                          },
                      .evaluateOverRanks =
                          [op](Device& where, Values& in) { return scanColumnsOverRanks(where, op, matrixAt(in, 0)); },
                      .fusion = {.is = FusionClass::Is::Scan, .reduction = kFolds[size_t(op)]}},
                     std::move(matrix));
}

Term Composer::recurrence(Term pairs) {
  require(pairs, {matrix(pairs).rows, 2}, "the matrix");
  return applyForOne(
      {.name = "Recurrence",
       .resultTypes =
           [](const Types& in) {
             return Types{Type::dense({in[0].rows, 1})};
           },
       .evaluate =
           [](Device&, Values& in) {
             const auto makeKernel = [](const ScanRuns& runs) { return ScanRecurrence{runs}; };
             return Values{scanWhole(matrixAt(in, 0), 1, makeKernel)};
           },
       .evaluateOverRanks = [](Device& where, Values& in) { return recurrenceOverRanks(where, matrixAt(in, 0)); }},
      std::move(pairs));
}

}  // namespace degree::core
