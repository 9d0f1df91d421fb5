#include "src/plan/dealing.h"

#include <fmt/core.h>

#include <algorithm>

#include "context/ranks/split_frames.h"
#include "context/text/wording.h"
#include "instructions/primitives/folding.h"
#include "instructions/primitives/shares.h"
#include "src/plan/independence.h"
#include "src/plan/resolver.h"

namespace degree::core {
namespace {

bool holdsSplit(const Value& value) {
  return isList(value) ? std::ranges::any_of(std::get<List>(value)->items, holdsSplit)
                       : isSplit(value) || isSplitFrame(value);
}

Value detachAll(const Value& value) {
  if (const auto* matrix = std::get_if<Matrix>(&value)) return detach(*matrix);
  if (!isList(value)) return value;
  ListObject copy = *std::get<List>(value);
  for (Value& item : copy.items) item = detachAll(item);
  return std::make_shared<ListObject>(std::move(copy));
}

bool mayDeal(const ForBlock& loop, const Dependences& body, const LoopValues& values) {
  const auto mayCarry = [&](const auto& entry) { return isIndependent(loop, body, entry.first, *entry.second); };
  return !body.isOpaque && std::ranges::all_of(values.carried, mayCarry) &&
         std::ranges::none_of(values.read, [](const Value* value) { return holdsSplit(*value); });
}

/// Gives the iterations a resolver of their own for a scope, so that all ranks know the same functions afterwards.
class OwnResolver {
 public:
  explicit OwnResolver(ExecutionContext& ec) : ec_(ec), own_(*ec.resolver), outer_(std::exchange(ec.resolver, &own_)) {}
  OwnResolver(const OwnResolver&) = delete;
  OwnResolver& operator=(const OwnResolver&) = delete;
  ~OwnResolver() { ec_.resolver = outer_; }

 private:
  ExecutionContext& ec_;
  FunctionResolver own_;
  FunctionResolver* outer_;
};

/// Merges the ranks' versions of one result.
class Merger {
 public:
  explicit Merger(Device& device) : c_(device), peers_(*device.peers()) {}

  Value sum(const Value& own) { return fold(CellOp::Add, own).value; }

  /// A cell that several ranks have changed is the last one's, as it would be in order.
  Value overlay(const Value& before, const Value& own) {
    Term changed = ownChanges(before, own);
    const Term writers = fold(CellOp::Add, changed);
    if (c_.number(c_.reduce(Aggregate::Max, {}, writers)) > 1) {
      const auto turn = double(peers_.rank() + 1);
      changed = ownMap(CellOp::Equal, fold(CellOp::Max, ownMap(CellOp::Multiply, changed, turn)), turn);
    }
    return c_.map(CellOp::IfElse, writers, fold(CellOp::Add, ownMap(CellOp::IfElse, changed, own, 0.0)), before).value;
  }

 private:
  Term ownMap(CellOp op, const Term& a, const Term& b, const Term& c = {}) {
    const Device::Alone alone(c_.device, Device::Alone::Own);
    return c_.map(op, a, b, c);
  }
  Term ownChanges(const Value& before, const Value& own) {
    const Device::Alone alone(c_.device, Device::Alone::Own);
    const auto isNan = [&](const Value& cells) { return c_.map(CellOp::NotEqual, cells, cells); };
    return c_.map(CellOp::Subtract, c_.map(CellOp::NotEqual, own, before),
                  c_.map(CellOp::Multiply, isNan(own), isNan(before)));
  }
  Term fold(CellOp op, const Term& part) {
    return foldOverRanks(c_.device, {part.value}, {op}, std::vector<bool>(peers_.size(), true), true)[0];
  }

  Calculator c_;
  const Peers& peers_;
};

}  // namespace

bool dealIterations(const ForBlock& loop, Range range, const LoopValues& values, ExecutionContext& ec,
                    const std::function<void(Range)>& run) {
  if (range.isEmpty || std::abs(double(range.last) - double(range.first)) > double(kMaxDimension)) return false;
  const int64_t count = range.tripsFrom(range.first);
  const Dependences body = dependencesOf(loop.body);
  if (count < 2 || !mayDeal(loop, body, values)) return false;

  Device& device = ec.device();
  Peers& peers = *device.peers();
  std::map<Value*, Value> before;
  for (Value* value : values.read) before[value] = *value;
  std::map<int, Value*> results;
  for (const auto& [slot, value] : values.carried) {
    before[value] = *value;
    if (slot != loop.counter.slot && isMatrix(*value)) results[slot] = value;
  }
  const auto counterAt = [&](int64_t trip) { return range.first + trip * range.step; };
  peers.environment().beginAlone();
  {
    const Device::Alone alone(device, Device::Alone::Own);
    const OwnResolver resolver(ec);
    for (const auto& [value, earlier] : before) *value = detachAll(earlier);
    for (const auto& [slot, value] : results) {
      // Only one rank's sum starts from the earlier value.
      const Shape shape = shapeOf(std::get<Matrix>(*value));
      if (body.written.at(slot).accumulates && peers.rank() > 0)
        *value = GPUObject::allocateZeros(device, shape.rows, shape.cols);
    }
    device.residents().releaseLocks();
    if (const RowRange own = partOf(count, peers.rank(), peers.size()); own.rows() > 0)
      run({counterAt(own.top), counterAt(own.bottom - 1), range.step, false});
    device.settleFaults();
  }
  device.beginInstruction("parfor", loop.from.location);
  peers.environment().rejoin();
  for (const auto& [slot, value] : results) {
    const Matrix earlier = std::get<Matrix>(before[value]);
    if (!isMatrix(*value) || shapeOf(std::get<Matrix>(*value)) != shapeOf(earlier)) {
      throw RunError(fmt::format("the parfor's result {} is {} before it, but {} after it",
                                 inQuotes(values.scope.names()[slot]), describe(earlier), describe(*value)));
    }
    if (earlier->cells() == 0) continue;
    Merger merger(device);
    before[value] = body.written.at(slot).accumulates ? merger.sum(*value) : merger.overlay(detach(earlier), *value);
  }
  device.endInstruction();
  for (auto& [value, merged] : before) *value = std::move(merged);
  if (values.carried.contains(loop.counter.slot)) *values.carried.at(loop.counter.slot) = counterAt(count - 1);
  return true;
}

bool dealIterations(const ForBlock& loop, Range range, ExecutionContext& ec, const std::function<void(Range)>& run) {
  CallFrame& frame = ec.frame();
  const Dependences body = dependencesOf(loop.body);
  LoopValues values{frame.scope, {}, {{loop.counter.slot, &frame.slots[loop.counter.slot]}}};
  for (const int slot : body.read) values.read.push_back(&frame.slots[slot]);
  for (const auto& entry : body.written) {
    const int slot = entry.first;
    // What is among the reads gets its earlier value back.
    values.read.push_back(&frame.slots[slot]);
    if (!isUnset(frame.slots[slot]) || frame.wanted.contains(slot)) values.carried[slot] = &frame.slots[slot];
  }
  return dealIterations(loop, range, values, ec, run);
}

}  // namespace degree::core
