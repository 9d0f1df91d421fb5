#pragma once

#include <cmath>

#include "kernels/types.h"

// The scalar maths that every back end shares. It is compiled without FMA contraction, so that they round alike.

namespace degree::core {

/// Unlike fmin, it keeps NaN.
template <class T>
DEGREE_HD T minimum(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

template <class T>
DEGREE_HD T maximum(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}

/// Halves go up, as in Java. floor(a + 0.5) would be wrong just below 0.5 and above 2^52.
template <class T>
DEGREE_HD T roundHalfUp(T a) {
  const T below = std::floor(a);
  return (a - below >= T(0.5) ? below + 1 : below) + T(0);
}

/// Java's pow, which differs from C's in giving NaN for 1 ^ NaN and for ±1 ^ ±Infinity.
template <class T>
DEGREE_HD T power(T a, T b) {
  if (b == 2) return a * a;
  return std::abs(a) == 1 && !std::isfinite(b) ? T(NAN) : std::pow(a, b);
}

template <class T>
DEGREE_HD T inverseRoot(T a) {
#ifdef __CUDA_ARCH__
  return sizeof(T) == sizeof(float) ? T(rsqrtf(float(a))) : T(rsqrt(double(a)));
#else
  return 1 / std::sqrt(a);
#endif
}

/// SystemDS's way to a whole number: it truncates, but takes the double just below 1 for 1.
DEGREE_HD double wholePart(double a) { return std::trunc(a + (a < 0 ? -0x1p-53 : 0x1p-53)); }

/// The 32-bit integer that bitwise operations work on. As in Java, it saturates, and NaN is 0.
DEGREE_HD int32_t bitsOf(double a) {
  return std::isnan(a) ? 0 : static_cast<int32_t>(greater(lesser(wholePart(a), 2147483647.0), -2147483648.0));
}

/// As in R, the least integer stands for a missing one.
DEGREE_HD double shiftLeft(double a, double b) {
  const uint32_t bits = static_cast<uint32_t>(bitsOf(a)) << (bitsOf(b) & 31);
  return bits == 0x80000000U ? double(NAN) : double(static_cast<int32_t>(bits));
}

/// Every cell-wise operation: its name, its number of operands, and its value for operands a, b and c of type T.
#define DEGREE_CELL_OPS(X)                                                  \
  X(Copy, 1, a)                                                             \
  X(Abs, 1, std::abs(a))                                                    \
  X(Sign, 1, a > 0 ? T(1) : (a < 0 ? T(-1) : a))                            \
  X(Round, 1, roundHalfUp(a))                                               \
  X(Floor, 1, std::floor(a))                                                \
  X(Ceil, 1, std::ceil(a))                                                  \
  X(Truncate, 1, std::isnan(a) ? T(0) : std::trunc(a))                      \
  X(Sqrt, 1, std::sqrt(a))                                                  \
  X(InverseRoot, 1, inverseRoot(a))                                         \
  X(Exp, 1, std::exp(a))                                                    \
  X(Log, 1, std::log(a))                                                    \
  X(LogNonZero, 1, a == 0 ? T(0) : std::log(a))                             \
  X(PLogP, 1, a == 0 ? T(0) : a * std::log(a))                              \
  X(Sin, 1, std::sin(a))                                                    \
  X(Cos, 1, std::cos(a))                                                    \
  X(Tan, 1, std::tan(a))                                                    \
  X(Asin, 1, std::asin(a))                                                  \
  X(Acos, 1, std::acos(a))                                                  \
  X(Atan, 1, std::atan(a))                                                  \
  X(Sinh, 1, std::sinh(a))                                                  \
  X(Cosh, 1, std::cosh(a))                                                  \
  X(Tanh, 1, std::tanh(a))                                                  \
  X(Sigmoid, 1, 1 / (1 + std::exp(-a)))                                     \
  X(SampleProportion, 1, (1 - a) * a)                                       \
  X(Square, 1, (a * a))                                                     \
  X(Twice, 1, a + a)                                                        \
  X(Not, 1, a == 0)                                                         \
  X(IsNonZero, 1, a != 0)                                                   \
  X(IsNaN, 1, std::isnan(a))                                                \
  X(IsInfinite, 1, std::isinf(a))                                           \
  X(Add, 2, a + b)                                                          \
  X(Subtract, 2, a - b)                                                     \
  X(Multiply, 2, (a * b))                                                   \
  X(Divide, 2, a / b)                                                       \
  X(MultiplyNonZero, 2, a != 0 ? a * b : T(0))                              \
  X(DivideNonZero, 2, a != 0 ? a / b : T(0))                                \
  X(IntegerDivide, 2, std::trunc(a / b) + T(0))                             \
  X(Modulus, 2, b == 0 ? T(NAN) : a - std::trunc(a / b) * b)                \
  X(Power, 2, power(a, b))                                                  \
  X(LogBase, 2, std::log(a) / std::log(b))                                  \
  X(LogBaseNonZero, 2, a == 0 || b == 0 ? T(0) : std::log(a) / std::log(b)) \
  X(OneMinusProduct, 2, 1 - a * b)                                          \
  X(SubtractFromNonZero, 2, a != 0 ? a - b : T(0))                          \
  X(Min, 2, minimum(a, b))                                                  \
  X(Max, 2, maximum(a, b))                                                  \
  X(Equal, 2, a == b)                                                       \
  X(NotEqual, 2, a != b)                                                    \
  X(Less, 2, a < b)                                                         \
  X(LessEqual, 2, a <= b)                                                   \
  X(Greater, 2, a > b)                                                      \
  X(GreaterEqual, 2, a >= b)                                                \
  X(And, 2, a != 0 && b != 0)                                               \
  X(Or, 2, a != 0 || b != 0)                                                \
  X(Xor, 2, (a != 0) != (b != 0))                                           \
  X(BitAnd, 2, bitsOf(a) & bitsOf(b))                                       \
  X(BitOr, 2, bitsOf(a) | bitsOf(b))                                        \
  X(BitXor, 2, bitsOf(a) ^ bitsOf(b))                                       \
  X(ShiftLeft, 2, shiftLeft(a, b))                                          \
  X(ShiftRight, 2, bitsOf(a) >> (bitsOf(b) & 31))                           \
  X(WherePositive, 2, a > 0 ? b : T(0))                                     \
  X(Replace, 3, a == b || (std::isnan(a) && std::isnan(b)) ? c : a)         \
  X(PlusMultiply, 3, a + b * c)                                             \
  X(MinusMultiply, 3, a - b * c)                                            \
  X(IfElse, 3, a != 0 ? b : c)

enum class CellOp : int {
#define DEGREE_CELL_ENUM(name, arity, expression) name,
  DEGREE_CELL_OPS(DEGREE_CELL_ENUM)
#undef DEGREE_CELL_ENUM
};

template <CellOp op>
struct Cell;

#define DEGREE_CELL_STRUCT(name, arity, expression)                             \
  template <>                                                                   \
  struct Cell<CellOp::name> {                                                   \
    static constexpr int kArity = arity;                                        \
    static constexpr const char* kName = #name;                                 \
    template <class T>                                                          \
    DEGREE_HD static T apply(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) { \
      return static_cast<T>(expression);                                        \
    }                                                                           \
  };
DEGREE_CELL_OPS(DEGREE_CELL_STRUCT)
#undef DEGREE_CELL_STRUCT

/// Calls `visitor` with the Cell type of `op`.
template <class Visitor>
DEGREE_HD auto visitCellOp(CellOp op, Visitor visitor) {
  switch (op) {
#define DEGREE_CELL_CASE(name, arity, expression) \
  case CellOp::name: return visitor(Cell<CellOp::name>{});
    DEGREE_CELL_OPS(DEGREE_CELL_CASE)
#undef DEGREE_CELL_CASE
  }
  __builtin_unreachable();
}

DEGREE_HD int arityOf(CellOp op) {
  return visitCellOp(op, [](auto cell) { return int(decltype(cell)::kArity); });
}

template <class T>
DEGREE_HD T applyCellOp(CellOp op, T a, T b = 0, T c = 0) {
  return visitCellOp(op, [=](auto cell) { return decltype(cell)::apply(a, b, c); });
}

/// How an operand spreads over the cells of the result.
enum class Broadcast : int {
  Constant,      ///< `constant` everywhere.
  DeviceScalar,  ///< One double in device memory.
  Cell,          ///< One cell in device memory.
  Full,
  Row,     ///< One value for each column.
  Column,  ///< One value for each row.
};

struct CellOperand {
  Broadcast broadcast = Broadcast::Constant;
  const void* data = nullptr;
  double constant = 0;

  DEGREE_HD bool isUniform() const { return broadcast < Broadcast::Full; }

  template <class T>
  DEGREE_HD T at(Index row, Index col, Index cell) const {
    const T* values = static_cast<const T*>(data);
    switch (broadcast) {
      case Broadcast::Full: return values[cell];
      case Broadcast::Cell: return *values;
      case Broadcast::Row: return values[col];
      case Broadcast::Column: return values[row];
      case Broadcast::DeviceScalar: return static_cast<T>(*static_cast<const double*>(data));
      default: return static_cast<T>(constant);
    }
  }
};

/// The operands of a cell-wise kernel. `out` may be the same buffer as a Full operand.
struct CellArgs {
  CellOperand in[3];
  DenseView out;
};

}  // namespace degree::core
