#pragma once

#include "src/ir/graph.h"

namespace degree::core::ir {

/// A device keeps integers in doubles. Up to this size they stay exact while a loop counts on.
constexpr double kLargestDeviceInteger = 0x1p50;

/// Thrown when something cannot be optimised for the values at hand. Its instructions then run one by one, and report
/// whatever is wrong with them.
struct Refusal {
  std::string reason;
};

/// The type that specialising assumes of a value. A loop's carried value is taken as its buffer will hold it. May wait,
/// the first time that it sees a large sparse matrix.
Type assumedType(const Value& value, bool isCarried);

/// Computes a scalar Map or Convert on the host, as it would be computed where its type says.
Value computeOnHost(Device& device, const Node& node, const Value& a, const Value& b, const Value& c);
/// The same from the values of all nodes.
Value computeOnHost(Device& device, const Node& node, const Values& values);

/// A region or a loop as primitives. It holds for inputs of certain types, and while its guards do.
struct Specialised {
  struct Input {
    /// In the graph that it was specialised from.
    int value;
    Type type;
    bool isCarried;
    Ref node;
  };
  /// A predictable node, and the value that it must have.
  struct Guard {
    int node;
    Value expected;
    const Instruction* origin;
  };

  /// These take the values of the graph that it was specialised from.
  bool takes(const Values& values) const;
  /// For the trip that a loop is about to run; null if all hold.
  const Guard* failingGuard(Device& device, const Values& values) const;
  /// For how many trips of a For, from that one on and at most `most`, the guards hold.
  int64_t tripsThatHold(Device& device, const Values& values, int64_t step, int64_t most) const;
  /// Called once the guards are complete.
  void findGuardedNodes();

  Graph graph;
  std::vector<Input> inputs;
  std::vector<Guard> guards;
  /// What the guards are computed from, ascending.
  std::vector<int> guardedNodes;
  /// The count of a For, here and in the graph that it was specialised from.
  int count = -1;
  int countValue = -1;
  /// How many computations were found to repeat an earlier one.
  int repeats = 0;

 private:
  /// The values of the guarded nodes, by node; nothing if computing them fails.
  std::optional<Values> predict(Device& device, const Values& values) const;
};

}  // namespace degree::core::ir
