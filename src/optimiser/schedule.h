#pragma once

#include "src/optimiser/stage.h"

namespace degree::core::optimiser {

/// A stage, one node that runs as its instruction would, or a product, the node that adds it to a matrix and, in a
/// loop, its commit.
struct Step {
  std::vector<int> members;
  std::optional<Stage> stage;
  std::unique_ptr<fused::PreparedKernel> prepared;
  /// The nodes whose values no later step needs.
  std::vector<int> releases;
  /// Why a node on the device runs alone, or why a stage ends where it does.
  std::string remark;
};

struct Schedule {
  std::vector<Step> steps;

  bool isReady(fused::Urgency urgency) const;
};

struct ScheduleRequest {
  std::vector<int> results;
  /// Nodes whose values the caller gives, besides the leaves.
  std::vector<int> given;
  /// Fuses even single nodes, so that a loop can be one kernel.
  bool fusesEverything = false;
  /// Whether to compute the host's scalars that no result needs, since one of them may be an error.
  bool checksDeadScalars = true;
};

/// Orders the nodes that the results need, and groups them into as few passes as it can. Throws Refusal.
Schedule makeSchedule(const Graph& graph, Device& device, const ScheduleRequest& request);

}  // namespace degree::core::optimiser
