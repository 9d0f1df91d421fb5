#include "kernels/cuda/fused/compiler.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "degree/error.h"
#include "kernels/cuda/functions.h"

extern "C" const char degreeHeader_types[], degreeHeader_cell_math[], degreeHeader_reductions[],
    degreeHeader_generation[], degreeHeader_draws[], degreeHeader_tensor_cores[], degreeHeader_device[],
    degreeHeader_grid[], degreeHeader_tiles[], degreeHeader_standard[];

namespace degree::core::cuda {
namespace {

constexpr const char* kStandard = "#include \"standard.cuh\"";
constexpr std::array kHeaderNames = {"kernels/types.h",
                                     "kernels/cell_math.h",
                                     "kernels/reductions.h",
                                     "kernels/generation.h",
                                     "kernels/cuda/fused/draws.cuh",
                                     "kernels/cuda/tensor_cores.cuh",
                                     "kernels/cuda/fused/device.cuh",
                                     "kernels/cuda/fused/grid.cuh",
                                     "kernels/cuda/fused/tiles.cuh",
                                     "standard.cuh",
                                     "cmath",
                                     "cstddef",
                                     "cstdint"};
constexpr std::array kHeaders = {degreeHeader_types,
                                 degreeHeader_cell_math,
                                 degreeHeader_reductions,
                                 degreeHeader_generation,
                                 degreeHeader_draws,
                                 degreeHeader_tensor_cores,
                                 degreeHeader_device,
                                 degreeHeader_grid,
                                 degreeHeader_tiles,
                                 degreeHeader_standard,
                                 kStandard,
                                 kStandard,
                                 kStandard};
constexpr std::array kOptions = {"--std=c++20", "--fmad=false", "--device-as-default-execution-space",
                                 "--disable-warnings"};

/// Machine code for a card that NVRTC knows. Any other gets the PTX of the last before it, which its driver compiles.
std::string codeFor(int architecture) {
  int count = 0;
  nvrtcGetNumSupportedArchs(&count);
  std::vector<int> known(count);
  nvrtcGetSupportedArchs(known.data());
  int nearest = 0;
  for (const int other : known) nearest = other <= architecture ? std::max(nearest, other) : nearest;
  return fmt::format("{}_{}", nearest == architecture ? "sm" : "compute", nearest);
}

}  // namespace

Compiler::Compiler(int architecture, std::shared_ptr<const fused::CodeCache> cache)
    : code_(codeFor(architecture)), cache_(std::move(cache)) {
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  environment_ = fmt::format("NVRTC {}.{} {}", major, minor, code_);
  for (const char* option : kOptions) environment_ += fmt::format(" {}", option);
  for (const char* header : kHeaders) environment_ += fmt::format(" {:x}", std::hash<std::string_view>{}(header));
  environment_ += '\n';
}

Compiler::~Compiler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

std::shared_ptr<Compiler> Compiler::shared(int architecture, const std::shared_ptr<const fused::CodeCache>& cache) {
  static std::mutex mutex;
  static std::map<const fused::CodeCache*, std::weak_ptr<Compiler>> compilers;
  const std::lock_guard lock(mutex);
  std::erase_if(compilers, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Compiler> compiler = compilers[cache.get()].lock();
  if (!compiler) compilers[cache.get()] = compiler = std::make_shared<Compiler>(architecture, cache);
  return compiler;
}

const std::string* Compiler::cubinOf(const std::string& source, fused::Urgency urgency) {
  using State = Job::State;
  std::unique_lock lock(mutex_);
  const auto [entry, added] = jobs_.try_emplace(source);
  Job& job = entry->second;
  if (added) {
    if (std::optional<std::string> cubin = cache_->load(environment_ + source)) job = {State::Done, std::move(*cubin)};
  }
  if (job.state == State::NotCached && urgency != fused::Urgency::IfCached) {
    job.state = State::Queued;
    queue_.push_back(entry);
    // One core is left to the thread that feeds the GPU.
    const size_t mostWorkers = std::clamp(std::thread::hardware_concurrency(), 2U, 9U) - 1;
    if (queue_.size() > idleWorkers_ && workers_.size() < mostWorkers) workers_.emplace_back([this] { work(); });
    changed_.notify_all();
  }
  if (urgency == fused::Urgency::Wait) changed_.wait(lock, [&] { return job.state != State::Queued; });
  if (job.state == State::Failed) throw DeviceError("a generated kernel does not compile: " + job.result);
  return job.state == State::Done ? &job.result : nullptr;
}

void Compiler::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idleWorkers_;
    changed_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    --idleWorkers_;
    if (stopping_) return;
    const Jobs::iterator entry = queue_.front();
    queue_.pop_front();
    lock.unlock();
    Job done{Job::State::Failed, {}};
    try {
      done = compile(entry->first);
      if (done.state == Job::State::Done) cache_->store(environment_ + entry->first, done.result);
    } catch (const std::exception&) {
      done.state = Job::State::Failed;
    }
    lock.lock();
    entry->second = std::move(done);
    changed_.notify_all();
  }
}

Compiler::Job Compiler::compile(const std::string& source) {
  nvrtcProgram program = nullptr;
  nvrtcResult status = nvrtcCreateProgram(&program, source.c_str(), "fused.cu", int(kHeaders.size()), kHeaders.data(),
                                          kHeaderNames.data());
  if (status != NVRTC_SUCCESS) return {Job::State::Failed, nvrtcGetErrorString(status)};
  const auto destroy = [](nvrtcProgram* handle) { nvrtcDestroyProgram(handle); };
  const std::unique_ptr<nvrtcProgram, decltype(destroy)> owner(&program, destroy);
  allowCancelling(
      program, [](void* stopping, void* /*reserved*/) { return *static_cast<std::atomic<bool>*>(stopping) ? 1 : 0; },
      &stopping_);
  const std::string architecture = "--gpu-architecture=" + code_;
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(architecture.c_str());
  status = nvrtcCompileProgram(program, int(options.size()), options.data());
  const bool compiled = status == NVRTC_SUCCESS;
  const bool isPtx = code_.starts_with("compute");
  size_t size = 0;
  (compiled ? (isPtx ? nvrtcGetPTXSize : nvrtcGetCUBINSize) : nvrtcGetProgramLogSize)(program, &size);
  std::string result(size, '\0');
  const auto getResult = compiled ? (isPtx ? nvrtcGetPTX : nvrtcGetCUBIN) : nvrtcGetProgramLog;
  if (getResult(program, result.data()) == NVRTC_SUCCESS && compiled) return {Job::State::Done, result};
  return {Job::State::Failed, fmt::format("{}: {}", nvrtcGetErrorString(status), result.c_str())};
}

}  // namespace degree::core::cuda
