#pragma once

#include "context/variables/value.h"

namespace degree::core {

/// A cell-wise operation on one, two or three scalars, with SystemDS's rules for the result's type. `declared` is
/// the type that the plan gives the output. It stays on the device while an operand is there, unless the result is a
/// string or an integer, which must be exact.
Value computeScalar(CellOp op, std::optional<ScalarType> declared, const Value& a, const Value& b, const Value& c);

/// The type that computeScalar gives, or nothing if that depends on the values.
std::optional<ScalarType> scalarResultType(CellOp op, std::optional<ScalarType> declared,
                                           const std::vector<ScalarType>& types);

/// As DEGREE_CELL_OPS spells it.
const char* nameOf(CellOp op);

/// For a comparison `op`.
template <class T>
bool holdsBetween(CellOp op, const T& a, const T& b) {
  switch (op) {
    case CellOp::Equal: return a == b;
    case CellOp::NotEqual: return a != b;
    case CellOp::Less: return a < b;
    case CellOp::LessEqual: return a <= b;
    case CellOp::Greater: return a > b;
    default: return a >= b;
  }
}

/// The two scalars as one string. It takes time for the second alone if the first is a string that was moved in.
std::string joinTexts(Value first, const Value& second);
inline bool appendsText(CellOp op, const Value& first) {
  return op == CellOp::Add && std::holds_alternative<std::string>(first);
}

}  // namespace degree::core
