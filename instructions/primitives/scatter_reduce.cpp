#include "instructions/primitives/scatter_reduce.h"

#include <bit>

#include "context/matrix/entries.h"
#include "instructions/primitives/blocks.h"
#include "instructions/primitives/composer.h"
#include "instructions/primitives/exactness.h"
#include "instructions/primitives/gather.h"
#include "instructions/primitives/product.h"
#include "instructions/primitives/scatter.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/scatter.h"

namespace degree::core {
namespace {

CellOperand operandOf(const Value& value) {
  if (isMatrix(value)) return {Broadcast::Full, std::get<Matrix>(value)->acquireDenseRead().data};
  return isUnset(value) ? CellOperand{} : toCellOperand(value);
}

Shape measure(Device& device, const Observations& observations, Index count) {
  std::array<double, 2> sizes{};
  if (count > 0) {
    const RowPieces pieces{1, count};
    const Buffer partial = device.allocate(2 * pieces.count(), device.cellType());
    const Buffer greatest = device.allocate(2, NumberType::Float64);
    ReduceArgs args{{partial.data(), 2, pieces.count()}};
    args.out = greatest.data();
    args.outIsDouble = true;
    device.forEachInTeams(MeasureTable{observations, pieces, args.in}, pieces.count(), pieces.cost());
    device.backend().reduce(Reduction::Max, Along::Row, args);
    device.download(sizes.data(), NumberType::Float64, greatest.data(), NumberType::Float64, 2);
  }
  return {observations.rowIsPosition ? count : toInteger(sizes[0]),
          observations.colIsPosition ? count : toInteger(sizes[1])};
}

GroupKeys keysOf(const Matrix& labels, Index count) {
  return {labels->acquireDenseRead().data, nullptr, count,
          labels->device().faultSink("groupedagg: groups count from 1, but one is {}")};
}

Positions groupOfEachRow(const Matrix& labels, Index count) {
  Device& device = labels->device();
  Positions keys{device.allocate(labels->rows(), NumberType::Int64), labels->rows()};
  device.forEach(MakeGroupKeys{keysOf(labels, count), keys.buffer.as<uint64_t>()}, keys.count);
  return keys;
}

Matrix onesFor(Device& device, Index rows, Index cols) {
  return GPUObject::allocateFilled(device, rows, cols, {Broadcast::Constant, nullptr, 1});
}

/// Rows in groups, which are sorted by group unless they are only summed, into few. Results have a row for each group.
class Groups {
 public:
  Groups(Matrix labels, Index count, GroupStatistic statistic)
      : device_(labels->device()), rows_(labels->rows()), count_(count), labels_(std::move(labels)) {
    if (mayScatter(statistic)) return;
    groupOfMember_ = groupOfEachRow(labels_, count);
    sort();
  }

  Groups(Device& device, Positions groupOfRow, Index count, GroupStatistic statistic)
      : device_(device), rows_(groupOfRow.count), count_(count), groupOfMember_(std::move(groupOfRow)) {
    if (!mayScatter(statistic)) sort();
  }

  /// The rows in the order that the other methods take.
  Matrix arrange(const Matrix& matrix) const {
    return members_ ? takeRows(densify(matrix), *members_) : densify(matrix);
  }

  /// Of weights * (values - centres) ^ power. Null stands for ones, and null centres leave the power out too.
  Matrix sum(Matrix values, const Matrix& weights, const Matrix& centres = nullptr, int power = 1) const {
    if (!members_) return scatter(values, weights, centres, power);
    if (!values) values = onesFor(device_, rows_, 1);
    if (centres) {
      const Matrix padded = concatenate({centres, onesFor(device_, 1, centres->cols())}, Along::Column);
      values = cellwise(CellOp::Subtract, std::move(values), takeRows(padded, groupOfMember_));
      values = power == 2 ? cellwise(CellOp::Square, std::move(values))
                          : cellwise(CellOp::Power, std::move(values), double(power));
    }
    return fold(ScanOp::Sum, weights ? cellwise(CellOp::Multiply, std::move(values), weights) : std::move(values));
  }

  /// Only for sorted rows.
  Matrix fold(ScanOp op, Matrix arranged) const {
    if (!GPUObject::isExclusive(arranged)) arranged = arranged->clone();
    const DenseView cells = arranged->acquireDenseWrite();
    foldEqualKeys(device_, op, keys(), cells);
    Matrix results = GPUObject::allocateDense(device_, count_, cells.cols);
    device_.forEach(TakeFirstOfKeys{keys(), cells, results->acquireDenseWrite().data}, results->cells(), 8);
    return results;
  }

 private:
  uint64_t* keys() const { return groupOfMember_.buffer.as<uint64_t>(); }

  bool mayScatter(GroupStatistic statistic) const {
    return statistic != GroupStatistic::Min && statistic != GroupStatistic::Max &&
           prefersScatter(device_, rows_, count_, false);
  }

  void sort() {
    members_ = cycle(device_, rows_);
    if (rows_ < 2) return;
    device_.backend().sortByKey(keys(), members_->data(), sizeof(Index), rows_,
                                int(std::bit_width(uint64_t(count_ + 1))));
  }

  Matrix scatter(const Matrix& values, const Matrix& weights, const Matrix& centres, int power) const {
    const auto cellsOf = [](const Matrix& matrix) { return matrix ? matrix->acquireDenseRead().data : nullptr; };
    const Index cols = values ? values->cols() : 1;
    if (cols == 0) return GPUObject::allocateDense(device_, count_, 0);
    GroupTerms terms{{nullptr, keys(), count_}, cellsOf(values),  cols, rows_ * cols,
                     cellsOf(weights),          cellsOf(centres), power};
    if (labels_) terms.keys = keysOf(labels_, count_);
    return scatterSums(device_, terms);
  }

  Device& device_;
  Index rows_;
  Index count_;
  /// Each row's group from 1, unless `groupOfMember_` was given.
  Matrix labels_;
  std::optional<Positions> members_;
  /// From 0, or the count of groups for a row that is in none.
  Positions groupOfMember_;
};

/// `unstored`, unless null, has the count or the total weight of the zeros that each group holds besides its rows.
Matrix computeStatistic(const Groups& groups, const Matrix& target, const GroupRequest& request,
                        const Matrix& unstored = nullptr) {
  const GroupStatistic statistic = request.statistic;
  if (statistic == GroupStatistic::Min || statistic == GroupStatistic::Max) {
    const bool least = statistic == GroupStatistic::Min;
    Matrix extremes = groups.fold(least ? ScanOp::Min : ScanOp::Max, groups.arrange(target));
    if (!unstored) return extremes;
    return cellwise(CellOp::IfElse, unstored, cellwise(least ? CellOp::Min : CellOp::Max, extremes, 0.0), extremes);
  }
  const Matrix weights = request.weights ? groups.arrange(request.weights) : nullptr;
  if (statistic == GroupStatistic::Sum) return groups.sum(groups.arrange(target), weights);
  Matrix counts = groups.sum(nullptr, weights);
  if (unstored) counts = cellwise(CellOp::Add, std::move(counts), unstored);
  if (statistic == GroupStatistic::Count)
    return cellwise(CellOp::Multiply, onesFor(target->device(), 1, target->cols()), counts);
  Matrix values = groups.arrange(target);
  Matrix means = cellwise(CellOp::DivideNonZero, groups.sum(values, weights), counts);
  if (statistic == GroupStatistic::Mean) return means;
  const bool variance = statistic == GroupStatistic::Variance;
  const int order = variance ? 2 : request.order;
  Matrix sums = groups.sum(std::move(values), weights, means, order);
  if (unstored) {
    const Matrix ofZero = cellwise(CellOp::Power, cellwise(CellOp::Subtract, 0.0, means), double(order));
    sums = cellwise(CellOp::Add, std::move(sums), cellwise(CellOp::MultiplyNonZero, unstored, ofZero));
  }
  if (!variance) return cellwise(CellOp::Divide, sums, counts);
  const Matrix freedom = cellwise(CellOp::Subtract, counts, 1.0);
  return cellwise(CellOp::IfElse, freedom, cellwise(CellOp::DivideNonZero, sums, freedom), 0.0);
}

/// Takes the stored cells as one column, with a group for each cell of the result.
Matrix aggregateStoredCells(const Matrix& target, const GroupRequest& request) {
  Device& device = target->device();
  const CSRPointer& stored = target->acquireSparseRead();
  const Index lines = request.groupCount * stored.cols;
  const Positions groupOfRow = groupOfEachRow(request.groups, request.groupCount);
  Positions lineOfCell{device.allocate(stored.nnz, NumberType::Int64), stored.nnz};
  const Positions rowOfCell{device.allocate(stored.nnz, NumberType::Int64), stored.nnz};
  device.forEachInTeams(MakeCellKeys{stored.view(), groupOfRow.buffer.as<uint64_t>(), request.groupCount,
                                     lineOfCell.buffer.as<uint64_t>(), rowOfCell.data()},
                        stored.rows, stored.view().rowCost());
  const Groups cells(device, std::move(lineOfCell), lines, request.statistic);
  const Matrix values = GPUObject::fromDense(device, stored.nnz, 1, stored.values);
  const bool weighs =
      request.weights && request.statistic != GroupStatistic::Min && request.statistic != GroupStatistic::Max;
  GroupRequest ofCells = request;
  ofCells.weights = weighs ? takeRows(densify(request.weights), rowOfCell) : nullptr;

  GroupRequest counting = request;
  counting.statistic = GroupStatistic::Count;
  counting.weights = weighs ? request.weights : nullptr;
  const Matrix inAll = reshape(aggregateGroups(target, counting), lines, 1, true);
  counting.weights = ofCells.weights;
  const Matrix unstored = cellwise(CellOp::Subtract, inAll, computeStatistic(cells, values, counting));
  return reshape(computeStatistic(cells, values, ofCells, unstored), request.groupCount, stored.cols, true);
}

Observations observationsOf(const Value& rows, const Value& cols, const Value& weights, TableRules rules) {
  return {operandOf(rows), operandOf(cols), operandOf(weights), isUnset(rows), isUnset(cols), rules};
}

/// The columns, the second operand, are set.
Shape measureOverRanks(Device& device, const Values& in, const RowPass& pass, TableRules rules) {
  const Values sizes =
      overShares(device, in, {pass.rows, pass.cuts, {CellOp::Max, CellOp::Max}}, [&](Values& shares, RowRange /*own*/) {
        Observations observations = observationsOf(shares[0], shares[1], shares[2], rules);
        observations.fault = device.faultSink(kBadTableIndex);
        const Shape size =
            measure(device, observations, std::get<Matrix>(*std::ranges::find_if(shares, isMatrix))->cells());
        return Values{double(size.rows), double(size.cols)};
      });
  return {isUnset(in[0]) ? pass.rows : toInteger(sizes[0]), toInteger(sizes[1])};
}

std::optional<Value> tabulateOverRanks(Device& device, Values in, std::optional<Shape> shape, TableRules rules) {
  if (std::ranges::none_of(in, isSplit)) return std::nullopt;
  Calculator c(device);
  if (isUnset(in[1])) {
    if (shape) shape = shape->transposed();
    return c.transpose(c.table({}, in[0], in[2], shape, rules)).value;
  }
  // The order of the observations does not matter, and rows pair up with columns.
  const bool flipsAll = std::ranges::none_of(in, hasSplitRows);
  RowPass pass{};
  for (Value& operand : in) {
    pass.cuts.push_back(isMatrix(operand));
    Matrix* matrix = std::get_if<Matrix>(&operand);
    if (matrix == nullptr) continue;
    if ((*matrix)->isVector() ? (*matrix)->cols() > 1 : flipsAll) *matrix = GPUObject::transpose(*matrix);
    pass.rows = (*matrix)->rows();
  }
  const Shape size = shape ? *shape : measureOverRanks(device, in, pass, rules);
  checkShape(size.rows, size.cols);
  if (size.cells() == 0) return std::nullopt;
  if (isUnset(in[0]) && size.rows != pass.rows)
    return c.table(c.sequence(1, 1, pass.rows), in[1], in[2], size, rules).value;
  const bool stacks = isUnset(in[0]);
  const bool counts = !isMatrix(in[2]) && toDouble(in[2]) == 1;
  pass.folds = {stacks ? std::nullopt : std::optional(CellOp::Add)};
  pass.foldsSparse = true;
  const Values table = overShares(device, in, pass, [&](Values& shares, RowRange own) {
    return Values{
        c.table(shares[0], shares[1], shares[2], Shape{stacks ? own.rows() : size.rows, size.cols}, rules).value};
  });
  const Index observations = std::get<Matrix>(*std::ranges::find_if(in, isMatrix))->cells();
  return spreadIfLarge(requireExact(matrixAt(table, 0), counts ? observations : 0));
}

/// Folds what each rank finds for its own rows of every group. The operands are the target, the groups and any weights.
class GroupsOverRanks {
 public:
  GroupsOverRanks(Device& device, const GroupRequest& request, const Values& operands)
      : c_(device), request_(request), operands_(operands) {}

  Value compute() {
    using enum GroupStatistic;
    const GroupStatistic statistic = request_.statistic;
    if (statistic == Sum) return total(Sum).value;
    if (statistic == Count)
      return c_.requireExact(total(Count), operands_.size() > 2 ? 0 : matrixAt(operands_, 0)->rows()).value;
    if (statistic == Min || statistic == Max) return extremes().value;
    const Term counts = total(Count);
    const Term means = c_.map(CellOp::DivideNonZero, total(Sum), counts);
    if (statistic == Mean) return means.value;
    if (statistic == CentralMoment) return c_.map(CellOp::Divide, deviations(means, request_.order), counts).value;
    const Term freedom = c_.map(CellOp::Subtract, counts, 1.0);
    return c_.map(CellOp::IfElse, freedom, c_.map(CellOp::DivideNonZero, deviations(means, 2), freedom), 0.0).value;
  }

 private:
  Term fold(CellOp op, const std::function<Term(const Values& shares)>& part) {
    const RowPass pass{matrixAt(operands_, 0)->rows(), std::vector<bool>(operands_.size(), true), {op}};
    return overShares(c_.device, operands_, pass,
                      [&](Values& shares, RowRange /*own*/) { return Values{part(shares).value}; })[0];
  }

  Term ofShare(const Values& shares, GroupStatistic statistic, int order = 0) {
    return c_.reduceGroups({statistic, order, request_.groupCount}, shares[0], shares[1],
                           shares.size() > 2 ? Term(shares[2]) : Term());
  }

  Term total(GroupStatistic statistic) {
    return fold(CellOp::Add, [&](const Values& shares) { return ofShare(shares, statistic); });
  }

  /// A group without rows has 0, which must not count where another rank has some.
  Term extremes() {
    operands_.resize(2);
    const bool least = request_.statistic == GroupStatistic::Min;
    const Term folded = fold(least ? CellOp::Min : CellOp::Max, [&](const Values& shares) {
      return c_.map(CellOp::IfElse, ofShare(shares, GroupStatistic::Count), ofShare(shares, request_.statistic),
                    least ? HUGE_VAL : -HUGE_VAL);
    });
    return c_.map(CellOp::IfElse, total(GroupStatistic::Count), folded, 0.0);
  }

  /// The sums of the deviations' powers, from each rank's own central moments by the binomial theorem.
  Term deviations(const Term& replicatedMeans, int order) {
    const Term means = detach(gatherWhole(std::get<Matrix>(replicatedMeans.value)));
    return fold(CellOp::Add, [&](const Values& shares) {
      const Term shift = c_.map(CellOp::Subtract, ofShare(shares, GroupStatistic::Mean), means);
      Term moment = c_.map(CellOp::Power, shift, double(order));
      double choices = order;
      for (int k = 2; k <= order; ++k) {
        choices = choices * (order - k + 1) / k;
        const Term term = c_.map(CellOp::Multiply, ofShare(shares, GroupStatistic::CentralMoment, k),
                                 c_.map(CellOp::Power, shift, double(order - k)));
        moment = c_.map(CellOp::PlusMultiply, moment, choices, term);
      }
      return c_.map(CellOp::MultiplyNonZero, ofShare(shares, GroupStatistic::Count), moment);
    });
  }

  Calculator c_;
  const GroupRequest& request_;
  Values operands_;
};

}  // namespace

Matrix tabulate(const Value& rows, const Value& cols, const Value& weights, std::optional<Shape> shape,
                TableRules rules) {
  const auto& any = std::get<Matrix>(isMatrix(rows) ? rows : (isMatrix(cols) ? cols : weights));
  Device& device = any->device();
  const Index count = any->cells();
  Observations observations = observationsOf(rows, cols, weights, rules);
  const auto withFault = [&] {
    observations.fault = device.faultSink(kBadTableIndex);
    return observations;
  };
  const Shape size = shape ? *shape : measure(device, withFault(), count);
  checkShape(size.rows, size.cols);
  TableTerms terms{observations, size.rows, size.cols, count};
  const Index bound = terms.areOnes() ? count : 0;
  if (prefersScatter(device, count, terms.bins(), terms.areOnes())) {
    terms.in = withFault();
    return requireExact(scatterSums(device, terms), bound);
  }
  Entries entries(device, count);
  terms.in = withFault();
  device.forEach(ListObservations{terms, entries.keys(), entries.values()}, count, 4);
  if (terms.bins() == 0) return GPUObject::allocateDense(device, size.rows, size.cols);
  return requireExact(GPUObject::fromCsr(device, entries.toCsr(size.rows, size.cols)), bound);
}

Matrix aggregateGroups(const Matrix& target, const GroupRequest& request) {
  checkShape(request.groupCount, target->cols());
  if (target->isSparse() && request.statistic == GroupStatistic::Sum) {
    const Value weights = request.weights ? Value(request.weights) : Value(1.0);
    return multiply(tabulate(request.groups, {}, weights, Shape{request.groupCount, target->rows()}), target);
  }
  if (target->isSparse() && request.statistic != GroupStatistic::Count && request.groupCount > 0)
    return aggregateStoredCells(target, request);
  const Groups groups(request.groups, request.groupCount, request.statistic);
  const bool counts = request.statistic == GroupStatistic::Count && !request.weights;
  return requireExact(computeStatistic(groups, target, request), counts ? target->rows() : 0);
}

Term Composer::table(Term rows, Term cols, Term weights, std::optional<Shape> shape, const TableRules& rules) {
  return applyForOne(
      {.name = "Table",
       .resultTypes = [](const Types&) { return Types{{}}; },
       .evaluate = [=](Device&, Values& in) { return Values{tabulate(in[0], in[1], in[2], shape, rules)}; },
       .evaluateOverRanks = [=](Device& where, Values& in) { return tabulateOverRanks(where, in, shape, rules); }},
      std::move(rows), std::move(cols), std::move(weights));
}

Term Composer::reduceGroups(const GroupRequest& request, Term target, Term groups, Term weights) {
  checkShape(request.groupCount, matrix(target).cols);
  return applyForOne(
      {.name = "ReduceGroups",
       .attributes = {double(request.statistic), double(request.order)},
       .resultTypes =
           [=](const Types& in) {
             return Types{denseIfAllAre(in, {request.groupCount, in[0].cols})};
           },
       .evaluate =
           [=](Device&, Values& in) {
             return Values{aggregateGroups(matrixAt(in, 0), {request.statistic, request.order, request.groupCount,
                                                             matrixAt(in, 1), optionalMatrixAt(in, 2)})};
           },
       .evaluateOverRanks = [=](Device& where, Values& in) -> std::optional<Value> {
         if (std::ranges::none_of(in, hasSplitRows) || request.groupCount * matrixAt(in, 0)->cols() == 0)
           return std::nullopt;
         return GroupsOverRanks(where, request, in).compute();
       }},
      std::move(target), std::move(groups), std::move(weights));
}

}  // namespace degree::core
