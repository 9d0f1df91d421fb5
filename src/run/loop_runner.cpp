#include "src/run/loop_runner.h"

#include "src/run/loop_launch.h"

namespace degree::core::ir {
namespace {

/// Fewer trips than this do not pay for recording a loop.
constexpr int64_t kLongLoop = 8;

void refuse(LoopVariant& variant, std::string reason) {
  variant.code.refusal = std::move(reason);
  variant.plan.loop.reset();
}

double mostTripsOf(const LoopVariant& variant, const Values& values) {
  if (!variant.plan.count) return INFINITY;
  const auto valueOf = [&](Ref leaf) -> const Value& {
    for (const Specialised::Input& input : variant.code.inputs) {
      if (input.node == leaf) return values[input.value];
    }
    return variant.code.graph[leaf].constant;
  };
  const Value& count = valueOf(variant.plan.count->initial);
  return pendingScalar(count) != nullptr ? INFINITY
                                         : toDouble(valueOf(variant.plan.count->limit)) - toDouble(count) + 1;
}

bool isLoopReady(const DeviceLoopPlan& plan, fused::Urgency urgency) {
  if (urgency == fused::Urgency::Wait) isLoopReady(plan, fused::Urgency::Background);
  const bool ready = plan.loop->isReady(urgency);
  return plan.steps.isReady(urgency, plan.loop->usesPreparedKernels()) && ready;
}

}  // namespace

LoopRunner::Progress LoopRunner::begin(const Visit& visit) const {
  const Device& device = visit.ec.device();
  if (!obstacle_.empty() || !device.isDiscrete()) return {};
  return {.nextOffer = ranLong_ || visit.graph[loop_].op == Op::For || device.fusesEagerly() ? 0 : kLongLoop / 2};
}

bool LoopRunner::suitsDevice(const Visit& visit) {
  // An inner loop that runs long is better recorded by itself.
  constexpr double kLongestInner = 8 * kLongLoop;
  const Node& loop = visit.graph[loop_];
  bool anyMatrix = false;
  bool fits = true;
  if (reads_.empty()) reads_ = valuesReadBy(visit.graph, loop);
  for (const int id : reads_) {
    anyMatrix = anyMatrix || isMatrix(visit.values[id]);
    fits = fits && !isInBlocks(visit.values[id]);
  }
  for (size_t k = 0; k < loop.results.size(); ++k) {
    // Only the host can hold a larger count exactly.
    const auto* count = std::get_if<int64_t>(&visit.values[loop.carried(k)]);
    fits = fits && (count == nullptr || std::abs(double(*count)) <= kLargestDeviceInteger);
  }
  if (!anyMatrix || !fits) return false;
  if (!hostWork_.holdsLoop() || visit.ec.device().fusesEagerly()) return true;
  if (innerTrips_ > kLongestInner) lastObstacle_ = "a loop in it runs long, so the host is no burden";
  return innerTrips_ && innerTrips_ <= kLongestInner;
}

std::shared_ptr<LoopVariant> LoopRunner::specialise(const Visit& visit) const {
  Device& device = visit.ec.device();
  auto variant = std::make_shared<LoopVariant>();
  const Situation situation{device, visit.graph, visit.values, [](int /*value*/) { return true; }};
  Loop& code = variant->code = specialiseLoop(situation, loop_, hostWork_);
  device.residents().releaseLocks();
  if (!code.refusal.empty()) return variant;
  pruneCarried(code.graph);
  markLastUses(code.graph);
  if (visit.observer) visit.observer("specialise loop", code.graph);
  try {
    variant->plan = planDeviceLoop(code, device);
    // A graph's branches cost as much as launches, and an inner loop that long is recorded by itself anyway.
    if (variant->plan.flat.hasInnerLoop && !variant->plan.loop->isOneLaunch() && innerTrips_ > kLongLoop)
      throw Refusal{"a loop in it is better off by itself"};
  } catch (const Refusal& refusal) {
    refuse(*variant, refusal.reason);
  }
  return variant;
}

std::shared_ptr<LoopVariant> LoopRunner::offer(const Visit& visit, Progress& progress, int64_t trips) {
  ranLong_ = ranLong_ || progress.offers > kLongLoop / 2;
  progress.nextOffer = progress.offers + std::min<int64_t>(progress.offers / 2, 256);
  if (progress.trips > 0) innerTrips_ = std::max(innerTrips_.value_or(0), progress.innerTrips);
  if (!suitsDevice(visit)) return nullptr;
  const Specialised::Guard* failing = nullptr;
  std::shared_ptr<LoopVariant> variant = variants_.find(visit, failing);
  if (!variant && (variants_.mayAdd() || trips >= 32 * kLongLoop || visit.ec.device().fusesEagerly()))
    variants_.add(variant = specialise(visit));
  if (!variant || !variant->code.refusal.empty()) return nullptr;
  return variant->plan.drawsSeeds && visit.ec.environment().repeatsSeeds() ? nullptr : variant;
}

bool LoopRunner::mayStart(const Visit& visit, LoopVariant& variant, const Progress& progress) {
  variant.wasChosen = true;
  // A routine loads its library, and times its ways of working, when it first meets a shape. It cannot while recorded.
  if (variant.plan.callsRoutines && progress.trips == 0) return false;
  constexpr double kHostSecondsPerTrip = 30e-6;
  const double lost = double(progress.offers) * std::max(progress.innerTrips, 1.0) * kHostSecondsPerTrip;
  try {
    return isLoopReady(variant.plan, visit.policy.add(loss_, lost));
  } catch (const DeviceError& error) {
    refuse(variant, visit.policy.reportUnusable(error));
    return false;
  }
}

bool LoopRunner::tryToLaunch(const Visit& visit, LoopVariant& variant, const Value& goesOn, double mostTrips) const {
  Device& device = visit.ec.device();
  device.settleFaults();
  try {
    launchLoop(visit, visit.graph[loop_], variant.code, variant.plan, goesOn,
               variant.plan.flat.hasInnerLoop ? INFINITY : mostTrips);
    return true;
  } catch (const Cancelled&) {
    throw;
  } catch (const Refusal& refusal) {
    variant.code.refusal = refusal.reason;
  } catch (const Error& error) {
    // If the fault is the plan's, its instruction now raises it with its place.
    variant.code.refusal = "recording it failed: " + error.cause();
  }
  device.abandonInstruction();
  device.log().debug(variant.code.refusal);
  return false;
}

bool LoopRunner::finishWhile(const Visit& visit, Progress& progress, const Value& goesOn) {
  const std::shared_ptr<LoopVariant> variant = offer(visit, progress, progress.offers);
  if (!variant || !mayStart(visit, *variant, progress)) return false;
  if ((variant->code.needsTrip || !variant->plan.loop->isOneLaunch()) && !toBoolean(goesOn)) return false;
  const double mostTrips = mostTripsOf(*variant, visit.values);
  if (!tryToLaunch(visit, *variant, goesOn, mostTrips)) return false;
  progress.trips += mostTrips;
  return true;
}

int64_t LoopRunner::continueFor(const Visit& visit, Progress& progress, int64_t next, const Range& range) {
  Device& device = visit.ec.device();
  if (std::max({std::abs(double(next)), std::abs(double(range.last)), std::abs(double(range.step))}) >
      kLargestDeviceInteger)
    return 0;
  const int64_t left = range.tripsFrom(next);
  if (left <= kLongLoop && !device.fusesEagerly()) return 0;
  const std::vector<int>& counts = visit.graph[loop_].blocks[0].parameters;
  visit.values[counts[1]] = double(range.last);
  visit.values[counts[2]] = double(range.step);
  const std::shared_ptr<LoopVariant> variant = offer(visit, progress, left);
  if (!variant) return 0;
  // A graph takes longer to record than one kernel does, so a part of a run must be longer to pay for it.
  const int64_t fewest = std::min(std::max(left - 1, std::min(left, kLongLoop)),
                                  variant->plan.loop->isOneLaunch() ? kLongLoop : 4 * kLongLoop);
  if (variant->code.tripsThatHold(device, visit.values, range.step, fewest) < fewest) {
    lastObstacle_ = "its slices, sizes or branches change too often";
    return 0;
  }
  if (!mayStart(visit, *variant, progress)) return 0;
  const int64_t trips = variant->code.tripsThatHold(device, visit.values, range.step, left);
  visit.values[counts[1]] = double(next + (trips - 1) * range.step);
  if (!tryToLaunch(visit, *variant, true, double(trips))) return 0;
  progress.nextOffer = progress.offers;
  return trips;
}

}  // namespace degree::core::ir
