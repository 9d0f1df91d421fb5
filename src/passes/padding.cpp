#include "src/passes/padding.h"

#include <algorithm>

namespace degree::core::ir {
namespace {

using Class = FusionClass::Is;

[[noreturn]] void refusePadding() { throw Refusal{kSliceChanges}; }

Padding turned(const Padding& padding) { return {padding[1], padding[0]}; }

/// A cell that leaves the reduction as it is.
double neutralCell(Reduction reduction) {
  switch (reduction) {
    case Reduction::Sum:
    case Reduction::SumOfSquares:
    case Reduction::NonZeros: return 0;
    case Reduction::Product: return 1;
    case Reduction::Min: return INFINITY;
    case Reduction::Max: return -INFINITY;
    default: refusePadding();
  }
}

}  // namespace

void Padder::notePadding(Ref value, Padding padding) {
  if (value.transposed) padding = turned(padding);
  if (value.node >= 0 && paddings_.try_emplace(value.node, padding).first->second != padding) refusePadding();
}

Padding Padder::paddingOf(Ref value) const {
  const auto found = paddings_.find(value.node);
  if (found == paddings_.end()) return {};
  return value.transposed ? turned(found->second) : found->second;
}

Ref Padder::maskFor(const Term& first, const Term& last, Index length) {
  const Term from = builder_.convert(first, ScalarType::Integer);
  const Term to = builder_.convert(last, ScalarType::Integer);
  builder_.assume(builder_.map(CellOp::GreaterEqual, from, 1.0), kSliceIsUnfit);
  builder_.assume(builder_.map(CellOp::LessEqual, from, to), kSliceIsUnfit);
  builder_.assume(builder_.map(CellOp::LessEqual, to, double(length)), kSliceIsUnfit);
  const Term positions = builder_.sequence(1, 1, length);
  const Term isBeforeEnd = builder_.map(CellOp::LessEqual, positions, to);
  const bool startsAtOne = graph_[builder_.refOf(from)].op == Op::Constant && builder_.integer(from) == 1;
  if (startsAtOne) return isBeforeEnd.node;
  return builder_.map(CellOp::And, builder_.map(CellOp::GreaterEqual, positions, from), isBeforeEnd).node;
}

Composer::Selection Padder::select(const Term& matrix, const Bounds& bounds) {
  // Beyond this, the padding could cost more than the host does. It also keeps positions exact in single precision.
  constexpr Index kMostCells = Index{1} << 20;
  const Type whole = typeOf(matrix);
  paddedBounds_ = bounds;
  for (const size_t axis : {0, 1}) {
    const Index length = axis == 0 ? whole.rows : whole.cols;
    if (length == 1 || !builder_.changesDistance(bounds[2 * axis], bounds[2 * axis + 1])) continue;
    if (!whole.isAddressable()) refusePadding();
    selected_[axis] = maskFor(bounds[2 * axis], bounds[2 * axis + 1], length);
    paddedBounds_[2 * axis] = int64_t{1};
    paddedBounds_[2 * axis + 1] = length;
  }
  Selection block = builder_.select(matrix, paddedBounds_);
  block.isPadded = selected_ != Padding{};
  if (paddingOf(matrix.node) != Padding{} || (block.isPadded && block.shape.cells() > kMostCells)) refusePadding();
  return block;
}

Term Padder::choose(size_t axis, const Padding& padding, const Term& inside, const Term& outside) {
  if (!padding[axis]) return inside;
  const Term mask = Term::of(*padding[axis]);
  return builder_.map(CellOp::IfElse, axis == 0 ? mask : builder_.transpose(mask), inside, outside);
}

Padding Padder::paddingOfMap(const Terms& operands) const {
  Padding padding;
  for (const size_t axis : {0, 1}) {
    bool isKnown = false;
    for (const Term& operand : operands) {
      if ((axis == 0 ? typeOf(operand).rows : typeOf(operand).cols) == 1) continue;
      const std::optional<Ref> mask = paddingOf(operand.node)[axis];
      if (std::exchange(isKnown, true) && mask != padding[axis]) refusePadding();
      padding[axis] = mask;
    }
  }
  return padding;
}

Padding Padder::maskForReduce(const FusionClass& fusion, Term& operand) {
  if (!fusion.reduction) refusePadding();
  Padding padding = paddingOf(operand.node);
  for (const size_t axis : {0, 1}) {
    if (fusion.along == (axis == 0 ? Along::Row : Along::Column)) continue;
    operand = choose(axis, padding, operand, neutralCell(*fusion.reduction));
    padding[axis].reset();
  }
  return padding;
}

Padding Padder::maskForProduct(Terms& factors) {
  const Padding left = paddingOf(factors[0].node);
  const Padding right = paddingOf(factors[1].node);
  if (left[1] != right[0]) refusePadding();
  factors = {choose(1, left, factors[0], 0.0), choose(0, right, factors[1], 0.0)};
  return {left[0], right[1]};
}

void Padder::keepOldCells(Terms& operands) {
  if (paddingOf(operands[1].node) != selected_) refusePadding();
  const Term old = builder_.slice(operands[0], paddedBounds_);
  operands[1] = choose(1, selected_, choose(0, selected_, operands[1], old), old);
}

Terms Padder::apply(Primitive&& primitive, Terms operands) {
  const auto isPadded = [&](const Term& term) { return paddingOf(term.node) != Padding{}; };
  if (selected_ == Padding{} && std::ranges::none_of(operands, isPadded))
    return builder_.apply(std::move(primitive), std::move(operands));

  Padding padding;
  switch (primitive.fusion.is) {
    case Class::Map: padding = paddingOfMap(operands); break;
    case Class::Transpose: padding = turned(paddingOf(operands[0].node)); break;
    case Class::Reduce: padding = maskForReduce(primitive.fusion, operands[0]); break;
    case Class::Product: padding = maskForProduct(operands); break;
    case Class::Update: keepOldCells(operands); break;
    case Class::Slice:
    case Class::Fill: padding = selected_; break;
    default:
      if (std::optional<Term> steps = primitive.decompose ? primitive.decompose(*this, operands) : std::nullopt)
        return {*steps};
      refusePadding();
  }
  Terms results = builder_.apply(std::move(primitive), std::move(operands));
  if (std::ranges::any_of(results, [&](const Term& result) { return typeOf(result).form == Form::MaybeSparse; }))
    refusePadding();
  notePadding(results[0].node, padding);
  return results;
}

}  // namespace degree::core::ir
