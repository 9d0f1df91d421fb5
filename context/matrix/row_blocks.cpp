#include <algorithm>

#include "context/matrix/gpu_object.h"

// The part of GPUObject for matrices that are kept as blocks of rows.

namespace degree::core {
namespace {

/// How many cells are stored above each row. A row pointer counts as one.
struct CellsAbove {
  const HostCopy& cells;

  Index operator[](Index row) const {
    return cells.isSparse() ? cells.arrays.rowPointers[row] + row : row * cells.arrays.cols;
  }
};

}  // namespace

Matrix GPUObject::fromBlocks(std::vector<Matrix> blocks) {
  if (blocks.size() == 1) return blocks[0];
  Index rows = 0;
  Index stored = 0;
  for (const Matrix& block : blocks) {
    rows += block->rows_;
    stored += block->storedCells();
    block->isBlock_ = true;
  }
  const Index cols = blocks[0]->cols_;
  Matrix matrix =
      std::make_shared<GPUObject>(Key{}, blocks[0]->device_, rows, cols, prefersSparse(rows, cols, double(stored)));
  matrix->blocks_ = std::move(blocks);
  return matrix;
}

std::vector<Matrix> GPUObject::cutIntoBlocks(Device& device, const HostCopy& cells) {
  const CsrView& arrays = cells.arrays;
  const Index most =
      std::max<Index>(1, Index(device.memory().blockBytes() / (device.cellBytes() + (cells.isSparse() ? 4 : 0))));
  const CellsAbove costs{cells};
  device.wait();
  std::vector<Matrix> blocks;
  for (Index top = 0, bottom = 0; top < arrays.rows; top = bottom) {
    bottom = std::max(top + 1, lowerBound(costs, top, arrays.rows + 1, costs[top] + most + 1) - 1);
    const Matrix& block =
        blocks.emplace_back(std::make_shared<GPUObject>(Key{}, device, bottom - top, arrays.cols, cells.isSparse()));
    block->copy_ = cells.cut(device, top, bottom);
    block->isBlock_ = true;
  }
  return blocks;
}

Matrix GPUObject::fromHostInBlocks(Device& device, const HostCopy& cells) {
  return fromBlocks(cutIntoBlocks(device, cells));
}

void GPUObject::splitIntoBlocks() {
  if (source_ || isBlock_ || isInBlocks() || isLocked() || rows_ == 0 || (isResident() && deviceBytes() == 0)) return;
  if (isResident()) evict();
  finishEdits();
  blocks_ = cutIntoBlocks(device_, copy_ ? *copy_ : HostCopy::of(host_));
  host_.reset();
  copy_.reset();
  derived.transpose.reset();
  derived.columns.reset();
}

void GPUObject::joinBlocks() {
  if (isSparse_) {
    if (storedBytes() > double(device_.memory().limit())) device_.memory().refuse(storedBytes());
    sparse_ = CSRPointer::copyToDevice(device_, *acquireHostRead());
  } else {
    SharedBuffer joined = device_.allocateShared(cells(), device_.cellType());
    char* next = joined->as<char>();
    for (const Matrix& block : blocks_) {
      const Residents::LockScope scope(device_.residents());
      device_.convert(next, device_.cellType(), block->acquireDenseRead().data, device_.cellType(), block->cells());
      next += block->cells() * device_.cellBytes();
    }
    dense_ = std::move(joined);
  }
  blocks_.clear();
}

void GPUObject::appendTo(HostMatrix& host) {
  if (!blocks_.empty()) {
    for (const Matrix& block : blocks_) block->appendTo(host);
  } else if (copy_) {
    device_.wait();
    copy_->appendTo(host);
  } else {
    const Residents::LockScope scope(device_.residents());
    const bool kept = host_ != nullptr;
    HostCopy::of(acquireHostRead()).appendTo(host);
    if (!kept) host_.reset();
  }
}

}  // namespace degree::core
