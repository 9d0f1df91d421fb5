#pragma once

#include <chrono>
#include <ctime>
#include <list>

#include "src/plan/independence.h"
#include "src/run/variants.h"
#include "src/run/worker.h"

namespace degree::core::ir {

/// Shares a parfor's trips out to workers, if they are independent and their steps too short to keep the device busy.
/// It tells that by timing the trips that run in order.
class TripSharer {
 public:
  using Clock = std::chrono::steady_clock;

  /// Of one run of the loop.
  struct Progress {
    bool mayShare = false;
    bool isDue = false;
    /// Since the last timing.
    Clock::time_point start;
    std::clock_t processorTime = 0;
    int64_t allocations = 0;
    int64_t trips = 0;
    /// Timings get rarer.
    int64_t tripsToTime = 1;
  };

  TripSharer(const Graph& graph, int loop) : loop_(loop), node_(graph[loop]) {}

  /// For a parfor, with the carried values in place.
  Progress begin(const Visit& visit);
  /// Runs some trips, from the one that counts `next`, and returns how many.
  int64_t run(const Visit& visit, Progress& progress, int64_t next, const Range& range);
  /// Tells of trips that have run in order.
  void note(const Visit& visit, Progress& progress, int64_t trips, bool ranOnDevice);

  /// What has come of it, for `explain`; or nothing.
  const std::string& remark() const { return remark_; }

 private:
  int slotOf(const Graph& graph, size_t carried) const;
  bool accumulates(const Graph& graph, size_t carried) const;
  double bytesRead(const Visit& visit) const;
  bool pays(const Visit& visit, int64_t left, int workers) const;
  void runOnWorkers(const Visit& visit, int64_t first, int64_t step, int64_t trips, int workers);
  Values merge(const Visit& visit, int workers);

  int loop_;
  const Node& node_;
  std::optional<Dependences> body_;
  /// From valuesReadBy.
  std::vector<int> reads_;
  std::list<Worker> workers_;
  /// Of a trip of short steps in order, when it read that many bytes; else 0.
  double tripSeconds_ = 0;
  double bytesRead_ = 0;
  /// What such trips have taken so far.
  double secondsInOrder_ = 0;
  /// How often in a row the workers have saved nothing.
  int misses_ = 0;
  bool hasGivenUp_ = false;
  std::string remark_;
};

}  // namespace degree::core::ir
