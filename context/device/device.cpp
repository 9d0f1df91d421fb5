#include "context/device/device.h"

#include <fmt/core.h>

#include "context/device/code_cache.h"
#include "context/memory/swap.h"
#include "context/statistics/profiler.h"
#include "context/text/wording.h"
#include "kernels/cpu/threads.h"
#include "kernels/portable/dense.h"

namespace degree::core {
namespace {

std::unique_ptr<Backend> chooseBackend(BackendServices& services, NumberType cellType, const Options& options,
                                       const DeviceTuning& tuning, const Log& log) {
  constexpr size_t kLeastGpuMemory = 1000000;
  if (options.gpuMemory > 0 && options.gpuMemory < kLeastGpuMemory)
    throw DeviceError(
        fmt::format("the GPU's memory cannot be capped below 1 MB, as at {}", formatBytes(double(options.gpuMemory))));
  if (options.device != DeviceKind::Cpu) {
    try {
      return makeCudaBackend(services, cellType, options.gpu, options.stream, tuning.lesserCard);
    } catch (const DeviceError& error) {
      if (options.device == DeviceKind::Gpu) throw DeviceError("no usable GPU: " + error.cause());
      log.notice("running on the CPU: " + error.cause());
    }
  }
  return makeCpuBackend(services, cellType, options.threads);
}

size_t memoryLimitOf(const Backend& backend, bool discrete, const Options& options, const DeviceTuning& tuning) {
  const size_t all = tuning.memoryLimit > 0 ? tuning.memoryLimit : backend.memoryBytes();
  return discrete && options.gpuMemory > 0 ? std::min(all, options.gpuMemory) : all;
}

int countWorkers(const Backend& backend, const Options& options, const DeviceTuning& tuning) {
  if (tuning.eagerFusion) return tuning.eagerWorkers;
  // Statistics follow one stream, and a cap is that of one pool.
  if (options.deterministic || options.statistics || options.gpuMemory > 0) return 0;
  // More would only queue up in the driver.
  constexpr int kMostOnGpu = 8;
  const int threads = options.threads > 0 ? options.threads : threadLimit();
  return backend.sharesHostMemory() ? threads : std::min(threads, kMostOnGpu);
}

Options optionsOfWorkers(const Backend& backend, const Options& options) {
  return {.device = backend.sharesHostMemory() ? DeviceKind::Cpu : DeviceKind::Gpu,
          .gpu = options.gpu,
          .precision = options.precision,
          .threads = 1,
          .fusion = options.fusion,
          .tf32 = options.tf32};
}

}  // namespace

Device::Device(const Options& options, const DeviceTuning& tuning)
    : log_(options.log),
      cellType_(options.precision == Precision::Double ? NumberType::Float64 : NumberType::Float32),
      threads_(options.threads),
      deterministic_(options.deterministic),
      wideIndexes_(tuning.wideIndexes),
      fusion_(options.fusion),
      eagerFusion_(tuning.eagerFusion || options.deterministic),
      backend_(chooseBackend(*this, cellType_, options, tuning, log_)),
      discrete_(tuning.discrete || !backend_->sharesHostMemory()),
      memory_(*backend_,
              tuning.wrapAllocator ? tuning.wrapAllocator(backend_->makeAllocator()) : backend_->makeAllocator(),
              memoryLimitOf(*backend_, discrete_, options, tuning), discrete_, tuning.pooling),
      errorWord_(*backend_->faultWord()),
      pooling_(tuning.pooling),
      workerCount_(countWorkers(*backend_, options, tuning)),
      workerOptions_(optionsOfWorkers(*backend_, options)),
      workerTuning_(tuning),
      beforeStep_(tuning.beforeStep) {
  if (discrete_ && options.gpuMemory > 0) memoryCap = memory_.limit();
  allowsTf32 = options.tf32 && cellType_ == NumberType::Float32;
  // Timing decides between routes, and they round differently.
  if (fusion_ != Fusion::Off && !deterministic_) routes = Routes::Fastest;
  if (tuning.prefersLibraries) routes = Routes::Library;
  if (discrete_) {
    const Use use(*this);
    staging_ = Device::allocate(std::clamp<size_t>(memory_.limit() / 32, 64, size_t{8} << 20));
  }
  if (tuning.wrapFuser) wrappedFuser_ = tuning.wrapFuser(backend_->fuser());
  if (options.statistics) profiler_ = std::make_unique<Profiler>(*backend_);
  timing = options.statistics;
  watched_ = timing || backend_->isProfiled();
  log_.debug("running on " + backend_->name());
}

Device::~Device() = default;

void Device::join(std::shared_ptr<Peers> peers) {
  peers_ = std::move(peers);
  activePeers_ = peers_.get();
  alike_ = true;
  eagerFusion_ = true;
  if (routes == Routes::Fastest) routes = Routes::Own;
}

Swap& Device::swap() {
  if (!swap_) swap_ = std::make_unique<Swap>(*this, pooling_);
  return *swap_;
}

Device& Device::cpu() {
  if (!cpu_) {
    Options options{DeviceKind::Cpu, 0, cellType_ == NumberType::Float64 ? Precision::Double : Precision::Single,
                    threads_};
    options.deterministic = deterministic_ || peers_;
    cpu_ = std::make_unique<Device>(options, DeviceTuning{.pooling = false});
  }
  return *cpu_;
}

Device& Device::worker(int index) {
  while (std::ssize(workers_) <= index) {
    DeviceTuning tuning = workerTuning_;
    tuning.memoryLimit = memory_.limit() / workerCount_;
    tuning.eagerWorkers = 0;
    workers_.push_back(std::make_unique<Device>(workerOptions_, tuning));
    workers_.back()->codeCache_ = codeCache();
    memory_.addWorker(workers_.back()->memory_);
  }
  return *workers_[index];
}

Buffer Device::allocate(size_t bytes) {
  if (!timing) return memory_.allocate(bytes);
  const auto started = std::chrono::steady_clock::now();
  Buffer buffer = memory_.allocate(bytes);
  profiler_->addHostStep("allocate", std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
  return buffer;
}

Buffer Device::allocate(Index count, NumberType type) {
  if (count >= Index{1} << 60) {
    throw OutOfMemory(fmt::format("out of memory: this needs {}", formatBytes(double(count) * double(sizeOf(type)))));
  }
  return allocate(count * sizeOf(type));
}

void Device::convert(void* to, NumberType toType, const void* from, NumberType fromType, Index count) {
  if (toType != fromType) return forEach(ConvertNumbers{from, fromType, to, toType}, count);
  if (count > 0) backend_->copy(to, from, count * sizeOf(toType));
}

void Device::upload(void* to, NumberType toType, const void* host, NumberType hostType, Index count) {
  if (!discrete_ || count == 0) return convert(to, toType, host, hostType, count);
  refuseWhileRecording();
  noteTransfer(&Cost::bytesToDevice, count * sizeOf(hostType));
  if (toType == hostType) return backend_->upload(to, host, count * sizeOf(hostType));
  const Index chunk = Index(staging_.bytes() / sizeOf(hostType));
  for (Index done = 0; done < count; done += chunk) {
    const Index length = std::min(chunk, count - done);
    backend_->upload(staging_.data(), static_cast<const char*>(host) + done * sizeOf(hostType),
                     length * sizeOf(hostType));
    convert(static_cast<char*>(to) + done * sizeOf(toType), toType, staging_.data(), hostType, length);
  }
}

void Device::download(void* host, NumberType hostType, const void* from, NumberType fromType, Index count) {
  if (!discrete_ || count == 0) {
    convert(host, hostType, from, fromType, count);
    return settleFaults();
  }
  refuseWhileRecording();
  noteWait();
  noteTransfer(&Cost::bytesToHost, count * sizeOf(hostType));
  if (hostType == fromType) {
    backend_->download(host, from, count * sizeOf(hostType));
    return errorWord_.check();
  }
  const Index chunk = Index(staging_.bytes() / sizeOf(hostType));
  for (Index done = 0; done < count; done += chunk) {
    const Index length = std::min(chunk, count - done);
    convert(staging_.data(), hostType, static_cast<const char*>(from) + done * sizeOf(fromType), fromType, length);
    backend_->download(static_cast<char*>(host) + done * sizeOf(hostType), staging_.data(), length * sizeOf(hostType));
  }
  errorWord_.check();
}

double Device::fetch(const double* number) {
  double value = 0;
  download(&value, NumberType::Float64, number, NumberType::Float64, 1);
  return value;
}

Index Device::fetch(const Index* number) {
  Index value = 0;
  download(&value, NumberType::Int64, number, NumberType::Int64, 1);
  return value;
}

Index Device::scanCounts(Index* counts, Index count) {
  // The double 0 has the bits of the integer 0.
  backend_->cellwise(CellOp::Copy, {{}, {counts + count, 1, 1}}, NumberType::Float64);
  backend_->exclusiveScan(counts, count + 1);
  return fetch(counts + count);
}

void Device::refuseWhileRecording() const {
  if (memory_.isRecording()) throw DeviceError("one of its steps needs the host");
}

void Device::wait() {
  refuseWhileRecording();
  if (discrete_) noteWait();
  backend_->wait();
  errorWord_.check();
}

const Location& Device::site() const {
  static const Location kNowhere;
  return site_ != nullptr ? *site_ : kNowhere;
}

void Device::beginWatching(std::string_view opcode) {
  if (watching_) endWatching();  // The instruction is the first of a called function.
  if (timing) profiler_->beginInstruction(opcode, *site_);
  if (backend_->isProfiled()) backend_->pushRange(fmt::format("{} {}:{}", opcode, site_->file, site_->line).c_str());
  watching_ = true;
}

void Device::endWatching() noexcept {
  if (timing) profiler_->endInstruction();
  if (backend_->isProfiled()) backend_->popRange();
  watching_ = false;
}

Statistics Device::statistics() {
  Statistics statistics = timing ? profiler_->collect() : Statistics{};
  statistics.device = backend_->name();
  memory_.report(statistics);
  return statistics;
}

void Device::noteTransfer(int64_t Cost::*counter, size_t bytes) {
  if (timing) profiler_->add(counter, int64_t(bytes));
}

void Device::beginStep(const char* label) {
  if (beforeStep_) beforeStep_(label);
  profiler_->beginStep(label);
}

void Device::endStep() noexcept { profiler_->endStep(); }

std::shared_ptr<const fused::CodeCache> Device::codeCache() {
  if (!codeCache_) codeCache_ = std::make_shared<DiskCodeCache>();
  return codeCache_;
}

void Device::notice(const std::string& text) {
  constexpr size_t kMostRemembered = 1000;
  if (notices_.size() == kMostRemembered) notices_.clear();
  if (notices_.insert(text).second) log_.notice(text);
}

void Device::noteWait() {
  if (memory_.isRecording()) throw DeviceError("a step of the loop needs the host");
  if (timing) profiler_->add(&Cost::waits, 1);
}

}  // namespace degree::core
