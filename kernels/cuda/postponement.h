#pragma once

#include "kernels/cuda/launcher.h"

namespace degree::core::cuda {

/// Puts off the first call of a library's routine, which loads its code, while a slower kernel of our own can stand in.
class Postponement {
 public:
  Postponement(const Launcher& launcher, const Speeds& speeds, double secondsToStart)
      : launcher_(launcher), launchSeconds_(speeds.launchSeconds), secondsToStart_(secondsToStart) {}

  /// Whether to lose this much time by doing without the routine. That goes on until it has cost as much as the start,
  /// or until a later run shows that the start will pay.
  bool accepts(double seconds) {
    constexpr double kNoticeableSeconds = 1e-4;
    if (launcher_.services.routes != Routes::Fastest) return false;
    if (lostSeconds_ < kNoticeableSeconds) useWithLoss_ = launcher_.uses;
    lostSeconds_ += seconds + launchSeconds_;
    return lostSeconds_ < secondsToStart_ && useWithLoss_ == launcher_.uses;
  }

 private:
  const Launcher& launcher_;
  double launchSeconds_;
  double secondsToStart_;
  double lostSeconds_ = 0;
  int64_t useWithLoss_ = 0;
};

}  // namespace degree::core::cuda
