#include "src/run/worker.h"

#include <future>
#include <mutex>

#include "kernels/cpu/threads.h"
#include "src/plan/resolver.h"
#include "src/run/code.h"
#include "src/run/optimiser.h"

namespace degree::core::ir {
namespace {

/// Keeps what is printed, and refuses whatever could not be taken back.
class WorkerEnvironment final : public Environment {
 public:
  WorkerEnvironment(Environment& real, std::string& printed) : real_(real), printed_(printed) {}

  HostData read(const std::string& /*path*/, const FileOptions& /*options*/) override { refuse(); }
  void write(const std::string& /*path*/, const HostMatrix& /*matrix*/, const FileOptions& /*options*/) override {
    refuse();
  }
  void write(const std::string& /*path*/, const HostScalar& /*scalar*/) override { refuse(); }
  void write(const std::string& /*path*/, const Frame& /*frame*/, const FileOptions& /*options*/) override { refuse(); }
  void write(const std::string& /*path*/, const HostList& /*list*/, const FileOptions& /*options*/) override {
    refuse();
  }
  std::string libraryPlan(const std::string& /*function*/) override { refuse(); }
  void print(std::string_view text) override { printed_ += text; }
  int64_t drawSeed() override { return inTurn(&Environment::drawSeed); }
  int64_t now() override { return inTurn(&Environment::now); }

 private:
  [[noreturn]] static void refuse() { throw FileError("it uses files"); }

  int64_t inTurn(int64_t (Environment::*ask)()) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    return (real_.*ask)();
  }

  Environment& real_;
  std::string& printed_;
};

}  // namespace

struct Worker::State {
  State(Device& device, const Graph& graph, int loop)
      : device(device), loop(loop), optimiser(device), code({std::shared_ptr<const Graph>(), &graph}) {}

  void run(const ExecutionContext& outer, Range trips, const std::vector<int>& ids, const Values& values) {
    useAllPlaces();
    const Device::Use use(device);
    WorkerEnvironment environment(outer.environment(), printed);
    FunctionResolver resolver(*outer.resolver, environment);
    CallFrame frame(outer.frame().scope);
    const NamedValues noInputs;
    ExecutionContext ec(device, environment, control, frame, noInputs);
    ec.workFor(outer);
    ec.resolver = &resolver;
    ec.executor = &optimiser;
    try {
      carried = optimiser.runTrips(code, loop, trips, ids, values, ec);
      device.wait();
    } catch (...) {
      device.abandonInstruction();
      device.wait();
      throw;
    }
  }

  Device& device;
  int loop;
  Optimiser optimiser;
  Code code;
  RunControl control;
  Values carried;
  std::string printed;
  std::future<void> running;
};

Worker::Worker(Device& device, const Graph& graph, int loop) : state_(std::make_unique<State>(device, graph, loop)) {}

Worker::~Worker() { reset(); }

Device& Worker::device() const { return state_->device; }

void Worker::start(const ExecutionContext& run, Range trips, const std::vector<int>& ids, Values values) {
  state_->running = std::async(std::launch::async, &State::run, state_.get(), std::cref(run), trips, std::cref(ids),
                               std::move(values));
}

bool Worker::waitFor(double seconds) const {
  return state_->running.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
}

void Worker::finish() { state_->running.get(); }

void Worker::reset() noexcept {
  state_->control.cancelled = true;
  if (state_->running.valid()) state_->running.wait();
  state_->running = {};
  state_->control.cancelled = false;
  state_->control.instructionsDone = 0;
  state_->carried.clear();
  state_->printed.clear();
  state_->device.residents().releaseLocks();
}

const Values& Worker::carried() const { return state_->carried; }

const std::string& Worker::printed() const { return state_->printed; }

int64_t Worker::instructionsDone() const { return state_->control.instructionsDone; }

}  // namespace degree::core::ir
