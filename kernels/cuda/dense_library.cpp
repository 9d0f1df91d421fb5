#include "kernels/cuda/kernels.h"
#include "kernels/precision.h"

// cuBLAS is column-major, so to it a row-major matrix is its transpose.

namespace degree::core::cuda {
namespace {

cublasOperation_t operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

template <class T>
class CublasLibrary final : public DenseLibrary {
 public:
  explicit CublasLibrary(Launcher& launcher) : launcher_(launcher), services_(launcher.services) {}

  void multiply(Factor a, Factor b, DenseView out) override {
    if (out.cells() == 1) return dot(cells(a.stored), cells(b.stored), a.cols(), cells(out));
    if (out.cols == 1) return multiplyVector(a, cells(b.stored), cells(out));
    if (out.rows == 1) return multiplyVector({b.stored, !b.transposed}, cells(a.stored), cells(out));
    gemm(1, a, b, 0, out);
  }

  void addProduct(double alpha, Factor a, Factor b, DenseView out) override { gemm(T(alpha), a, b, 1, out); }

  void multiplySelf(Factor a, DenseView out) override {
    if (!a.transposed && prefersTallSelf(launcher_.target, a.rows(), a.cols(), false))
      return multiplyTallSelf(launcher_, a.stored, nullptr, out);
    // syrk does half the work, but shares out only the result's tiles, which leaves the GPU idle if they are few.
    if (out.rows < 2048) return multiply({a.stored, !a.transposed}, a, out);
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
    // Our own kernel takes the host less time to launch.
    if (y.cells() <= Index{1} << 22) {
      return cellwise(launcher_, CellOp::PlusMultiply,
                      {{{Broadcast::Full, y.data}, {Broadcast::Constant, nullptr, alpha}, {Broadcast::Full, x}}, y},
                      launcher_.target.cellType);
    }
    const Step step(services_, "axpy");
    const auto scale = static_cast<T>(alpha);
    DEGREE_CUDA_CHECK(pick<T>(cublasDaxpy_64, cublasSaxpy_64)(launcher_.blas(), y.cells(), &scale,
                                                              static_cast<const T*>(x), 1, cells(y), 1));
  }

  bool addTransposed(Factor a, double beta, Factor b, DenseView out) override {
    const Step step(services_, "geam");
    const auto scale = static_cast<T>(beta);
    DEGREE_CUDA_CHECK(pick<T>(cublasDgeam_64, cublasSgeam_64)(
        launcher_.blas(), operation(a.transposed), operation(b.transposed), out.cols, out.rows, &kOne, cells(a.stored),
        a.stored.cols, &scale, cells(b.stored), b.stored.cols, cells(out), out.cols));
    return true;
  }

 private:
  static constexpr T kZero = 0;
  static constexpr T kOne = 1;

  static T* cells(const DenseView& view) { return static_cast<T*>(view.data); }

  void dot(const T* x, const T* y, Index count, T* out) {
    ReduceArgs args{{const_cast<T*>(x), 1, count}, {y}};
    args.out = out;
    reduce(launcher_, Reduction::SumOfProducts, Along::Row, args);
  }

  void gemm(T alpha, Factor a, Factor b, T beta, DenseView out) {
    const Step step(services_, "gemm");
    DEGREE_CUDA_CHECK(pick<T>(cublasDgemm_64, cublasSgemm_64)(
        launcher_.blas(), operation(b.transposed), operation(a.transposed), out.cols, out.rows, a.cols(), &alpha,
        cells(b.stored), b.stored.cols, cells(a.stored), a.stored.cols, &beta, cells(out), out.cols));
  }

  void multiplyVector(Factor a, const T* x, T* y) {
    if (multiplyTallByVector(launcher_, a, x, y)) return;
    const Step step(services_, "gemv");
    DEGREE_CUDA_CHECK(pick<T>(cublasDgemv_64, cublasSgemv_64)(launcher_.blas(), operation(!a.transposed), a.stored.cols,
                                                              a.stored.rows, &kOne, cells(a.stored), a.stored.cols, x,
                                                              1, &kZero, y, 1));
  }

  Launcher& launcher_;
  BackendServices& services_;
};

}  // namespace

std::unique_ptr<DenseLibrary> makeDenseLibrary(Launcher& launcher) {
  if (launcher.target.cellType == NumberType::Float64) return std::make_unique<CublasLibrary<double>>(launcher);
  return std::make_unique<CublasLibrary<float>>(launcher);
}

}  // namespace degree::core::cuda
