#include "instructions/families/cellwise.h"

#include <algorithm>

#include "context/text/number_text.h"
#include "instructions/families/families.h"
#include "instructions/formula.h"
#include "instructions/frames/frame_cells.h"
#include "instructions/primitives/scalars.h"

namespace degree::core {
namespace {

struct Row {
  const char* opcode;
  CellOp op;
  const char* summary;
};

constexpr Row kRows[] = {
    {"+", CellOp::Add, "A + B; joins scalars if one is a string."},
    {"-", CellOp::Subtract, "A - B."},
    {"*", CellOp::Multiply, "A * B, cell by cell."},
    {"/", CellOp::Divide, "A / B."},
    {"%/%", CellOp::IntegerDivide, "trunc(A / B)."},
    {"%%", CellOp::Modulus, "A - trunc(A / B) * B."},
    {"^", CellOp::Power, "A to the power B."},
    {"1-*", CellOp::OneMinusProduct, "1 - A * B."},
    {"-nz", CellOp::SubtractFromNonZero, "A - B where A is not 0, else 0."},
    {"min", CellOp::Min, "The lesser of A and B, or NaN if either is."},
    {"max", CellOp::Max, "The greater of A and B, or NaN if either is."},
    {"==", CellOp::Equal, "Whether A equals B."},
    {"!=", CellOp::NotEqual, "Whether A differs from B."},
    {"<", CellOp::Less, "Whether A is less than B."},
    {"<=", CellOp::LessEqual, "Whether A is at most B."},
    {">", CellOp::Greater, "Whether A is greater than B."},
    {">=", CellOp::GreaterEqual, "Whether A is at least B."},
    {"&&", CellOp::And, "Whether neither A nor B is 0."},
    {"||", CellOp::Or, "Whether A or B is not 0."},
    {"xor", CellOp::Xor, "Whether just one of A and B is 0."},
    {"bitwAnd", CellOp::BitAnd, "The bits that A and B, as 32-bit integers, both have."},
    {"bitwOr", CellOp::BitOr, "The bits that A or B has."},
    {"bitwXor", CellOp::BitXor, "The bits that just one of A and B has."},
    {"bitwShiftL", CellOp::ShiftLeft, "A shifted left by B bits."},
    {"bitwShiftR", CellOp::ShiftRight, "A shifted right by B bits."},
    {"+*", CellOp::PlusMultiply, "A + B * C."},
    {"-*", CellOp::MinusMultiply, "A - B * C."},
    {"ifelse", CellOp::IfElse, "B where A is not 0, else C."},
    {"!", CellOp::Not, "Whether A is 0."},
    {"abs", CellOp::Abs, "The magnitude."},
    {"sign", CellOp::Sign, "-1, 0 or 1."},
    {"round", CellOp::Round, "The nearest whole number; halves go up."},
    {"floor", CellOp::Floor, "The whole number at or below."},
    {"ceil", CellOp::Ceil, "The whole number at or above."},
    {"sqrt", CellOp::Sqrt, "The square root."},
    {"exp", CellOp::Exp, "e to the power A."},
    {"plogp", CellOp::PLogP, "A * log(A), and 0 for 0."},
    {"sin", CellOp::Sin, "The sine."},
    {"cos", CellOp::Cos, "The cosine."},
    {"tan", CellOp::Tan, "The tangent."},
    {"asin", CellOp::Asin, "The inverse sine."},
    {"acos", CellOp::Acos, "The inverse cosine."},
    {"atan", CellOp::Atan, "The inverse tangent."},
    {"sinh", CellOp::Sinh, "The hyperbolic sine."},
    {"cosh", CellOp::Cosh, "The hyperbolic cosine."},
    {"tanh", CellOp::Tanh, "The hyperbolic tangent."},
    {"sigmoid", CellOp::Sigmoid, "1 / (1 + exp(-A))."},
    {"sprop", CellOp::SampleProportion, "A * (1 - A)."},
    {"isna", CellOp::IsNaN, "Whether A is NaN."},
    {"isnan", CellOp::IsNaN, "Whether A is NaN."},
    {"isinf", CellOp::IsInfinite, "Whether A is infinite."},
};

/// The operands come first, and the output at `outAt`.
InstructionPtr makeCellwise(CellOp op, Fields& fields, size_t outAt) {
  const std::vector<const Operand*> operands = fields.inputs(0, arityOf(op));
  const std::optional<ScalarType> declared = fields.output(outAt).declaredType;
  // `X ^ 2` and `X ^2` give the same cells, and the second needs no general power.
  const bool squares = op == CellOp::Power && operands[1]->isLiteral() && operands[1]->name == "2";
  Formula formula = Formula::of([=](Composer& c, Terms& in) -> Term {
    if (squares) return c.map(CellOp::Square, std::move(in[0]), {}, {}, declared);
    const auto operand = [&](size_t at) { return at < in.size() ? std::move(in[at]) : Term(); };
    if (isFrame(in[0].value) || (in.size() > 1 && isFrame(in[1].value)))
      return compareFrames(op, in[0].value, operand(1).value);
    return c.map(op, operand(0), operand(1), operand(2), declared);
  });
  formula.ofNumbers.emplace(squares ? CellOp::Square : op, declared);
  return compose(std::move(formula).ignoringSizes());
}

/// Whether the field at `at` names an output, and so is no thread count or flag.
bool isOutput(const Fields& fields, size_t at) { return fields.has(at) && !parseShortLiteral(trim(fields.peek(at))); }

/// An operation whose second operand may be left off.
InstructionFactory unaryOrBinary(CellOp unary, CellOp binary) {
  return [=](Fields& fields) {
    return isOutput(fields, 2) ? makeCellwise(binary, fields, 2) : makeCellwise(unary, fields, 1);
  };
}

/// `*2` and `^2`, in which the compiler spells out the 2.
InstructionFactory byTwo(CellOp op) {
  return [op](Fields& fields) { return makeCellwise(op, fields, isOutput(fields, 2) ? 2 : 1); };
}

InstructionFactory folding(CellOp op) {
  return [op](Fields& fields) {
    fields.inputs(0, fields.last());
    return compose(Formula::of([op, declared = fields.output(fields.last()).declaredType](Composer& c, Terms& in) {
                     Term total;
                     const auto fold = [&](Term term) {
                       total = total.isAbsent() ? std::move(term)
                                                : c.map(op, std::move(total), std::move(term), {}, declared);
                     };
                     for (Term& term : in) {
                       if (!isList(term.value)) {
                         fold(std::move(term));
                         continue;
                       }
                       for (const Value& item : std::get<List>(term.value)->items) fold(item);
                     }
                     if (total.isAbsent()) throw RunError("the list is empty");
                     return total;
                   }).ignoringSizes());
  };
}

Term softmax(Composer& c, Terms& in) {
  Term largest = c.reduce(Aggregate::Max, Along::Row, in[0]);
  Term weights = c.map(CellOp::Exp, c.map(CellOp::Subtract, std::move(in[0]), std::move(largest)));
  Term totals = c.reduce(Aggregate::Sum, Along::Row, weights);
  return c.map(CellOp::Divide, std::move(weights), std::move(totals));
}

}  // namespace

std::optional<CellOp> cellOpNamed(std::string_view opcode) {
  const std::string lower = lowerCase(trim(opcode));
  if (lower == "*2") return CellOp::Twice;
  if (lower == "^2") return CellOp::Square;
  if (lower == "log") return CellOp::Log;
  for (const Row& row : kRows) {
    if (lowerCase(row.opcode) == lower) return row.op;
  }
  return std::nullopt;
}

void addCellwiseOpcodes(OpcodeTable& table) {
  constexpr std::array kFields = {"A out [threads] [inPlace]", "A B out [threads] [inPlace]", "A B C out [threads]"};
  for (const Row& row : kRows) {
    table.add(row.opcode, kFields[arityOf(row.op) - 1], row.summary,
              [op = row.op](Fields& fields) { return makeCellwise(op, fields, arityOf(op)); });
  }
  table.add("*2", "A [2] out [threads] [inPlace]", "A + A.", byTwo(CellOp::Twice));
  table.add("^2", "A [2] out [threads] [inPlace]", "A * A.", byTwo(CellOp::Square));
  table.add("log", "A [base] out [threads] [inPlace]", "The logarithm, natural without a base.",
            unaryOrBinary(CellOp::Log, CellOp::LogBase));
  table.add("log_nz", "A [base] out [threads] [inPlace]", "The logarithm where A is not 0, else 0.",
            unaryOrBinary(CellOp::LogNonZero, CellOp::LogBaseNonZero));
  table.add("relu_backward", "A B out [threads] [budget]", "B where A is positive, else 0: the compiler's (A > 0) * B.",
            [](Fields& fields) { return makeCellwise(CellOp::WherePositive, fields, 2); });
  table.add("n+", "A... out", "The sum of the operands.", folding(CellOp::Add));
  table.add("n*", "A... out", "The cell-wise product of the operands.", folding(CellOp::Multiply));
  table.add("nmin", "A... out", "The cell-wise least of the operands.", folding(CellOp::Min));
  table.add("nmax", "A... out", "The cell-wise greatest of the operands.", folding(CellOp::Max));
  table.add("softmax", "A out [threads] [inPlace]", "exp(A) over its row sums, without overflow.",
            composing(1, 1, softmax));
}

}  // namespace degree::core
