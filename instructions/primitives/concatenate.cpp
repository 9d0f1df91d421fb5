#include <fmt/core.h>

#include "context/matrix/entries.h"
#include "instructions/primitives/blocks.h"
#include "instructions/primitives/composer.h"
#include "instructions/primitives/shares.h"

namespace degree::core {
namespace {

Shape joinedShape(const Types& parts, Along along) {
  const bool sideBySide = along == Along::Row;
  Shape shape = sideBySide ? Shape{parts[0].rows, 0} : Shape{0, parts[0].cols};
  for (const Type& part : parts) {
    if (sideBySide ? part.rows != shape.rows : part.cols != shape.cols) {
      throw RunError(fmt::format("cannot join {} and {}: their numbers of {} differ", formatShape(parts[0].shape()),
                                 formatShape(part.shape()), sideBySide ? "rows" : "columns"));
    }
    (sideBySide ? shape.cols : shape.rows) += sideBySide ? part.cols : part.rows;
    checkShape(shape.rows, shape.cols);
  }
  return shape;
}

/// Calls place(part, offset) with the row-major position of each part's first cell in a result of `cols` columns.
template <class Place>
void forEachPart(const std::vector<Matrix>& parts, Along along, Index cols, Place place) {
  Index offset = 0;
  for (const Matrix& part : parts) {
    if (part->cells() > 0) place(part, offset);
    offset += along == Along::Row ? part->cols() : part->rows() * cols;
  }
}

Matrix concatenateWhole(Device& device, const std::vector<Matrix>& parts, Along along) {
  Types types;
  double stored = 0;
  for (const Matrix& part : parts) {
    types.push_back(typeOf(part));
    stored += double(part->storedCells());
  }
  const Index rows = joinedShape(types, along).rows;
  const Index cols = joinedShape(types, along).cols;
  if (GPUObject::prefersSparse(rows, cols, stored)) {
    Index count = 0;
    for (const Matrix& part : parts) count += part->acquireSparseRead().nnz;
    Entries entries(device, count);
    Index listed = 0;
    forEachPart(parts, along, cols, [&](const Matrix& part, Index offset) {
      const CsrView view = part->acquireSparseRead().view();
      entries.list(std::exchange(listed, listed + view.nnz), view, {offset, cols, 1});
    });
    return GPUObject::fromCsr(device, entries.toCsr(rows, cols));
  }
  Matrix result = GPUObject::allocateDense(device, rows, cols);
  forEachPart(parts, along, cols, [&](const Matrix& part, Index offset) {
    copyBlock(device, part->rows(), part->cols(), wholeOf(part->acquireDenseRead()),
              {result->acquireDenseWrite().data, offset, cols});
  });
  return result;
}

/// Each rank takes its even share of the result from all the parts.
Matrix stackOverRanks(Device& device, const std::vector<Matrix>& parts) {
  Index rows = 0;
  for (const Matrix& part : parts) rows += part->rows();
  const RowRanges ranges = evenRanges(rows, device.peers()->size());
  std::vector<Matrix> pieces;
  Index top = 0;
  for (const Matrix& part : parts) {
    RowRanges wanted = ranges;
    for (RowRange& range : wanted) range = range.within({top, top + part->rows()});
    pieces.push_back(wantedRows(part, wanted));
    top += part->rows();
  }
  return makeShares(device, ranges, [&](RowRange /*own*/) { return concatenate(pieces, Along::Column); });
}

std::optional<Value> concatenateOverRanks(Device& device, const Values& in, Along along) {
  std::vector<Matrix> parts = matricesOf(in);
  if (std::ranges::any_of(in, hasSplitRows))
    return along == Along::Column ? std::optional<Value>(stackOverRanks(device, parts)) : std::nullopt;
  if (std::ranges::none_of(in, isSplit)) return std::nullopt;
  for (Matrix& part : parts) part = GPUObject::transpose(part);
  return GPUObject::transpose(concatenate(parts, along == Along::Row ? Along::Column : Along::Row));
}

}  // namespace

Term Composer::concatenate(Terms parts, Along along) {
  for (const Term& part : parts) matrix(part);
  if (parts.size() == 1) return std::move(parts[0]);
  return applyToAll(
      {.name = along == Along::Row ? "JoinColumns" : "JoinRows",
       .resultTypes = [=](const Types& in) { return Types{denseIfAllAre(in, joinedShape(in, along))}; },
       .evaluate = [=](Device& where, Values& in) { return Values{concatenateWhole(where, matricesOf(in), along)}; },
       .rowRule = [=](const Values& in) -> std::optional<RowPass> {
         if (along == Along::Column) return std::nullopt;
         return RowPass{matrixAt(in, 0)->rows(), std::vector<bool>(in.size(), true), {std::nullopt}};
       },
       .evaluateOverRanks = [=](Device& where, Values& in) { return concatenateOverRanks(where, in, along); },
       .fusion = {FusionClass::Is::Join}},
      std::move(parts));
}

Matrix concatenate(const std::vector<Matrix>& parts, Along along) {
  return std::get<Matrix>(Calculator(parts[0]->device()).concatenate({parts.begin(), parts.end()}, along).value);
}

}  // namespace degree::core
