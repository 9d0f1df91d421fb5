#include <fmt/core.h>

#include "context/matrix/derived.h"
#include "context/matrix/editable_rows.h"
#include "context/matrix/entries.h"
#include "instructions/primitives/blocks.h"
#include "instructions/primitives/composer.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/sparse.h"

// Reading and writing a block of a matrix.

namespace degree::core {
namespace {

/// Up to this size a sparse matrix that is written into becomes dense, so that later writes are in place.
constexpr Index kLargestUpdatedAsDense = Index{1} << 22;

std::pair<Index, Index> rangeWithin(Shape matrix, bool ofRows, Index first, Index last) {
  const Index limit = ofRows ? matrix.rows : matrix.cols;
  // `X[, j]` of a matrix without rows asks for the rows 1:0.
  if ((first < 1 || last > limit || first > last) && !(limit == 0 && first == 1 && last == 0)) {
    throw RunError(fmt::format("the {} {}:{} are out of range for a matrix of {}", ofRows ? "rows" : "columns", first,
                               last, formatShape(matrix)));
  }
  return {first - 1, last};
}

/// Waits for a position that is on the device.
Window windowAt(const Matrix& matrix, const Value& start, Shape shape) {
  const Index top = toInteger(start) / matrix->cols();
  const Index left = toInteger(start) % matrix->cols();
  return {top, top + shape.rows, left, left + shape.cols};
}

BlockPlace placeAt(DenseView view, const Value& start) {
  const DeviceScalar* pending = pendingScalar(start);
  return pending != nullptr ? BlockPlace{view.data, 0, view.cols, pending->data()}
                            : BlockPlace{view.data, toInteger(start), view.cols};
}

Matrix sliceSparse(const Matrix& matrix, Window window) {
  Device& device = matrix->device();
  if (const EditableRows* edits = matrix->edits()) return GPUObject::fromHost(device, edits->slice(window));
  const CsrView in = matrix->acquireSparseRead().view();
  const Buffer counts = device.allocate(window.rows() + 1, NumberType::Int64);
  device.forEach(SliceSparse{in, window, counts.as<Index>(), {}}, window.rows(), 8);
  CSRPointer part = CSRPointer::allocateForCounts(device, window.rows(), window.cols(), counts.as<Index>());
  device.forEachInTeams(SliceSparse{in, window, nullptr, part.view()}, window.rows(), part.view().rowCost());
  return GPUObject::fromCsr(device, std::move(part));
}

/// Whether a slice of a sparse matrix is dense, whatever it holds. Counting its stored cells would make a GPU's host
/// wait.
bool isSlicedAsDense(const Device& device, const Type& matrix, Shape shape) {
  const Index largest = shape.cols <= 16 ? Index{1} << 24 : 8192;
  return device.isDiscrete() && !matrix.isInBlocks && (shape.cols == 1 || shape.cells() <= largest);
}

Matrix sliceSparseToDense(const Matrix& matrix, const Value& start, Shape shape) {
  Device& device = matrix->device();
  if (matrix->edits() != nullptr) {
    Matrix part = sliceSparse(matrix, windowAt(matrix, start, shape));
    part->acquireDenseWrite();
    return part;
  }
  const CsrView in = matrix->acquireSparseRead().view();
  const BlockPlace from = placeAt({}, start);
  Matrix part = GPUObject::allocateDense(device, shape.rows, shape.cols);
  device.forEach(SliceSparseToDense{in, from.offset, from.deviceOffset, part->acquireDenseWrite()}, shape.cells(), 8);
  return part;
}

Matrix rebuildSparse(const Matrix& target, Window window, const Matrix& source) {
  const CsrView old = target->acquireSparseRead().view();
  const CsrView added = source->acquireSparseRead().view();
  Entries entries(target->device(), old.nnz + added.nnz);
  entries.list(0, old, {0, old.cols, 1}, window);
  entries.list(old.nnz, added, {window.top * old.cols + window.left, old.cols, 1});
  return GPUObject::fromCsr(target->device(), entries.toCsr(old.rows, old.cols));
}

/// A matrix that keeps being written into moves to the host, once the rebuilds have cost about as much as that does.
Matrix overwriteSparse(const Matrix& target, Window window, const Matrix& source) {
  const bool isAlone = target.use_count() == 1;
  const int rebuilds = target->derived.rebuilds;
  if (!isAlone || (target->edits() == nullptr && rebuilds < (target->device().isDiscrete() ? 1024 : 64))) {
    Matrix result = rebuildSparse(target, window, source);
    result->derived.rebuilds = isAlone ? rebuilds + 1 : 0;
    return result;
  }
  const std::shared_ptr<const HostMatrix> cells = source->acquireHostRead();
  Matrix result = target->edits() != nullptr ? target : GPUObject::editableCopy(*target);
  result->edits()->overwrite(window, *cells);
  return result;
}

Matrix sliceWhole(const Matrix& matrix, const Value& start, Shape shape) {
  if (const Matrix& source = matrix->viewSource(); source && !source->isSparse()) {
    const Window window = windowAt(matrix, start, shape);
    return GPUObject::transpose(slice(source, {window.left, window.right, window.top, window.bottom}));
  }
  if (matrix->isSparse() && isSlicedAsDense(matrix->device(), typeOf(matrix), shape))
    return sliceSparseToDense(matrix, start, shape);
  if (matrix->isSparse()) return sliceSparse(matrix, windowAt(matrix, start, shape));
  BlockPlace from = placeAt(matrix->acquireDenseRead(), start);
  const bool isColumn = shape == Shape{matrix->rows(), 1} && pendingScalar(start) == nullptr;
  if (const Matrix columns = isColumn ? keptColumns(*matrix) : nullptr)
    from = {columns->acquireDenseRead().data, from.offset * shape.rows, 1};
  Matrix part = GPUObject::allocateDense(matrix->device(), shape.rows, shape.cols);
  copyBlock(matrix->device(), shape.rows, shape.cols, from, wholeOf(part->acquireDenseWrite()));
  return part;
}

Matrix sliceBeyondMemory(const Matrix& matrix, Window window) {
  if (const Matrix source = matrix->viewSource())
    return GPUObject::transpose(slice(source, {window.left, window.right, window.top, window.bottom}));
  Device& device = matrix->device();
  Matrix rows;
  try {
    rows = sliceInBlocks(matrix, window.top, window.bottom);
  } catch (const OutOfMemory&) {
    return std::get<Matrix>(computeOnCpu(device, {matrix}, [&](Device& /*cpu*/, const Values& in) {
      return Values{slice(std::get<Matrix>(in[0]), window)};
    })[0]);
  }
  if (window.cols() == matrix->cols()) return rows;
  return streamMatrix(device, {rows}, {rows->rows(), {true}, {std::nullopt}}, [&](const Values& in) {
    const auto& piece = std::get<Matrix>(in[0]);
    return slice(piece, {0, piece->rows(), window.left, window.right});
  });
}

Matrix sliceOverRanks(const Matrix& matrix, Window window) {
  if (const Matrix source = matrix->viewSource())
    return GPUObject::transpose(slice(source, {window.left, window.right, window.top, window.bottom}));
  Device& device = matrix->device();
  const Split& split = *matrix->split();
  const bool keepsRows = window.rows() == matrix->rows();
  if (split.whole && !keepsRows) return slice(split.whole, window);
  const RowRange rows = RowRange{window.top, window.bottom}.within(split.ranges[device.peers()->rank()]);
  const auto ownPart = [&] {
    const Device::Alone alone(device, Device::Alone::Own);
    return slice(split.share, {rows.top, rows.bottom, window.left, window.right});
  };
  return keepsRows ? stackShares(ownPart()) : settle(stackShares(ownPart()));
}

Primitive slicing(const Device& device, Shape shape) {
  return {.name = "Slice",
          .resultTypes =
              [&device, shape](const Types& in) {
                return Types{isSlicedAsDense(device, in[0], shape) ? Type::dense(shape) : denseIfAllAre(in, shape)};
              },
          .evaluate = [=](Device&, Values& in) { return Values{sliceWhole(matrixAt(in, 0), in[1], shape)}; },
          .evaluateByRows =
              [=](Device&, Values& in) {
                return Values{sliceBeyondMemory(matrixAt(in, 0), windowAt(matrixAt(in, 0), in[1], shape))};
              },
          .evaluateOverRanks = [=](Device&, Values& in) -> std::optional<Value> {
            if (!isSplit(in[0])) return std::nullopt;
            return sliceOverRanks(matrixAt(in, 0), windowAt(matrixAt(in, 0), in[1], shape));
          },
          .fusion = {FusionClass::Is::Slice}};
}

Matrix updateWhole(Matrix& target, const Matrix& source, const Value& start) {
  Device& device = target->device();
  if (target->isSparse() && target->cells() > kLargestUpdatedAsDense) {
    // Writes to a dense matrix are the cheapest, so it wins once the sparse one is no longer far smaller.
    const double stored = double(target->storedCells()) + double(source->storedCells());
    const bool affordable = double(target->cells() * device.cellBytes()) < double(device.memory().limit()) / 8;
    if (!affordable || stored * 1000 < double(target->cells()))
      return overwriteSparse(target, windowAt(target, start, shapeOf(source)), source);
  }
  source->acquireDenseRead();
  target->acquireDenseRead();
  if (!GPUObject::isExclusive(target)) {
    const Matrix original = std::exchange(target, GPUObject::allocateDense(device, target->rows(), target->cols()));
    copyBlock(device, target->rows(), target->cols(), wholeOf(original->acquireDenseRead()),
              wholeOf(target->acquireDenseWrite()));
  }
  updateInPlace(target, source, start);
  return target;
}

Primitive updating();

Matrix updateBlock(Matrix target, Matrix source, Index top, Index left) {
  Device& device = target->device();
  const Index start = top * target->cols() + left;
  return updating().runForMatrix(device, vectorOf<Value>(std::move(target), std::move(source), start));
}

std::optional<Value> updateOverRanks(Device& device, Values& in) {
  if (isSplit(in[1])) in[0] = spreadIfLarge(std::move(in[0]));
  auto& target = std::get<Matrix>(in[0]);
  const Matrix& source = matrixAt(in, 1);
  // Columns that are split make it so, however narrow it is.
  if (!isSplit(target) && hasSplitRows(source) && source->rows() == target->rows())
    target = stackShares(wantedRows(target, source->split()->ranges));
  // One that has been needed whole would be gathered again after each write.
  if (!isSplit(target) || (splitOf(*target)->whole && !isSplit(source))) return std::nullopt;
  const Window window = windowAt(target, in[2], shapeOf(source));
  if (Matrix stored = target->viewSource()) {
    target.reset();
    return GPUObject::transpose(updateBlock(std::move(stored), GPUObject::transpose(source), window.left, window.top));
  }
  RowRanges wanted = target->split()->ranges;
  for (RowRange& range : wanted) range = range.within({window.top, window.bottom});
  const Matrix part = wantedRows(source, wanted);
  const RowPass pass{target->rows(), {true}, {std::nullopt}};
  return overShares(device, vectorOf<Value>(std::move(target)), pass, [&](Values& shares, RowRange own) {
    if (part->rows() == 0) return shares;
    const Index top = std::max<Index>(window.top - own.top, 0);
    return Values{updateBlock(std::get<Matrix>(std::move(shares[0])), part, top, window.left)};
  })[0];
}

Primitive updating() {
  return {.name = "Update",
          .resultTypes = [](const Types& in) { return Types{denseIfAllAre(in, in[0].shape())}; },
          .evaluate = [](Device&,
                         Values& in) { return Values{updateWhole(std::get<Matrix>(in[0]), matrixAt(in, 1), in[2])}; },
          .evaluateOverRanks = updateOverRanks,
          .fusion = {FusionClass::Is::Update}};
}

Bounds swapped(Bounds bounds) {
  std::rotate(bounds.begin(), bounds.begin() + 2, bounds.end());
  return bounds;
}

}  // namespace

Term Composer::slice(Term matrix, Bounds bounds) {
  const Shape whole = this->matrix(matrix);
  if (isStoredTransposed(matrix)) return transpose(slice(transpose(std::move(matrix)), swapped(std::move(bounds))));
  Selection block = select(matrix, bounds);
  if (block.shape == whole && !block.isPadded) return matrix;
  if (whole.cells() == 0) return fill(block.shape, 0.0);
  return applyForOne(slicing(device, block.shape), std::move(matrix), std::move(block.start));
}

Term Composer::update(Term target, Bounds bounds, Term source) {
  const Shape whole = matrix(target);
  if (isStoredTransposed(target)) {
    if (isMatrix(source)) source = transpose(std::move(source));
    return transpose(update(transpose(std::move(target)), swapped(std::move(bounds)), std::move(source)));
  }
  Selection block = select(target, bounds);
  if (typeOf(source).isScalar()) source = fill(block.shape, std::move(source));
  require(source, block.shape, "like the selection, the new part");
  if (block.shape == whole && !block.isPadded) return source;
  if (whole.cells() == 0) return target;
  return applyForOne(updating(), std::move(target), std::move(source), std::move(block.start));
}

Composer::Selection Calculator::select(const Term& matrix, const Bounds& bounds) {
  const Type type = typeOf(matrix);
  std::array<Index, 2> extents = {1, 1};
  std::array<const DeviceScalar*, 2> pending{};
  Index start = 0;
  for (const size_t axis : {0, 1}) {
    const Value& from = scalar(bounds[2 * axis]).value;
    const Value& to = scalar(bounds[2 * axis + 1]).value;
    if (pendingScalar(from) != nullptr && pendingScalar(to) != nullptr &&
        pendingScalar(from)->cell == pendingScalar(to)->cell && type.isAddressable() && !type.isView &&
        type.cells() > 0) {
      pending[axis] = pendingScalar(from);
      continue;
    }
    const auto [begin, end] = rangeWithin(type.shape(), axis == 0, toInteger(from), toInteger(to));
    extents[axis] = end - begin;
    start += begin * (axis == 0 ? type.cols : 1);
  }
  Value position = start;
  for (const size_t axis : {0, 1}) {
    if (pending[axis] == nullptr) continue;
    const DeviceScalar moved = DeviceScalar::allocate(device, ScalarType::Double);
    const FaultSink fault = device.faultSink(axis == 0 ? "row {} is out of range: the matrix has {} rows"
                                                       : "column {} is out of range: the matrix has {} columns");
    device.forEach(OffsetOfIndex{pending[axis]->data(), axis == 0 ? type.rows : type.cols, axis == 0 ? type.cols : 1,
                                 toCellOperand(position), moved.cell->buffer->as<double>(), fault},
                   1);
    position = moved;
  }
  return {{extents[0], extents[1]}, std::move(position)};
}

void copyBlock(Device& device, Index rows, Index cols, const BlockPlace& from, const BlockPlace& to) {
  if (rows * cols == 0) return;
  const bool contiguous = rows == 1 || (from.rowStride == cols && to.rowStride == cols);
  const RowPieces pieces = contiguous ? RowPieces{1, rows * cols} : RowPieces{rows, cols};
  if (contiguous && from.data != nullptr && from.deviceOffset == nullptr && to.deviceOffset == nullptr) {
    const auto start = [&](const BlockPlace& place) {
      return static_cast<char*>(place.data) + place.offset * device.cellBytes();
    };
    return device.convert(start(to), device.cellType(), start(from), device.cellType(), rows * cols);
  }
  device.forEachInTeams(CopyBlock{pieces, from, to}, pieces.count(), pieces.cost());
}

Window windowWithin(Shape matrix, const std::array<Index, 4>& bounds) {
  const auto [top, bottom] = rangeWithin(matrix, true, bounds[0], bounds[1]);
  const auto [left, right] = rangeWithin(matrix, false, bounds[2], bounds[3]);
  return {top, bottom, left, right};
}

Matrix slice(const Matrix& matrix, Window window) {
  const Shape shape{window.rows(), window.cols()};
  if (shape == shapeOf(matrix)) return matrix;
  if (shape.cells() == 0) return GPUObject::allocateDense(matrix->device(), shape.rows, shape.cols);
  return slicing(matrix->device(), shape)
      .runForMatrix(matrix->device(), {matrix, window.top * matrix->cols() + window.left});
}

void updateInPlace(const Matrix& target, const Matrix& source, const Value& start) {
  const DenseView from = source->acquireDenseRead();
  copyBlock(target->device(), from.rows, from.cols, wholeOf(from), placeAt(target->acquireDenseWrite(), start));
}

}  // namespace degree::core
