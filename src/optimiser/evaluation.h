#pragma once

#include "src/optimiser/stage_runner.h"

namespace degree::core::optimiser {

/// The values of a graph's nodes while its schedules run.
class Evaluation {
 public:
  Evaluation(const Graph& graph, ExecutionContext& ec);

  /// Gives a node the value of its variable, or the result of its routine.
  void bind(int id, Value value);
  /// Each step passes the hooks that an instruction does, unless a loop is being recorded, which keeps all locks.
  void run(const Schedule& schedule);
  /// A value in the orientation of the reference.
  Value get(Ref ref) const;

  std::vector<Value> values;
  /// While a loop is being recorded, the buffers of its variables by slot, and the loop; else null.
  const std::map<int, Value>* loopBuffers = nullptr;
  fused::DeviceLoop* loop = nullptr;

 private:
  void runStep(const Step& step);
  Value call(const Node& node) const;
  Value compute(const Node& node, const std::vector<int>& releases);
  void runUpdate(const Step& step);
  void runFused(const Step& step);

  const Graph& graph_;
  ExecutionContext& ec_;
};

}  // namespace degree::core::optimiser
