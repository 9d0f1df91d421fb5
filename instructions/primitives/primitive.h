#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "context/variables/operand.h"
#include "instructions/primitives/streaming.h"
#include "instructions/primitives/type.h"
#include "kernels/generation.h"

namespace degree::core {

class Composer;

/// What a formula works on: a value or, while the formula builds IR, a reference to a node.
struct Term {
  Term() = default;
  template <class Constant>
  requires std::is_constructible_v<Value, Constant> Term(Constant&& constant)  // NOLINT: numbers are terms too
      : value(std::forward<Constant>(constant)) {}
  static Term of(fused::Ref node) {
    Term term;
    term.node = node;
    return term;
  }

  /// Whether it stands for an operand that is left out.
  bool isAbsent() const { return node.node < 0 && isUnset(value); }

  Value value;
  fused::Ref node;
  /// For messages, the operand that it came from; or null.
  const Operand* operand = nullptr;
};
using Terms = std::vector<Term>;

/// A vector of its arguments. Unlike a braced list it moves them, so that their cells can still be reused.
template <class Item, class... Given>
std::vector<Item> vectorOf(Given&&... given) {
  std::vector<Item> items;
  items.reserve(sizeof...(given));
  (items.emplace_back(std::forward<Given>(given)), ...);
  return items;
}

/// By one column, which counts from 0.
struct Ordering {
  Index column = 0;
  bool descending = false;
  bool givesPositions = false;
};

/// How a result's cells follow from the operands' cells, which is all that the passes know of a primitive.
struct FusionClass {
  enum class Is {
    /// It runs alone, and its results have memory of their own.
    Opaque,
    /// It runs alone, and its result may share the cells of its operand.
    View,
    /// Each cell is `op` of the operands' cells at that place, where a dimension of 1 stretches.
    Map,
    /// One number as another type, or between a scalar and a cell, by `op`. It may share its operand's memory.
    Convert,
    /// Each cell is the scalar operand.
    Fill,
    /// Each cell follows from its place by `generation`, and from the seed that is the operand of a random matrix.
    Generate,
    /// A `reduction` of each row or column or, without `along`, of all cells. Without one it takes several passes.
    Reduce,
    Product,
    /// A `reduction` of each row of the first operand times the second, a column, transposed.
    ScaledReduce,
    Transpose,
    /// A block of the first operand, from the cell whose row-major position is the last.
    Slice,
    /// The first operand with the second in it, from the cell whose row-major position is the last.
    Update,
    /// Like Opaque, but it cannot fail. Its operands lie side by side, or one below the other.
    Join,
    /// Each row has a 1 in the column that its cell of the operand names, unless that is Infinity.
    OneHot,
    /// The row of the second operand that each cell of the first names, as for OneHot.
    LookUp,
    /// The running `reduction` down each column.
    Scan,
    /// The operand's rows, or their positions, in the order of `ordering`. Like Opaque, but it may be left out.
    Order,
    /// Like Opaque. It takes quantiles of its sorted first operand.
    Quantile,
  };

  Is is = Is::Opaque;
  CellOp op = CellOp::Copy;
  std::optional<Reduction> reduction;
  std::optional<Along> along;
  Ordering ordering;
  Generation generation;
};

/// An operation on matrices and scalars, with all of its rules. Opcodes are formulas over primitives.
struct Primitive {
  /// Two primitives with the same name and attributes compute the same.
  const char* name;
  std::vector<double> attributes;

  /// The shape rule and the sparsity rule. Throws RunError for operands that do not fit.
  std::function<Types(const Types&)> resultTypes;
  /// Computes it on whole operands, dense or sparse, and may reuse the cells of one that nothing else holds. If it runs
  /// out of memory, it has changed nothing.
  std::function<Values(Device&, Values&)> evaluate;

  /// The row rule: which operands to cut and how the pieces' results combine, or nothing if they cannot.
  std::function<std::optional<RowPass>(const Values&)> rowRule;
  /// The row rule of a primitive whose pieces need other steps than the whole does.
  std::function<Values(Device&, Values&)> evaluateByRows;
  /// Among ranks, what `rowRule` cannot say. If it gives nothing, `rowRule` applies, or else the operands are gathered.
  std::function<std::optional<Value>(Device&, Values&)> evaluateOverRanks;

  FusionClass fusion;
  /// The same in primitives that fuse, for these operands; or nothing.
  std::function<std::optional<Term>(Composer&, const Terms&)> decompose;
  /// The primitive that gives the transposed result from transposed operands.
  std::function<Primitive()> transposed;
  /// About how many multiplications it takes, besides reading its operands and writing its results.
  std::function<double(const Types&)> multiplications;
  /// About how many times it reads and writes those.
  double passes = 1;

  /// Computes it whole if it fits on the device, else by rows, else on the CPU.
  Values run(Device& device, Values operands) const;
  Matrix runForMatrix(Device& device, Values operands) const {
    return std::get<Matrix>(std::move(run(device, std::move(operands))[0]));
  }
};

/// For a primitive's own operands, whose kinds its shape rule has checked.
inline const Matrix& matrixAt(const Values& operands, size_t at) { return std::get<Matrix>(operands[at]); }
/// Null if there are fewer.
inline Matrix optionalMatrixAt(const Values& operands, size_t at) {
  return at < operands.size() ? matrixAt(operands, at) : nullptr;
}
std::vector<Matrix> matricesOf(const Values& operands);

}  // namespace degree::core
