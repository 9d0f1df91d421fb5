#include "context/matrix/derived.h"

#include <algorithm>
#include <numeric>

#include "context/ranks/peers.h"
#include "context/ranks/split.h"
#include "kernels/portable/sparse.h"

namespace degree::core {
namespace {

/// Waits.
Index fetchReduction(Device& device, Reduction reduction, DenseView row) {
  const Buffer result = device.allocate(1, NumberType::Float64);
  device.backend().reduce(reduction, Along::Row, {.in = row, .out = result.data(), .outIsDouble = true});
  return Index(device.fetch(result.as<double>()));
}

/// What `measure` finds in each rank's share.
Words measureShares(GPUObject& matrix, Index (*measure)(GPUObject&)) {
  GPUObject& share = *matrix.split()->share;
  return matrix.device().peers()->meet("measure shares", {share.cells() > 0 ? measure(share) : 0});
}

Index findNonZeros(GPUObject& matrix) {
  if (matrix.split() != nullptr) {
    const Words counts = measureShares(matrix, countNonZeros);
    return std::accumulate(counts.begin(), counts.end(), Index{0});
  }
  const DenseView cells = matrix.isSparse() ? matrix.acquireSparseRead().valueRow() : matrix.acquireDenseRead();
  return fetchReduction(matrix.device(), Reduction::NonZeros, {cells.data, 1, cells.cells()});
}

Index findLongestRow(GPUObject& matrix) {
  if (matrix.split() != nullptr) return std::ranges::max(measureShares(matrix, longestRow));
  Device& device = matrix.device();
  Index longest = 0;
  for (const Matrix& block : matrix.blocks()) {
    const Residents::LockScope scope(device.residents());
    longest = std::max(longest, longestRow(*block));
  }
  if (!matrix.blocks().empty()) return longest;
  if (const HostMatrix* host = matrix.hostCells(); host != nullptr && host->isSparse()) {
    for (Index row = 0; row < host->rows; ++row)
      longest = std::max(longest, host->rowPointers[row + 1] - host->rowPointers[row]);
    return longest;
  }
  const CsrView view = matrix.acquireSparseRead().view();
  const Buffer lengths = device.allocate(view.rows, device.cellType());
  device.forEach(MeasureRows{view, lengths.data()}, view.rows);
  return fetchReduction(device, Reduction::Max, {lengths.data(), 1, view.rows});
}

}  // namespace

Index countNonZeros(GPUObject& matrix) {
  if (matrix.viewSource()) return countNonZeros(*matrix.viewSource());
  if (!matrix.derived.nonZeros) matrix.derived.nonZeros = findNonZeros(matrix);
  return *matrix.derived.nonZeros;
}

Index longestRow(GPUObject& matrix) {
  if (!matrix.derived.longestRow) matrix.derived.longestRow = findLongestRow(matrix);
  return *matrix.derived.longestRow;
}

Matrix keptTranspose(GPUObject& matrix, bool needed) {
  Device& device = matrix.device();
  GPUObject::Derived& derived = matrix.derived;
  const bool streaming = device.memory().isStreaming();
  if (derived.transpose || !(needed || (!streaming && std::exchange(derived.wantedTransposed, true))))
    return derived.transpose;
  Matrix flipped = GPUObject::fromCsr(device, matrix.acquireSparseRead().transpose(device));
  if (streaming) {
    device.residents().keepUntilRelease(flipped);
  } else {
    derived.transpose = flipped;
  }
  return flipped;
}

Matrix keptColumns(GPUObject& matrix) {
  Device& device = matrix.device();
  GPUObject::Derived& derived = matrix.derived;
  // A cell of a column takes a line of the cache with it.
  constexpr Index kLineCells = 8;
  const bool isPlentiful = double(device.memory().limit()) > 16 * matrix.storedBytes();
  // The owner of borrowed cells may change them, and so may a loop that is being recorded.
  if (!isPlentiful || matrix.cols() < kLineCells || matrix.rows() < Index{1} << 15 || device.memory().isRecording() ||
      device.memory().isStreaming() || matrix.shareDenseCells()->isBorrowed())
    return nullptr;
  if (derived.columns || ++derived.columnReads <= 2 + matrix.cols() / kLineCells) return derived.columns;
  const DenseView cells = matrix.acquireDenseRead();
  Matrix columns = GPUObject::allocateDense(device, cells.cols, cells.rows);
  device.backend().transpose(cells, columns->acquireDenseWrite().data);
  return derived.columns = columns;
}

}  // namespace degree::core
