#include "instructions/primitives/scalars.h"

#include <fmt/core.h>

#include <limits>

namespace degree::core {
namespace {

bool isComparison(CellOp op) { return op >= CellOp::Equal && op <= CellOp::GreaterEqual; }

bool givesBoolean(CellOp op) {
  return (op >= CellOp::Equal && op <= CellOp::Xor) || (op >= CellOp::Not && op <= CellOp::IsInfinite);
}

Value typed(CellOp op, double result) { return givesBoolean(op) ? Value(result != 0) : Value(result); }

/// Nothing if the operation leaves the integers.
std::optional<int64_t> computeInteger(CellOp op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflows = false;
  switch (op) {
    case CellOp::Add: overflows = __builtin_add_overflow(a, b, &result); break;
    case CellOp::Subtract: overflows = __builtin_sub_overflow(a, b, &result); break;
    case CellOp::Multiply: overflows = __builtin_mul_overflow(a, b, &result); break;
    case CellOp::Min: return std::min(a, b);
    case CellOp::Max: return std::max(a, b);
    case CellOp::Modulus:
      if (b == 0) return std::nullopt;
      return b == -1 ? 0 : a % b;
    case CellOp::IntegerDivide:
      if (b == 0) return std::nullopt;
      return b == -1 ? computeInteger(CellOp::Multiply, a, b) : a / b;
    case CellOp::BitAnd: return int32_t(a) & int32_t(b);
    case CellOp::BitOr: return int32_t(a) | int32_t(b);
    case CellOp::BitXor: return int32_t(a) ^ int32_t(b);
    case CellOp::ShiftLeft: {
      const double shifted = shiftLeft(int32_t(a), int32_t(b));
      return std::isnan(shifted) ? std::nullopt : std::optional(int64_t(shifted));
    }
    case CellOp::ShiftRight: return a >> (b & 63);
    default: return std::nullopt;
  }
  if (overflows) throw RunError(fmt::format("the result for {} and {} does not fit in a 64-bit integer", a, b));
  return result;
}

Value computeDouble(CellOp op, ScalarType type, const Value& a, const Value& b, const Value& c) {
  if (pendingScalar(a) != nullptr || pendingScalar(b) != nullptr || pendingScalar(c) != nullptr) {
    return computeOnDevice(op, type, a, b, c);
  }
  const double result = applyCellOp(op, toDouble(a), toDouble(b), toDouble(c));
  return type == ScalarType::Boolean ? Value(result != 0) : Value(result);
}

Value computeUnary(CellOp op, std::optional<ScalarType> declared, const Value& a) {
  if (scalarType(a) == ScalarType::Integer && declared.value_or(ScalarType::Integer) == ScalarType::Integer) {
    if (op == CellOp::Round || op == CellOp::Floor || op == CellOp::Ceil) return a;
    if (op == CellOp::Abs) return *computeInteger(CellOp::Multiply, toInteger(a), toInteger(a) < 0 ? -1 : 1);
    if (op == CellOp::Sign) return std::clamp<int64_t>(toInteger(a), -1, 1);
  }
  return computeDouble(op, givesBoolean(op) ? ScalarType::Boolean : ScalarType::Double, a, 0.0, 0.0);
}

Value computeBinary(CellOp op, std::optional<ScalarType> declared, const Value& a, const Value& b) {
  const ScalarType wider = std::max(scalarType(a), scalarType(b));
  if (wider == ScalarType::String) {
    if (op == CellOp::Add) return joinTexts(a, b);
    if (isComparison(op)) return holdsBetween(op, toText(a), toText(b));
  }
  if (wider == ScalarType::Integer) {
    if (isComparison(op) && pendingScalar(a) == nullptr && pendingScalar(b) == nullptr) {
      return holdsBetween(op, toInteger(a), toInteger(b));
    }
    if (declared != ScalarType::Double && !givesBoolean(op)) {
      if (const auto result = computeInteger(op, toInteger(a), toInteger(b))) return *result;
    }
  }
  return computeDouble(op, givesBoolean(op) ? ScalarType::Boolean : ScalarType::Double, a, b, 0.0);
}

Value choose(const Value& test, const Value& a, const Value& b) {
  const ScalarType type = scalarType(a);
  if (pendingScalar(test) != nullptr && type == scalarType(b) &&
      (type == ScalarType::Double || type == ScalarType::Boolean)) {
    return computeOnDevice(CellOp::IfElse, type, test, a, b);
  }
  return toBoolean(test) ? a : b;
}

}  // namespace

std::string joinTexts(Value first, const Value& second) {
  auto* text = std::get_if<std::string>(&first);
  std::string joined = text != nullptr ? std::move(*text) : toText(first);
  joined += toText(second);
  return joined;
}

const char* nameOf(CellOp op) {
#define DEGREE_NAME(name, ...) #name,
  static constexpr const char* kNames[] = {DEGREE_CELL_OPS(DEGREE_NAME)};
#undef DEGREE_NAME
  return kNames[size_t(op)];
}

std::optional<ScalarType> scalarResultType(CellOp op, std::optional<ScalarType> declared,
                                           const std::vector<ScalarType>& types) {
  if (op == CellOp::IfElse) return types[1] == types[2] ? std::optional(types[1]) : std::nullopt;
  if (givesBoolean(op)) return ScalarType::Boolean;
  if (std::count(types.begin(), types.end(), ScalarType::String) > 0) return std::nullopt;
  // The rules look only at the types, so ones of those types show the result's.
  std::array<Value, 3> ones;
  for (size_t k = 0; k < types.size(); ++k) ones[k] = convertScalar(1.0, types[k]);
  return scalarType(computeScalar(op, declared, ones[0], ones[1], ones[2]));
}

Value computeScalar(CellOp op, std::optional<ScalarType> declared, const Value& a, const Value& b, const Value& c) {
  // Most of a scalar loop is of this kind, which the general rules take twice as long over.
  const auto* first = std::get_if<double>(&a);
  const auto* second = std::get_if<double>(&b);
  if (first != nullptr && second != nullptr && isUnset(c)) return typed(op, applyCellOp(op, *first, *second, 0.0));
  if (isUnset(b)) return computeUnary(op, declared, a);
  if (isUnset(c)) return computeBinary(op, declared, a, b);
  return op == CellOp::IfElse ? choose(a, b, c) : computeDouble(op, ScalarType::Double, a, b, c);
}

}  // namespace degree::core
