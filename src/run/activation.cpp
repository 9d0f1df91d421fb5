#include "src/run/activation.h"

#include "src/plan/dealing.h"

// A plan may recurse 10,000 calls and blocks deep, so what would enlarge the stack frames on that path is not inlined.

namespace degree::core::ir {
namespace {

/// Gives the errors of `action` the place of a node.
template <class Action>
auto on(const Node& node, Device& device, Action action) try {
  return action();
} catch (...) {
  node.origin.rethrow(device);
}

/// An assignment that spares a loop of scalars the variant's dispatch.
void assign(Value& to, Value&& from) {
  if (to.index() == from.index()) {
    if (const auto* number = std::get_if<double>(&from)) return void(*std::get_if<double>(&to) = *number);
    if (const auto* integer = std::get_if<int64_t>(&from)) return void(*std::get_if<int64_t>(&to) = *integer);
    if (const auto* flag = std::get_if<bool>(&from)) return void(*std::get_if<bool>(&to) = *flag);
  }
  to = std::exchange(from, {});
}

}  // namespace

struct Activation::RunningLoop {
  RunningLoop(Activation& activation, int id)
      : activation(activation),
        nested(activation.ec_),
        runner(activation.code_.loopAt(id)),
        progress(runner.begin(activation.visit_)),
        outer(std::exchange(activation.loop_, this)) {}
  RunningLoop(const RunningLoop&) = delete;
  RunningLoop& operator=(const RunningLoop&) = delete;
  ~RunningLoop() {
    activation.loop_ = outer;
    if (outer != nullptr)
      outer->progress.innerTrips = std::max({outer->progress.innerTrips, progress.trips, progress.innerTrips});
  }

  Activation& activation;
  ExecutionContext::Nested nested;
  LoopRunner& runner;
  LoopRunner::Progress progress;
  bool batches = true;
  TripSharer::Progress sharing;
  HoistedValues hoisted;
  RunningLoop* outer;
};

Activation::Activation(Code& code, const std::vector<int>& inputSlots, ExecutionContext& ec, CompilePolicy& policy,
                       const PassObserver& observer)
    : code_(code),
      graph_(code.graph()),
      ec_(ec),
      values_(graph_.size()),
      visit_{ec, graph_, values_, policy, observer},
      outerNextUses_(std::exchange(ec.device().residents().nextUses, this)) {
  for (size_t k = 0; k < inputSlots.size(); ++k) values_[graph_.body.parameters[k]] = ec.frame().slots[inputSlots[k]];
  for (const int slot : inputSlots) ec.frame().slots[slot] = {};
}

void Activation::run(const std::vector<int>& outputSlots) {
  runBlock(graph_.body);
  for (size_t k = 0; k < outputSlots.size(); ++k) ec_.frame().slots[outputSlots[k]] = yield(graph_.body, k);
}

Values Activation::runAlone(int loop, Range trips, const std::vector<int>& ids, const Values& values) {
  for (size_t k = 0; k < ids.size(); ++k) values_[ids[k]] = values[k];
  const RunningLoop running(*this, loop);
  runTrips(loop, trips);
  Values carried;
  for (size_t k = 0; k < graph_[loop].results.size(); ++k) carried.push_back(pass({graph_[loop].carried(k)}, true));
  return carried;
}

Distances Activation::distances() const {
  // A caller's values come after all of the function's.
  Distances distances = outerNextUses_->distances();
  for (auto& entry : distances) entry.second = std::max<int64_t>(entry.second, INT32_MAX);
  const Reads& reads = code_.reads();
  const int position = code_.positionOf(current_);
  const std::vector<Reads::Loop> around = reads.loopsAround(position);
  for (int id = 0; id < graph_.size(); ++id) {
    if (const auto* matrix = std::get_if<Matrix>(&values_[id]))
      noteDistance(distances, **matrix, reads.distance(id, position, around));
  }
  return distances;
}

void Activation::runBlock(const Block& block) {
  drop(block.unused);
  for (size_t at = 0; at < block.nodes.size();) {
    const Node& node = graph_[current_ = block.nodes[at]];
    if (node.formula) {
      at += runOnHost(node) ? 1 : runFormulas(block, at);
      continue;
    }
    switch (node.op) {
      case Op::If: runIf(node); break;
      case Op::While: runWhile(current_); break;
      case Op::For: runFor(current_); break;
      default: runInstruction(node);
    }
    drop(node.dying);
    ++at;
  }
}

/// Returns how many nodes it has run, which is at least one.
[[gnu::noinline]] size_t Activation::runFormulas(const Block& block, size_t first) {
  using Is = RegionRunner::Outcome::Is;
  RegionRunner::Outcome outcome{};
  try {
    outcome = code_.regionAt(block, first).run(visit_, loop_ != nullptr ? &loop_->hoisted : nullptr);
  } catch (const Error& error) {
    if (error.location().line > 0) throw;
    graph_[current_].origin.rethrow(ec_.device());
  } catch (...) {
    graph_[current_].origin.rethrow(ec_.device());
  }
  for (size_t done = 0; done < outcome.nodes && outcome.is != Is::Done;) {
    const Node& node = graph_[current_ = block.nodes[first + done++]];
    if (runOnHost(node)) continue;
    if (!readSmallBlock(node)) node.op == Op::Glue ? runGlue(node) : runInstruction(node);
    drop(node.dying);
    const auto* matrix = std::get_if<Matrix>(&values_[node.results[0]]);
    if (outcome.is == Is::NotPlanned && matrix != nullptr &&
        (weightOf(**matrix) >= kLargeCells || ec_.device().fusesEagerly())) {
      code_.regionAt(block, first).noteLargeResult();
      return done;
    }
  }
  return outcome.nodes;
}

template <class Action>
void Activation::withHooks(const Node& node, Action action) {
  Device& device = ec_.device();
  on(node, device, [&] {
    ec_.checkCancelled();
    ec_.noteProgress(node.origin.location->line);
    device.beginInstruction(node.origin.instruction->opcode(), *node.origin.location);
    action();
    device.endInstruction();
  });
}

[[gnu::noinline]] bool Activation::computeNumbers(const Node& node) {
  static const Value kAbsent;
  const Formula::OfNumbers& numbers = *node.formula->ofNumbers;
  std::array<const Value*, 3> in = {&kAbsent, &kAbsent, &kAbsent};
  for (int at = 0; at < numbers.arity; ++at) {
    in[at] = &valueOf(node.args[at]);
    if (!isNumber(*in[at]) || pendingScalar(*in[at]) != nullptr) return false;
  }
  withHooks(node, [&] {
    assign(values_[node.results[0]], computeScalar(numbers.op, numbers.declared, *in[0], *in[1], *in[2]));
  });
  return true;
}

std::optional<Window> Activation::windowOnHost(const Node& node) const {
  const Value& matrix = values_[node.args[0].node];
  if (!hasCellsOnHost(matrix)) return std::nullopt;
  std::array<const Value*, 4> bounds{};
  for (size_t at = 0; at < bounds.size(); ++at) bounds[at] = &valueOf(node.args[node.args.size() - 4 + at]);
  return plainWindowOf(*std::get<Matrix>(matrix), bounds);
}

[[gnu::noinline]] bool Activation::touchCell(const Node& node) {
  const std::optional<Window> cell = node.formula->mayTouchCell() ? windowOnHost(node) : std::nullopt;
  if (!cell || cell->rows() * cell->cols() > 1) return false;
  const bool writes = node.formula->indexing == Formula::Indexing::Writes;
  const auto& matrix = std::get<Matrix>(values_[node.args[0].node]);
  if (writes && !(isNumber(valueOf(node.args[1])) && node.isLastUse[0] && GPUObject::isExclusive(matrix))) return false;
  withHooks(node, [&] {
    if (writes) writeCellOnHost(*matrix, *cell, toDouble(valueOf(node.args[1])));
    assign(values_[node.results[0]], writes ? argument(node, 0) : Value(readCellOnHost(*matrix, *cell)));
  });
  if (node.isLastUse[0]) values_[node.args[0].node] = {};
  drop(node.dying);
  return true;
}

[[gnu::noinline]] bool Activation::readSmallBlock(const Node& node) {
  const std::optional<Window> block =
      node.formula->indexing == Formula::Indexing::ReadsBlock ? windowOnHost(node) : std::nullopt;
  if (!block || block->rows() * block->cols() > fused::kSmallCells) return false;
  withHooks(node,
            [&] { values_[node.results[0]] = readBlockOnHost(*std::get<Matrix>(values_[node.args[0].node]), *block); });
  if (node.isLastUse[0]) values_[node.args[0].node] = {};
  return true;
}

CallFrame& Activation::frameFor(const Scope& scope) {
  return &scope == &ec_.frame().scope ? ec_.frame() : frames_.try_emplace(&scope, scope).first->second;
}

[[gnu::noinline]] void Activation::runInstruction(const Node& node) {
  const Instruction& instruction = *node.origin.instruction;
  CallFrame& frame = frameFor(*node.origin.scope);
  const bool hides = instruction.hidesOperands();
  const auto slotOf = [&](const Operands& operands, size_t at) { return hides ? int(at) : operands[at]->slot; };
  for (size_t at = 0; at < node.args.size(); ++at) {
    if (const int slot = slotOf(instruction.inputs(), at); slot >= 0) frame.slots[slot] = argument(node, at);
  }
  try {
    std::optional<ExecutionContext::Nested> inlined;
    if (&frame != &ec_.frame()) inlined.emplace(ec_, &frame);
    instruction.execute(ec_);
  } catch (Error& error) {
    if (error.location().line == 0) error.locate(instruction.location(), instruction.opcode());
    node.origin.addCallsTo(error);
    throw;
  }
  // Of several outputs in one variable, only the last is ever read.
  for (size_t at = node.results.size(); at-- > 0;)
    values_[node.results[at]] = std::exchange(frame.slots[slotOf(instruction.outputs(), at)], {});
  for (const auto& input : instruction.inputs()) {
    if (!input->isLiteral()) frame.slots[input->slot] = {};
  }
}

void Activation::runGlue(const Node& node) {
  on(node, ec_.device(), [&] {
    Terms operands;
    for (size_t at = 0; at < node.args.size(); ++at) operands.emplace_back(argument(node, at));
    if (!node.toleratesUnset && isUnset(operands[0].value)) refuseOperand(node, *node.heads[0], {});
    values_[node.results[0]] = std::move(node.formula->compute(ec_, operands)[0].value);
  });
}

/// In the interpreter's words, for a value that is unset or no scalar.
void Activation::refuseOperand(const Node& node, const Operand& operand, const Value& value) {
  CallFrame frame(*node.origin.scope);
  frame.slots[operand.slot] = value;
  const ExecutionContext::Nested nested(ec_, &frame);
  ec_.scalar(operand);
  throw std::logic_error("a scalar was refused");
}

Value Activation::head(const Node& node, size_t at, Value value) {
  if (!isScalar(value)) refuseOperand(node, *node.heads[at], value);
  return value;
}

[[gnu::noinline]] void Activation::runIf(const Node& node) {
  std::optional<ExecutionContext::Nested> nested;
  const bool holds = on(node, ec_.device(), [&] {
    nested.emplace(ec_);
    return toBoolean(head(node, 0, argument(node, 0)));
  });
  const Block& block = node.blocks[holds ? 0 : 1];
  runBlock(block);
  for (size_t k = 0; k < node.results.size(); ++k) values_[node.results[k]] = yield(block, k);
}

void Activation::enterLoop(const Node& loop) {
  const size_t first = loop.args.size() - loop.results.size();
  for (size_t k = 0; k < loop.results.size(); ++k) values_[loop.carried(k)] = argument(loop, first + k);
}

void Activation::carryOver(const Node& loop) {
  const Block& trip = loop.blocks[0];
  const size_t first = trip.yields.size() - loop.results.size();
  // One carried value may become another, so all are taken before any is set.
  if (carrying_.size() < loop.results.size()) carrying_.resize(loop.results.size());
  for (size_t k = 0; k < loop.results.size(); ++k) {
    const Ref next = trip.yields[first + k];
    trip.yieldsLastUse[first + k] ? assign(carrying_[k], std::move(values_[next.node]))
                                  : void(carrying_[k] = valueOf(next));
  }
  for (size_t k = 0; k < loop.results.size(); ++k) assign(values_[loop.carried(k)], std::move(carrying_[k]));
  ++loop_->progress.trips;
}

void Activation::leaveLoop(const Node& loop) {
  for (size_t k = 0; k < loop.results.size(); ++k) values_[loop.results[k]] = pass({loop.carried(k)}, true);
}

[[gnu::noinline]] void Activation::runWhile(int id) {
  const Node& node = graph_[id];
  std::optional<RunningLoop> loop;
  on(node, ec_.device(), [&] { loop.emplace(*this, id); });
  Value goesOn = argument(node, 0);
  enterLoop(node);
  const auto hostGoesOn = [&] {
    ec_.checkCancelled();
    current_ = id;
    if (pendingScalar(goesOn) == nullptr) {
      if (!toBoolean(head(node, 0, std::move(goesOn)))) return false;
      goesOn = true;
    }
    return !(loop->progress.isDue() && loop->runner.finishWhile(visit_, loop->progress, goesOn)) && toBoolean(goesOn);
  };
  while (on(node, ec_.device(), hostGoesOn)) {
    runBlock(node.blocks[0]);
    goesOn = yield(node.blocks[0], 0);
    carryOver(node);
  }
  leaveLoop(node);
}

[[gnu::noinline]] void Activation::runFor(int id) {
  const Node& node = graph_[id];
  std::optional<RunningLoop> loop;
  const Range range = on(node, ec_.device(), [&] {
    loop.emplace(*this, id);
    std::array<Value, 3> bounds;
    for (size_t at = 0; at < node.heads.size(); ++at) bounds[at] = head(node, at, argument(node, at));
    return Range::between(bounds[0], bounds[1], bounds[2]);
  });
  enterLoop(node);
  if (node.parfor == nullptr || ec_.device().peers() == nullptr || !dealTrips(id, range)) runTrips(id, range);
  leaveLoop(node);
}

[[gnu::noinline]] bool Activation::dealTrips(int id, Range range) {
  const Node& node = graph_[id];
  LoopValues values{*node.origin.scope};
  for (const int read : valuesReadBy(graph_, node)) values.read.push_back(&values_[read]);
  for (size_t k = 0; k < node.results.size(); ++k)
    values.carried[values.scope.find(graph_[node.carried(k)].name)] = &values_[node.carried(k)];
  return on(node, ec_.device(),
            [&] { return dealIterations(*node.parfor, range, values, ec_, [&](Range own) { runTrips(id, own); }); });
}

/// Runs several trips at once in the first way that takes them, and returns how many.
[[gnu::noinline]] int64_t Activation::runAtOnce(int64_t count, const Range& range) {
  LoopRunner& runner = loop_->runner;
  if (const int64_t batched = loop_->batches ? runner.batcher.run(visit_, count, range) : 0) return batched;
  loop_->batches = false;
  if (const int64_t shared = runner.sharer.run(visit_, loop_->sharing, count, range)) return shared;
  const int64_t trips = loop_->progress.isDue() ? runner.continueFor(visit_, loop_->progress, count, range) : 0;
  if (trips > 0) runner.sharer.note(visit_, loop_->sharing, trips, true);
  return trips;
}

void Activation::runTrips(int id, Range range) {
  const Node& node = graph_[id];
  RunningLoop* loop = loop_;
  if (node.parfor != nullptr) loop->sharing = loop->runner.sharer.begin(visit_);
  for (int64_t count = range.first; !range.isEmpty && range.holds(count);) {
    values_[node.blocks[0].parameters[0]] = count;
    const int64_t atOnce = on(node, ec_.device(), [&] {
      ec_.checkCancelled();
      current_ = id;
      return runAtOnce(count, range);
    });
    loop->progress.trips += double(atOnce);
    if (atOnce == 0) {
      runBlock(node.blocks[0]);
      carryOver(node);
      if (loop->sharing.mayShare)
        on(node, ec_.device(), [&] { loop->runner.sharer.note(visit_, loop->sharing, 1, false); });
    }
    if (__builtin_add_overflow(count, std::max<int64_t>(atOnce, 1) * range.step, &count)) break;
  }
}

}  // namespace degree::core::ir
