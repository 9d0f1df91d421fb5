#include "context/variables/moving.h"

#include <map>

namespace degree::core {
namespace {

class Mover {
 public:
  using MoveCells = Matrix (*)(Device& to, GPUObject& matrix);

  Mover(Device& device, MoveCells moveCells) : device_(device), moveCells_(moveCells) {}

  Values move(const Values& values) {
    Values moved;
    for (const Value& value : values) moved.push_back(move(value));
    return moved;
  }

 private:
  Value move(const Value& value) {
    if (const auto* matrix = std::get_if<Matrix>(&value)) {
      Value& moved = moved_[matrix->get()];
      if (!isUnset(moved)) return moved;
      const Matrix source = (*matrix)->viewSource();
      return moved = source ? GPUObject::transpose(std::get<Matrix>(move(source))) : moveCells_(device_, **matrix);
    }
    if (const auto* list = std::get_if<List>(&value)) {
      Value& moved = moved_[list->get()];
      if (!isUnset(moved)) return moved;
      return moved = std::make_shared<ListObject>(ListObject{move((*list)->items), (*list)->names, (*list)->depth});
    }
    return isUnset(value) || isFrame(value) ? value : fromHostScalar(toHostScalar(value));
  }

  Device& device_;
  MoveCells moveCells_;
  std::map<const void*, Value> moved_;
};

Matrix copyThroughHost(Device& to, GPUObject& matrix) { return GPUObject::fromHost(to, matrix.acquireHostRead()); }

SharedBuffer borrowed(const SharedBuffer& buffer) {
  return std::make_shared<Buffer>(Buffer::borrow(buffer->data(), buffer->bytes(), buffer));
}

Matrix lendCells(Device& to, GPUObject& matrix) {
  if (matrix.isInBlocks()) throw OutOfMemory("a matrix is in blocks");
  if (!matrix.isSparse())
    return GPUObject::fromDense(to, matrix.rows(), matrix.cols(), borrowed(matrix.shareDenseCells()));
  CSRPointer csr = matrix.acquireSparseRead();
  for (SharedBuffer* array : {&csr.values, &csr.rowPointers, &csr.columns}) *array = borrowed(*array);
  // The borrower may make it dense at once.
  matrix.device().wait();
  return GPUObject::fromCsr(to, std::move(csr));
}

}  // namespace

Values moveTo(Device& device, const Values& values) { return Mover(device, copyThroughHost).move(values); }

Values lendTo(Device& device, const Values& values) { return Mover(device, lendCells).move(values); }

}  // namespace degree::core
