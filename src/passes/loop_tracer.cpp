#include <algorithm>

#include "src/passes/padding.h"
#include "src/passes/tracer.h"

namespace degree::core::ir {
namespace {

using Refs = std::vector<Ref>;

/// What a buffer would hold of a value, if one can.
std::optional<Type> bufferTypeOf(const Type& type) {
  if (type.isScalar() && type.scalar != ScalarType::String) return Type::onDevice(type.scalar);
  return type.isAddressable() ? std::optional(Type::dense(type.shape())) : std::nullopt;
}

/// Every loop becomes a While. After the plan's own values it carries a For's count, and then Builder::isIntact.
class LoopTracer final : Tracer {
 public:
  LoopTracer(const Situation& situation, Loop& traced, const HostWork& hostWork, bool pads)
      : Tracer(situation, traced, true), traced_(traced), graph_(traced.graph), hostWork_(hostWork), pads_(pads) {}

  void trace(const Node& loop) {
    builder_.origin = loop.origin;
    const auto enter = [&](int value, bool isCarried, const char* name) {
      return builder_.input(value, situation_.values[value], true, isCarried, name);
    };
    State state{loop, builder_.refOf(true)};
    for (size_t k = 0; k < loop.results.size(); ++k) state.carried.push_back(enter(loop.carried(k), true, "carried"));
    if (loop.op == Op::For) {
      const std::vector<int>& counts = loop.blocks[0].parameters;
      state.carried.push_back(enter(traced_.countValue = counts[0], true, "count"));
      state.last = Term::of(enter(counts[1], false, "last"));
      state.step = Term::of(enter(counts[2], false, "step"));
    }
    Refs results = repeat(state, true).value();
    results.resize(loop.results.size());
    results.push_back(builder_.isIntact);
    finish(std::move(results));
  }

 private:
  /// A loop before a trip.
  struct State {
    const Node& loop;
    Ref goesOn;
    Refs carried;
    Term last;
    Term step;
  };

  Term compute(CellOp op, const Term& a, const Term& b) { return builder_.map(op, a, b, {}, ScalarType::Double); }
  Term isOnTheWay(const Term& count, const Term& last, const Term& step) {
    return compute(CellOp::GreaterEqual, compute(CellOp::Multiply, compute(CellOp::Subtract, last, count), step), 0.0);
  }
  Term number(Ref value) { return builder_.numeric(Term::of(valueOf(value)), "a condition or a bound"); }
  Ref condition(Ref value) { return builder_.convert(number(value), ScalarType::Boolean).node; }

  Ref unpadded(Ref value) {
    if (paddings_[value.node] != Padding{}) throw Refusal{kSliceChanges};
    return valueOf(value);
  }

  void traceFormula(const Node& node) {
    if (!pads_ || !node.formula->ignoresSizes) {
      Terms operands = operandsOf(node);
      for (const Ref arg : node.args) unpadded(arg);
      return applyFormula(node, std::move(operands), builder_);
    }
    Padder padder(builder_, graph_);
    Terms operands = operandsOf(node);
    for (size_t k = 0; k < operands.size(); ++k) padder.notePadding(operands[k].node, paddings_[node.args[k].node]);
    applyFormula(node, std::move(operands), padder);
    for (const int result : node.results) paddings_[result] = padder.paddingOf(values_[result]);
  }

  Refs traceBlock(const Block& block, size_t firstYield = 0) {
    for (const int id : block.nodes) {
      const Node& node = situation_.graph[id];
      builder_.origin = node.origin;
      if (node.blocks.empty()) {
        if (!node.formula || node.formula->needsHost) throw Refusal{node.origin.describe() + " needs the host"};
        traceFormula(node);
        continue;
      }
      const Refs results = node.op == Op::If ? traceIf(node) : traceInnerLoop(node);
      for (size_t k = 0; k < node.results.size(); ++k) values_[node.results[k]] = results[k];
    }
    Refs yields;
    for (size_t k = firstYield; k < block.yields.size(); ++k) yields.push_back(unpadded(block.yields[k]));
    return yields;
  }

  /// A value as it goes into a merged one, which keeps a row as a column.
  Ref into(Ref merged, Ref value) const { return merged.transposed ? graph_.flip(value) : value; }

  void appendControl(Op op, Refs args, std::vector<Block> blocks, const std::vector<int>& results) {
    const int id = builder_.append(
        {.op = op, .args = std::move(args), .results = results, .blocks = std::move(blocks), .isInvariant = false});
    for (const int result : results) graph_[result].owner = id;
    for (const int parameter : graph_[id].blocks[0].parameters) graph_[parameter].owner = id;
  }

  Refs traceIf(const Node& node) {
    const Term test = Term::of(condition(node.args[0]));
    if (graph_[test.node].isPredictable && graph_[test.node].isInvariant)
      return traceBlock(node.blocks[builder_.flag(test) ? 0 : 1]);
    for (const size_t avoided : {0, 1}) {
      const Node* work = hostWork_.firstIn(node.blocks[avoided]);
      if (work == nullptr) continue;
      if (!graph_[test.node].isPredictable && !hostWork_.endsRun(node.blocks[avoided]))
        throw Refusal{work->origin.describe() + " needs the host"};
      builder_.assume(avoided == 0 ? builder_.map(CellOp::Not, test) : test, "a branch needs the host");
      return traceBlock(node.blocks[1 - avoided]);
    }
    const Ref wasIntact = builder_.isIntact;
    std::array<Refs, 2> yields;
    std::vector<Block> blocks;
    for (const size_t side : {0, 1}) {
      builder_.openBlock();
      yields[side] = traceBlock(node.blocks[side]);
      yields[side].push_back(std::exchange(builder_.isIntact, wasIntact));
      blocks.push_back(builder_.closeBlock());
    }
    Refs merged = yields[0];
    std::vector<int> results;
    for (size_t k = 0; k < merged.size(); ++k) {
      if (yields[0][k] == yields[1][k]) continue;
      const std::optional<Type> type = bufferTypeOf(graph_.typeOf(yields[0][k]));
      if (!type || type != bufferTypeOf(graph_.typeOf(yields[1][k]))) throw Refusal{kUnsteady};
      merged[k] = builder_.merged(Op::Result, *type);
      results.push_back(merged[k].node);
      for (const size_t side : {0, 1}) blocks[side].yields.push_back(into(merged[k], yields[side][k]));
    }
    builder_.origin = node.origin;
    appendControl(Op::If, {test.node}, std::move(blocks), results);
    builder_.isIntact = merged.back();
    return merged;
  }

  /// Range::between, where the bounds may be on the device.
  void startCounting(State& state) {
    const Node& loop = state.loop;
    const auto whole = [&](const Term& bound) {
      builder_.assumeExact(bound);
      return builder_.convert(bound, ScalarType::Integer);
    };
    const Term from = number(loop.args[0]);
    const Term to = number(loop.args[1]);
    const Term first = whole(from);
    state.last = whole(to);
    if (loop.heads.size() > 2) {
      state.step = whole(number(loop.args[2]));
      builder_.assume(builder_.map(CellOp::NotEqual, state.step, 0.0), "a loop has no step");
    } else {
      state.step = builder_.map(CellOp::IfElse, builder_.map(CellOp::LessEqual, first, state.last), 1.0, -1.0);
    }
    state.goesOn =
        builder_.map(CellOp::And, isOnTheWay(from, to, state.step), isOnTheWay(first, state.last, state.step)).node;
    state.carried.push_back(first.node);
  }

  Refs traceInnerLoop(const Node& loop) {
    State state{loop};
    for (size_t k = 0; k < loop.results.size(); ++k) state.carried.push_back(unpadded(loop.initial(k)));
    loop.op == Op::For ? startCounting(state) : void(state.goesOn = condition(loop.args[0]));
    const Builder::Mark before = builder_.mark();
    if (std::optional<Refs> results = repeat(state, false)) return *results;
    // A sum that starts as the integer 0, say, has its type for good after the first trip.
    builder_.rollBack(before);
    builder_.origin = loop.origin;
    builder_.assume(Term::of(state.goesOn), kUnsteady);
    traceTrip(state);
    if (std::optional<Refs> results = repeat(state, false)) return *results;
    throw Refusal{kUnsteady};
  }

  void traceTrip(State& state) {
    const Node& loop = state.loop;
    const Block& trip = loop.blocks[0];
    for (size_t k = 0; k < loop.results.size(); ++k) values_[loop.carried(k)] = state.carried[k];
    if (loop.op == Op::While) {
      state.carried = traceBlock(trip, 1);
      builder_.origin = loop.origin;
      state.goesOn = condition(trip.yields[0]);
      return;
    }
    const Ref count = values_[trip.parameters[0]] = state.carried.back();
    state.carried = traceBlock(trip);
    builder_.origin = loop.origin;
    const Term next = compute(CellOp::Add, Term::of(count), state.step);
    state.carried.push_back(builder_.convert(next, ScalarType::Integer).node);
    state.goesOn = isOnTheWay(next, state.last, state.step).node;
  }

  Ref whileIntact(Ref goesOn) {
    if (builder_.isIntact == unchecked_) return goesOn;
    return builder_.map(CellOp::And, Term::of(goesOn), Term::of(builder_.isIntact)).node;
  }

  Ref carry(Ref initial) {
    const Type type = graph_.typeOf(initial);
    const bool isNumber = type.isScalar() && bufferTypeOf(type);
    const Value sample = isNumber ? Value(toDouble(builder_.sampleOf(initial))) : Value();
    return builder_.merged(Op::Parameter, bufferTypeOf(type).value_or(type), sample);
  }

  /// Gives the carried values after the loop, or nothing if an inner one changes their types.
  std::optional<Refs> repeat(const State& start, bool isOutermost) {
    const Node& loop = start.loop;
    Refs args = {isOutermost ? start.goesOn : whileIntact(start.goesOn)};
    Refs initial = start.carried;
    initial.push_back(builder_.isIntact);
    builder_.openBlock();
    Refs parameters;
    for (const Ref value : initial) parameters.push_back(carry(value));
    State state = start;
    state.carried.assign(parameters.begin(), parameters.end() - 1);
    if (isOutermost && loop.op == Op::For) graph_[traced_.count = state.carried.back().node].isPredictable = true;
    const Ref outerUnchecked = std::exchange(unchecked_, builder_.isIntact = parameters.back());
    traceTrip(state);
    const Ref goesOn = whileIntact(state.goesOn);
    unchecked_ = outerUnchecked;
    state.carried.push_back(builder_.isIntact);
    Block trip = builder_.closeBlock();
    trip.yields = {goesOn};

    Refs after = initial;
    std::vector<int> results;
    for (size_t k = 0; k < initial.size(); ++k) {
      Ref next = state.carried[k];
      const bool isUnchanged = next == parameters[k];
      const std::optional<Type> type = bufferTypeOf(graph_.typeOf(next));
      if (!isUnchanged && type != graph_.typeOf(parameters[k])) {
        if (!isOutermost) return std::nullopt;
        const std::vector<int>& unread = loop.blocks[0].unused;
        if (std::count(unread.begin(), unread.end(), loop.carried(k)) == 0) throw Refusal{kUnsteady};
        traced_.needsTrip = true;
        after[k] = initial[k] = builder_.refOf({});
        if (graph_[next].type.form == Form::Unset) continue;
        if (!type) throw Refusal{kUnsteady};
        parameters[k] = builder_.merged(Op::Parameter, *type);
      }
      const Ref result = builder_.merged(Op::Result, graph_.typeOf(parameters[k]));
      if (!isUnchanged) after[k] = result;
      results.push_back(result.node);
      trip.parameters.push_back(parameters[k].node);
      trip.yields.push_back(into(result, next));
      args.push_back(into(result, initial[k]));
    }
    appendControl(Op::While, std::move(args), {std::move(trip)}, results);
    builder_.isIntact = after.back();
    return after;
  }

  static constexpr const char* kUnsteady =
      "a variable changes its shape or type, or is a string, a list or a sparse matrix";

  Loop& traced_;
  Graph& graph_;
  const HostWork& hostWork_;
  bool pads_;
  /// By the value of the graph that is being specialised.
  std::map<int, Padding> paddings_;
  /// What Builder::isIntact is while the trip has made no check.
  Ref unchecked_;
};

Loop traceLoop(const Situation& situation, int loop, const HostWork& hostWork, bool pads) {
  Loop traced;
  try {
    LoopTracer(situation, traced, hostWork, pads).trace(situation.graph[loop]);
    return traced;
  } catch (const Refusal& refusal) {
    traced.refusal = refusal.reason;
  } catch (const RunError& error) {
    traced.refusal = error.cause();
  }
  traced.findGuardedNodes();
  return traced;
}

}  // namespace

Loop specialiseLoop(const Situation& situation, int loop, const HostWork& hostWork) {
  Loop traced = traceLoop(situation, loop, hostWork, true);
  // A slice may yet keep its size for many trips.
  return traced.refusal == kSliceChanges ? traceLoop(situation, loop, hostWork, false) : std::move(traced);
}

}  // namespace degree::core::ir
