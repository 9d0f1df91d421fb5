#include <fmt/core.h>

#include "context/matrix/derived.h"
#include "instructions/primitives/blocks.h"
#include "instructions/primitives/reduce.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/radix_select.h"

// SystemDS's quantiles. A sorted sample has a row for each value, ascending, and may have a second column of whole
// weights.

namespace degree::core {
namespace {

constexpr const char* kBadProbability = "qpick: a probability must be from 0 to 1, but one is {}";

/// `before` takes the running weights, if there are any.
SortedSample acquireSample(const Matrix& sample, const RestOfSample& rest, Buffer& before) {
  Device& device = sample->device();
  const DenseView cells = sample->acquireDenseRead();
  if (cells.cols == 1) return {cells, nullptr, rest};
  before = device.allocate(cells.rows + 1, NumberType::Int64);
  const FaultSink fault = device.faultSink("qpick: weights must be counts, but one is {}");
  device.forEach(ReadWeights{cells, before.as<Index>(), fault}, cells.rows + 1);
  device.backend().exclusiveScan(before.as<Index>(), cells.rows + 1);
  return {cells, before.as<Index>(), rest};
}

Value pickQuantiles(const Matrix& sample, const RestOfSample& rest, const Value& probabilities) {
  Device& device = sample->device();
  Buffer before;
  const SortedSample sorted = acquireSample(sample, rest, before);
  const auto pick = [&](const CellOperand& operand, void* out, Index count) {
    device.forEach(PickQuantiles{sorted, operand, out, device.faultSink(kBadProbability)}, count, 32);
  };
  if (const auto* matrix = std::get_if<Matrix>(&probabilities)) {
    Matrix result = GPUObject::allocateDense(device, (*matrix)->rows(), (*matrix)->cols());
    pick({Broadcast::Full, (*matrix)->acquireDenseRead().data}, result->acquireDenseWrite().data, result->cells());
    return result;
  }
  SharedBuffer cell = device.allocateShared(1, NumberType::Float64);
  pick(toCellOperand(probabilities), cell->data(), 1);
  return scalarFromDevice(device, std::move(cell));
}

Value selectFromColumn(const Matrix& column, const Value& probability) {
  constexpr Index kSearches = DigitCounts::kSearches;
  Device& device = column->device();
  const int bits = 8 * int(device.cellBytes());
  const Index passes = ceilDiv(bits, DigitCounts::kBits);
  const Value nonZeros = column->rows() % 2 == 0 ? aggregateAll(Aggregate::NonZeros, column) : Value(0.0);
  const Buffer bins = device.allocate(passes * DigitCounts::kCounters, NumberType::Int64);
  const Buffer states = device.allocate((passes + 1) * kSearches * sizeof(RankSearch));
  SharedBuffer cell = device.allocateShared(1, NumberType::Float64);
  const QuantileRequest request{toCellOperand(probability), column->rows(), device.faultSink(kBadProbability)};
  auto* searches = states.as<RankSearch>();
  DigitCounts pass{column->acquireDenseRead().data, column->rows(), 0, bits, searches, bins.as<Index>()};
  device.forEach(StartSearches{request, searches, pass.bins}, passes * DigitCounts::kCounters);
  while (pass.shift > 0) {
    pass.shift = std::max(pass.shift - DigitCounts::kBits, 0);
    device.backend().countDigits(pass);
    searches += kSearches;
    pass.known = ~uint64_t{0} << pass.shift;
    pass.searches = searches;
    pass.bins += DigitCounts::kCounters;
  }
  device.forEach(FinishSearches{request, searches, toCellOperand(nonZeros), cell->as<double>()}, 1);
  return scalarFromDevice(device, std::move(cell));
}

Value interQuartileMean(const Matrix& sample, const RestOfSample& rest) {
  Buffer before;
  const SortedSample sorted = acquireSample(sample, rest, before);
  const Matrix terms = GPUObject::allocateDense(sample->device(), sample->rows(), 1);
  sample->device().forEach(WeighMiddleHalf{sorted, terms->acquireDenseWrite().data}, sample->rows());
  return aggregateAll(Aggregate::Sum, terms);
}

Values quantilesOf(const Values& in, const RestOfSample& rest) {
  return {in.size() > 1 ? pickQuantiles(matrixAt(in, 0), rest, in[1]) : interQuartileMean(matrixAt(in, 0), rest)};
}

RestOfSample restOfSample(Device& device, const Split& split) {
  Peers& peers = *device.peers();
  const Index rows = split.share->rows();
  Words mine = {rows, 0};
  if (rows > 0) {
    const Device::Alone alone(device, Device::Alone::Own);
    Buffer before;
    if (acquireSample(split.share, {}, before).before != nullptr) mine[0] = device.fetch(before.as<Index>() + rows);
    mine[1] = countNonZeros(*slice(split.share, {0, rows, 0, 1}));
  }
  const Words all = peers.meet("weigh the shares", mine);
  RestOfSample rest{.hasRowsBelow = split.ranges[peers.rank()].bottom < split.ranges.back().bottom};
  for (Index rank = 0; rank < peers.size(); ++rank) {
    if (rank == peers.rank()) continue;
    (rank < peers.rank() ? rest.weightAbove : rest.weightBelow) += all[2 * rank];
    rest.nonZeroRows += all[2 * rank + 1];
  }
  return rest;
}

std::optional<Value> quantilesOverRanks(Device& device, const Values& in) {
  if (!hasSplitRows(in[0])) return std::nullopt;
  const RestOfSample rest = restOfSample(device, *matrixAt(in, 0)->split());
  return overShares(device, in, {matrixAt(in, 0)->rows(), {true, false}, {CellOp::Add}},
                    [&](Values& shares, RowRange /*own*/) { return quantilesOf(shares, rest); })[0];
}

}  // namespace

Term Composer::quantiles(Term sample, Term probabilities) {
  if (const Shape shape = matrix(sample); shape.cells() == 0 || shape.cols > 2) {
    throw RunError(
        fmt::format("the sorted sample needs a row, and one or two columns, but it is {}", formatShape(shape)));
  }
  return applyForOne(
      {.name = "Quantiles",
       .resultTypes =
           [](const Types& in) {
             return Types{in.size() > 1 && in[1].isMatrix() ? Type::dense(in[1].shape()) : Type::onDevice()};
           },
       .evaluate = [](Device&, Values& in) { return quantilesOf(in, {}); },
       .evaluateOverRanks = quantilesOverRanks,
       .fusion = {FusionClass::Is::Quantile}},
      std::move(sample), std::move(probabilities));
}

Term Composer::selectQuantile(Term column, Term probability) {
  return applyForOne({.name = "SelectQuantile",
                      .resultTypes = [](const Types&) { return Types{Type::onDevice()}; },
                      .evaluate = [](Device&, Values& in) { return Values{selectFromColumn(matrixAt(in, 0), in[1])}; },
                      .passes = 7},
                     std::move(column), std::move(probability));
}

}  // namespace degree::core
