#include "instructions/primitives/reduce.h"

#include "context/matrix/derived.h"
#include "instructions/primitives/exactness.h"
#include "instructions/primitives/map.h"
#include "instructions/primitives/product.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/sparse.h"

namespace degree::core {
namespace {

/// The lines that an aggregate covers: rows, columns, or, with nothing, all cells as one line.
using Lines = std::optional<Along>;

Along other(Along along) { return along == Along::Row ? Along::Column : Along::Row; }

bool locates(Aggregate aggregate) { return aggregate == Aggregate::IndexOfMin || aggregate == Aggregate::IndexOfMax; }

Index lineCount(const Matrix& matrix, Lines lines) {
  return !lines ? 1 : (lines == Along::Row ? matrix->rows() : matrix->cols());
}

void reduceDense(Device& device, Reduction reduction, Lines lines, ReduceArgs args) {
  // A single column, and columns without cells, lie in memory as rows do.
  if (!lines || (lines == Along::Column && args.in.cols == 1)) {
    args.in = {args.in.data, 1, args.in.cells()};
  } else if (lines == Along::Column && args.in.rows == 0) {
    args.in = {args.in.data, args.in.cols, 0};
  } else if (lines == Along::Column) {
    return device.backend().reduce(reduction, Along::Column, args);
  }
  device.backend().reduce(reduction, Along::Row, args);
}

/// `args` gives all but the input.
void reduce(Reduction reduction, Lines lines, const Matrix& matrix, ReduceArgs args) {
  Device& device = matrix->device();
  if (lineCount(matrix, lines) == 0) return;
  if (const Matrix source = matrix->viewSource()) return reduce(reduction, lines ? other(*lines) : lines, source, args);
  if (!matrix->isSparse()) {
    args.in = matrix->acquireDenseRead();
    return reduceDense(device, reduction, lines, args);
  }
  if (!lines) {
    args.in = matrix->acquireSparseRead().valueRow();
    args.unstoredZeros = matrix->cells() - args.in.cols;
    return reduceDense(device, reduction, lines, args);
  }
  const CsrView rows = (lines == Along::Row ? matrix : keptTranspose(*matrix, true))->acquireSparseRead().view();
  device.forEachInTeams(ReduceSparseRows{rows, reduction, args}, rows.rows, rows.rowCost());
}

void aggregateInto(Aggregate aggregate, Lines lines, const Matrix& matrix, void* out) {
  ReduceArgs args{};
  args.out = out;
  args.outIsDouble = !lines;
  const auto length = double(!lines ? matrix->cells() : lineCount(matrix, other(*lines)));
  const auto afterFirstPass = [&](Reduction first, double divisor, Reduction second) {
    const Buffer centres = matrix->device().allocate(lineCount(matrix, lines), NumberType::Float64);
    ReduceArgs firstArgs{};
    firstArgs.out = centres.data();
    firstArgs.outIsDouble = true;
    firstArgs.divisor = divisor;
    reduce(first, lines, matrix, firstArgs);
    args.centres = centres.as<double>();
    reduce(second, lines, matrix, args);
  };
  switch (aggregate) {
    case Aggregate::Sum: return reduce(Reduction::Sum, lines, matrix, args);
    case Aggregate::SumOfSquares: return reduce(Reduction::SumOfSquares, lines, matrix, args);
    case Aggregate::NonZeros: return reduce(Reduction::NonZeros, lines, matrix, args);
    case Aggregate::Product: return reduce(Reduction::Product, lines, matrix, args);
    case Aggregate::Min: return reduce(Reduction::Min, lines, matrix, args);
    case Aggregate::Max: return reduce(Reduction::Max, lines, matrix, args);
    case Aggregate::Mean: args.divisor = length; return reduce(Reduction::Sum, lines, matrix, args);
    case Aggregate::Variance:
      args.divisor = length == 1 ? 1 : std::max(length - 1, 0.0);
      return afterFirstPass(Reduction::Sum, length, Reduction::SquaredDeviations);
    case Aggregate::IndexOfMin: return afterFirstPass(Reduction::MinOfNumbers, 1, Reduction::LastMatch);
    case Aggregate::IndexOfMax: return afterFirstPass(Reduction::MaxOfNumbers, 1, Reduction::LastMatch);
  }
}

/// The product, if an operand is sparse and so it is cheap; else null.
Matrix sparseProduct(const Matrix& a, const Matrix& b, const Matrix& c) {
  if (c && c->isSparse()) return cellwise(CellOp::Multiply, cellwise(CellOp::Multiply, c, a), b);
  if (!a->isSparse() && !b->isSparse()) return nullptr;
  Matrix product = cellwise(CellOp::Multiply, a, b);
  return c ? cellwise(CellOp::Multiply, std::move(product), c) : product;
}

void sumDenseProducts(Lines lines, const Matrix& a, const Matrix& b, const Matrix& c, void* out) {
  ReduceArgs args{a->acquireDenseRead(), {b->acquireDenseRead().data, c ? c->acquireDenseRead().data : nullptr}};
  args.out = out;
  args.outIsDouble = !lines;
  if (lineCount(a, lines) > 0) reduceDense(a->device(), Reduction::SumOfProducts, lines, args);
}

Matrix aggregateLinesWhole(Aggregate aggregate, Along along, const Matrix& matrix) {
  Device& device = matrix->device();
  const bool byRow = along == Along::Row;
  const bool crossesStoredRows = matrix->isSparse() && byRow == (matrix->viewSource() != nullptr);
  if (aggregate == Aggregate::Sum && crossesStoredRows && device.cellType() == NumberType::Float64) {
    // A product with ones needs no transposed copy.
    const Matrix lines = byRow ? matrix : GPUObject::transpose(matrix);
    const Matrix sums =
        multiply(lines, GPUObject::allocateFilled(device, lines->cols(), 1, {Broadcast::Constant, nullptr, 1}));
    return byRow ? sums : GPUObject::transpose(sums);
  }
  Matrix result = GPUObject::allocateDense(device, byRow ? matrix->rows() : 1, byRow ? 1 : matrix->cols());
  aggregateInto(aggregate, along, matrix, result->acquireDenseWrite().data);
  return locates(aggregate) ? requireExact(result, lineCount(matrix, other(along))) : result;
}

Value aggregateWhole(Aggregate aggregate, Lines lines, const Matrix& matrix) {
  if (lines) return aggregateLinesWhole(aggregate, *lines, matrix);
  SharedBuffer cell = matrix->device().allocateShared(1, NumberType::Float64);
  aggregateInto(aggregate, std::nullopt, matrix, cell->data());
  return scalarFromDevice(matrix->device(), std::move(cell));
}

Value aggregateOver(Aggregate aggregate, Lines lines, const Matrix& matrix);

/// Sums each piece's own squared deviations, and those of its mean from the mean of all.
Value squaredDeviationsInBlocks(Lines lines, const Matrix& matrix) {
  const Values operands = {matrix, aggregateOver(Aggregate::Mean, lines, matrix)};
  const auto ofPiece = [lines](Device& /*device*/, const Values& in) {
    const auto& piece = std::get<Matrix>(in[0]);
    const auto length = double(lines ? piece->rows() : piece->cells());
    const Value shift = combine(CellOp::Subtract, aggregateOver(Aggregate::Mean, lines, piece), in[1]);
    return Values{combine(CellOp::Add,
                          combine(CellOp::Multiply, aggregateOver(Aggregate::Variance, lines, piece), length - 1),
                          combine(CellOp::Multiply, combine(CellOp::Multiply, shift, shift), length))};
  };
  return streamRows(matrix->device(), operands, {matrix->rows(), {true, false}, {CellOp::Add}}, ofPiece)[0];
}

Value aggregateInBlocks(Aggregate aggregate, Lines lines, const Matrix& matrix) {
  if (const Matrix source = matrix->viewSource()) {
    const Value flipped = aggregateOver(aggregate, lines ? other(*lines) : lines, source);
    return lines ? GPUObject::transpose(std::get<Matrix>(flipped)) : flipped;
  }
  const auto ofPiece = [=](Device& /*device*/, const Values& in) {
    return Values{aggregateOver(aggregate, lines, std::get<Matrix>(in[0]))};
  };
  const auto folding = [&](std::optional<CellOp> fold) {
    return streamRows(matrix->device(), {matrix}, {matrix->rows(), {true}, {fold}}, ofPiece)[0];
  };
  if (lines == Along::Row) return folding(std::nullopt);
  const auto length = double(lines ? matrix->rows() : matrix->cells());
  switch (aggregate) {
    case Aggregate::Product: return folding(CellOp::Multiply);
    case Aggregate::Min: return folding(CellOp::Min);
    case Aggregate::Max: return folding(CellOp::Max);
    case Aggregate::Mean: return combine(CellOp::Divide, aggregateOver(Aggregate::Sum, lines, matrix), length);
    case Aggregate::Variance:
      return combine(CellOp::Divide, squaredDeviationsInBlocks(lines, matrix),
                     length == 1 ? 1 : std::max(length - 1, 0.0));
    case Aggregate::IndexOfMin:
    case Aggregate::IndexOfMax: return computeOnCpu(matrix->device(), {matrix}, ofPiece)[0];
    default: return folding(CellOp::Add);
  }
}

std::optional<Reduction> onePassFor(Aggregate aggregate) {
  switch (aggregate) {
    case Aggregate::Sum: return Reduction::Sum;
    case Aggregate::SumOfSquares: return Reduction::SumOfSquares;
    case Aggregate::NonZeros: return Reduction::NonZeros;
    case Aggregate::Product: return Reduction::Product;
    case Aggregate::Min: return Reduction::Min;
    case Aggregate::Max: return Reduction::Max;
    default: return std::nullopt;
  }
}

Type reducedType(Lines lines, Shape shape) {
  return !lines ? Type::onDevice() : Type::dense(lines == Along::Row ? Shape{shape.rows, 1} : Shape{1, shape.cols});
}

/// A mean or a variance as sums.
std::optional<Term> fromSums(Composer& c, Aggregate aggregate, Lines lines, const Term& matrix) {
  const Type type = c.typeOf(matrix);
  const Index length = !lines ? type.cells() : (lines == Along::Row ? type.cols : type.rows);
  // A line's sum would be stored in the cells' type, and could overflow a float where its mean does not.
  if (type.form != Form::Dense || (lines && c.device.cellType() != NumberType::Float64)) return std::nullopt;
  if (aggregate == Aggregate::Mean)
    return c.map(CellOp::Divide, c.reduce(Aggregate::Sum, lines, matrix), double(length));
  // Long rows could not fuse, and the deviations would then be stored.
  if (aggregate != Aggregate::Variance || (lines == Along::Row && length > 1024)) return std::nullopt;
  const Term deviations = c.map(CellOp::Subtract, matrix, c.reduce(Aggregate::Mean, lines, matrix));
  return c.map(CellOp::Divide, c.reduce(Aggregate::SumOfSquares, lines, deviations), std::max(double(length) - 1, 1.0));
}

/// The position of each row's extreme, in steps that a GPU does in one pass. They would cost the CPU more than they
/// save.
std::optional<Term> locateInSteps(Composer& c, Aggregate aggregate, Lines lines, const Term& matrix) {
  const Type type = c.typeOf(matrix);
  if (!c.device.isDiscrete() || lines != Along::Row || type.form != Form::Dense || c.isStoredTransposed(matrix) ||
      type.rows < 1024 || type.cols < 2 || type.cols > fused::kWidestInRegisters)
    return std::nullopt;
  const bool least = aggregate == Aggregate::IndexOfMin;
  const Term numbers = c.map(CellOp::IfElse, c.map(CellOp::IsNaN, matrix), least ? HUGE_VAL : -HUGE_VAL, matrix);
  const Term matches = c.map(CellOp::Equal, matrix, c.reduce(least ? Aggregate::Min : Aggregate::Max, lines, numbers));
  return c.reduce(Aggregate::Max, lines, c.map(CellOp::IfElse, matches, c.transpose(c.sequence(1, 1, type.cols)), 1.0));
}

Primitive reducing(Aggregate aggregate, Lines lines) {
  constexpr std::array kNames = {"Sum",      "SumOfSquares", "NonZeros", "ProductOfCells", "Least",
                                 "Greatest", "Mean",         "Variance", "IndexOfMin",     "IndexOfMax"};
  return {.name = kNames[size_t(aggregate)],
          .resultTypes = [=](const Types& in) { return Types{reducedType(lines, in[0].shape())}; },
          .evaluate = [=](Device&, Values& in) { return Values{aggregateWhole(aggregate, lines, matrixAt(in, 0))}; },
          .evaluateByRows = [=](Device&,
                                Values& in) { return Values{aggregateInBlocks(aggregate, lines, matrixAt(in, 0))}; },
          .evaluateOverRanks = [=](Device&, Values& in) -> std::optional<Value> {
            if (!isSplit(in[0])) return std::nullopt;
            return aggregateInBlocks(aggregate, lines, matrixAt(in, 0));
          },
          .fusion = {.is = FusionClass::Is::Reduce, .reduction = onePassFor(aggregate), .along = lines},
          .decompose =
              [=](Composer& c, const Terms& in) {
                return (locates(aggregate) ? locateInSteps : fromSums)(c, aggregate, lines, in[0]);
              },
          .transposed = [=] { return reducing(aggregate, lines ? other(*lines) : lines); }};
}

Value aggregateOver(Aggregate aggregate, Lines lines, const Matrix& matrix) {
  return reducing(aggregate, lines).run(matrix->device(), {matrix})[0];
}

Value sumProductsWhole(Lines lines, const Matrix& a, const Matrix& b, const Matrix& c) {
  if (const Matrix product = sparseProduct(a, b, c)) return aggregateOver(Aggregate::Sum, lines, product);
  Device& device = a->device();
  SharedBuffer sums = device.allocateShared(lineCount(a, lines), lines ? device.cellType() : NumberType::Float64);
  sumDenseProducts(lines, a, b, c, sums->data());
  return lines ? GPUObject::fromDense(device, 1, a->cols(), std::move(sums))
               : scalarFromDevice(device, std::move(sums));
}

Matrix reduceScaledWhole(Device& device, Reduction reduction, const Matrix& matrix, const Matrix& scales) {
  Matrix result = GPUObject::allocateDense(device, matrix->rows(), 1);
  const ReduceArgs args{.out = result->acquireDenseWrite().data};
  if (matrix->isSparse() && !matrix->viewSource()) {
    const CsrView rows = matrix->acquireSparseRead().view();
    device.forEachInTeams(ReduceSparseRows{rows, reduction, args, scales->acquireDenseRead().data}, rows.rows,
                          2 * rows.rowCost());
  } else {
    reduce(reduction, Along::Row, cellwise(CellOp::Multiply, matrix, GPUObject::transpose(scales)), args);
  }
  return result;
}

Term sumProductsInSteps(Composer& c, Lines lines, const Terms& factors) {
  Term product = factors[0];
  for (size_t at = 1; at < factors.size(); ++at) product = c.map(CellOp::Multiply, product, factors[at]);
  return c.reduce(Aggregate::Sum, lines, product);
}

}  // namespace

Term Composer::reduce(Aggregate aggregate, std::optional<Along> along, Term matrix) {
  this->matrix(matrix);
  return applyForOne(reducing(aggregate, along), std::move(matrix));
}

Term Composer::reduceScaledRows(Reduction reduction, Term matrix, Term scales) {
  return applyForOne({.name = "ReduceScaledRows",
                      .attributes = {double(reduction)},
                      .resultTypes = [](const Types& in) { return Types{reducedType(Along::Row, in[0].shape())}; },
                      .evaluate =
                          [=](Device& where, Values& in) {
                            return Values{reduceScaledWhole(where, reduction, matrixAt(in, 0), matrixAt(in, 1))};
                          },
                      .rowRule =
                          [](const Values& in) {
                            return RowPass{matrixAt(in, 0)->rows(), {true, false}, {std::nullopt}};
                          },
                      .fusion = {.is = FusionClass::Is::ScaledReduce, .reduction = reduction}},
                     std::move(matrix), std::move(scales));
}

Term Composer::sumProducts(bool byColumn, Terms factors) {
  const Lines lines = byColumn ? Lines(Along::Column) : Lines();
  return applyToAll(
      {.name = byColumn ? "SumProductsOfColumns" : "SumProducts",
       .resultTypes = [=](const Types& in) { return Types{reducedType(lines, in[0].shape())}; },
       .evaluate =
           [=](Device&, Values& in) {
             return Values{sumProductsWhole(lines, matrixAt(in, 0), matrixAt(in, 1), optionalMatrixAt(in, 2))};
           },
       .rowRule =
           [](const Values& in) {
             return RowPass{matrixAt(in, 0)->rows(), std::vector<bool>(in.size(), true), {CellOp::Add}};
           },
       .evaluateOverRanks = [=](Device& where, Values& in) -> std::optional<Value> {
         if (std::ranges::none_of(in, isViewOfSplit)) return std::nullopt;
         Calculator calculator(where);
         return sumProductsInSteps(calculator, lines, {in.begin(), in.end()}).value;
       },
       .decompose = [=](Composer& c, const Terms& in) { return sumProductsInSteps(c, lines, in); }},
      std::move(factors));
}

Matrix aggregateLines(Aggregate aggregate, Along along, const Matrix& matrix) {
  return std::get<Matrix>(aggregateOver(aggregate, along, matrix));
}

Value aggregateAll(Aggregate aggregate, const Matrix& matrix) { return aggregateOver(aggregate, std::nullopt, matrix); }

}  // namespace degree::core
