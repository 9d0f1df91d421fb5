#pragma once

#include <memory>

#include "src/passes/pipeline.h"
#include "src/plan/blocks.h"
#include "src/plan/executor.h"

namespace degree::core::ir {

class Code;

/// Runs plans through their IR, and keeps what it has made of them for one device, which must outlive it.
class Optimiser final : public Executor {
 public:
  explicit Optimiser(Device& device, PassObserver observer = {});
  ~Optimiser() override;

  void run(const Program& program, ExecutionContext& ec) override;
  void run(const Function& function, ExecutionContext& ec) override;
  /// For a worker; see Activation::runAlone.
  Values runTrips(Code& code, int loop, Range trips, const std::vector<int>& ids, const Values& values,
                  ExecutionContext& ec);

  /// Forgets all plans.
  void clear();
  /// What it has made of each region and loop of the plans that still exist, in the order of their lines.
  std::string explain(bool asIr = false) const;

 private:
  struct State;

  Device& device_;
  PassObserver observer_;
  std::unique_ptr<State> state_;
};

}  // namespace degree::core::ir
