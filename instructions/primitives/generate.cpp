#include "instructions/primitives/composer.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/dense.h"

// Matrices that follow from a few numbers.

namespace degree::core {
namespace {

Matrix fillWhole(Device& device, Shape shape, const CellOperand& value) {
  const bool zero = value.broadcast == Broadcast::Constant && value.constant == 0;
  return zero ? GPUObject::allocateZeros(device, shape.rows, shape.cols)
              : GPUObject::allocateFilled(device, shape.rows, shape.cols, value);
}

Matrix fillInBands(Device& device, Shape shape, const Value& scalar) {
  const CellOperand value{Broadcast::Constant, nullptr, toDouble(scalar)};
  return streamBands(device, shape.rows, double(shape.cols * device.cellBytes()), 1,
                     [&](Device& where, Index top, Index bottom) {
                       return fillWhole(where, {bottom - top, shape.cols}, value);
                     });
}

std::optional<Value> fillOverRanks(Device& device, Shape shape, const Value& scalar) {
  if (shape.cols == 0 || !device.peers()->isLarge(shape.rows, double(shape.cells()))) return std::nullopt;
  return makeShares(device, shape.rows, [&](RowRange own) {
    return std::get<Matrix>(Calculator(device).fill({own.rows(), shape.cols}, scalar).value);
  });
}

Matrix partOfSequence(Device& device, double from, double step, RowRange part) {
  Matrix column = GPUObject::allocateDense(device, part.rows(), 1);
  device.forEach(FillSequence{column->acquireDenseWrite().data, from, step, part.top}, part.rows());
  return column;
}

std::optional<Value> sequenceOverRanks(Device& device, double from, double step, Index length) {
  if (!device.peers()->isLarge(length, double(length))) return std::nullopt;
  return makeShares(device, length, [&](RowRange own) { return partOfSequence(device, from, step, own); });
}

}  // namespace

Term Composer::fill(Shape shape, Term scalar) {
  checkShape(shape.rows, shape.cols);
  return applyForOne(
      {.name = "Fill",
       .resultTypes =
           [=](const Types&) {
             return Types{GPUObject::keepsZerosDense(shape.rows, shape.cols) ? Type::dense(shape) : Type{}};
           },
       .evaluate = [=](Device& where, Values& in) { return Values{fillWhole(where, shape, toCellOperand(in[0]))}; },
       .evaluateByRows = [=](Device& where, Values& in) { return Values{fillInBands(where, shape, in[0])}; },
       .evaluateOverRanks = [=](Device& where, Values& in) { return fillOverRanks(where, shape, in[0]); },
       .fusion = {FusionClass::Is::Fill}},
      std::move(scalar));
}

Term Composer::sequence(double from, double step, Index length) {
  return applyForOne(
      {.name = "Sequence",
       .attributes = {from, step},
       .resultTypes =
           [=](const Types&) {
             return Types{Type::dense({length, 1})};
           },
       .evaluate =
           [=](Device& where, Values&) {
             return Values{partOfSequence(where, from, step, {0, length})};
           },
       .evaluateOverRanks = [=](Device& where, Values&) { return sequenceOverRanks(where, from, step, length); },
       .fusion = {.is = FusionClass::Is::Generate, .generation = {Generation::Of::Sequence, from, step}}});
}

Term Composer::constant(HostMatrix cells) {
  return applyForOne({.name = "Constant",
                      .resultTypes = [](const Types&) { return Types{{}}; },
                      .evaluate = [shared = std::make_shared<const HostMatrix>(std::move(cells))](
                                      Device& where, Values&) { return Values{GPUObject::fromHost(where, shared)}; }});
}

}  // namespace degree::core
