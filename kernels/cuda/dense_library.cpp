#include "kernels/cuda/kernels.h"
#include "kernels/cuda/postponement.h"
#include "kernels/precision.h"

// cuBLAS is column-major, so to it a row-major matrix is its transpose.

namespace degree::core::cuda {
namespace {

cublasOperation_t operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

template <class T>
class CublasLibrary final : public DenseLibrary {
 public:
  CublasLibrary(Launcher& launcher, const Speeds& speeds)
      : launcher_(launcher), services_(launcher.services), speeds_(speeds), start_(launcher, speeds, kSecondsToStart) {}

  void multiply(Factor a, Factor b, DenseView out) override {
    if (out.cells() == 1) return dot(cells(a.stored), cells(b.stored), a.cols(), cells(out));
    if (out.cols == 1) return multiplyVector(a, cells(b.stored), cells(out));
    if (out.rows == 1) return multiplyVector({b.stored, !b.transposed}, cells(a.stored), cells(out));
    gemm(a, b, out, std::nullopt);
  }

  void addProduct(double alpha, Factor a, Factor b, DenseView out) override { gemm(a, b, out, alpha); }

  void multiplySelf(Factor a, DenseView out) override {
    if (!a.transposed && prefersTallSelf(launcher_.target, a.rows(), a.cols(), false))
      return multiplyTallSelf(launcher_, a.stored, nullptr, out);
    // syrk does half the work, but shares out only the result's tiles, which leaves the GPU idle if they are few.
    const Factor left{a.stored, !a.transposed};
    if (out.rows < 2048) return multiply(left, a, out);
    if (multiplyWithoutBlas(left, a, out, std::nullopt)) return;
    const Step step(services_, "syrk");
    DEGREE_CUDA_CHECK(pick<T>(cublasDsyrk_64, cublasSsyrk_64)(
        launcher_.blas(), CUBLAS_FILL_MODE_LOWER, operation(a.transposed), out.rows, a.rows(), &kOne, cells(a.stored),
        a.stored.cols, &kZero, cells(out), out.cols));
  }

  bool weighsRows(Index rows, Index cols) const override { return prefersTallSelf(launcher_.target, rows, cols, true); }
  void multiplySelfWeighted(DenseView a, const void* weights, DenseView out) override {
    multiplyTallSelf(launcher_, a, weights, out);
  }

  void multiplyChain(const ChainArgs& args) override {
    if (multiplyChainInOnePass(launcher_, args)) return;
    const Buffer inner = services_.allocate(args.x.rows * sizeof(T));
    multiplyVector({args.x}, static_cast<const T*>(args.v), inner.as<T>());
    for (const auto& [op, vector] :
         {std::pair{CellOp::Multiply, args.weights}, std::pair{CellOp::Subtract, args.targets}}) {
      if (vector == nullptr) continue;
      cellwise(launcher_, op,
               {{{Broadcast::Full, inner.data()}, {Broadcast::Full, vector}}, {inner.data(), args.x.rows, 1}},
               launcher_.target.cellType);
    }
    multiplyVector({args.x, true}, inner.as<T>(), static_cast<T*>(args.out));
  }

  void addScaled(double alpha, const void* x, DenseView y) override {
    cellwise(launcher_, CellOp::PlusMultiply,
             {{{Broadcast::Full, y.data}, {Broadcast::Constant, nullptr, alpha}, {Broadcast::Full, x}}, y},
             launcher_.target.cellType);
  }

  bool addTransposed(Factor a, double beta, Factor b, DenseView out) override {
    // Otherwise an operand is first transposed.
    if (postponesBlas(2 * sizeof(T) * double(out.cells()) / speeds_.bytesPerSecond)) return false;
    const Step step(services_, "geam");
    const auto scale = static_cast<T>(beta);
    DEGREE_CUDA_CHECK(pick<T>(cublasDgeam_64, cublasSgeam_64)(
        launcher_.blas(), operation(a.transposed), operation(b.transposed), out.cols, out.rows, &kOne, cells(a.stored),
        a.stored.cols, &scale, cells(b.stored), b.stored.cols, cells(out), out.cols));
    return true;
  }

 private:
  static constexpr double kSecondsToStart = 0.05;
  static constexpr T kZero = 0;
  static constexpr T kOne = 1;

  static T* cells(const DenseView& view) { return static_cast<T*>(view.data); }

  void dot(const T* x, const T* y, Index count, T* out) {
    ReduceArgs args{{const_cast<T*>(x), 1, count}, {y}};
    args.out = out;
    reduce(launcher_, Reduction::SumOfProducts, Along::Row, args);
  }

  bool postponesBlas(double seconds) { return !launcher_.hasStartedBlas() && start_.accepts(seconds); }

  double secondsLostOn(Factor a, Factor b) const {
    // The rate is that of the plain cores. cuBLAS reaches nearly twice that on the tensor cores.
    const double rate = speeds_.multiplicationsPerSecond;
    const double bytes = double(sizeof(T)) * double(a.stored.cells() + b.stored.cells() + a.rows() * b.cols());
    const double least =
        std::max(bytes / speeds_.bytesPerSecond, double(a.stored.cells()) * double(b.cols()) / rate / 2);
    return std::max(paddedMultiplications(a, b) / rate - least, least / 8);
  }

  bool multiplyWithoutBlas(Factor a, Factor b, DenseView out, std::optional<double> scaleToAdd) {
    // For a tiny product, our own kernel is the faster, since it needs the host for less time.
    const bool isTiny = a.cols() <= 32 && a.rows() <= 256 && b.cols() <= 256;
    if (!canMultiplyInTiles(launcher_.target) || !(isTiny || postponesBlas(secondsLostOn(a, b)))) return false;
    multiplyInTiles(launcher_, a, b, out, scaleToAdd);
    return true;
  }

  void gemm(Factor a, Factor b, DenseView out, std::optional<double> scaleToAdd) {
    if (multiplyWithoutBlas(a, b, out, scaleToAdd)) return;
    const auto alpha = T(scaleToAdd.value_or(1));
    const T beta = scaleToAdd ? 1 : 0;
    const Step step(services_, "gemm");
    DEGREE_CUDA_CHECK(pick<T>(cublasDgemm_64, cublasSgemm_64)(
        launcher_.blas(), operation(b.transposed), operation(a.transposed), out.cols, out.rows, a.cols(), &alpha,
        cells(b.stored), b.stored.cols, cells(a.stored), a.stored.cols, &beta, cells(out), out.cols));
  }

  void multiplyVector(Factor a, const T* x, T* y) {
    if (multiplyTallByVector(launcher_, a, x, y) ||
        multiplyWithoutBlas(a, {{const_cast<T*>(x), a.cols(), 1}}, {y, a.rows(), 1}, std::nullopt))
      return;
    const Step step(services_, "gemv");
    DEGREE_CUDA_CHECK(pick<T>(cublasDgemv_64, cublasSgemv_64)(launcher_.blas(), operation(!a.transposed), a.stored.cols,
                                                              a.stored.rows, &kOne, cells(a.stored), a.stored.cols, x,
                                                              1, &kZero, y, 1));
  }

  Launcher& launcher_;
  BackendServices& services_;
  Speeds speeds_;
  Postponement start_;
};

}  // namespace

std::unique_ptr<DenseLibrary> makeDenseLibrary(Launcher& launcher, const Speeds& speeds) {
  if (launcher.target.cellType == NumberType::Float64) return std::make_unique<CublasLibrary<double>>(launcher, speeds);
  return std::make_unique<CublasLibrary<float>>(launcher, speeds);
}

}  // namespace degree::core::cuda
