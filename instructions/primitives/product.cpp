#include "instructions/primitives/product.h"

#include <fmt/core.h>

#include "context/matrix/derived.h"
#include "instructions/primitives/composer.h"
#include "instructions/primitives/map.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/dense.h"
#include "kernels/portable/scatter.h"
#include "kernels/portable/sparse.h"

namespace degree::core {
namespace {

Matrix multiplyDense(const Matrix& a, const Matrix& b) {
  Device& device = a->device();
  const Factor left = a->acquireFactorRead();
  const Factor right = b->acquireFactorRead();
  Matrix product = GPUObject::allocateDense(device, a->rows(), b->cols());
  const DenseView out = product->acquireDenseWrite();
  if ((a->viewSource() == b || b->viewSource() == a) && out.rows > 1) {
    device.backend().dense().multiplySelf(right, out);
    device.forEachInTeams(MirrorUpperTriangle{out}, out.rows, out.cols);
  } else {
    device.backend().dense().multiply(left, right, out);
  }
  return product;
}

Matrix multiplySparseDense(const Matrix& a, const Matrix& b) {
  Device& device = a->device();
  SparseLibrary& library = device.backend().sparse();
  const bool avoidsLibrary = device.isDeterministic() && !library.isRepeatable();
  Matrix stored = a;
  bool transposed = false;
  if (const Matrix& source = a->viewSource()) {
    const Matrix kept = keptTranspose(*source, avoidsLibrary);
    transposed = !kept;
    stored = transposed ? source : kept;
  }
  const CsrView left = stored->acquireSparseRead().view();
  const DenseView right = b->acquireDenseRead();
  Matrix product = GPUObject::allocateDense(device, a->rows(), b->cols());
  const DenseView out = product->acquireDenseWrite();
  if (avoidsLibrary) {
    device.forEachInTeams(MultiplySparseRows{left, right, out.data}, left.rows, left.rowCost() * right.cols);
  } else if (!library.multiplyDense(left, transposed, right, out)) {
    device.backend().cellwise(CellOp::Copy, {{}, out}, device.cellType());
    device.forEachInTeams(ScatterDenseProduct{left, transposed, right, out.data},
                          ceilDiv(left.nnz, ScatterDenseProduct::kRun), 4 * right.cols);
  }
  return product;
}

Matrix multiplySparse(const Matrix& a, const Matrix& b) {
  Device& device = a->device();
  const CSRPointer& left = a->acquireSparseRead();
  const CSRPointer& right = b->acquireSparseRead();
  const double expectedTerms = double(left.nnz) * double(right.nnz) / double(left.cols);
  if (GPUObject::prefersSparse(left.rows, right.cols, 2 * expectedTerms)) {
    return GPUObject::fromCsr(device, CSRPointer::allocateForProduct(device, left, right));
  }
  Matrix product = GPUObject::allocateFilled(device, left.rows, right.cols, {});
  // A team for each of a few long rows, such as those of t(oneHot), would leave most of a GPU idle.
  constexpr Index kRowsToFillGpu = 8192;
  if (device.isDiscrete() && !device.isDeterministic() && left.rows < kRowsToFillGpu && left.nnz > 64 * left.rows) {
    device.forEachInTeams(ScatterSparseProduct{left.view(), right.view(), product->acquireDenseWrite().data}, left.nnz,
                          2 * right.view().rowCost());
    return product;
  }
  device.forEachInTeams(AccumulateSparseProduct{left.view(), right.view(), product->acquireDenseWrite().data},
                        left.rows, 16 + Index(expectedTerms / double(left.rows)));
  return product;
}

Matrix multiplyWhole(const Matrix& a, const Matrix& b) {
  if (a->storedCells() == 0 || b->storedCells() == 0)
    return GPUObject::allocateZeros(a->device(), a->rows(), b->cols());
  if (a->isSparse()) return b->isSparse() ? multiplySparse(a, b) : multiplySparseDense(a, b);
  if (!b->isSparse()) return multiplyDense(a, b);
  return GPUObject::transpose(multiply(GPUObject::transpose(b), GPUObject::transpose(a)));
}

Matrix sumOuterProducts(const Matrix& a, const Matrix& b) {
  return streamMatrix(
      a->device(), {GPUObject::transpose(a), b}, {b->rows(), {true, true}, {CellOp::Add}},
      [](const Values& in) { return multiply(GPUObject::transpose(matrixAt(in, 0)), matrixAt(in, 1)); });
}

RowPass passOverLeftFactor(const Matrix& a, const Matrix& b) {
  const auto rowBytes = double(b->cols() * a->device().cellBytes());
  return {a->rows(), {true, false}, {std::nullopt}, a->isSparse() && b->isSparse() ? 0 : rowBytes};
}

Matrix multiplyRowsOfLeft(const Matrix& a, const Matrix& b) {
  return streamMatrix(a->device(), {a, b}, passOverLeftFactor(a, b),
                      [](const Values& in) { return multiply(matrixAt(in, 0), matrixAt(in, 1)); });
}

/// Goes through the rows of the larger factor as it is stored, unless the result is larger still.
Matrix multiplyInBlocks(const Matrix& a, const Matrix& b) {
  const double resultBytes = double(b->cols() * a->device().cellBytes()) * double(a->rows());
  const bool rightIsLarger = b->storedCells() > a->storedCells();
  if (b->viewSource() && (a->viewSource() || rightIsLarger))
    return GPUObject::transpose(multiplyInBlocks(GPUObject::transpose(b), GPUObject::transpose(a)));
  const bool sumsOuterProducts = !b->viewSource() && (a->viewSource() || rightIsLarger) &&
                                 resultBytes < std::max(a->storedBytes(), b->storedBytes());
  return (sumsOuterProducts ? sumOuterProducts : multiplyRowsOfLeft)(a, b);
}

/// The larger of the split factors stays where it is.
std::optional<Value> multiplyOverRanks(Device& device, const Matrix& a, const Matrix& b) {
  if (a->cells() == 0 || b->cells() == 0) return GPUObject::allocateZeros(device, a->rows(), b->cols());
  if (!isSplit(a) && !isSplit(b)) {
    if (!goesByShares(device, {a, b}, passOverLeftFactor(a, b))) return std::nullopt;
    return multiplyRowsOfLeft(a, b);
  }
  if (isViewOfSplit(a) && hasSplitRows(b)) return sumOuterProducts(a, b);
  const bool leftStays = !isSplit(b) || (isSplit(a) && a->storedCells() >= b->storedCells());
  if (leftStays) return a->viewSource() ? sumOuterProducts(a, b) : multiplyRowsOfLeft(a, b);
  if (b->viewSource())
    return GPUObject::transpose(multiplyRowsOfLeft(GPUObject::transpose(b), GPUObject::transpose(a)));
  // Summing a result that is taller than the right factor would send more than gathering that does.
  return a->rows() < b->rows() ? sumOuterProducts(a, b) : multiplyRowsOfLeft(a, b);
}

Type typeOfProduct(const Type& a, const Type& b) {
  if (a.cols != b.rows) {
    throw RunError(fmt::format("cannot multiply {} by {}: {} columns against {} rows", formatShape(a.shape()),
                               formatShape(b.shape()), a.cols, b.rows));
  }
  checkShape(a.rows, b.cols);
  Type result = Type::dense({a.rows, b.cols});
  if (a.form == Form::MaybeSparse && b.form == Form::MaybeSparse) result.form = Form::MaybeSparse;
  return result;
}

Term chainInSteps(Composer& c, CellOp op, const Terms& in) {
  Term inner = c.product(in[0], in[1]);
  if (in.size() > 2) inner = c.map(op, std::move(inner), in[2]);
  return c.product(c.transpose(in[0]), std::move(inner));
}

/// Reads a dense x once.
Value chainWhole(Device& device, CellOp op, const Values& in) {
  const Matrix& x = matrixAt(in, 0);
  if (x->isSparse() || x->viewSource() || x->cells() == 0) {
    Calculator calculator(device);
    return chainInSteps(calculator, op, {in.begin(), in.end()}).value;
  }
  ChainArgs args{x->acquireDenseRead(), matrixAt(in, 1)->acquireDenseRead().data, nullptr, nullptr, nullptr};
  if (in.size() > 2) (op == CellOp::Multiply ? args.weights : args.targets) = matrixAt(in, 2)->acquireDenseRead().data;
  Matrix result = GPUObject::allocateDense(device, x->cols(), 1);
  args.out = result->acquireDenseWrite().data;
  device.backend().dense().multiplyChain(args);
  return result;
}

Matrix weightedGramWhole(Device& device, const Matrix& x, const Matrix& weights) {
  DenseLibrary& library = device.backend().dense();
  if (x->isSparse() || x->viewSource() || !library.weighsRows(x->rows(), x->cols()))
    return multiply(GPUObject::transpose(x), cellwise(CellOp::Multiply, x, weights));
  const DenseView cells = x->acquireDenseRead();
  const void* factors = weights->acquireDenseRead().data;
  Matrix product = GPUObject::allocateDense(device, cells.cols, cells.cols);
  const DenseView out = product->acquireDenseWrite();
  library.multiplySelfWeighted(cells, factors, out);
  device.forEachInTeams(MirrorUpperTriangle{out}, out.rows, out.cols);
  return product;
}

std::optional<RowPass> chainByRows(const Values& in) {
  if (matrixAt(in, 0)->viewSource()) return std::nullopt;  // Each of its two products goes by rows.
  RowPass pass{matrixAt(in, 0)->rows(), std::vector<bool>(in.size(), true), {CellOp::Add}};
  pass.cuts[1] = false;
  return pass;
}

}  // namespace

Term Composer::product(Term a, Term b) {
  matrix(a);
  matrix(b);
  return applyForOne(
      {.name = "Product",
       .resultTypes = [](const Types& in) { return Types{typeOfProduct(in[0], in[1])}; },
       .evaluate = [](Device&, Values& in) { return Values{multiplyWhole(matrixAt(in, 0), matrixAt(in, 1))}; },
       .evaluateByRows =
           [](Device&, Values& in) {
             const bool isEmpty = matrixAt(in, 0)->cells() == 0 || matrixAt(in, 1)->cells() == 0;
             return Values{(isEmpty ? multiplyWhole : multiplyInBlocks)(matrixAt(in, 0), matrixAt(in, 1))};
           },
       .evaluateOverRanks = [](Device& where,
                               Values& in) { return multiplyOverRanks(where, matrixAt(in, 0), matrixAt(in, 1)); },
       .fusion = {FusionClass::Is::Product},
       .multiplications = [](const Types& in) { return in[0].expectedStoredCells() * double(in[1].cols); }},
      std::move(a), std::move(b));
}

Term Composer::chain(Term x, Term v, CellOp op, Term third) {
  return applyForOne({.name = "Chain",
                      .attributes = {double(op)},
                      .resultTypes =
                          [](const Types& in) {
                            return Types{Type::dense({in[0].cols, 1})};
                          },
                      .evaluate = [op](Device& where, Values& in) { return Values{chainWhole(where, op, in)}; },
                      .rowRule = chainByRows,
                      .evaluateOverRanks = [op](Device& where, Values& in) -> std::optional<Value> {
                        if (!isViewOfSplit(in[0])) return std::nullopt;
                        return chainWhole(where, op, in);
                      },
                      .decompose = [op](Composer& c, const Terms& in) { return chainInSteps(c, op, in); }},
                     std::move(x), std::move(v), std::move(third));
}

Term Composer::weightedGram(Term x, Term weights) {
  return applyForOne(
      {.name = "WeightedGram",
       .resultTypes =
           [](const Types& in) {
             return Types{Type::dense({in[0].cols, in[0].cols})};
           },
       .evaluate = [](Device& where,
                      Values& in) { return Values{weightedGramWhole(where, matrixAt(in, 0), matrixAt(in, 1))}; },
       .rowRule =
           [](const Values& in) {
             return RowPass{matrixAt(in, 0)->rows(), {true, true}, {CellOp::Add}};
           },
       .multiplications = [](const Types& in) { return double(in[0].cells()) * double(in[0].cols) / 2; }},
      std::move(x), std::move(weights));
}

Matrix multiply(const Matrix& a, const Matrix& b) {
  return std::get<Matrix>(Calculator(a->device()).product(a, b).value);
}

Matrix addProduct(Matrix target, double scale, const Matrix& a, const Matrix& b) {
  const auto inTwoSteps = [&] { return cellwise(CellOp::PlusMultiply, std::move(target), scale, multiply(a, b)); };
  const auto inPlace = [&] {
    addProductInPlace(target, scale, a, b);
    return target;
  };
  if (target->isSparse() || a->isSparse() || b->isSparse() || !GPUObject::isExclusive(target)) return inTwoSteps();
  return withinMemory(a->device(), a->isInBlocks() || b->isInBlocks(), inPlace, inTwoSteps);
}

void addProductInPlace(const Matrix& target, double scale, const Matrix& a, const Matrix& b) {
  Device& device = a->device();
  const DenseView out = target->acquireDenseWrite();
  if (isScaleForBlas(scale))
    return device.backend().dense().addProduct(scale, a->acquireFactorRead(), b->acquireFactorRead(), out);
  const Matrix product = multiplyDense(a, b);
  const CellOperand terms{Broadcast::Full, product->acquireDenseRead().data};
  device.backend().cellwise(CellOp::PlusMultiply,
                            {{{Broadcast::Full, out.data}, {Broadcast::Constant, nullptr, scale}, terms}, out},
                            device.cellType());
}

}  // namespace degree::core
