#include "src/run/trip_sharer.h"

#include <fmt/core.h>

#include <algorithm>

#include "context/formats/sharing.h"

namespace degree::core::ir {
namespace {

/// A longer step fills a GPU, or uses the CPU's threads by itself.
constexpr double kShortStepSeconds = 25e-6;
constexpr double kShortestTiming = 1e-3;
constexpr double kShortestSharedSeconds = 20e-3;
/// New workers on a GPU load their kernels and libraries, and fill their pools.
constexpr double kSecondsBeforeGpuWorkers = 1;
/// Workers return that often, so that what they print shows and a failure loses little.
constexpr double kSecondsPerRound = 1;
constexpr int kMostMisses = 3;
/// Marks the cells of a result that a worker has not written, which no trip reads. It is exact in both precisions.
constexpr double kUnwritten = -0x1.9e3778p+113;

double secondsSince(TripSharer::Clock::time_point start) {
  return std::chrono::duration<double>(TripSharer::Clock::now() - start).count();
}

void restart(TripSharer::Progress& progress, const Device& device) {
  progress.start = TripSharer::Clock::now();
  progress.processorTime = std::clock();
  progress.allocations = device.memory().allocations();
  progress.trips = 0;
  progress.isDue = true;
}

}  // namespace

int TripSharer::slotOf(const Graph& graph, size_t carried) const {
  return node_.origin.scope->find(graph[node_.carried(carried)].name);
}

bool TripSharer::accumulates(const Graph& graph, size_t carried) const {
  const auto use = body_->written.find(slotOf(graph, carried));
  return use != body_->written.end() && use->second.accumulates;
}

TripSharer::Progress TripSharer::begin(const Visit& visit) {
  const Device& device = visit.ec.device();
  if (hasGivenUp_ || device.workerCount() < 2 || visit.ec.environment().repeatsSeeds()) return {};
  if (!body_) {
    body_ = dependencesOf(node_.parfor->body);
    reads_ = valuesReadBy(visit.graph, node_);
  }
  Progress progress{.mayShare = !body_->isOpaque};
  for (size_t k = 0; k < node_.results.size(); ++k) {
    const int slot = slotOf(visit.graph, k);
    progress.mayShare = progress.mayShare && isIndependent(*node_.parfor, *body_, slot, visit.values[node_.carried(k)]);
  }
  if (tripSeconds_ > 0 && std::abs(bytesRead(visit) - bytesRead_) > bytesRead_ / 2) tripSeconds_ = 0;
  restart(progress, device);
  return progress;
}

double TripSharer::bytesRead(const Visit& visit) const {
  double bytes = 0;
  for (const int id : reads_) {
    if (const auto* matrix = std::get_if<Matrix>(&visit.values[id])) bytes += (*matrix)->storedBytes();
  }
  return bytes;
}

void TripSharer::note(const Visit& visit, Progress& progress, int64_t trips, bool ranOnDevice) {
  progress.trips += trips;
  if (!progress.mayShare || progress.trips < progress.tripsToTime) return;
  progress.tripsToTime = 2 * progress.trips;
  Device& device = visit.ec.device();
  // Nearly every step allocates its result. A loop on the device has short steps anyway.
  const auto hasShortSteps = [&] {
    const auto steps = double(device.memory().allocations() - progress.allocations);
    return ranOnDevice || secondsSince(progress.start) < kShortStepSeconds * steps;
  };
  if (secondsSince(progress.start) < kShortestTiming) return;
  // The steps may only have been queued.
  if (hasShortSteps()) device.backend().wait();
  // A few long steps may hide among many short ones, and a worker would do them with one thread.
  const double busySeconds = double(std::clock() - progress.processorTime) / CLOCKS_PER_SEC;
  const bool usesThreads = device.backend().sharesHostMemory() && busySeconds > 1.5 * secondsSince(progress.start);
  const double seconds = hasShortSteps() && !usesThreads ? secondsSince(progress.start) : 0;
  secondsInOrder_ += seconds;
  tripSeconds_ = seconds / double(progress.trips);
  bytesRead_ = bytesRead(visit);
  restart(progress, device);
}

bool TripSharer::pays(const Visit& visit, int64_t left, int workers) const {
  Device& device = visit.ec.device();
  const double seconds = tripSeconds_ * double(left);
  if (seconds < kShortestSharedSeconds) return false;
  if (workers_.empty() && !device.backend().sharesHostMemory() && secondsInOrder_ + seconds < kSecondsBeforeGpuWorkers)
    return false;
  double resultBytes = 0;
  for (size_t k = 0; k < node_.results.size(); ++k) {
    if (const auto* matrix = std::get_if<Matrix>(&visit.values[node_.carried(k)]))
      resultBytes += double((*matrix)->cells()) * double(device.cellBytes());
  }
  constexpr double kPassesToMerge = 10;
  const double mergeSeconds = workers * kPassesToMerge * resultBytes / device.backend().speeds().bytesPerSecond;
  const DeviceMemory& memory = device.memory();
  const double bytesEach = double(memory.peakBytes() - memory.liveBytes()) + resultBytes;
  return 4 * mergeSeconds < std::min(seconds, kSecondsPerRound * workers) &&
         bytesEach * device.workerCount() < double(memory.capacity() - memory.liveBytes());
}

int64_t TripSharer::run(const Visit& visit, Progress& progress, int64_t next, const Range& range) {
  if (!progress.mayShare || !progress.isDue) return 0;
  Device& device = visit.ec.device();
  const int64_t left = range.tripsFrom(next);
  const int workers = int(std::min<int64_t>(left, device.workerCount()));
  if (workers < 2) return 0;
  if (!device.fusesEagerly() && !pays(visit, left, workers)) {
    // Until the next timing.
    progress.isDue = false;
    return 0;
  }
  const double tripsEach = std::max(kSecondsPerRound / std::max(tripSeconds_, 1e-6), 1.0);
  const int64_t trips = std::min(left, workers * int64_t(tripsEach));
  device.wait();
  const Clock::time_point start = Clock::now();
  const auto reset = [](std::list<Worker>* all) { std::ranges::for_each(*all, &Worker::reset); };
  const std::unique_ptr<std::list<Worker>, decltype(reset)> resetAfterwards(&workers_, reset);
  try {
    runOnWorkers(visit, next, range.step, trips, workers);
    Values merged = merge(visit, workers);
    for (size_t k = 0; k < merged.size(); ++k) visit.values[node_.carried(k)] = std::move(merged[k]);
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& failure) {
    // If the fault is the plan's, its trip now raises it in order.
    const auto* error = dynamic_cast<const Error*>(&failure);
    remark_ = "in order, since a worker failed: " + (error != nullptr ? error->cause() : failure.what());
    hasGivenUp_ = true;
    progress.mayShare = false;
    device.abandonInstruction();
    return 0;
  }
  remark_ = fmt::format("trips side by side on {} workers", workers);
  misses_ = secondsSince(start) < tripSeconds_ * double(trips) || device.fusesEagerly() ? 0 : misses_ + 1;
  if (misses_ == kMostMisses) {
    remark_ = "in order, since workers were no faster";
    hasGivenUp_ = true;
    progress.mayShare = false;
  }
  for (const Worker& worker : workers_) {
    visit.ec.noteProgress(node_.origin.location->line, worker.instructionsDone());
    if (!worker.printed().empty()) visit.ec.environment().print(worker.printed());
  }
  restart(progress, device);
  return trips;
}

void TripSharer::runOnWorkers(const Visit& visit, int64_t first, int64_t step, int64_t trips, int workers) {
  Device& device = visit.ec.device();
  while (std::ssize(workers_) < workers) workers_.emplace_back(device.worker(int(workers_.size())), visit.graph, loop_);
  Values values;
  for (const int id : reads_) values.push_back(visit.values[id]);
  for (size_t k = 0; k < node_.results.size(); ++k) {
    if (!isMatrix(values[k])) continue;
    const Shape shape = shapeOf(std::get<Matrix>(values[k]));
    values[k] = accumulates(visit.graph, k) ? GPUObject::allocateZeros(device, shape.rows, shape.cols)
                                            : GPUObject::allocateFilled(device, shape.rows, shape.cols,
                                                                        {Broadcast::Constant, nullptr, kUnwritten});
  }
  std::list<Worker*> running;
  for (auto worker = workers_.begin(); std::ssize(running) < workers; ++worker) {
    const RowRange own = partOf(trips, int(running.size()), workers);
    Values lent = lendTo(worker->device(), values);
    device.wait();
    worker->start(visit.ec, {first + own.top * step, first + (own.bottom - 1) * step, step, false}, reads_,
                  std::move(lent));
    running.push_back(&*worker);
  }
  // One that never ends must not hide an earlier one's failure, so they finish in order.
  for (Worker* worker : running) {
    while (!worker->waitFor(5e-3)) visit.ec.checkCancelled();
    worker->finish();
  }
}

Values TripSharer::merge(const Visit& visit, int workers) {
  Device& device = visit.ec.device();
  Calculator c(device);
  Values merged;
  for (size_t k = 0; k < node_.results.size(); ++k) merged.push_back(visit.values[node_.carried(k)]);
  for (auto worker = workers_.begin(); workers-- > 0; ++worker) {
    const Values own = lendTo(device, worker->carried());
    worker->device().wait();
    for (size_t k = 0; k < merged.size(); ++k) {
      if (!isMatrix(visit.values[node_.carried(k)]) || !isMatrix(own[k])) {
        merged[k] = own[k];
      } else if (accumulates(visit.graph, k)) {
        merged[k] = c.map(CellOp::Add, merged[k], own[k]).value;
      } else {
        merged[k] = c.map(CellOp::IfElse, c.map(CellOp::Equal, own[k], kUnwritten), merged[k], own[k]).value;
      }
    }
    device.wait();
  }
  device.residents().releaseLocks();
  return merged;
}

}  // namespace degree::core::ir
