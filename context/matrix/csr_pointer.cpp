#include "context/matrix/csr_pointer.h"

#include "context/matrix/entries.h"
#include "kernels/narrow.h"
#include "kernels/portable/sparse.h"

namespace degree::core {

CSRPointer CSRPointer::allocateWithWidth(Device& device, Index rows, Index cols, Index nnz, bool wide) {
  CSRPointer matrix{rows, cols, nnz, wide, {}, {}, {}};
  matrix.values = device.allocateShared(nnz, device.cellType());
  matrix.rowPointers = device.allocateShared(rows + 1, matrix.indexType());
  matrix.columns = device.allocateShared(nnz, matrix.indexType());
  return matrix;
}

bool CSRPointer::needsWideIndexes(const Device& device, Index rows, Index cols, Index nnz) {
  return std::max({rows, cols, nnz}) >= kMaxInt || device.forcesWideIndexes();
}

double CSRPointer::estimateSize(const Device& device, Index rows, Index cols, Index nnz) {
  const double indexBytes = needsWideIndexes(device, rows, cols, nnz) ? 8 : 4;
  return double(nnz) * (double(device.cellBytes()) + indexBytes) + double(rows + 1) * indexBytes;
}

CSRPointer CSRPointer::allocateEmpty(Device& device, Index rows, Index cols, Index nnz) {
  return allocateWithWidth(device, rows, cols, nnz, needsWideIndexes(device, rows, cols, nnz));
}

CSRPointer CSRPointer::allocateZeros(Device& device, Index rows, Index cols) {
  CSRPointer matrix = allocateEmpty(device, rows, cols, 0);
  // A floating-point 0 has the bits of the integer 0.
  device.backend().cellwise(CellOp::Copy, {{}, {matrix.rowPointers->data(), 1, rows + 1}},
                            matrix.wide ? NumberType::Float64 : NumberType::Float32);
  return matrix;
}

CSRPointer CSRPointer::allocateForCounts(Device& device, Index rows, Index cols, Index* counts) {
  CSRPointer matrix = allocateEmpty(device, rows, cols, device.scanCounts(counts, rows));
  device.convert(matrix.rowPointers->data(), matrix.indexType(), counts, NumberType::Int64, rows + 1);
  return matrix;
}

CSRPointer CSRPointer::allocateForSum(Device& device, const CSRPointer& a, const CSRPointer& b) {
  if (a.sharesPatternWith(b)) return a.withNewValues(device);
  const Buffer counts = device.allocate(a.rows + 1, NumberType::Int64);
  device.forEach(MergePatterns{a.view(), b.view(), counts.as<Index>(), {}}, a.rows, a.view().rowCost());
  CSRPointer sum = allocateForCounts(device, a.rows, a.cols, counts.as<Index>());
  device.forEach(MergePatterns{a.view(), b.view(), nullptr, sum.view()}, a.rows, a.view().rowCost());
  return sum;
}

CSRPointer CSRPointer::allocateForProduct(Device& device, const CSRPointer& a, const CSRPointer& b) {
  if (a.nnz == 0 || b.nnz == 0) return allocateZeros(device, a.rows, b.cols);
  CSRPointer product;
  if (!a.isUltraSparse() &&
      device.backend().sparse().multiply(a.view(), b.view(), product.allocateOnDemand(device, a.rows, b.cols))) {
    return product;
  }
  const Buffer starts = device.allocate(a.rows + 1, NumberType::Int64);
  ListProductTerms list{a.view(), b.view(), starts.as<Index>(), nullptr, nullptr};
  device.forEach(list, a.rows, a.view().rowCost());
  Entries terms(device, device.scanCounts(list.starts, a.rows));
  list.keys = terms.keys();
  list.values = terms.values();
  device.forEach(list, a.rows, 1 + terms.count() / a.rows);
  return terms.toCsr(a.rows, b.cols);
}

CsrAllocator CSRPointer::allocateOnDemand(Device& device, Index resultRows, Index resultCols) {
  return [this, &device, resultRows, resultCols](Index count) {
    *this = allocateEmpty(device, resultRows, resultCols, count);
    return view();
  };
}

CSRPointer CSRPointer::fromDense(Device& device, DenseView dense) {
  if (dense.cells() == 0) return allocateZeros(device, dense.rows, dense.cols);
  const bool wide = needsWideIndexes(device, dense.rows, dense.cols, dense.cells());
  CSRPointer matrix;
  device.backend().sparse().compress(dense, wide, [&](Index nnz) {
    matrix = allocateWithWidth(device, dense.rows, dense.cols, nnz, wide);
    return matrix.view();
  });
  return matrix;
}

CSRPointer CSRPointer::copyToDevice(Device& device, const HostMatrix& host) {
  CSRPointer matrix = allocateEmpty(device, host.rows, host.cols, Index(host.values.size()));
  device.upload(matrix.values->data(), device.cellType(), host.values.data(), NumberType::Float64, matrix.nnz);
  device.upload(matrix.rowPointers->data(), matrix.indexType(), host.rowPointers.data(), NumberType::Int64,
                host.rows + 1);
  device.upload(matrix.columns->data(), matrix.indexType(), host.columns.data(), NumberType::Int64, matrix.nnz);
  return matrix;
}

HostMatrix CSRPointer::copyToHost(Device& device) const {
  HostMatrix host{rows, cols, std::vector<double>(nnz), std::vector<int64_t>(rows + 1), std::vector<int64_t>(nnz)};
  device.download(host.values.data(), NumberType::Float64, values->data(), device.cellType(), nnz);
  device.download(host.rowPointers.data(), NumberType::Int64, rowPointers->data(), indexType(), rows + 1);
  device.download(host.columns.data(), NumberType::Int64, columns->data(), indexType(), nnz);
  return host;
}

CSRPointer CSRPointer::withNewValues(Device& device) const {
  CSRPointer matrix = *this;
  matrix.values = device.allocateShared(nnz, device.cellType());
  return matrix;
}

CSRPointer CSRPointer::withWidth(Device& device, bool wideIndexes) const {
  CSRPointer matrix = *this;
  if (wideIndexes == wide) return matrix;
  matrix.wide = wideIndexes;
  for (const auto& [array, count] : {std::pair{&matrix.rowPointers, rows + 1}, std::pair{&matrix.columns, nnz}}) {
    const SharedBuffer old = std::exchange(*array, device.allocateShared(count, matrix.indexType()));
    device.convert((*array)->data(), matrix.indexType(), old->data(), indexType(), count);
  }
  return matrix;
}

CSRPointer CSRPointer::clone(Device& device) const {
  CSRPointer copy = allocateWithWidth(device, rows, cols, nnz, wide);
  device.convert(copy.values->data(), device.cellType(), values->data(), device.cellType(), nnz);
  device.convert(copy.rowPointers->data(), indexType(), rowPointers->data(), indexType(), rows + 1);
  device.convert(copy.columns->data(), indexType(), columns->data(), indexType(), nnz);
  return copy;
}

CSRPointer CSRPointer::transpose(Device& device) const {
  if (nnz == 0) return allocateZeros(device, cols, rows);
  CSRPointer flipped = allocateWithWidth(device, cols, rows, nnz, wide);
  if (device.backend().sparse().transpose(view(), flipped.view())) return flipped;
  Entries entries(device, nnz);
  entries.list(0, view(), {0, 1, rows});
  entries.storeAll(flipped.view());
  return flipped;
}

void CSRPointer::toDense(Device& device, DenseView out) const {
  if (out.cells() == 0 || (nnz > 0 && device.backend().sparse().expand(view(), out))) return;
  device.backend().cellwise(CellOp::Copy, {{}, out}, device.cellType());
  device.forEach(PlaceStoredCells{view(), out.data}, nnz, 8);
}

}  // namespace degree::core
