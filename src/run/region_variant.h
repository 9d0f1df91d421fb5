#pragma once

#include "src/passes/steps.h"
#include "src/passes/tracer.h"
#include "src/run/variants.h"

namespace degree::core::ir {

/// A specialised region with its steps.
struct RegionVariant {
  RegionVariant(const Visit& visit, Region traced, Within within);

  /// Whether it gains, and its kernels are there or not needed. `streams` makes it wait for them.
  bool canRun(const Visit& visit, bool streams);
  /// `hoisted` keeps what it takes out of a loop, and is empty before the first trip.
  void run(const Visit& visit, Values& hoisted) const;

  Region code;
  Steps steps;
  /// Why its instructions run one by one, although they could be specialised.
  std::string refusal;
  /// Whether it does anything other than the instructions would.
  bool gains = false;
  /// About how long it takes, and how much longer they would.
  double seconds = INFINITY;
  double savedSeconds = 0;

 private:
  /// Whether a run waits for its kernels, or else can run it without them.
  bool isWorthWaitingFor_ = false;
  bool hasInterim_ = false;
  bool isReady_ = false;
  CompilePolicy::Loss loss_;
};

}  // namespace degree::core::ir
