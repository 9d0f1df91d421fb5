#include "kernels/cpu/kernels.h"
#include "kernels/cuda/kernels.h"
#include "kernels/dependent_system.h"
#include "kernels/factor_library.h"
#include "kernels/narrow.h"
#include "kernels/precision.h"

// A matrix that fits in a block's shared memory takes our own kernels, which are faster and start no library.
//
// cuSOLVER has two interfaces. The one with 32-bit sizes needs no memory on the host, so graphs can hold its calls, but
// its indexes overflow in a matrix of more than 2^31 cells. Such matrices take the 64-bit one.

namespace degree::core::cuda {
namespace {

template <class T>
class CusolverFactors final : public FactorLibrary {
 public:
  explicit CusolverFactors(Launcher& launcher) : launcher_(launcher), services_(launcher.services) {}

  void cholesky(void* a, Index n, int* status) override {
    if (isSmall(n)) return runSmall("cholesky", 1, n, bytesOfSquare(n), a, int(n), status);
    const Step step(services_, "potrf");
    if (n * n > kMaxInt)
      return callWide(cusolverDnXpotrf_bufferSize, cusolverDnXpotrf, status, kLower, n, kType, a, n, kType);
    int wanted = 0;
    DEGREE_CUDA_CHECK(pick<T>(cusolverDnDpotrf_bufferSize, cusolverDnSpotrf_bufferSize)(
        launcher_.solver(), kLower, int(n), cells(a), int(n), &wanted));
    const Buffer work = allocateCells(wanted);
    DEGREE_CUDA_CHECK(pick<T>(cusolverDnDpotrf, cusolverDnSpotrf)(launcher_.solver(), kLower, int(n), cells(a), int(n),
                                                                  work.as<T>(), wanted, status));
  }

  void factorLu(void* a, Index n, int* swaps) override {
    if (isSmall(n)) return runSmall("factorLu", 1, n, bytesOfSquare(n), a, int(n), swaps);
    const Step step(services_, "getrf");
    const Buffer status = services_.allocate(sizeof(int));
    if (n * n > kMaxInt) return factorLuWide(a, n, swaps, status.as<int>());
    int wanted = 0;
    DEGREE_CUDA_CHECK(pick<T>(cusolverDnDgetrf_bufferSize, cusolverDnSgetrf_bufferSize)(
        launcher_.solver(), int(n), int(n), cells(a), int(n), &wanted));
    const Buffer work = allocateCells(wanted);
    DEGREE_CUDA_CHECK(pick<T>(cusolverDnDgetrf, cusolverDnSgetrf)(launcher_.solver(), int(n), int(n), cells(a), int(n),
                                                                  work.as<T>(), swaps, status.as<int>()));
  }

  void factorQr(void* a, Index rows, Index cols, void* tau) override {
    const Step step(services_, "geqrf");
    const Buffer status = services_.allocate(sizeof(int));
    if (rows * cols > kMaxInt) {
      return callWide(cusolverDnXgeqrf_bufferSize, cusolverDnXgeqrf, status.as<int>(), rows, cols, kType, a, rows,
                      kType, tau, kType);
    }
    int wanted = 0;
    DEGREE_CUDA_CHECK(pick<T>(cusolverDnDgeqrf_bufferSize, cusolverDnSgeqrf_bufferSize)(
        launcher_.solver(), int(rows), int(cols), cells(a), int(rows), &wanted));
    const Buffer work = allocateCells(wanted);
    DEGREE_CUDA_CHECK(pick<T>(cusolverDnDgeqrf, cusolverDnSgeqrf)(launcher_.solver(), int(rows), int(cols), cells(a),
                                                                  int(rows), cells(tau), work.as<T>(), wanted,
                                                                  status.as<int>()));
  }

  /// ormqr has no 64-bit form, so it gets panels of columns that it can index, with room for its workspace to be
  /// larger.
  void multiplyByQTransposed(const void* qr, Index rows, Index cols, const void* tau, void* b, Index count) override {
    const Step step(services_, "ormqr");
    const Index panel = std::max<Index>(kMaxInt / 2 / narrow(rows), 1);
    for (Index first = 0; first < cols; first += panel) {
      for (Index side = 0; side < count; side += panel) {
        reflect(static_cast<const T*>(qr) + first * rows + first, int(rows - first), int(std::min(panel, cols - first)),
                int(rows), static_cast<const T*>(tau) + first, cells(b) + side * rows + first,
                int(std::min(panel, count - side)));
      }
    }
  }

  void solveTriangular(const TriangularFactor& factor, bool transposed, void* b, Index count) override {
    // Each block loads the factor for itself.
    if (const Index n = factor.n, blocks = ceilDiv(count, threadsFor(n) / 32);
        isSmall(n) && blocks <= launcher_.target.multiprocessors)
      return runSmall("solveTriangular", blocks, n, bytesOfSquare(n), factor, transposed, b, count);
    const Step step(services_, "trsm");
    const cublasFillMode_t part = factor.part == Triangle::Upper ? CUBLAS_FILL_MODE_UPPER : kLower;
    const cublasDiagType_t diagonal = factor.part == Triangle::UnitLower ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    const cublasOperation_t operation = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    const T* a = static_cast<const T*>(factor.cells);
    if (count == 1) {
      return DEGREE_CUDA_CHECK(pick<T>(cublasDtrsv_64, cublasStrsv_64)(launcher_.blas(), part, operation, diagonal,
                                                                       factor.n, a, factor.pitch, cells(b), 1));
    }
    const T one = 1;
    DEGREE_CUDA_CHECK(pick<T>(cublasDtrsm_64, cublasStrsm_64)(launcher_.blas(), CUBLAS_SIDE_LEFT, part, operation,
                                                              diagonal, factor.n, count, &one, a, factor.pitch,
                                                              cells(b), factor.n));
  }

  void solveIfDependent(const DependentSystem& system) override {
    launcher_.launch(launcher_.builtin(Module::Systems, "solveIfDependent", "", launcher_.target.cellType), 1,
                     kStageThreads, 0, system);
  }

  void eigenSymmetric(void* a, Index n, void* values, int* status) override {
    // The matrix, the vectors, and the rotations of one round. Jacobi's method does several times the library's work.
    const Index even = n + n % 2;
    if (const size_t bytes = sizeof(double) * even * (2 * even + 4); n <= 64 && bytes <= launcher_.target.sharedBytes)
      return runSmall("eigenSymmetric", 1, n, bytes, a, int(n), values, status);
    const Step step(services_, "syevd");
    callWide(cusolverDnXsyevd_bufferSize, cusolverDnXsyevd, status, CUSOLVER_EIG_MODE_VECTOR, kLower, n, kType, a, n,
             kType, values, kType);
  }

  void eigenGeneral(void* a, Index n, void* values, void* vectors, int* status) override {
    if (!hasGeneralEigenvalues()) return eigenGeneralOnHost(a, n, values, vectors, status);
    const Step step(services_, "geev");
    // With a real type for the values, it lays them out as LAPACK does.
    callWide(cusolverDnXgeev_bufferSize, cusolverDnXgeev, status, CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_VECTOR,
             n, kType, a, n, kType, values, kType, nullptr, n, kType, vectors, n, kType);
  }

  void singularValues(void* a, Index rows, Index cols, void* values, void* u, void* vt, int* status) override {
    const Step step(services_, "gesvd");
    callWide(cusolverDnXgesvd_bufferSize, cusolverDnXgesvd, status, 'S', 'S', rows, cols, kType, a, rows, kType, values,
             kType, u, rows, kType, vt, cols, kType);
  }

 private:
  static constexpr cudaDataType kType = pick<T>(CUDA_R_64F, CUDA_R_32F);
  static constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

  static T* cells(void* data) { return static_cast<T*>(data); }

  static size_t bytesOfSquare(Index n) { return n * factorPitch(int(n)) * sizeof(T); }
  bool isSmall(Index n) const { return n <= kLargestSmallFactor && bytesOfSquare(n) <= launcher_.target.sharedBytes; }
  static int threadsFor(Index n) { return 32 * powerOfTwoFor(n / 2, kFactorThreads / 32); }

  template <class... Arguments>
  void runSmall(const char* name, Index blocks, Index n, size_t sharedBytes, Arguments... arguments) {
    launcher_.launch(launcher_.builtin(Module::SmallFactors, name, "", launcher_.target.cellType), blocks,
                     threadsFor(n), sharedBytes, arguments...);
  }

  Buffer allocateCells(int count) { return services_.allocate(size_t(count) * sizeof(T)); }

  void wait() {
    services_.noteWait();
    DEGREE_CUDA_CHECK(cudaStreamSynchronize(launcher_.stream()));
  }

  /// Calls a routine of the 64-bit interface with the workspaces that it asks for.
  template <class Measure, class Routine, class... Arguments>
  void callWide(Measure cusolverBufferSize, Routine cusolverRoutine, int* status, Arguments... arguments) {
    cusolverDnParams_t made = nullptr;
    DEGREE_CUDA_CHECK(cusolverDnCreateParams(&made));
    const std::unique_ptr<cusolverDnParams, Destroyer<cusolverDnDestroyParams>> parameters(made);
    size_t deviceBytes = 0;
    size_t hostBytes = 0;
    DEGREE_CUDA_CHECK(cusolverBufferSize(launcher_.solver(), made, arguments..., &deviceBytes, &hostBytes));
    const Buffer work = services_.allocate(deviceBytes);
    std::vector<std::byte> hostWork(hostBytes);
    DEGREE_CUDA_CHECK(cusolverRoutine(launcher_.solver(), made, arguments..., work.data(), deviceBytes, hostWork.data(),
                                      hostBytes, status));
    // Queued copies may still read the host's workspace.
    if (hostBytes > 0) wait();
  }

  void factorLuWide(void* a, Index n, int* swaps, int* status) {
    const Buffer wide = services_.allocate(n * sizeof(int64_t));
    const auto getrf = [&](auto handle, auto parameters, auto... workspaces) {
      return cusolverDnXgetrf(handle, parameters, n, n, kType, a, n, wide.as<int64_t>(), kType, workspaces...);
    };
    const auto measure = [&](auto handle, auto parameters, auto... sizes) {
      return cusolverDnXgetrf_bufferSize(handle, parameters, n, n, kType, a, n, kType, sizes...);
    };
    callWide(measure, getrf, status);
    // Copies the low half of each.
    DEGREE_CUDA_CHECK(cudaMemcpy2DAsync(swaps, sizeof(int), wide.data(), sizeof(int64_t), sizeof(int), n,
                                        cudaMemcpyDeviceToDevice, launcher_.stream()));
  }

  void reflect(const T* reflectors, int rows, int cols, int pitch, const T* tau, T* b, int count) {
    int wanted = 0;
    DEGREE_CUDA_CHECK(pick<T>(cusolverDnDormqr_bufferSize, cusolverDnSormqr_bufferSize)(
        launcher_.solver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_T, rows, count, cols, reflectors, pitch, tau, b, pitch,
        &wanted));
    const Buffer work = allocateCells(wanted);
    const Buffer status = services_.allocate(sizeof(int));
    DEGREE_CUDA_CHECK(pick<T>(cusolverDnDormqr, cusolverDnSormqr)(launcher_.solver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_T,
                                                                  rows, count, cols, reflectors, pitch, tau, b, pitch,
                                                                  work.as<T>(), wanted, status.as<int>()));
  }

  void eigenGeneralOnHost(void* a, Index n, void* values, void* vectors, int* status) {
    const auto copy = [&](void* to, const void* from, size_t bytes) {
      DEGREE_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, launcher_.stream()));
      wait();
    };
    std::vector<T> hostA(n * n);
    std::vector<T> hostValues(2 * n);
    std::vector<T> hostVectors(n * n);
    int hostStatus = 0;
    copy(hostA.data(), a, hostA.size() * sizeof(T));
    cpu::makeFactorLibrary(services_, launcher_.target.cellType)
        ->eigenGeneral(hostA.data(), n, hostValues.data(), hostVectors.data(), &hostStatus);
    copy(values, hostValues.data(), hostValues.size() * sizeof(T));
    copy(vectors, hostVectors.data(), hostVectors.size() * sizeof(T));
    copy(status, &hostStatus, sizeof(int));
  }

  Launcher& launcher_;
  BackendServices& services_;
};

}  // namespace

std::unique_ptr<FactorLibrary> makeFactorLibrary(Launcher& launcher) {
  if (launcher.target.cellType == NumberType::Float64) return std::make_unique<CusolverFactors<double>>(launcher);
  return std::make_unique<CusolverFactors<float>>(launcher);
}

}  // namespace degree::core::cuda
