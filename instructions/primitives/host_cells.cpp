#include "instructions/primitives/host_cells.h"

namespace degree::core {
namespace {

/// From 0, if both bounds are the same number from 1 to `length`.
std::optional<Index> indexWithin(const Value& first, const Value& last, Index length) {
  const auto numberIn = [](const Value& bound) {
    if (const auto* integer = std::get_if<int64_t>(&bound)) return double(*integer);
    return std::holds_alternative<double>(bound) ? std::get<double>(bound) : 0;
  };
  const double index = numberIn(first);
  const bool isWhole = index >= 1 && index <= double(length) && index == double(Index(index));
  return isWhole && index == numberIn(last) ? std::optional(Index(index) - 1) : std::nullopt;
}

}  // namespace

bool hasCellsOnHost(const Value& value) {
  if (!isMatrix(value)) return false;
  const GPUObject& matrix = *std::get<Matrix>(value);
  return !matrix.device().isDiscrete() && matrix.device().peers() == nullptr && !matrix.isSparse() &&
         !matrix.viewSource() && !matrix.isInBlocks();
}

std::optional<Index> positionOfCell(const GPUObject& matrix, const std::array<const Value*, 4>& bounds) {
  const std::optional<Index> row = indexWithin(*bounds[0], *bounds[1], matrix.rows());
  const std::optional<Index> col = indexWithin(*bounds[2], *bounds[3], matrix.cols());
  return row && col ? std::optional(*row * matrix.cols() + *col) : std::nullopt;
}

double readCellOnHost(GPUObject& matrix, Index position) {
  const void* cells = matrix.acquireDenseRead().data;
  return matrix.device().cellType() == NumberType::Float64 ? static_cast<const double*>(cells)[position]
                                                           : static_cast<const float*>(cells)[position];
}

void writeCellOnHost(GPUObject& matrix, Index position, double value) {
  void* cells = matrix.acquireDenseWrite().data;
  if (matrix.device().cellType() == NumberType::Float64) {
    static_cast<double*>(cells)[position] = value;
  } else {
    static_cast<float*>(cells)[position] = float(value);
  }
}

}  // namespace degree::core
