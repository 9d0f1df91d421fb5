#include "src/passes/tracer.h"

namespace degree::core::ir {
namespace {

class RegionTracer final : Tracer {
 public:
  RegionTracer(const Situation& situation, Region& region) : Tracer(situation, region, false), region_(region) {}

  void trace(std::span<const int> run, const std::set<const Instruction*>& unstable) {
    for (const int id : run) {
      const Node& node = situation_.graph[id];
      if (!tryToTrace(node, unstable.contains(node.origin.instruction))) break;
      ++region_.length;
      for (size_t k = 0; k < node.args.size(); ++k) {
        if (node.isLastUse[k]) region_.dying.insert(node.args[k].node);
      }
      region_.dying.insert(node.dying.begin(), node.dying.end());
    }
    std::vector<Ref> yields;
    for (const auto& [value, ref] : values_) {
      if (region_.dying.erase(value) > 0) continue;
      region_.outputs.push_back(value);
      yields.push_back(ref);
    }
    finish(std::move(yields));
  }

  void traceTrips(const Node& loop) {
    const Block& trip = loop.blocks[0];
    builder_.origin = loop.origin;
    const auto setting = [&](size_t at) { return builder_.integer(Term::of(valueOf({trip.parameters[at]}))); };
    const std::array<int64_t, 3> counts = {setting(0), setting(1), setting(2)};
    std::vector<Ref> yields;
    for (int64_t done = 0; done < counts[1]; ++done) {
      values_[trip.parameters[0]] = builder_.refOf(counts[0] + done * counts[2]);
      region_.length = trip.nodes.size();
      if (!std::ranges::all_of(trip.nodes, [&](int id) { return tryToTrace(situation_.graph[id], false); })) {
        region_.length = 0;
        return finish({});
      }
      yields.clear();
      for (const Ref next : trip.yields) yields.push_back(valueOf(next));
      for (size_t k = 0; k < yields.size(); ++k) values_[loop.carried(k)] = yields[k];
    }
    for (size_t k = 0; k < yields.size(); ++k) region_.dying.insert(region_.outputs.emplace_back(loop.carried(k)));
    finish(std::move(yields));
  }

 private:
  bool tryToTrace(const Node& node, bool isUnstable) {
    Builder::Mark before = builder_.mark();
    try {
      if (isUnstable) throw Refusal{"its sizes keep changing"};
      // Its operands' types stay among the region's, since with others it might be traced.
      Terms operands = operandsOf(node);
      before = builder_.mark();
      applyFormula(node, std::move(operands), builder_);
      if (region_.length > 0 && holdsTooMuch()) throw Refusal{"its results need room"};
      return true;
    } catch (const Refusal& refusal) {
      builder_.rollBack(before);
      for (const int result : node.results) values_.erase(result);
      region_.ending = node.origin.describe() + ": " + refusal.reason;
      return false;
    }
  }

  /// Steps that cannot fuse run as early as they can, so all their results may be held at once.
  bool holdsTooMuch() const {
    double cells = 0;
    for (int id = 0; id < region_.graph.size(); ++id) {
      const Node& node = region_.graph[id];
      if (node.isRoutine() || node.is(FusionClass::Is::Fill)) cells += node.expectedStoredCells();
    }
    const Device& device = situation_.device;
    return cells * double(device.cellBytes()) > double(device.memory().limit()) / 4;
  }

  Region& region_;
};

}  // namespace

Ref Tracer::valueOf(Ref value, const char* name) {
  const Node& node = situation_.graph[value];
  if (node.op == Op::Constant) return builder_.refOf(node.constant);
  if (const auto found = values_.find(value.node); found != values_.end()) return found->second;
  const bool isInvariant = situation_.isInvariant && situation_.isInvariant(value.node);
  return builder_.input(value.node, situation_.values[value.node], isInvariant, false, name);
}

Terms Tracer::operandsOf(const Node& node) {
  Terms operands;
  for (size_t k = 0; k < node.args.size(); ++k) {
    const Operand* operand = node.op == Op::Formula ? node.origin.instruction->inputs()[k].get() : nullptr;
    if (k < node.heads.size()) operand = node.heads[k];
    operands.push_back(Term::of(valueOf(node.args[k], operand != nullptr ? operand->name.c_str() : "")));
    operands.back().operand = operand;
  }
  return operands;
}

void Tracer::applyFormula(const Node& node, Terms operands, Composer& composer) try {
  for (const Term& operand : operands) {
    const Form form = builder_.typeOf(operand).form;
    if (form == Form::Container) throw Refusal{"an operand is a list or a frame"};
    if (form == Form::Unset && !node.toleratesUnset) throw Refusal{"a variable is not set"};
  }
  builder_.origin = node.origin;
  const Terms results = node.formula->apply(composer, operands);
  for (size_t k = 0; k < node.results.size(); ++k) values_[node.results[k]] = builder_.refOf(results[k]);
} catch (const Error& error) {
  throw Refusal{error.cause()};
}

void Tracer::finish(std::vector<Ref> yields) {
  Block& body = built_.graph.body = builder_.closeBlock();
  for (const Specialised::Input& input : built_.inputs) body.parameters.push_back(input.node.node);
  body.yields = std::move(yields);
  built_.findGuardedNodes();
}

Region specialiseRegion(const Situation& situation, std::span<const int> run,
                        const std::set<const Instruction*>& unstable) {
  Region region;
  RegionTracer(situation, region).trace(run, unstable);
  return region;
}

Region specialiseTrips(const Situation& situation, const Node& loop) {
  Region region;
  RegionTracer(situation, region).traceTrips(loop);
  return region;
}

}  // namespace degree::core::ir
