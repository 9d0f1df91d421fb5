#include "context/matrix/entries.h"

#include <bit>

namespace degree::core {

void foldEqualKeys(Device& device, ScanOp op, const uint64_t* keys, DenseView values) {
  for (Index stride = 1; stride < values.rows; stride *= FoldEqualKeys::kFanIn) {
    device.forEach(FoldEqualKeys{keys, values, stride, op}, ceilDiv(values.rows, stride) * values.cols, 2);
  }
}

Entries::Entries(Device& device, Index count)
    : device_(device),
      count_(count),
      keys_(device.allocate(count, NumberType::Int64)),
      values_(device.allocate(count, device.cellType())) {}

void Entries::list(Index at, const CsrView& matrix, Placement placement, Window cleared) {
  device_.forEachInTeams(
      ListEntries{matrix, placement.base, placement.rowStride, placement.colStride, cleared, keys(at), values(at)},
      matrix.rows, matrix.rowCost());
}

CSRPointer Entries::toCsr(Index rows, Index cols) {
  if (count_ == 0) return CSRPointer::allocateZeros(device_, rows, cols);
  sort(rows, cols);
  foldEqualKeys(device_, ScanOp::Sum, keys(), {values(), count_, 1});
  const Buffer places = device_.allocate(count_ + 1, NumberType::Int64);
  device_.forEach(FlagKeptEntries{keys(), values(), uint64_t(rows * cols), places.as<Index>()}, count_);
  CSRPointer matrix = CSRPointer::allocateEmpty(device_, rows, cols, device_.scanCounts(places.as<Index>(), count_));
  store(places.as<Index>(), matrix.view());
  return matrix;
}

void Entries::storeAll(const CsrView& out) {
  sort(out.rows, out.cols);
  store(nullptr, out);
}

void Entries::sort(Index rows, Index cols) {
  device_.backend().sortByKey(keys(), values(), device_.cellBytes(), count_,
                              int(std::bit_width(uint64_t(rows * cols))));
}

void Entries::store(const Index* places, const CsrView& out) {
  device_.forEach(StoreEntries{keys(), values(), places, count_, out}, std::max(count_, out.rows + 1), 4);
}

}  // namespace degree::core
