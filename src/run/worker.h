#pragma once

#include <memory>

#include "context/variables/moving.h"
#include "src/ir/graph.h"
#include "src/plan/blocks.h"

namespace degree::core::ir {

/// Runs trips of one loop on a thread and a device of its own. They have no effect until their caller takes the
/// results, so trips that fail can run again in order.
class Worker {
 public:
  /// Both must outlive it.
  Worker(Device& device, const Graph& graph, int loop);
  ~Worker();

  Device& device() const;
  /// Starts the trips of `run`, with its device's `values` for the graph's nodes `ids`.
  void start(const ExecutionContext& run, Range trips, const std::vector<int>& ids, Values values);
  /// Whether the trips have ended within that time.
  bool waitFor(double seconds) const;
  /// Throws what they threw, which includes any use of files or of a host's opcode.
  void finish();
  /// Cancels the trips, waits for their end, and forgets their results.
  void reset() noexcept;

  // These hold from `finish` to `reset`.
  const Values& carried() const;
  const std::string& printed() const;
  int64_t instructionsDone() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace degree::core::ir
