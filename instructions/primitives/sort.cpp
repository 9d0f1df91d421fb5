#include "instructions/primitives/sort.h"

#include <fmt/core.h>

#include <bit>

#include "context/matrix/derived.h"
#include "context/matrix/entries.h"
#include "instructions/primitives/blocks.h"
#include "instructions/primitives/exactness.h"
#include "instructions/primitives/reduce.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/ordering.h"
#include "kernels/portable/sparse.h"

namespace degree::core {
namespace {

AnyCells anyCellsOf(const Matrix& matrix) {
  if (matrix->isSparse()) return {nullptr, matrix->acquireSparseRead().view(), matrix->cols()};
  return {matrix->acquireDenseRead().data, {}, matrix->cols()};
}

/// An order of a matrix's rows. Sorting by the last column first gives the order by several.
struct RowOrder {
  explicit RowOrder(const Matrix& matrix)
      : device(matrix->device()),
        cells(anyCellsOf(matrix)),
        rows(cycle(device, matrix->rows())),
        keyBuffer(device.allocate(matrix->rows(), NumberType::Int64)) {}

  uint64_t* keys() const { return keyBuffer.as<uint64_t>(); }

  void sortByKeys(int bits) const {
    if (rows.count > 1) device.backend().sortByKey(keys(), rows.data(), sizeof(Index), rows.count, bits);
  }

  void sortBy(Index column, bool descending = false, const void* columns = nullptr, FaultSink fault = {}) const {
    device.forEach(MakeSortKeys{cells, rows.data(), columns, column, descending, keys(), fault}, rows.count);
    sortByKeys(8 * int(device.cellBytes()));
  }

  /// After a sort by all columns: a flag for each row that equals no earlier one, and a spare element.
  Buffer flagNewRows() const {
    Buffer flags = device.allocate(rows.count + 1, NumberType::Int64);
    device.forEachInTeams(FlagNewRows{cells, rows.data(), flags.as<Index>()}, rows.count, cells.cols + 1);
    return flags;
  }

  Device& device;
  AnyCells cells;
  Positions rows;
  Buffer keyBuffer;
};

/// The lines of a matrix as rows, with a running count of the cells that are the first of their value in their row.
class DistinctCells {
 public:
  DistinctCells(const Matrix& matrix, std::optional<Along> along)
      : device_(matrix->device()),
        lines_(!along ? asOneLine(matrix) : densify(along == Along::Row ? matrix : GPUObject::transpose(matrix))),
        places_(device_.allocate(lines_->cells() + 1, NumberType::Int64)) {
    const Matrix cells = reshape(lines_, lines_->cells(), 1, true);
    const RowOrder order(cells);
    order.sortBy(0);
    if (lines_->rows() > 1) {
      device_.forEach(MakeRowKeys{order.rows.data(), lines_->cols(), order.keys()}, lines_->cells());
      order.sortByKeys(int(std::bit_width(uint64_t(lines_->rows()))));
    }
    device_.forEach(FlagNewValues{lines_->acquireDenseRead(), order.rows.data(), places_.as<Index>()}, lines_->cells());
    total_ = device_.scanCounts(places_.as<Index>(), lines_->cells());
  }

  Index total() const { return total_; }

  Matrix counts() const {
    Matrix result = GPUObject::allocateDense(device_, lines_->rows(), 1);
    device_.forEach(CountNewValues{places_.as<Index>(), lines_->cols(), result->acquireDenseWrite().data},
                    lines_->rows());
    return result;
  }

  Matrix values() const {
    const Index width = lines_->rows() <= 1 ? total_ : toInteger(aggregateAll(Aggregate::Max, counts()));
    // Java starts with 16 buckets, and doubles them whenever they are more than three quarters full.
    const auto buckets = Index(std::bit_ceil(uint64_t(std::max<Index>(ceilDiv(4 * width, 3), 16))));
    const Entries entries(device_, total_);
    const ListByBucket list{lines_->acquireDenseRead(), places_.as<Index>(), buckets, entries.keys(), entries.values()};
    device_.forEach(list, lines_->cells());
    if (total_ > 1) {
      device_.backend().sortByKey(list.keys, list.values, device_.cellBytes(), total_,
                                  int(std::bit_width(uint64_t(lines_->rows() * buckets))));
    }
    Matrix result = GPUObject::allocateFilled(device_, lines_->rows(), width, {});
    device_.forEach(PackRows{list, result->acquireDenseWrite()}, total_);
    return result;
  }

 private:
  static Matrix asOneLine(const Matrix& matrix) {
    if (matrix->storedCells() == matrix->cells()) return reshape(densify(matrix), 1, matrix->cells(), true);
    const CsrView in = matrix->acquireSparseRead().view();
    Matrix line = GPUObject::allocateDense(matrix->device(), 1, in.nnz + 1);
    matrix->device().forEach(ListWithOneZero{in, line->acquireDenseWrite().data}, line->cells(), 16);
    return line;
  }

  Device& device_;
  Matrix lines_;
  Buffer places_;
  Index total_;
};

Comparison comparisonOf(CellOp op) {
  const auto holds = [op](double a, double b) { return applyCellOp(op, a, b) != 0; };
  return {holds(0, 1), holds(0, 0), holds(1, 0), holds(NAN, 0)};
}

/// A dense matrix, as narrow as the longest row allows, whose rows have the distinct values of the sparse one's.
Matrix padStoredValues(const Matrix& sparse) {
  const Index width = std::min(longestRow(*sparse) + 1, sparse->cols());
  Matrix packed = GPUObject::allocateDense(sparse->device(), sparse->rows(), width);
  sparse->device().forEachInTeams(PadStoredValues{sparse->acquireSparseRead().view(), packed->acquireDenseWrite()},
                                  sparse->rows(), width);
  return packed;
}

/// The columns count from 1, and each breaks the ties of the one before. A bad one is a fault.
Positions orderByColumns(const Matrix& matrix, const Matrix& columns, bool descending) {
  RowOrder order(matrix);
  const void* named = columns->acquireDenseRead().data;
  const FaultSink fault = order.device.faultSink("rsort: column {} is out of range: the matrix has {} columns");
  for (Index at = columns->cells() - 1; at >= 0; --at) order.sortBy(at, descending, named, fault);
  return std::move(order.rows);
}

/// Padded with zeros, and in SystemDS's order, that of a Java hash table, unless more than eight share a bucket.
Matrix distinctValues(const Matrix& matrix, std::optional<Along> along) {
  const Matrix values = DistinctCells(matrix, along).values();
  return along == Along::Row ? values : GPUObject::transpose(values);
}

Value countDistinct(const Matrix& matrix, std::optional<Along> along) {
  if (matrix->isSparse() && along == Along::Row) return countDistinct(padStoredValues(matrix), along);
  if (matrix->isSparse() && along == Along::Column)
    return countDistinct(GPUObject::transpose(padStoredValues(GPUObject::transpose(matrix))), along);
  const DistinctCells lines(matrix, along);
  if (!along) return lines.total();
  return along == Along::Row ? requireExact(lines.counts(), matrix->cols())
                             : GPUObject::transpose(requireExact(lines.counts(), matrix->rows()));
}

Matrix distinctRowsOf(const Matrix& matrix) {
  const RowOrder order(matrix);
  for (Index column = 0; column < matrix->cols(); ++column) order.sortBy(column);
  const Buffer flags = order.flagNewRows();
  return takeRows(matrix, flaggedPositions(order.device, flags.as<Index>(), matrix->rows()));
}

Matrix countComparisons(CellOp op, const Matrix& column, const Matrix& row) {
  const Matrix others = GPUObject::transpose(densify(row));
  const RowOrder order(others);
  order.sortBy(0);
  Matrix counts = GPUObject::allocateDense(order.device, column->rows(), 1);
  order.device.forEach(CountComparisons{comparisonOf(op), column->acquireDenseRead().data, order.keys(), row->cols(),
                                        counts->acquireDenseWrite().data},
                       column->rows(), 32);
  return counts;
}

/// Gives the last of all where there is none.
Matrix findLastComparison(CellOp op, bool wanted, const Matrix& column, const Matrix& row) {
  Device& device = column->device();
  Matrix found = GPUObject::allocateDense(device, column->rows(), 1);
  device.forEachInTeams(FindLastComparison{comparisonOf(op), wanted, column->acquireDenseRead().data,
                                           row->acquireDenseRead().data, row->cols(), found->acquireDenseWrite().data},
                        column->rows(), row->cols() + 1);
  return found;
}

/// A row's key, and then its position, which makes the order stable and lets equal keys go to several ranks.
using SortPlace = std::pair<uint64_t, Index>;

std::vector<SortPlace> placesInOrder(const RowOrder& order, Index top) {
  std::vector<uint64_t> keys(order.rows.count);
  std::vector<Index> rows(order.rows.count);
  order.device.download(keys.data(), NumberType::Int64, order.keys(), NumberType::Int64, order.rows.count);
  order.device.download(rows.data(), NumberType::Int64, order.rows.data(), NumberType::Int64, order.rows.count);
  std::vector<SortPlace> places(keys.size());
  for (size_t at = 0; at < keys.size(); ++at) places[at] = {keys[at], top + rows[at]};
  return places;
}

/// Where each rank's part of the sorted whole ends among this rank's sorted places, by regular sampling.
Words cutsBySampling(Peers& peers, const std::vector<SortPlace>& places, Index rows) {
  const int samples = 16 * peers.size();
  Words mine;
  for (int sample = 0; sample < samples; ++sample) {
    const RowRange run = partOf(std::ssize(places), sample, samples);
    const SortPlace last = run.rows() > 0 ? places[run.bottom - 1] : SortPlace();
    mine.insert(mine.end(), {int64_t(last.first), last.second, run.rows()});
  }
  const Words all = peers.meet("sample sorted rows", mine);
  std::map<SortPlace, Index> runs;
  for (size_t at = 0; at < all.size(); at += 3) runs[{uint64_t(all[at]), all[at + 1]}] += all[at + 2];
  Words cuts;
  Index passed = 0;
  for (const auto& [last, length] : runs) {
    passed += length;
    while (std::ssize(cuts) < peers.size() && passed * peers.size() >= rows * (std::ssize(cuts) + 1))
      cuts.push_back(std::ranges::upper_bound(places, last) - places.begin());
  }
  return cuts;
}

/// A sample sort. Each rank sorts its rows, fetches a part of every rank's, and sorts those.
Matrix sortOverRanks(const Matrix& matrix, Index column, bool descending) {
  Device& device = matrix->device();
  Peers& peers = *device.peers();
  const int ranks = peers.size();
  const Split& split = *matrix->split();
  std::vector<SortPlace> places;
  const Matrix runs = makeShares(device, split.ranges, [&](RowRange own) {
    const RowOrder order(split.share);
    order.sortBy(column, descending);
    places = placesInOrder(order, own.top);
    return takeRows(split.share, order.rows);
  });
  const Words cuts = peers.meet("cut sorted rows", cutsBySampling(peers, places, matrix->rows()));
  std::vector<Matrix> parts(ranks);
  for (int turn = 0; turn < ranks; ++turn) {
    RowRanges wanted;
    for (int rank = 0; rank < ranks; ++rank) {
      const int holder = (rank + turn) % ranks;
      const Index top = split.ranges[holder].top;
      wanted.push_back({top + (rank > 0 ? cuts[holder * ranks + rank - 1] : 0), top + cuts[holder * ranks + rank]});
    }
    parts[(peers.rank() + turn) % ranks] = fetchRows(*runs, wanted);
  }
  const auto merged = [&] {
    const Device::Alone alone(device, Device::Alone::Own);
    const Matrix rows = concatenate(std::exchange(parts, {}), Along::Column);
    return takeRows(rows, orderByColumn(rows, column, descending));
  };
  return stackShares(merged());
}

Matrix orderOverRanks(const Matrix& matrix, Index column, bool descending) {
  const Index rows = matrix->rows();
  const Matrix positions = std::get<Matrix>(Calculator(matrix->device()).sequence(1, 1, rows).value);
  const Matrix pairs = concatenate({slice(matrix, {0, rows, column, column + 1}), positions}, Along::Row);
  return requireExact(slice(sortOverRanks(pairs, 0, descending), {0, rows, 1, 2}), rows);
}

}  // namespace

Positions orderByColumn(const Matrix& matrix, Index column, bool descending) {
  RowOrder order(matrix);
  order.sortBy(column, descending);
  return std::move(order.rows);
}

Term Composer::sort(Term matrix, Term by, bool descending, bool givesPositions) {
  const Shape shape = this->matrix(matrix);
  const Index column = isMatrix(by) ? 1 : integer(by);
  if (column < 1 || column > shape.cols)
    throw RunError(fmt::format("column {} is out of range for a matrix of {}", column, formatShape(shape)));
  const FusionClass fusion{.is = isMatrix(by) ? FusionClass::Is::Opaque : FusionClass::Is::Order,
                           .ordering = {column - 1, descending, givesPositions}};
  return applyForOne(
      {.name = givesPositions ? "SortPositions" : "Sort",
       .attributes = {double(column), double(descending)},
       .resultTypes =
           [=](const Types& in) {
             return Types{givesPositions ? Type::dense({shape.rows, 1}) : denseIfAllAre(in, shape)};
           },
       .evaluate =
           [=](Device& where, Values& in) {
             const Matrix& rows = matrixAt(in, 0);
             const Positions order = in.size() > 1 ? orderByColumns(rows, matrixAt(in, 1), descending)
                                                   : orderByColumn(rows, column - 1, descending);
             return Values{givesPositions ? core::requireExact(positionsToMatrix(where, order), shape.rows)
                                          : takeRows(rows, order)};
           },
       .evaluateOverRanks = [=](Device&, Values& in) -> std::optional<Value> {
         if (in.size() > 1 || !hasSplitRows(in[0])) return std::nullopt;
         return (givesPositions ? orderOverRanks : sortOverRanks)(matrixAt(in, 0), column - 1, descending);
       },
       .fusion = fusion,
       .passes = 20},
      std::move(matrix), isMatrix(by) ? std::move(by) : Term());
}

Term Composer::distinct(Term matrix, std::optional<Along> along, bool counts) {
  this->matrix(matrix);
  return applyForOne(
      {.name = "Distinct",
       .resultTypes = [](const Types&) { return Types{{}}; },
       .evaluate =
           [=](Device&, Values& in) {
             return Values{counts ? countDistinct(matrixAt(in, 0), along) : distinctValues(matrixAt(in, 0), along)};
           }},
      std::move(matrix));
}

Term Composer::distinctRows(Term matrix) {
  return applyForOne({.name = "DistinctRows",
                      .resultTypes = [](const Types&) { return Types{{}}; },
                      .evaluate = [](Device&, Values& in) { return Values{distinctRowsOf(matrixAt(in, 0))}; }},
                     std::move(matrix));
}

Term Composer::compareOuter(CellOp op, Term column, Term row, std::optional<bool> wanted) {
  return applyForOne({.name = wanted ? "FindComparison" : "CountComparisons",
                      .attributes = {double(op), double(wanted.value_or(false))},
                      .resultTypes =
                          [](const Types& in) {
                            return Types{Type::dense({in[0].rows, 1})};
                          },
                      .evaluate =
                          [=](Device&, Values& in) {
                            return Values{wanted ? findLastComparison(op, *wanted, matrixAt(in, 0), matrixAt(in, 1))
                                                 : countComparisons(op, matrixAt(in, 0), matrixAt(in, 1))};
                          },
                      .rowRule =
                          [](const Values& in) {
                            return RowPass{matrixAt(in, 0)->rows(), {true, false}, {std::nullopt}};
                          }},
                     std::move(column), std::move(row));
}

}  // namespace degree::core
