#include "context/matrix/gpu_object.h"

#include <fmt/core.h>

#include "context/matrix/editable_rows.h"
#include "context/ranks/split.h"
#include "kernels/portable/sparse.h"

namespace degree::core {

std::string formatShape(Index rows, Index cols) { return fmt::format("{}x{}", rows, cols); }

void checkShape(Index rows, Index cols) {
  if (rows < 0 || cols < 0) throw RunError(fmt::format("a matrix cannot be {}", formatShape(rows, cols)));
  if (rows > kMaxDimension || cols > kMaxDimension || (cols > 0 && rows > kMaxCells / cols)) {
    throw RunError(fmt::format("a matrix of {} is past the limits of 2^40 rows or columns and 2^62 cells",
                               formatShape(rows, cols)));
  }
}

GPUObject::GPUObject(Key /*key*/, Device& device, Index rows, Index cols, bool sparse)
    : Resident(device.residents()), device_(device), rows_(rows), cols_(cols), isSparse_(sparse) {}

Matrix GPUObject::allocateDense(Device& device, Index rows, Index cols) {
  checkShape(rows, cols);
  return fromDense(device, rows, cols, device.allocateShared(rows * cols, device.cellType()));
}

Matrix GPUObject::allocateFilled(Device& device, Index rows, Index cols, const CellOperand& value) {
  Matrix matrix = allocateDense(device, rows, cols);
  if (matrix->cells() > 0) {
    device.backend().cellwise(CellOp::Copy, {{value}, matrix->acquireDenseWrite()}, device.cellType());
  }
  return matrix;
}

Matrix GPUObject::allocateZeros(Device& device, Index rows, Index cols) {
  checkShape(rows, cols);
  if (keepsZerosDense(rows, cols)) return allocateFilled(device, rows, cols, {});
  return fromCsr(device, CSRPointer::allocateZeros(device, rows, cols));
}

Matrix GPUObject::fromDense(Device& device, Index rows, Index cols, SharedBuffer cells) {
  Matrix matrix = std::make_shared<GPUObject>(Key{}, device, rows, cols, false);
  matrix->dense_ = std::move(cells);
  matrix->lock();
  return matrix;
}

Matrix GPUObject::fromCsr(Device& device, CSRPointer csr) {
  Matrix matrix = std::make_shared<GPUObject>(Key{}, device, csr.rows, csr.cols, true);
  const bool staysSparse = prefersSparse(csr.rows, csr.cols, double(csr.nnz));
  matrix->sparse_ = std::move(csr);
  matrix->lock();
  if (!staysSparse) matrix->acquireDenseWrite();
  return matrix;
}

Matrix GPUObject::fromHost(Device& device, HostMatrix host) {
  return fromHost(device, std::make_shared<const HostMatrix>(std::move(host)));
}

Matrix GPUObject::fromHost(Device& device, std::shared_ptr<const HostMatrix> host) {
  checkShape(host->rows, host->cols);
  const bool sparse = host->isSparse() && prefersSparse(host->rows, host->cols, double(host->values.size()));
  Matrix matrix = std::make_shared<GPUObject>(Key{}, device, host->rows, host->cols, sparse);
  matrix->host_ = std::move(host);
  return matrix;
}

Matrix GPUObject::fromSplit(Split split) {
  const Index rows = split.ranges.back().bottom;
  const Index cols = split.share->cols_;
  checkShape(rows, cols);
  Matrix matrix = std::make_shared<GPUObject>(Key{}, split.share->device_, rows, cols,
                                              prefersSparse(rows, cols, double(split.stored)));
  matrix->split_ = std::make_shared<Split>(std::move(split));
  return matrix;
}

Matrix GPUObject::editableCopy(GPUObject& sparse) {
  Matrix matrix = std::make_shared<GPUObject>(Key{}, sparse.device_, sparse.rows_, sparse.cols_, true);
  matrix->edits_ = std::make_shared<EditableRows>(*sparse.acquireHostRead());
  return matrix;
}

void GPUObject::finishEdits() {
  if (!edits_) return;
  host_ = std::make_shared<const HostMatrix>(edits_->slice({0, rows_, 0, cols_}));
  edits_.reset();
}

Matrix GPUObject::transpose(const Matrix& matrix) {
  if (matrix->source_) return matrix->source_;
  if (matrix->derived.transpose) return matrix->derived.transpose;
  if (matrix->isVector() && !matrix->isSparse_ &&
      (matrix->isResident() ||
       (!matrix->isInBlocks() && matrix->storedBytes() < double(matrix->device_.memory().limit()) / 8))) {
    return fromDense(matrix->device_, matrix->cols_, matrix->rows_, matrix->shareDenseCells());
  }
  Matrix view = std::make_shared<GPUObject>(Key{}, matrix->device_, matrix->cols_, matrix->rows_, matrix->isSparse_);
  view->source_ = matrix;
  return view;
}

bool GPUObject::prefersSparse(Index rows, Index cols, double nnz) {
  return cols > 1 && nnz < 0.4 * double(rows) * double(cols);
}

bool GPUObject::keepsZerosDense(Index rows, Index cols) {
  // Small ones are usually about to be filled in.
  constexpr Index kLargestDense = Index{1} << 24;
  return rows * cols <= kLargestDense || !prefersSparse(rows, cols, 0);
}

bool GPUObject::isExclusive(const Matrix& matrix) {
  const auto owns = [](const SharedBuffer& buffer) { return buffer.use_count() == 1 && !buffer->isBorrowed(); };
  if (matrix.use_count() != 1) return false;
  return matrix->isSparse_ ? matrix->sparse_ && owns(matrix->sparse_->values) : owns(matrix->dense_);
}

Index GPUObject::storedCells() const {
  if (!isSparse_) return cells();
  if (sparse_) return sparse_->nnz;
  if (source_) return source_->storedCells();
  if (split_) return split_->stored;
  if (edits_) return edits_->storedCells();
  if (blocks_.empty()) return copy_ ? copy_->arrays.nnz : Index(host_->values.size());
  Index stored = 0;
  for (const Matrix& block : blocks_) stored += block->storedCells();
  return stored;
}

bool GPUObject::hasWideIndexes() const {
  if (sparse_) return sparse_->wide;
  return blocks_.empty() ? CSRPointer::needsWideIndexes(device_, rows_, cols_, storedCells())
                         : blocks_[0]->hasWideIndexes();
}

double GPUObject::storedBytes() const {
  return isSparse_ ? CSRPointer::estimateSize(device_, rows_, cols_, storedCells())
                   : double(cells()) * double(device_.cellBytes());
}

void GPUObject::visitParts(const std::function<void(const GPUObject&)>& visit) const {
  visit(*this);
  for (const Matrix& block : blocks_) {
    if (block->isResident()) visit(*block);
  }
  if (source_) source_->visitParts(visit);
  if (split_) split_->share->visitParts(visit);
  if (split_ && split_->whole) split_->whole->visitParts(visit);
  if (derived.transpose) visit(*derived.transpose);
  if (derived.columns) visit(*derived.columns);
}

void GPUObject::dropConversions() noexcept {
  if (isSparse_) {
    dense_.reset();
  } else {
    sparse_.reset();
  }
}

void GPUObject::hold() {
  if (source_) return source_->hold();
  materialise();
}

void GPUObject::materialise() {
  if (split_) return gatherWhole(*this)->materialise();
  lock();
  bringToDevice();
}

void GPUObject::materialiseView() {
  if (isSparse_) {
    sparse_ = source_->acquireSparseRead().transpose(device_);
  } else {
    const DenseView from = source_->acquireDenseRead();
    SharedBuffer flipped = device_.allocateShared(cells(), device_.cellType());
    if (cells() > 0) device_.backend().transpose(from, flipped->data());
    dense_ = std::move(flipped);
  }
  // The running instruction may hold pointers into the source.
  device_.residents().keepUntilRelease(std::move(source_));
}

DenseView GPUObject::acquireDenseRead() {
  if (split_) return gatherWhole(*this)->acquireDenseRead();
  lock();
  bringToDevice();
  if (!dense_) {
    SharedBuffer expanded = device_.allocateShared(cells(), device_.cellType());
    sparse_->toDense(device_, {expanded->data(), rows_, cols_});
    dense_ = std::move(expanded);
  }
  return {dense_->data(), rows_, cols_};
}

const CSRPointer& GPUObject::acquireSparseRead() {
  if (split_) return gatherWhole(*this)->acquireSparseRead();
  lock();
  bringToDevice();
  if (!sparse_) sparse_ = CSRPointer::fromDense(device_, {dense_->data(), rows_, cols_});
  return *sparse_;
}

void GPUObject::becomeWritable(bool sparse) {
  lock();
  isSparse_ = sparse;
  host_.reset();
  copy_.reset();
  derived = {};
}

void GPUObject::stopBeingSplit() {
  if (!split_) return;
  const Matrix own = gatherWhole(*this)->clone();
  isSparse_ = own->isSparse_;
  dense_ = own->dense_;
  sparse_ = own->sparse_;
  split_.reset();
}

DenseView GPUObject::acquireDenseWrite() {
  stopBeingSplit();
  const DenseView view = acquireDenseRead();
  becomeWritable(false);
  sparse_.reset();
  return view;
}

const CSRPointer& GPUObject::acquireSparseWrite() {
  stopBeingSplit();
  acquireSparseRead();
  becomeWritable(true);
  dense_.reset();
  return *sparse_;
}

SharedBuffer GPUObject::shareDenseCells() {
  if (split_) return gatherWhole(*this)->shareDenseCells();
  acquireDenseRead();
  return dense_;
}

Matrix GPUObject::clone() {
  if (isSparse_) return fromCsr(device_, acquireSparseRead().clone(device_));
  const DenseView from = acquireDenseRead();
  Matrix copy = allocateDense(device_, rows_, cols_);
  device_.convert(copy->dense_->data(), device_.cellType(), from.data, device_.cellType(), cells());
  return copy;
}

}  // namespace degree::core
