#pragma once

#include <array>
#include <bit>
#include <map>
#include <shared_mutex>
#include <tuple>

#include "kernels/backend.h"
#include "kernels/cuda/check.h"
#include "kernels/cuda/target.h"
#include "kernels/kernel_loader.h"

namespace degree::core::cuda {

/// The modules that are embedded in the library.
enum class Module { Cellwise, Reduce, Dense, Portable, Gram, Products, SmallFactors, Loops, Systems, Select, Bins };

/// The least power of two that is at least `count`, between 1 and `most`.
inline int powerOfTwoFor(Index count, int most) {
  return int(std::bit_ceil(uint64_t(std::clamp<Index>(count, 1, most))));
}

/// Queues all of a back end's work: it loads modules, launches kernels, and holds the libraries' handles. Each is
/// made on first use, since start-up is most of a small run.
class Launcher final : public KernelLoader {
 public:
  Launcher(BackendServices& services, const Target& target, cudaStream_t stream)
      : services(services), target(target), stream_(stream) {}
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher() override;

  std::unique_ptr<KernelModule> load(const void* image) override;
  void launch(const Kernel& kernel, const ExecutionConfig& config, void** arguments) override;

  /// The kernel `family` + `variant` + `F64` or `F32`. Both strings must be static.
  const Kernel& builtin(Module module, const char* family, const char* variant, NumberType type);

  /// The arguments must have exactly the types of the kernel's parameters.
  template <class... Arguments>
  void launch(const Kernel& kernel, Index blocks, int threads, size_t sharedBytes, Arguments... arguments) {
    std::array<void*, sizeof...(Arguments)> pointers = {&arguments...};
    launch(kernel, configure(blocks, threads, sharedBytes), pointers.data());
  }
  static ExecutionConfig configure(Index blocks, int threads, size_t sharedBytes);

  /// How many blocks of the kernel the GPU runs at once.
  Index residentBlocks(const Kernel& kernel, int threads, size_t sharedBytes) const;

  cudaStream_t stream() const { return capturing_ ? captureStream_.get() : stream_; }
  bool isCapturing() const { return capturing_; }
  /// Until endCapturing, work goes to a stream that can be captured, which a host's may not be, and is not timed.
  void prepareForCapture();
  void endCapturing() noexcept;

  /// Each queues on stream().
  cublasHandle_t blas();
  cusparseHandle_t sparse();
  cusolverDnHandle_t solver();
  bool hasStartedBlas() const { return blas_ != nullptr; }

  BackendServices& services;
  const Target target;
  /// Counts the calls into the runtime, such as the runs of plans.
  int64_t uses = 0;

 private:
  cudaStream_t stream_;
  std::unique_ptr<CUstream_st, Destroyer<cudaStreamDestroy>> captureStream_;
  bool capturing_ = false;
  std::shared_lock<std::shared_mutex> captureLock_;
  bool wasTiming_ = false;
  cudaStream_t blasStream_ = nullptr;
  cudaStream_t sparseStream_ = nullptr;
  cudaStream_t solverStream_ = nullptr;
  /// cuBLAS would otherwise allocate inside a graph, which the body of a WHILE node cannot.
  Buffer blasWorkspace_;
  /// Under a cap, cuBLAS works in memory that counts towards it.
  Buffer cappedWorkspace_;

  std::map<Module, std::unique_ptr<KernelModule>> modules_;
  std::map<std::tuple<const char*, const char*, NumberType>, const Kernel*> builtins_;
  cublasHandle_t blas_ = nullptr;
  cusparseHandle_t sparse_ = nullptr;
  cusolverDnHandle_t solver_ = nullptr;
};

}  // namespace degree::core::cuda
