#pragma once

#include "instructions/primitives/host_cells.h"
#include "src/run/code.h"

namespace degree::core::ir {

/// One run of a graph, with a value for each node. What is not fused goes through its instruction's
/// processInstruction, on a frame that holds that instruction's operands alone.
class Activation final : public NextUses {
 public:
  /// Takes the graph's inputs out of the context's frame.
  Activation(Code& code, const std::vector<int>& inputSlots, ExecutionContext& ec, CompilePolicy& policy,
             const PassObserver& observer);
  Activation(const Activation&) = delete;
  Activation& operator=(const Activation&) = delete;
  ~Activation() override { ec_.device().residents().nextUses = outerNextUses_; }

  /// Leaves the graph's outputs in the context's frame.
  void run(const std::vector<int>& outputSlots);
  /// Runs nothing but some trips of a For, with `values` for the nodes `ids`. Returns what they carry.
  Values runAlone(int loop, Range trips, const std::vector<int>& ids, const Values& values);

 private:
  struct RunningLoop;

  Distances distances() const override;

  const Value& valueOf(Ref ref) const {
    const Value& value = values_[ref.node];
    return isUnset(value) ? graph_[ref].constant : value;
  }
  Value pass(Ref ref, bool isLastUse) {
    if (!isLastUse) return valueOf(ref);
    Value value = std::move(values_[ref.node]);
    values_[ref.node].emplace<std::monostate>();
    return value;
  }
  Value argument(const Node& node, size_t at) { return pass(node.args[at], node.isLastUse[at]); }
  Value yield(const Block& block, size_t at) { return pass(block.yields[at], block.yieldsLastUse[at]); }
  void drop(const std::vector<int>& values) {
    for (const int id : values) values_[id] = {};
  }

  void runBlock(const Block& block);
  size_t runFormulas(const Block& block, size_t first);
  /// These return false, having done nothing, unless the node needs no more than the host's own arithmetic.
  bool runOnHost(const Node& node) { return node.formula->ofNumbers ? computeNumbers(node) : touchCell(node); }
  bool computeNumbers(const Node& node);
  bool touchCell(const Node& node);
  /// Likewise, but only where no region takes the node, since a slice may fuse.
  bool readSmallBlock(const Node& node);
  /// What an indexing selects, if the host can touch that directly.
  std::optional<Window> windowOnHost(const Node& node) const;
  template <class Action>
  void withHooks(const Node& node, Action action);
  void runInstruction(const Node& node);
  void runGlue(const Node& node);
  CallFrame& frameFor(const Scope& scope);
  [[noreturn]] void refuseOperand(const Node& node, const Operand& operand, const Value& value);

  /// A scalar of the head of an If or a loop.
  Value head(const Node& node, size_t at, Value value);
  void runIf(const Node& node);
  void runWhile(int id);
  void runFor(int id);
  bool dealTrips(int id, Range range);
  int64_t runAtOnce(int64_t count, const Range& range);
  void runTrips(int id, Range range);
  void enterLoop(const Node& loop);
  void carryOver(const Node& loop);
  void leaveLoop(const Node& loop);

  Code& code_;
  const Graph& graph_;
  ExecutionContext& ec_;
  Values values_;
  Visit visit_;
  /// For the instructions of inlined functions.
  std::map<const Scope*, CallFrame> frames_;
  /// The innermost one, or null.
  RunningLoop* loop_ = nullptr;
  Values carrying_;
  int current_ = 0;
  const NextUses* outerNextUses_;
};

}  // namespace degree::core::ir
