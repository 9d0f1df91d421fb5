#include "src/optimiser/loop_planner.h"

#include <fmt/core.h>

#include <algorithm>

namespace degree::core::optimiser {
namespace {

using Then = LoopOutline::Piece::Then;
using Is = fused::LoopItem::Is;

/// Above both of these, the host's part in a trip no longer shows.
constexpr double kLongestTripSeconds = 200e-6;
constexpr double kLongestStepSeconds = 20e-6;

bool holds(const std::vector<int>& slots, int slot) {
  return std::find(slots.begin(), slots.end(), slot) != slots.end();
}

/// Traces the pieces in order, following which variables are certainly set.
class Planner {
 public:
  Planner(LoopVariant& variant, const LoopOutline& loop, ExecutionContext& ec)
      : variant_(variant), loop_(loop), ec_(ec) {
    for (const auto& [slot, signature] : variant.entry) {
      set_[slot] = true;
      if (loop.changes(slot)) giveBuffer(slot, signature);
    }
  }

  void plan() {
    const std::map<int, std::optional<bool>> atEntry = set_;
    std::vector<std::map<int, std::optional<bool>>> branches;
    for (const LoopOutline::Piece& piece : loop_.pieces) {
      planPiece(piece);
      if (piece.then == Then::If) branches.push_back(set_);
      if (piece.then == Then::Else) std::swap(set_, branches.back());
      if (piece.then == Then::EndIf) {
        for (const int slot : loop_.changed) {
          if (stateOf(set_, slot) != stateOf(branches.back(), slot)) set_[slot] = std::nullopt;
        }
        branches.pop_back();
      }
      items_.push_back({std::array{Is::If, Is::Else, Is::EndIf, Is::Repeat}[size_t(piece.then)]});
      if (piece.condition != nullptr) items_.back().values = {conditionSlot(ec_, variant_.pieces.size() - 1)};
    }
    for (const auto& entry : variant_.buffers) {
      if (stateOf(set_, entry.first) != stateOf(atEntry, entry.first))
        throw Refusal{"a variable is not set on every trip"};
    }
    if (variant_.tripSeconds > std::max(kLongestTripSeconds, kLongestStepSeconds * double(items_.size())))
      throw Refusal{"a trip is long, so the host is no burden"};
    variant_.loop = ec_.device().fuser().prepareLoop(items_);
    if (!variant_.loop) throw Refusal{"the device cannot repeat all of its steps"};
  }

 private:
  /// Whether the variable is set; nothing if that depends on a branch.
  static std::optional<bool> stateOf(const std::map<int, std::optional<bool>>& states, int slot) {
    const auto found = states.find(slot);
    return found != states.end() ? found->second : false;
  }

  void giveBuffer(int slot, Signature signature) {
    if (signature.isScalar()) signature = {Form::DeviceScalar, signature.type};
    if (signature.form == Form::DeviceScalar ? signature.type == ScalarType::String : signature.form != Form::Dense) {
      throw Refusal{"it changes a string, a list or a sparse matrix"};
    }
    if (variant_.buffers.try_emplace(slot, signature).first->second != signature)
      throw Refusal{"a variable changes its shape or type"};
  }

  Ref readInput(Graph& graph, int slot) const {
    if (stateOf(set_, slot) != true) throw Refusal{"a variable is not set on every trip"};
    const bool changes = loop_.changes(slot);
    if (changes && !variant_.buffers.contains(slot)) throw Refusal{"a variable is not set on every trip"};
    return graph.input(slot, changes ? variant_.buffers.at(slot) : variant_.entry.at(slot), !changes);
  }

  int commit(Graph& graph, Ref value, int slot) {
    const Node node = graph[value];
    giveBuffer(slot, {node.form, node.type, graph.rowsOf(value), graph.colsOf(value)});
    // Another commit may overwrite the variable that this one reads, or shares its cells with.
    if ((node.op == Op::Input || node.op == Op::Call || node.op == Op::Item) && !node.invariant)
      value = graph.copy(value, -1);
    return graph.copy(value, slot).node;
  }

  void planPiece(const LoopOutline::Piece& piece) {
    const size_t position = variant_.pieces.size();
    Specialisation& code = *variant_.pieces.emplace_back(std::make_unique<Specialisation>(ec_.device(), true));
    if (loop_.counter) code.graph.counterSlot = loop_.counter->next;
    Tracer tracer(code.graph, ec_.frame(), variant_.settings, [&](int slot) { return readInput(code.graph, slot); });
    for (const Instruction* instruction : piece.region.instructions) tracer.trace(*instruction);
    std::vector<int> results;
    if (piece.condition != nullptr) {
      const Ref condition = tracer.read(*piece.condition);
      if (!code.graph[condition].isScalar()) throw Refusal{"a condition is no scalar"};
      results.push_back(commit(code.graph, condition, conditionSlot(ec_, position)));
      if (piece.then == Then::Repeat) findCount(tracer, condition);
      if (piece.removesCondition) tracer.remove(piece.condition->slot);
    }
    for (const auto& [slot, effect] : tracer.effects) {
      const bool wanted = holds(variant_.wanted, slot);
      if (wanted && effect.removed) throw Refusal{"it removes an output"};
      if (!effect.removed && (wanted || holds(loop_.variables, slot)))
        results.push_back(commit(code.graph, *effect.value, slot));
      set_[slot] = !effect.removed;
    }
    code.plan(std::move(results));
    variant_.tripSeconds += code.fusedSeconds();
    for (const Step& step : code.each.steps) addItem(code.graph, step);
    earlierNodes_ += int(code.graph.nodes.size());
  }

  /// Looks for `count < limit` among the terms of the condition, where every trip adds to the count.
  void findCount(const Tracer& tracer, Ref condition) {
    const Graph& graph = tracer.graph;
    for (; graph[condition].cell == CellOp::And; condition = graph[condition].args[0]) {
      if (noteCount(tracer, graph[graph[condition].args[1]])) return;
    }
    noteCount(tracer, graph[condition]);
  }

  bool noteCount(const Tracer& tracer, const Node& test) {
    if (test.cell != CellOp::Less && test.cell != CellOp::LessEqual) return false;
    const Graph& graph = tracer.graph;
    const Node& sum = graph[test.args[0]];
    const Node& limit = graph[test.args[1]];
    if (sum.cell != CellOp::Add || sum.type != ScalarType::Integer || !limit.isLeaf() || limit.form != Form::HostScalar)
      return false;
    const int slot = graph[sum.args[0]].slot;
    const Node& stride = graph[sum.args[1]];
    const auto effect = tracer.effects.find(slot);
    const auto changes = [&](const LoopOutline::Piece& piece) {
      return std::any_of(piece.region.changes.begin(), piece.region.changes.end(),
                         [&](Region::Use use) { return use.slot == slot; });
    };
    if (stride.op != Op::Literal || toDouble(stride.literal) < 1 || effect == tracer.effects.end() ||
        effect->second.value != test.args[0] || std::any_of(loop_.pieces.begin(), loop_.pieces.end() - 1, changes))
      return false;
    variant_.count = {slot, {"", limit.slot, limit.literal}};
    return true;
  }

  void addItem(const Graph& graph, const Step& step) {
    const Node& node = graph.nodes[step.members[0]];
    if (node.form == Form::HostScalar) {
      const auto onHost = [&](Ref arg) { return graph[arg].form == Form::HostScalar; };
      if (std::all_of(node.args.begin(), node.args.end(), onHost)) return;
      throw Refusal{fmt::format("{} on line {} needs the host", node.origin->opcode(), node.origin->location().line)};
    }
    // Sparse routines wait, and keep what they convert.
    const auto sparse = [&](Ref arg) { return graph[arg].form == Form::MaybeSparse; };
    if (node.op == Op::Sampled || (!step.stage && std::any_of(node.args.begin(), node.args.end(), sparse))) {
      throw Refusal{"it works on a sparse matrix"};
    }
    variant_.callsRoutines = variant_.callsRoutines || node.op == Op::Call;
    items_.push_back(step.stage ? fused::LoopItem{Is::Kernel, &step.stage->kernel} : fused::LoopItem{Is::OtherWork});
    std::vector<Ref> touched;
    if (step.stage) {
      touched = step.stage->values;
    } else if (node.op == Op::Product) {
      touched = node.args;
      touched.push_back({step.members.back()});
    }
    for (const Ref value : touched) {
      const int slot = std::max(graph[value].slot, graph[value].commitsTo);
      items_.back().values.push_back(slot >= 0 ? slot : -1 - earlierNodes_ - value.node);
    }
  }

  LoopVariant& variant_;
  const LoopOutline& loop_;
  ExecutionContext& ec_;
  std::map<int, std::optional<bool>> set_;
  std::vector<fused::LoopItem> items_;
  int earlierNodes_ = 0;
};

}  // namespace

void planLoop(LoopVariant& variant, const LoopOutline& loop, ExecutionContext& ec) {
  Planner(variant, loop, ec).plan();
}

}  // namespace degree::core::optimiser
