#include <nvtx3/nvToolsExt.h>

#include <climits>
#include <cstdlib>
#include <cstring>

#include "kernels/cuda/allocators.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/convolver.h"
#include "kernels/cuda/cub_calls.h"
#include "kernels/cuda/devices.h"
#include "kernels/cuda/fused/workshop.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/nccl.h"
#include "kernels/factor_library.h"

namespace degree::core {
namespace {

/// Pinned memory that both sides address.
struct Mailbox {
  Fault fault;
  std::array<char, 4096> bytes;  ///< Small downloads land here, which is quicker than in pageable memory.
};

class CudaBackend final : public Backend {
 public:
  CudaBackend(BackendServices& services, NumberType cellType, int gpu, std::optional<void*> hostStream,
              const std::optional<CardLimits>& lesser)
      : services_(services), card_(cuda::usableGpu(gpu)), speeds_(cuda::speedsOf(gpu, cellType)), selector_(gpu) {
    void* context = selector_.select();
    void* mailbox = nullptr;
    DEGREE_CUDA_CHECK(cudaHostAlloc(&mailbox, sizeof(Mailbox), cudaHostAllocMapped));
    mailbox_.reset(new (mailbox) Mailbox{});
    stream_ = static_cast<cudaStream_t>(hostStream.value_or(nullptr));
    if (!hostStream) {
      // A blocking stream, so that it follows what the host has queued on the default one.
      DEGREE_CUDA_CHECK(cudaStreamCreate(&stream_));
      ownStream_.reset(stream_);
    }
    const CardLimits limits = lesser.value_or(CardLimits{SIZE_MAX, INT_MAX, true});
    // Generated kernels declare a little shared memory of their own.
    const cuda::Target target{
        card_.major * 10 + card_.minor, cellType, std::min(card_.sharedMemPerBlockOptin, limits.sharedBytes) - 8192,
        std::min(card_.multiProcessorCount, limits.multiprocessors), limits.fastDoubleTensorCores};
    launcher_ = std::make_unique<cuda::Launcher>(services, target, stream_);
    fuser_ = cuda::makeFuser(*launcher_);
    dense_ = cuda::makeDenseLibrary(*launcher_, speeds_);
    sparse_ = cuda::makeSparseLibrary(*launcher_, speeds_);
    factors_ = cuda::makeFactorLibrary(*launcher_);
    selector_.restore(context);
    if (const auto advice = cuda::precisionAdvice(card_.name, cuda::singleToDoubleRatio(gpu), cellType))
      services.notice(*advice);
  }

  ~CudaBackend() override {
    void* context = selector_.select();
    cudaStreamSynchronize(stream_);
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
    convolver_.reset();
    fuser_.reset();
    launcher_.reset();
    handover_.reset();
    asideStream_.reset();
    ownStream_.reset();
    mailbox_.reset();
    selector_.restore(context);
  }

  std::string name() const override { return card_.name; }
  bool sharesHostMemory() const override { return false; }
  size_t memoryBytes() const override { return card_.totalGlobalMem; }
  Speeds speeds() const override { return speeds_; }
  size_t freeBytes() const override { return cuda::freeBytes(); }
  std::shared_ptr<Allocator> makeAllocator() override { return cuda::makeDeviceAllocator(selector_); }
  std::shared_ptr<Allocator> makePinnedAllocator() override { return cuda::makePinnedAllocator(selector_); }
  bool isLostToFork() const override { return cuda::wasStartedBeforeFork(); }
  void enter() override {
    cuda::refuseAfterFork();
    hostContext_ = selector_.select();
    ++launcher_->uses;
  }
  void leave() noexcept override { selector_.restore(hostContext_); }

  void upload(void* device, const void* host, size_t bytes) override {
    const Step step(services_, "upload");
    DEGREE_CUDA_CHECK(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream_));
  }

  void download(void* host, const void* device, size_t bytes) override {
    void* landing = bytes <= mailbox_->bytes.size() ? mailbox_->bytes.data() : host;
    {
      const Step step(services_, "download");
      DEGREE_CUDA_CHECK(cudaMemcpyAsync(landing, device, bytes, cudaMemcpyDeviceToHost, stream_));
    }
    wait();
    if (landing != host) std::memcpy(host, landing, bytes);
  }

  void queueDownload(void* host, const void* device, size_t bytes) override {
    const Step step(services_, "download");
    DEGREE_CUDA_CHECK(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream_));
  }

  void uploadAside(void* device, const void* host, size_t bytes) override {
    const Step step(services_, "upload aside");
    if (!handover_) {
      cudaStream_t stream = nullptr;
      DEGREE_CUDA_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      asideStream_.reset(stream);
      cudaEvent_t event = nullptr;
      DEGREE_CUDA_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
      handover_.reset(event);
    }
    DEGREE_CUDA_CHECK(cudaEventRecord(handover_.get(), stream_));
    DEGREE_CUDA_CHECK(cudaStreamWaitEvent(asideStream_.get(), handover_.get()));
    worksAside_ = true;
    DEGREE_CUDA_CHECK(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, asideStream_.get()));
  }

  /// These calls fail only if the device has, which its next checked call reports.
  void joinAside() noexcept override {
    if (!std::exchange(worksAside_, false)) return;
    cudaEventRecord(handover_.get(), asideStream_.get());
    cudaStreamWaitEvent(stream_, handover_.get());
  }

  void copy(void* to, const void* from, size_t bytes) override {
    const Step step(services_, "copy");
    DEGREE_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, launcher_->stream()));
  }

  void wait() override { DEGREE_CUDA_CHECK(cudaStreamSynchronize(stream_)); }
  Fault* faultWord() override { return &mailbox_->fault; }

  uint64_t mark() override {
    if (freeEvents_.empty()) {
      cudaEvent_t event = nullptr;
      DEGREE_CUDA_CHECK(cudaEventCreate(&event));
      events_.push_back(event);
      freeEvents_.push_back(events_.size() - 1);
    }
    const uint64_t slot = freeEvents_.back();
    DEGREE_CUDA_CHECK(cudaEventRecord(events_[slot], stream_));
    freeEvents_.pop_back();
    return slot;
  }

  double secondsBetween(uint64_t begin, uint64_t end) override {
    float milliseconds = 0;
    DEGREE_CUDA_CHECK(cudaEventSynchronize(events_[end]));
    DEGREE_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, events_[begin], events_[end]));
    freeEvents_.insert(freeEvents_.end(), {begin, end});
    return milliseconds * 1e-3;
  }

  bool isProfiled() const override { return profiled_; }
  void pushRange(const char* name) override { nvtxRangePushA(name); }
  void popRange() noexcept override { nvtxRangePop(); }
  KernelLoader* kernelLoader() override { return launcher_.get(); }
  std::unique_ptr<Collectives> connect(const Rendezvous& rendezvous) override {
    return cuda::connectWithNccl(rendezvous, stream_);
  }

  void cellwise(CellOp op, const CellArgs& args, NumberType type) override {
    cuda::cellwise(*launcher_, op, args, type);
  }
  void reduce(Reduction reduction, Along along, const ReduceArgs& args) override {
    cuda::reduce(*launcher_, reduction, along, args);
  }
  void transpose(DenseView in, void* out) override { cuda::transpose(*launcher_, in, out); }
  void countDigits(const DigitCounts& pass) override { cuda::countDigits(*launcher_, pass); }
  bool holdsBinsOnChip(Index bins, bool areCounts) const override {
    return cuda::copiesOfBins(launcher_->target, bins, areCounts) > 0;
  }
  void addToBinsOnChip(const TableTerms& terms, double* sums) override { cuda::addToBins(*launcher_, terms, sums); }
  void addToBinsOnChip(const GroupTerms& terms, double* sums) override { cuda::addToBins(*launcher_, terms, sums); }
  void run(const PortableKernel& kernel, const void* args, Index count, Index cost, bool inTeams) override {
    cuda::runPortable(*launcher_, kernel, args, count, cost, inTeams);
  }

  void exclusiveScan(Index* data, Index count) override {
    const Step step(services_, "scan");
    size_t bytes = 0;
    DEGREE_CUDA_CHECK(cuda::cubExclusiveSum(nullptr, bytes, data, count, launcher_->stream()));
    const Buffer scratch = services_.allocate(bytes);
    DEGREE_CUDA_CHECK(cuda::cubExclusiveSum(scratch.data(), bytes, data, count, launcher_->stream()));
  }

  void sortByKey(uint64_t* keys, void* values, size_t valueBytes, Index count, int keyBits) override {
    if (count < 2 || keyBits == 0) return;
    const Step step(services_, "sort");
    const Buffer spareKeys = services_.allocate(count * sizeof(uint64_t));
    const Buffer spareValues = services_.allocate(count * valueBytes);
    size_t bytes = 0;
    int result = 0;
    const auto cubSortPairs = [&](void* scratch) {
      return cuda::cubSortPairs(scratch, bytes, {keys, spareKeys.as<uint64_t>()}, {values, spareValues.data()},
                                valueBytes, count, keyBits, launcher_->stream(), result);
    };
    DEGREE_CUDA_CHECK(cubSortPairs(nullptr));
    const Buffer scratch = services_.allocate(bytes);
    DEGREE_CUDA_CHECK(cubSortPairs(scratch.data()));
    if (result == 0) return;
    copy(keys, spareKeys.data(), count * sizeof(uint64_t));
    copy(values, spareValues.data(), count * valueBytes);
  }

  void convolve(const Convolution& convolution, const ConvolutionCells& cells,
                const std::function<void()>& ownRoute) override {
    if (!convolver_) convolver_.emplace(*this, *launcher_);
    convolver_->run(convolution, cells, ownRoute);
  }

  DenseLibrary& dense() override { return *dense_; }
  SparseLibrary& sparse() override { return *sparse_; }
  fused::Fuser& fuser() override { return *fuser_; }
  FactorLibrary& factors() override { return *factors_; }

 private:
  BackendServices& services_;
  cudaDeviceProp card_;
  Speeds speeds_;
  cuda::GpuSelector selector_;
  std::unique_ptr<Mailbox, cuda::Destroyer<cudaFreeHost>> mailbox_;
  std::unique_ptr<CUstream_st, cuda::Destroyer<cudaStreamDestroy>> ownStream_;
  cudaStream_t stream_ = nullptr;
  std::unique_ptr<CUstream_st, cuda::Destroyer<cudaStreamDestroy>> asideStream_;
  std::unique_ptr<CUevent_st, cuda::Destroyer<cudaEventDestroy>> handover_;
  bool worksAside_ = false;
  std::unique_ptr<cuda::Launcher> launcher_;
  std::unique_ptr<DenseLibrary> dense_;
  std::unique_ptr<SparseLibrary> sparse_;
  std::unique_ptr<fused::Fuser> fuser_;
  std::unique_ptr<FactorLibrary> factors_;
  std::optional<cuda::Convolver> convolver_;
  std::vector<cudaEvent_t> events_;
  std::vector<uint64_t> freeEvents_;
  void* hostContext_ = nullptr;
  /// Nsight's tools announce themselves to NVTX by this variable.
  bool profiled_ = std::getenv("NVTX_INJECTION64_PATH") != nullptr;
};

}  // namespace

std::unique_ptr<Backend> makeCudaBackend(BackendServices& services, NumberType cellType, int gpu,
                                         std::optional<void*> stream, const std::optional<CardLimits>& lesser) {
  return std::make_unique<CudaBackend>(services, cellType, gpu, stream, lesser);
}

}  // namespace degree::core
