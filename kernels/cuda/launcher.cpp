#include "kernels/cuda/launcher.h"

#include <fmt/core.h>

#include <mutex>

#include "kernels/narrow.h"

extern "C" const char degreeModule_cellwise[], degreeModule_reduce[], degreeModule_dense[], degreeModule_portable[],
    degreeModule_gram[], degreeModule_products[], degreeModule_small_factors[], degreeModule_loops[],
    degreeModule_systems[], degreeModule_select[], degreeModule_bins[];

namespace degree::core::cuda {
namespace {

/// Through the driver, since CUDA's runtime loads modules only from 12.8 on.
class LoadedModule final : public KernelModule {
 public:
  LoadedModule(const void* image, cudaStream_t stream) : stream_(stream) {
    DEGREE_CUDA_CHECK(cuLibraryLoadData(&library_, image, nullptr, nullptr, 0, nullptr, nullptr, 0));
  }
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;
  ~LoadedModule() override {
    // Not the whole device: that would break a capture in another thread.
    cudaStreamSynchronize(stream_);
    cuLibraryUnload(library_);
  }

  const Kernel& kernel(const std::string& name) override {
    if (const auto found = kernels_.find(name); found != kernels_.end()) return found->second;
    CUkernel kernel = nullptr;
    check(cuLibraryGetKernel(&kernel, library_, name.c_str()), "finding the kernel " + name, __FILE_NAME__, __LINE__);
    CUfunction function = nullptr;
    check(cuKernelGetFunction(&function, kernel), "loading the kernel " + name, __FILE_NAME__, __LINE__);
    return kernels_[name] = {function, name};
  }

 private:
  cudaStream_t stream_;
  CUlibrary library_ = nullptr;
  std::map<std::string, Kernel> kernels_;
};

CUfunction functionOf(const Kernel& kernel) { return static_cast<CUfunction>(kernel.handle); }

void allowSharedMemory(const Kernel& kernel, size_t bytes) {
  // A block may have 48 kB without asking, less what the kernel declares itself.
  if (bytes <= size_t{32} << 10) return;
  DEGREE_CUDA_CHECK(
      cuFuncSetAttribute(functionOf(kernel), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, narrow(Index(bytes))));
}

/// What NVIDIA advises for cuBLAS on Hopper, unless that is much of the user's cap.
size_t workspaceBytes(const BackendServices& services) {
  constexpr size_t kAdvised = size_t{32} << 20;
  return services.memoryCap > 0 ? std::clamp<size_t>(services.memoryCap / 32, size_t{16} << 10, kAdvised) : kAdvised;
}

/// Destroying a library's handle waits for the whole device, which breaks any capture in the process.
std::shared_mutex& captures() {
  static std::shared_mutex mutex;
  return mutex;
}

}  // namespace

Launcher::~Launcher() {
  const std::lock_guard noCaptures(captures());
  if (solver_ != nullptr) cusolverDnDestroy(solver_);
  if (sparse_ != nullptr) cusparseDestroy(sparse_);
  if (blas_ != nullptr) cublasDestroy(blas_);
}

std::unique_ptr<KernelModule> Launcher::load(const void* image) {
  return std::make_unique<LoadedModule>(image, stream_);
}

void Launcher::launch(const Kernel& kernel, const ExecutionConfig& config, void** arguments) {
  const Step step(services, kernel.name.c_str());
  allowSharedMemory(kernel, config.sharedBytes);
  const auto launchBy = [&](auto routine, auto... extra) {
    return routine(functionOf(kernel), config.grid[0], config.grid[1], config.grid[2], config.block[0], config.block[1],
                   config.block[2], unsigned(narrow(Index(config.sharedBytes))), stream(), arguments, extra...);
  };
  const CUresult status = config.cooperative ? launchBy(cuLaunchCooperativeKernel) : launchBy(cuLaunchKernel, nullptr);
  if (status != CUDA_SUCCESS) check(status, "launching " + kernel.name, __FILE_NAME__, __LINE__);
}

Index Launcher::residentBlocks(const Kernel& kernel, int threads, size_t sharedBytes) const {
  allowSharedMemory(kernel, sharedBytes);
  int blocks = 0;
  DEGREE_CUDA_CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, functionOf(kernel), threads, sharedBytes));
  return Index{blocks} * target.multiprocessors;
}

void Launcher::prepareForCapture() {
  if (!captureStream_) {
    cudaStream_t created = nullptr;
    DEGREE_CUDA_CHECK(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
    captureStream_.reset(created);
  }
  blasWorkspace_ = services.allocate(workspaceBytes(services));
  capturing_ = true;
  captureLock_ = std::shared_lock(captures());
  wasTiming_ = std::exchange(services.timing, false);
  blas();
}

void Launcher::endCapturing() noexcept {
  if (std::exchange(capturing_, false)) services.timing = wasTiming_;
  captureLock_ = {};
  blasWorkspace_ = {};
}

const Kernel& Launcher::builtin(Module module, const char* family, const char* variant, NumberType type) {
  const Kernel*& kernel = builtins_[{family, variant, type}];
  if (kernel == nullptr) {
    const std::array images = {degreeModule_cellwise,      degreeModule_reduce, degreeModule_dense,
                               degreeModule_portable,      degreeModule_gram,   degreeModule_products,
                               degreeModule_small_factors, degreeModule_loops,  degreeModule_systems,
                               degreeModule_select,        degreeModule_bins};
    std::unique_ptr<KernelModule>& loaded = modules_[module];
    if (!loaded) loaded = load(images[size_t(module)]);
    kernel = &loaded->kernel(fmt::format("{}{}{}", family, variant, type == NumberType::Float64 ? "F64" : "F32"));
  }
  return *kernel;
}

ExecutionConfig Launcher::configure(Index blocks, int threads, size_t sharedBytes) {
  return {{unsigned(narrow(blocks)), 1, 1}, {unsigned(threads), 1, 1}, sharedBytes};
}

cublasHandle_t Launcher::blas() {
  if (blas_ == nullptr) {
    DEGREE_CUDA_CHECK(cublasCreate(&blas_));
    if (services.allowsTf32) DEGREE_CUDA_CHECK(cublasSetMathMode(blas_, CUBLAS_TF32_TENSOR_OP_MATH));
  }
  if (services.memoryCap > 0 && !capturing_ && cappedWorkspace_.data() == nullptr)
    cappedWorkspace_ = services.allocate(workspaceBytes(services));
  // Setting the stream also gives cuBLAS its own workspace back.
  if (std::exchange(blasStream_, stream()) != stream()) DEGREE_CUDA_CHECK(cublasSetStream(blas_, stream()));
  const Buffer& workspace = capturing_ ? blasWorkspace_ : cappedWorkspace_;
  if (workspace.data() != nullptr) DEGREE_CUDA_CHECK(cublasSetWorkspace(blas_, workspace.data(), workspace.bytes()));
  return blas_;
}

cusparseHandle_t Launcher::sparse() {
  if (sparse_ == nullptr) DEGREE_CUDA_CHECK(cusparseCreate(&sparse_));
  if (std::exchange(sparseStream_, stream()) != stream()) DEGREE_CUDA_CHECK(cusparseSetStream(sparse_, stream()));
  return sparse_;
}

cusolverDnHandle_t Launcher::solver() {
  if (solver_ == nullptr) DEGREE_CUDA_CHECK(cusolverDnCreate(&solver_));
  if (std::exchange(solverStream_, stream()) != stream()) DEGREE_CUDA_CHECK(cusolverDnSetStream(solver_, stream()));
  return solver_;
}

}  // namespace degree::core::cuda
