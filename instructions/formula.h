#pragma once

#include <functional>

#include "instructions/fields.h"
#include "instructions/primitives/composer.h"
#include "instructions/primitives/scalars.h"

namespace degree::core {

/// What an opcode computes, over primitives. It is written once: given values it is the opcode's processInstruction,
/// and given nodes it builds IR. It has no effect but its results.
struct Formula {
  /// A cell-wise operation, and the type that the plan gives its result.
  struct OfNumbers {
    OfNumbers(CellOp op, std::optional<ScalarType> declared) : op(op), declared(declared), arity(arityOf(op)) {}

    CellOp op;
    std::optional<ScalarType> declared;
    int arity;
  };

  /// Gives at least a term for each output, from one for each input, which it may move from. Only a Calculator's terms
  /// can hold lists and frames. Mistakes throw RunError.
  std::function<Terms(Composer&, Terms&)> apply;
  /// What it comes to if all operands are numbers, which spares a loop of scalars the terms.
  std::optional<OfNumbers> ofNumbers;
  /// Whether it takes a matrix and four bounds and gives that block, or that cell as a number, or takes a matrix, a
  /// value and four bounds and puts the value there. The CPU's host can do the smallest of these by itself.
  enum class Indexing { None, ReadsBlock, ReadsCell, Writes } indexing = Indexing::None;
  /// Whether its result is its operand.
  bool isCopy = false;
  /// Whether it leaves the sizes of its operands to its primitives, and so also holds for operands that are padded.
  bool ignoresSizes = false;
  /// Whether the host always has a part in it: it draws or checks something, or waits for a size.
  bool needsHost = false;
  /// Whether an operand may be a frame that is split over the ranks. Else it is gathered first.
  bool takesSplitFrames = false;

  /// From a function that gives a Term or Terms.
  template <class Function>
  static Formula of(Function function) {
    return {[function](Composer& composer, Terms& in) {
      if constexpr (std::is_same_v<decltype(function(composer, in)), Terms>) {
        return function(composer, in);
      } else {
        return vectorOf<Term>(function(composer, in));
      }
    }};
  }
  template <class Function>
  static Formula withHost(Function function) {
    Formula formula = of(std::move(function));
    formula.needsHost = true;
    return formula;
  }
  template <class Function>
  static Formula withSplitFrames(Function function) {
    Formula formula = of(std::move(function));
    formula.takesSplitFrames = true;
    return formula;
  }
  Formula ignoringSizes() && {
    ignoresSizes = true;
    return std::move(*this);
  }

  bool mayTouchCell() const { return indexing == Indexing::ReadsCell || indexing == Indexing::Writes; }

  static const Formula& copy();

  /// Computes it on values, as part of a run.
  Terms compute(ExecutionContext& ec, Terms& operands) const;
};

inline bool isNumber(const Value& value) { return isScalar(value) && !std::holds_alternative<std::string>(value); }

/// The instruction of a formula, whose terms are the inputs in the order in which they were taken from the fields.
InstructionPtr compose(Formula formula);
/// The same for fields that start with the inputs and the outputs.
InstructionPtr compose(Fields& fields, size_t inputs, size_t outputs, Formula formula);

/// The factory of such an opcode.
template <class Function>
auto composing(size_t inputs, size_t outputs, Function function) {
  return [=](Fields& fields) { return compose(fields, inputs, outputs, Formula::of(function)); };
}

/// Likewise, for a formula that ignores sizes.
template <class Function>
auto composingForAnySize(size_t inputs, size_t outputs, Function function) {
  return [=](Fields& fields) { return compose(fields, inputs, outputs, Formula::of(function).ignoringSizes()); };
}

}  // namespace degree::core
