#include "src/run/trip_batcher.h"

namespace degree::core::ir {
namespace {

/// Each batch has a variant of its own, since its counts are constants.
constexpr int64_t kMostBatches = 16;
constexpr int64_t kMostBatchedFormulas = 400;

}  // namespace

TripBatcher::TripBatcher(const Graph& graph, int loop) : loop_(graph[loop]) {
  const Block& trip = loop_.blocks[0];
  const auto isFormula = [&](int id) { return graph[id].formula && !graph[id].formula->needsHost; };
  if (loop_.op != Op::For || 2 * std::ssize(trip.nodes) > kMostBatchedFormulas ||
      !std::ranges::all_of(trip.nodes, isFormula))
    return;
  reads_ = valuesReadBy(graph, loop_);
  std::erase_if(reads_, [&](int value) { return std::ranges::count(trip.parameters, value) > 0; });
  for (const int id : trip.nodes) {
    for (const Ref arg : graph[id].args) {
      for (size_t k = 0; k < loop_.results.size(); ++k) {
        if (arg.node == loop_.carried(k) && id != loop_.next(k).node) dependent_.push_back(arg.node);
      }
    }
  }
}

bool TripBatcher::mayPay(const Visit& visit) const {
  const Device& device = visit.ec.device();
  const auto isLarge = [&](int value) {
    const Matrix* matrix = std::get_if<Matrix>(&visit.values[value]);
    return matrix != nullptr && (*matrix)->storedCells() >= Index{1} << (device.fusesEagerly() ? 17 : 22);
  };
  const auto isOnHost = [&](int value) { return typeOf(visit.values[value]).form == Form::HostScalar; };
  return device.peers() == nullptr && std::ranges::any_of(reads_, isLarge) && std::ranges::all_of(dependent_, isOnHost);
}

std::shared_ptr<RegionVariant> TripBatcher::specialise(const Visit& visit, int64_t trips) const {
  visit.values[loop_.blocks[0].parameters[1]] = trips;
  const Situation situation{visit.ec.device(), visit.graph, visit.values, {}};
  return std::make_shared<RegionVariant>(visit, specialiseTrips(situation, loop_), Within::NoLoop);
}

/// Doubles the batch for as long as that clearly saves work. Launches do not count: a loop on the device saves more.
int64_t TripBatcher::chooseBatch(const Visit& visit, int64_t most) const {
  const double launch = visit.ec.device().backend().speeds().launchSeconds;
  const auto secondsFor = [&](int64_t trips) {
    const std::shared_ptr<RegionVariant> variant = specialise(visit, trips);
    if (variant->steps.pieces.empty()) return HUGE_VAL;
    const auto isLaunch = [&](const Step& step) {
      return variant->code.graph[step.members[0]].type.form != Form::HostScalar;
    };
    return variant->seconds - launch * double(std::ranges::count_if(variant->steps.pieces[0].steps, isLaunch));
  };
  int64_t best = 1;
  double bestSeconds = secondsFor(best);
  while (best < most) {
    const int64_t trips = std::min(2 * best, most);
    const double seconds = secondsFor(trips);
    // The further trips must cost less than half as much as the others.
    if (!(2 * (seconds - bestSeconds) / double(trips - best) < bestSeconds / double(best))) break;
    best = trips;
    bestSeconds = seconds;
  }
  return best;
}

int64_t TripBatcher::run(const Visit& visit, int64_t next, const Range& range) {
  const double all = (double(range.last) - double(range.first)) / double(range.step) + 1;
  if (batch_ == 1 || all > double(kMostBatches * (batch_ > 0 ? batch_ : 16)) || !mayPay(visit)) return 0;
  const int64_t left = range.tripsFrom(next);
  if (left < 2) return 0;
  const Block& trip = loop_.blocks[0];
  visit.values[trip.parameters[2]] = range.step;
  if (batch_ == 0) {
    batch_ = chooseBatch(visit, std::min({left, kMostBatchedFormulas / std::ssize(trip.nodes), int64_t{16}}));
    return run(visit, next, range);
  }
  const int64_t trips = std::min(batch_, left);
  visit.values[trip.parameters[1]] = trips;
  const Specialised::Guard* failing = nullptr;
  std::shared_ptr<RegionVariant> variant = variants_.find(visit, failing);
  if (!variant && variants_.mayAdd()) variants_.add(variant = specialise(visit, trips));
  if (!variant || !variant->canRun(visit, false)) return 0;
  Values hoisted;
  variant->run(visit, hoisted);
  return trips;
}

}  // namespace degree::core::ir
