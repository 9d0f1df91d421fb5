#pragma once

#include "src/passes/builder.h"

// A slice whose size changes from trip to trip, such as `x[1:k]`, has no one shape that a loop on the device could be
// specialised for. So it is padded: it stands for the whole of that axis, with a mask that tells its own cells.

namespace degree::core::ir {

/// For the rows and for the columns of a value, the vector that is 1 where it has cells, if that axis is padded.
using Padding = std::array<std::optional<Ref>, 2>;

/// Takes one formula through a Builder, and keeps the padding out of its aggregates, products and left indexings. The
/// formula must leave its operands' sizes to its primitives. Throws Refusal for any other use of a padded value.
class Padder final : public Composer {
 public:
  Padder(Builder& builder, const Graph& graph) : Composer(builder.device), builder_(builder), graph_(graph) {}

  void notePadding(Ref value, Padding padding);
  Padding paddingOf(Ref value) const;

  Type typeOf(const Term& term) const override { return builder_.typeOf(term); }
  Value setting(const Term& term) override { return builder_.setting(term); }
  Terms apply(Primitive&& primitive, Terms operands) override;
  Selection select(const Term& matrix, const Bounds& bounds) override;
  Term freshSeed() override { return builder_.freshSeed(); }
  bool isStoredTransposed(const Term& matrix) const override { return builder_.isStoredTransposed(matrix); }

 private:
  Ref maskFor(const Term& first, const Term& last, Index length);
  /// `inside` where the axis has cells, and elsewhere `outside`.
  Term choose(size_t axis, const Padding& padding, const Term& inside, const Term& outside);
  Padding paddingOfMap(const Terms& operands) const;
  Padding maskForReduce(const FusionClass& fusion, Term& operand);
  Padding maskForProduct(Terms& factors);
  void keepOldCells(Terms& operands);

  Builder& builder_;
  const Graph& graph_;
  /// By node, as it is stored.
  std::map<int, Padding> paddings_;
  /// Of the block that the formula has selected.
  Padding selected_;
  Bounds paddedBounds_;
};

}  // namespace degree::core::ir
