#include "instructions/primitives/map.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "context/matrix/derived.h"
#include "instructions/primitives/composer.h"
#include "instructions/primitives/scalars.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/sparse.h"

namespace degree::core {
namespace {

/// Three operands, of which those that the operation does not take are unset.
using Inputs = Values;

/// A dimension of 1 stretches to the others'. Throws RunError if they disagree.
Shape broadcastShape(const Types& operands) {
  Shape shape{1, 1};
  for (const Type& next : operands) {
    if (!next.isMatrix()) continue;
    if ((next.rows != shape.rows && next.rows != 1 && shape.rows != 1) ||
        (next.cols != shape.cols && next.cols != 1 && shape.cols != 1)) {
      throw RunError(fmt::format("the shapes {} and {} do not match: each dimension must be equal, or 1",
                                 formatShape(shape), formatShape(next.shape())));
    }
    shape = {shape.rows == 1 ? next.rows : shape.rows, shape.cols == 1 ? next.cols : shape.cols};
  }
  checkShape(shape.rows, shape.cols);
  return shape;
}

/// For operands that fit.
Shape stretchedShape(const Inputs& inputs) {
  Shape shape{1, 1};
  for (const Value& input : inputs) {
    const auto* matrix = std::get_if<Matrix>(&input);
    if (matrix != nullptr && (*matrix)->rows() != 1) shape.rows = (*matrix)->rows();
    if (matrix != nullptr && (*matrix)->cols() != 1) shape.cols = (*matrix)->cols();
  }
  return shape;
}

Matrix* matrixIn(Value& value) { return std::get_if<Matrix>(&value); }

bool isFull(const Value& value, Shape shape) { return isMatrix(value) && shapeOf(std::get<Matrix>(value)) == shape; }

bool isFullSparse(const Value& value, Shape shape) {
  return isFull(value, shape) && std::get<Matrix>(value)->isSparse();
}

CellOperand acquireOperand(const Matrix& matrix, Shape shape) {
  const void* cells = matrix->acquireDenseRead().data;
  if (shapeOf(matrix) == shape) return {Broadcast::Full, cells};
  if (matrix->cells() == 1) return {Broadcast::Cell, cells};
  return {matrix->rows() == 1 ? Broadcast::Row : Broadcast::Column, cells};
}

/// Whether the operation can run on what its operands are views of.
bool allFullAreViews(const Inputs& inputs, Shape shape) {
  bool any = false;
  for (const Value& input : inputs) {
    if (!isFull(input, shape)) continue;
    if (!std::get<Matrix>(input)->viewSource()) return false;
    any = true;
  }
  return any;
}

Matrix computeOnSources(CellOp op, Inputs& inputs) {
  for (Value& input : inputs) {
    if (Matrix* matrix = matrixIn(input)) *matrix = GPUObject::transpose(*matrix);
  }
  return GPUObject::transpose(cellwise(op, std::move(inputs[0]), std::move(inputs[1]), std::move(inputs[2])));
}

/// Whether the result is zero wherever all the sparse operands are. It waits if that depends on a vector's cells or
/// on a scalar that is on the device, which it does only for a result too large to be dense in passing.
bool keepsZeros(CellOp op, const Inputs& inputs, Shape shape) {
  Inputs atZero = inputs;
  Index probeRows = 1;
  Index probeCols = 1;
  bool waits = false;
  for (Value& input : atZero) {
    if (isUnset(input) || isFullSparse(input, shape)) input = 0.0;
    if (const Matrix* matrix = matrixIn(input)) {
      probeRows = std::max(probeRows, (*matrix)->rows());
      probeCols = std::max(probeCols, (*matrix)->cols());
    }
    waits = waits || isMatrix(input) || pendingScalar(input) != nullptr;
  }
  constexpr Index kLargestWithoutWait = Index{1} << 18;
  const bool anyMatrix = isMatrix(atZero[0]) || isMatrix(atZero[1]) || isMatrix(atZero[2]);
  if (waits && shape.rows * shape.cols <= kLargestWithoutWait) return false;
  if (!anyMatrix) return applyCellOp(op, toDouble(atZero[0]), toDouble(atZero[1]), toDouble(atZero[2])) == 0;
  return Shape{probeRows, probeCols} != shape && countNonZeros(*cellwise(op, atZero[0], atZero[1], atZero[2])) == 0;
}

/// The cells at which the result may be other than zero, with values to overwrite; nothing if it is dense.
std::optional<CSRPointer> resultPattern(Device& device, CellOp op, Inputs& inputs, Shape shape) {
  std::vector<const Matrix*> sparse;
  for (Value& input : inputs) {
    if (isFullSparse(input, shape)) sparse.push_back(matrixIn(input));
  }
  if (sparse.empty()) return std::nullopt;
  if (op == CellOp::Multiply) {
    sparse = {(*sparse[0])->storedCells() <= (*sparse.back())->storedCells() ? sparse[0] : sparse.back()};
  } else if (!keepsZeros(op, inputs, shape)) {
    return std::nullopt;
  }
  CSRPointer pattern = (*sparse[0])->acquireSparseRead().withNewValues(device);
  for (size_t k = 1; k < sparse.size(); ++k) {
    pattern = CSRPointer::allocateForSum(device, pattern, (*sparse[k])->acquireSparseRead());
  }
  return pattern;
}

Matrix computeAtPattern(Device& device, CellOp op, Inputs& inputs, CSRPointer pattern) {
  CellArgs args{{}, pattern.valueRow()};
  std::array<SharedBuffer, 3> samples;
  for (size_t k = 0; k < inputs.size() && pattern.nnz > 0; ++k) {
    if (const Matrix* matrix = matrixIn(inputs[k])) {
      samples[k] = sampleAt(pattern, *matrix);
      args.in[k] = {Broadcast::Full, samples[k]->data()};
    } else if (!isUnset(inputs[k])) {
      args.in[k] = toCellOperand(inputs[k]);
    }
  }
  if (pattern.nnz > 0) device.backend().cellwise(op, args, device.cellType());
  return GPUObject::fromCsr(device, std::move(pattern));
}

/// Null if the libraries have no routine for these operands.
Matrix addWithLibrary(Device& device, CellOp op, Inputs& inputs, Shape shape) {
  if ((op != CellOp::Add && op != CellOp::Subtract) || !isFull(inputs[0], shape) || !isFull(inputs[1], shape))
    return {};
  const Matrix& a = *matrixIn(inputs[0]);
  const Matrix& b = *matrixIn(inputs[1]);
  const double sign = op == CellOp::Add ? 1 : -1;
  if (a->isSparse() && b->isSparse() && a->storedCells() > 0 && b->storedCells() > 0) {
    const CSRPointer& left = a->acquireSparseRead();
    const CSRPointer& right = b->acquireSparseRead();
    CSRPointer sum;
    if (left.sharesPatternWith(right) ||
        !device.backend().sparse().add(left.view(), sign, right.view(),
                                       sum.allocateOnDemand(device, shape.rows, shape.cols))) {
      return {};
    }
    return GPUObject::fromCsr(device, std::move(sum));
  }
  if (a->isSparse() || b->isSparse() || (!a->viewSource() && !b->viewSource())) return {};
  const Factor left = a->acquireFactorRead();
  const Factor right = b->acquireFactorRead();
  Matrix sum = GPUObject::allocateDense(device, shape.rows, shape.cols);
  return device.backend().dense().addTransposed(left, sign, right, sum->acquireDenseWrite()) ? sum : nullptr;
}

Matrix computeDense(Device& device, CellOp op, Inputs& inputs, Shape shape) {
  CellArgs args{};
  Matrix result;
  for (size_t k = 0; k < inputs.size(); ++k) {
    if (const Matrix* matrix = matrixIn(inputs[k])) {
      args.in[k] = acquireOperand(*matrix, shape);
      if (!result && shapeOf(*matrix) == shape && !(*matrix)->isSparse() && GPUObject::isExclusive(*matrix))
        result = *matrix;
    } else if (!isUnset(inputs[k])) {
      args.in[k] = toCellOperand(inputs[k]);
    }
  }
  if (!result) result = GPUObject::allocateDense(device, shape.rows, shape.cols);
  args.out = result->acquireDenseWrite();
  const bool accumulates =
      (op == CellOp::PlusMultiply || op == CellOp::MinusMultiply) && args.in[0].data == args.out.data;
  const CellOperand& scale = args.in[1];
  if (accumulates && scale.broadcast == Broadcast::Constant && isScaleForBlas(scale.constant) &&
      args.in[2].broadcast == Broadcast::Full) {
    device.backend().dense().addScaled(op == CellOp::PlusMultiply ? scale.constant : -scale.constant, args.in[2].data,
                                       args.out);
  } else {
    device.backend().cellwise(op, args, device.cellType());
  }
  return result;
}

Matrix computeWhole(Device& device, CellOp op, Inputs& inputs) {
  const Shape shape = stretchedShape(inputs);
  if (shape.cells() == 0) return GPUObject::allocateDense(device, shape.rows, shape.cols);
  if (allFullAreViews(inputs, shape)) return computeOnSources(op, inputs);
  if (Matrix sum = addWithLibrary(device, op, inputs, shape)) return sum;
  if (auto pattern = resultPattern(device, op, inputs, shape)) {
    return computeAtPattern(device, op, inputs, std::move(*pattern));
  }
  return computeDense(device, op, inputs, shape);
}

std::optional<RowPass> mapByRows(const Inputs& inputs) {
  const Shape shape = stretchedShape(inputs);
  const auto matrix = std::find_if(inputs.begin(), inputs.end(), isMatrix);
  // Views go by the rows of their sources.
  if (matrix == inputs.end() || shape.cells() == 0 || allFullAreViews(inputs, shape)) return std::nullopt;
  RowPass pass{shape.rows, {}, {std::nullopt}};
  bool anySparse = false;
  for (const Value& input : inputs) {
    pass.cuts.push_back(isMatrix(input) && std::get<Matrix>(input)->rows() == shape.rows);
    anySparse = anySparse || isFullSparse(input, shape);
  }
  if (!anySparse) pass.resultRowBytes = double(shape.cols * std::get<Matrix>(*matrix)->device().cellBytes());
  return pass;
}

/// If the largest split operand is a view, the work follows the rows of its source.
std::optional<Value> mapOverRanks(CellOp op, Inputs& inputs) {
  const auto splitCells = [](const Value& input) { return isSplit(input) ? std::get<Matrix>(input)->cells() : 0; };
  const Value& largest = *std::ranges::max_element(inputs, {}, splitCells);
  if (!isViewOfSplit(largest)) return std::nullopt;
  inputs.resize(3);
  return computeOnSources(op, inputs);
}

Type scalarTypeOfMap(CellOp op, std::optional<ScalarType> declared, const Types& operands) {
  std::vector<ScalarType> types;
  bool onDevice = false;
  for (const Type& operand : operands) {
    types.push_back(operand.scalar);
    onDevice = onDevice || operand.form == Form::DeviceScalar;
  }
  const ScalarType type = scalarResultType(op, declared, types).value_or(ScalarType::String);
  const bool numeric = type != ScalarType::String && std::count(types.begin(), types.end(), ScalarType::String) == 0;
  return {onDevice && numeric ? Form::DeviceScalar : Form::HostScalar, type};
}

Type matrixTypeOfMap(const Types& operands) {
  Type result = Type::dense(broadcastShape(operands));
  for (const Type& operand : operands) {
    if (operand.form == Form::MaybeSparse && operand.shape() == result.shape()) result.form = Form::MaybeSparse;
  }
  return result;
}

Primitive mapping(CellOp op, std::optional<ScalarType> declared) {
  return {.name = nameOf(op),
          .resultTypes =
              [=](const Types& in) {
                const bool ofScalars = std::none_of(in.begin(), in.end(), std::mem_fn(&Type::isMatrix));
                return Types{ofScalars ? scalarTypeOfMap(op, declared, in) : matrixTypeOfMap(in)};
              },
          .evaluate =
              [=](Device& device, Values& in) {
                in.resize(3);
                if (std::any_of(in.begin(), in.end(), isMatrix)) return vectorOf<Value>(computeWhole(device, op, in));
                if (appendsText(op, in[0])) return vectorOf<Value>(joinTexts(std::move(in[0]), in[1]));
                return vectorOf<Value>(computeScalar(op, declared, in[0], in[1], in[2]));
              },
          .rowRule = mapByRows,
          .evaluateOverRanks = [=](Device&, Values& in) { return mapOverRanks(op, in); },
          .fusion = {FusionClass::Is::Map, op},
          .transposed = [=] { return mapping(op, declared); }};
}

}  // namespace

Term Composer::map(CellOp op, Term a, Term b, Term c, std::optional<ScalarType> declared) {
  for (const Term* operand : {&a, &b, &c}) {
    if (isList(operand->value) || isFrame(operand->value))
      throw RunError(fmt::format("expected a matrix or a scalar, but got {}", describe(operand->value)));
  }
  return applyForOne(mapping(op, declared), std::move(a), std::move(b), std::move(c));
}

SharedBuffer sampleAt(const CSRPointer& pattern, const Matrix& operand) {
  Device& device = operand->device();
  const Shape shape{pattern.rows, pattern.cols};
  const bool sparse = operand->isSparse() && shapeOf(operand) == shape;
  if (sparse && operand->acquireSparseRead().sharesPatternWith(pattern)) return operand->acquireSparseRead().values;
  const CsrView at = pattern.view();
  SharedBuffer samples = device.allocateShared(pattern.nnz, device.cellType());
  if (sparse) {
    // A row that is far longer than the mean would otherwise keep its team busy long after the rest.
    const Index pieces = ceilDiv(at.rowCost(), 64);
    device.forEachInTeams(SampleSparse{at, operand->acquireSparseRead().view(), pieces, samples->data()},
                          at.rows * pieces, at.rowCost() / pieces);
  } else {
    device.forEachInTeams(SampleDense{at, acquireOperand(operand, shape), samples->data()}, at.rows, at.rowCost());
  }
  return samples;
}

Matrix cellwise(CellOp op, Value a, Value b, Value c) {
  Calculator calculator(std::get<Matrix>(isMatrix(a) ? a : (isMatrix(b) ? b : c))->device());
  return std::get<Matrix>(calculator.map(op, std::move(a), std::move(b), std::move(c)).value);
}

}  // namespace degree::core
