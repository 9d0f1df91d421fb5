#include "instructions/primitives/host_cells.h"

namespace degree::core {
namespace {

/// 0 unless the bound is a whole number from 1 to `length`.
Index boundWithin(const Value& bound, Index length) {
  const auto* integer = std::get_if<int64_t>(&bound);
  const double index =
      integer != nullptr ? double(*integer) : (std::holds_alternative<double>(bound) ? std::get<double>(bound) : 0);
  return index >= 1 && index <= double(length) && index == double(Index(index)) ? Index(index) : 0;
}

Index cornerOf(const GPUObject& matrix, Window block) { return block.top * matrix.cols() + block.left; }

}  // namespace

bool hasCellsOnHost(const Value& value) {
  if (!isMatrix(value)) return false;
  const GPUObject& matrix = *std::get<Matrix>(value);
  return !matrix.device().isDiscrete() && matrix.device().peers() == nullptr && !matrix.isSparse() &&
         !matrix.viewSource() && !matrix.isInBlocks();
}

std::optional<Window> plainWindowOf(const GPUObject& matrix, const std::array<const Value*, 4>& bounds) {
  const Window block{boundWithin(*bounds[0], matrix.rows()) - 1, boundWithin(*bounds[1], matrix.rows()),
                     boundWithin(*bounds[2], matrix.cols()) - 1, boundWithin(*bounds[3], matrix.cols())};
  return block.top >= 0 && block.left >= 0 && block.rows() > 0 && block.cols() > 0 ? std::optional(block)
                                                                                   : std::nullopt;
}

double readCellOnHost(GPUObject& matrix, Window cell) {
  const Index position = cornerOf(matrix, cell);
  const void* cells = matrix.acquireDenseRead().data;
  return matrix.device().cellType() == NumberType::Float64 ? static_cast<const double*>(cells)[position]
                                                           : static_cast<const float*>(cells)[position];
}

Matrix readBlockOnHost(GPUObject& matrix, Window block) {
  const BlockPlace from{matrix.acquireDenseRead().data, cornerOf(matrix, block), matrix.cols()};
  Matrix part = GPUObject::allocateDense(matrix.device(), block.rows(), block.cols());
  copyBlock(matrix.device(), block.rows(), block.cols(), from, wholeOf(part->acquireDenseWrite()));
  return part;
}

void writeCellOnHost(GPUObject& matrix, Window cell, double value) {
  const Index position = cornerOf(matrix, cell);
  void* cells = matrix.acquireDenseWrite().data;
  if (matrix.device().cellType() == NumberType::Float64) {
    static_cast<double*>(cells)[position] = value;
  } else {
    static_cast<float*>(cells)[position] = float(value);
  }
}

}  // namespace degree::core
