#pragma once

#include "src/passes/device_loop.h"
#include "src/run/trip_batcher.h"
#include "src/run/trip_sharer.h"

namespace degree::core::ir {

struct LoopVariant {
  Loop code;
  DeviceLoopPlan plan;
  /// Whether it has come as far as asking for its kernels.
  bool wasChosen = false;
};

/// Decides when one loop goes to the device.
class LoopRunner {
 public:
  /// How far one run of the loop has come.
  struct Progress {
    bool isDue() { return offers++ == nextOffer; }

    int64_t offers = 0;
    int64_t nextOffer = -1;
    /// The most trips that it, or a loop in it, has made in one run. Infinite if the device alone knows.
    double trips = 0;
    double innerTrips = 0;
  };

  LoopRunner(const Graph& graph, int loop)
      : batcher(graph, loop),
        sharer(graph, loop),
        loop_(loop),
        hostWork_(graph, loop),
        obstacle_(hostWork_.obstacle()) {}

  Progress begin(const Visit& visit) const;
  /// Both are called before a trip that is due, with the carried values in place. This runs all the rest and returns
  /// true, or does nothing. `goesOn` is true, or still on the device.
  bool finishWhile(const Visit& visit, Progress& progress, const Value& goesOn);
  /// Runs some trips, from the one that counts `next`, and returns how many.
  int64_t continueFor(const Visit& visit, Progress& progress, int64_t next, const Range& range);

  /// What keeps it on the host whatever its data, or else did so when it was last offered.
  const std::string& obstacle() const { return obstacle_.empty() ? lastObstacle_ : obstacle_; }
  const Variants<LoopVariant>& variants() const { return variants_; }

  TripBatcher batcher;
  TripSharer sharer;

 private:
  /// Null if the loop stays on the host for these values. It is expected to make about `trips` more.
  std::shared_ptr<LoopVariant> offer(const Visit& visit, Progress& progress, int64_t trips);
  bool suitsDevice(const Visit& visit);
  std::shared_ptr<LoopVariant> specialise(const Visit& visit) const;
  bool mayStart(const Visit& visit, LoopVariant& variant, const Progress& progress);
  bool tryToLaunch(const Visit& visit, LoopVariant& variant, const Value& goesOn, double mostTrips) const;

  int loop_;
  /// From valuesReadBy, once they are needed.
  std::vector<int> reads_;
  HostWork hostWork_;
  std::string obstacle_;
  std::string lastObstacle_;
  Variants<LoopVariant> variants_;
  CompilePolicy::Loss loss_;
  /// Whether an earlier run of the loop was long enough to pay for recording it.
  bool ranLong_ = false;
  /// Progress::innerTrips over all runs; nothing before the first trip.
  std::optional<double> innerTrips_;
};

}  // namespace degree::core::ir
