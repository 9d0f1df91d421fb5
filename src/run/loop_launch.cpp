#include "src/run/loop_launch.h"

#include "kernels/portable/dense.h"
#include "src/run/evaluation.h"
#include "src/run/stage_runner.h"

namespace degree::core::ir {
namespace {

using Is = fused::LoopItem::Is;

/// The host looks for Ctrl-C about this often.
constexpr double kSecondsPerLaunch = 0.05;
/// It does not wait for a loop that must end sooner than this.
constexpr double kLongestUnwatchedSeconds = 1e-3;

Value allocateFor(Device& device, const Type& type) {
  return type.isMatrix() ? Value(GPUObject::allocateDense(device, type.rows, type.cols))
                         : Value(DeviceScalar::allocate(device, type.scalar));
}

/// Copies values into buffers. The small ones share their launches.
class BufferFiller {
 public:
  explicit BufferFiller(Device& device) : device_(device) {}

  void fill(const Value& buffer, const Value& value) {
    if (const auto* matrix = std::get_if<Matrix>(&value)) {
      const Index cells = (*matrix)->cells();
      if (cells <= fused::kSmallCells) return queue({deviceMemoryOf(buffer), deviceMemoryOf(value), 0, cells}, value);
      device_.convert(deviceMemoryOf(buffer), device_.cellType(), deviceMemoryOf(value), device_.cellType(), cells);
    } else {
      const CellOperand scalar = toCellOperand(value);
      queue({deviceMemoryOf(buffer), scalar.data, scalar.constant, 0}, value);
    }
  }

  void finish() { device_.forEach(kernel_, std::exchange(queued_, 0) * kernel_.longest); }

 private:
  void queue(const CopySeveral::Copy& copy, const Value& source) {
    sources_.push_back(source);
    kernel_.copies[queued_++] = copy;
    kernel_.longest = std::max(kernel_.longest, copy.cells);
    if (queued_ == CopySeveral::kMost) finish();
  }

  Device& device_;
  CopySeveral kernel_{.longest = 1};
  Values sources_;
  int queued_ = 0;
};

/// Keeps all memory that is allocated in its scope, and lets nothing wait or stream there.
class RecordedMemory {
 public:
  RecordedMemory(Device& device, std::vector<Buffer>& buffers) : device_(device) {
    device.memory().recordInto(&buffers);
  }
  RecordedMemory(const RecordedMemory&) = delete;
  RecordedMemory& operator=(const RecordedMemory&) = delete;
  ~RecordedMemory() { device_.memory().recordInto(nullptr); }

 private:
  Device& device_;
};

class LoopLaunch {
 public:
  LoopLaunch(const Visit& visit, const Loop& code, DeviceLoopPlan& plan)
      : ec_(visit.ec), device_(ec_.device()), graph_(code.graph), plan_(plan), evaluation_(graph_, ec_) {
    for (const Specialised::Input& input : code.inputs)
      evaluation_.bind(input.node.node, Value(visit.values[input.value]));
    Values hoisted;
    evaluation_.supplyHoisted(plan.steps, hoisted);
  }
  LoopLaunch(const LoopLaunch&) = delete;
  LoopLaunch& operator=(const LoopLaunch&) = delete;
  ~LoopLaunch() { plan_.loop->forget(); }

  /// From here on everything stays locked, and nothing is left to upload or convert while recording.
  void prepare(const Value& goesOn) {
    BufferFiller filler(device_);
    for (const FlatLoop::Buffer& buffer : plan_.flat.buffers) {
      const bool isCondition = int(evaluation_.loopBuffers.size()) == plan_.flat.lines.back().condition;
      const Value& made = evaluation_.loopBuffers.emplace_back(allocateFor(device_, buffer.type));
      if (buffer.initial.node >= 0) {
        filler.fill(made, evaluation_.get(buffer.initial));
      } else if (buffer.type.isScalar()) {
        filler.fill(made, isCondition ? goesOn : Value(0.0));
      }
    }
    filler.finish();
    for (int id = 0; id < graph_.size(); ++id) {
      Value& value = evaluation_.values[id];
      if (graph_[id].buffer >= 0) value = evaluation_.loopBuffers[graph_[id].buffer];
      if (const auto* matrix = std::get_if<Matrix>(&value))
        graph_[id].type.form == Form::Dense ? void((*matrix)->acquireDenseRead())
                                            : void((*matrix)->acquireSparseRead());
    }
    if (!plan_.drawsSeeds) return;
    const int64_t first = ec_.environment().drawSeed();
    evaluation_.seeds = recorded_.emplace_back(device_.allocate(1, NumberType::Int64)).as<uint64_t>();
    device_.upload(evaluation_.seeds, NumberType::Int64, &first, NumberType::Int64, 1);
  }

  void record(bool isCounted) {
    const RecordedMemory memory(device_, recorded_);
    fused::DeviceLoop& loop = *plan_.loop;
    loop.beginRecording(isCounted);
    auto piece = plan_.steps.pieces.begin();
    for (const FlatLoop::Line& line : plan_.flat.lines) {
      switch (line.is) {
        case Is::If: loop.beginIf(flag(line.condition)); break;
        case Is::Else: loop.beginElse(); break;
        case Is::EndIf: loop.endIf(); break;
        case Is::Repeat: loop.endRecording(flag(line.condition)); break;
        default:
          for (const Step& step : piece++->steps) recordStep(step);
      }
    }
  }

  void launch(double mostTrips) {
    const bool endsSoon =
        plan_.loop->isOneLaunch() && !plan_.hasOtherWork && mostTrips * plan_.tripSeconds < kLongestUnwatchedSeconds;
    do {
      ec_.checkCancelled();
      // Every wait disarms the error word, and the recorded routines still hold it.
      if (plan_.callsRoutines) device_.faultSink("");
      const double trips = std::clamp(std::floor(kSecondsPerLaunch / plan_.tripSeconds), 1.0, std::max(mostTrips, 1.0));
      plan_.loop->launch(Index(trips));
      mostTrips -= trips;
    } while (!endsSoon && device_.fetch(flag(plan_.flat.lines.back().condition)) != 0);
  }

  Value result(size_t k) const { return evaluation_.get(graph_.body.yields[k]); }

 private:
  const double* flag(int buffer) const { return static_cast<double*>(deviceMemoryOf(evaluation_.loopBuffers[buffer])); }

  /// The values that a step without a kernel gives in memory of their own.
  std::vector<int> ownResultsOf(const Step& step) const {
    const Node& last = graph_[step.members.back()];
    return last.buffer >= 0 ? std::vector<int>() : last.results;
  }

  void recordStep(const Step& step) {
    plan_.loop->beginStep();
    if (step.stage || !plan_.loop->defer([this, &step] { runDeferred(step); })) return evaluation_.runStep(step);
    for (const int id : ownResultsOf(step)) evaluation_.values[id] = allocateFor(device_, graph_[id].type);
  }

  /// Later kernels were recorded with the memory that the results had then, so the results are copied there.
  void runDeferred(const Step& step) {
    std::vector<Buffer> scratch;
    const RecordedMemory memory(device_, scratch);
    Values recorded = evaluation_.values;
    evaluation_.runStep(step);
    BufferFiller filler(device_);
    for (const int id : ownResultsOf(step)) filler.fill(recorded[id], evaluation_.values[id]);
    filler.finish();
    evaluation_.values = std::move(recorded);
  }

  ExecutionContext& ec_;
  Device& device_;
  const Graph& graph_;
  DeviceLoopPlan& plan_;
  /// What was allocated while recording, which every trip uses again.
  std::vector<Buffer> recorded_;
  Evaluation evaluation_;
};

}  // namespace

void launchLoop(const Visit& visit, const Node& loop, const Loop& code, DeviceLoopPlan& plan, const Value& goesOn,
                double mostTrips) {
  static const std::string kOpcode = "device loop";
  Device& device = visit.ec.device();
  LoopLaunch launch(visit, code, plan);
  device.beginInstruction(kOpcode, *loop.origin.location);
  launch.prepare(goesOn);
  const size_t carried = loop.results.size();
  const bool checksNothing = code.graph[code.graph.body.yields[carried]].op == Op::Constant;
  launch.record(loop.op == Op::For && checksNothing && std::isfinite(mostTrips));
  launch.launch(mostTrips);
  if (!toBoolean(launch.result(carried)))
    throw Refusal{"a slice, an integer or a branch was not as the device assumed"};
  Values results;
  for (size_t k = 0; k < carried; ++k) results.push_back(launch.result(k));
  for (size_t k = 0; k < carried; ++k) visit.values[loop.carried(k)] = std::move(results[k]);
  device.endInstruction();
}

}  // namespace degree::core::ir
