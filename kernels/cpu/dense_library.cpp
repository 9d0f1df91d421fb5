#include <cblas.h>
#include <lapacke.h>

#include <vector>

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/vectors.h"
#include "kernels/narrow.h"
#include "kernels/precision.h"

namespace degree::core::cpu {
namespace {

CBLAS_TRANSPOSE operation(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

template <class T>
class BlasLibrary final : public DenseLibrary {
 public:
  explicit BlasLibrary(BackendServices& services) : services_(services) {}

  void multiply(Factor a, Factor b, DenseView out) override {
    if (out.cells() == 1) {
      const Step step(services_, "dot");
      *cells(out) = pick<T>(cblas_ddot, cblas_sdot)(narrow(a.cols()), cells(a.stored), 1, cells(b.stored), 1);
    } else if (out.cols == 1) {
      multiplyVector(a, cells(b.stored), cells(out));
    } else if (out.rows == 1) {
      multiplyVector({b.stored, !b.transposed}, cells(a.stored), cells(out));
    } else {
      gemm(1, a, b, 0, out);
    }
  }

  void addProduct(double alpha, Factor a, Factor b, DenseView out) override { gemm(T(alpha), a, b, 1, out); }

  void multiplySelf(Factor a, DenseView out) override {
    const Step step(services_, "syrk");
    pick<T>(cblas_dsyrk, cblas_ssyrk)(CblasRowMajor, CblasUpper, operation(!a.transposed), narrow(out.rows),
                                      narrow(a.rows()), 1, cells(a.stored), narrow(a.stored.cols), 0, cells(out),
                                      narrow(out.cols));
  }

  void multiplyChain(const ChainArgs& args) override {
    const Step step(services_, "mmchain");
    const Index cols = args.x.cols;
    const T* v = static_cast<const T*>(args.v);
    const int parts = threadsFor(args.x.rows, cols);
    // A cache line of padding keeps the threads' sums apart.
    const Index stride = cols + 16;
    std::vector<T> partials(parts * stride);
    forEachPart(parts, args.x.rows, [&](int part, Index begin, Index end) {
      T* sums = &partials[part * stride];
      for (Index row = begin; row < end; ++row) {
        const T* x = cells(args.x) + row * cols;
        T dot = dotProduct(x, v, cols);
        if (args.weights != nullptr) dot *= static_cast<const T*>(args.weights)[row];
        if (args.targets != nullptr) dot -= static_cast<const T*>(args.targets)[row];
        addScaledRow(dot, x, sums, cols);
      }
    });
    for (Index col = 0; col < cols; ++col) {
      T total = 0;
      for (int part = 0; part < parts; ++part) total += partials[part * stride + col];
      static_cast<T*>(args.out)[col] = total;
    }
  }

  void addScaled(double alpha, const void* x, DenseView y) override {
    const Step step(services_, "axpy");
    for (Index done = 0; done < y.cells(); done += kMaxInt) {
      pick<T>(cblas_daxpy, cblas_saxpy)(narrow(std::min(kMaxInt, y.cells() - done)), static_cast<T>(alpha),
                                        static_cast<const T*>(x) + done, 1, cells(y) + done, 1);
    }
  }

  void factorLu(void* a, Index n, int* pivots) override {
    const Step step(services_, "getrf");
    check(pick<T>(LAPACKE_dgetrf_work, LAPACKE_sgetrf_work)(LAPACK_COL_MAJOR, narrow(n), narrow(n), static_cast<T*>(a),
                                                            narrow(n), pivots));
  }

  void solveLuTransposed(const void* lu, Index n, const int* pivots, void* b, Index count) override {
    const Step step(services_, "getrs");
    check(pick<T>(LAPACKE_dgetrs_work, LAPACKE_sgetrs_work)(LAPACK_COL_MAJOR, 'T', narrow(n), narrow(count),
                                                            static_cast<const T*>(lu), narrow(n), pivots,
                                                            static_cast<T*>(b), narrow(n)));
  }

  void solveCholesky(const void* lower, Index n, void* b, Index count) override {
    const Step step(services_, "potrs");
    check(pick<T>(LAPACKE_dpotrs_work, LAPACKE_spotrs_work)(LAPACK_COL_MAJOR, 'L', narrow(n), narrow(count),
                                                            static_cast<const T*>(lower), narrow(n), static_cast<T*>(b),
                                                            narrow(n)));
  }

  void factorQr(void* a, Index rows, Index cols, void* tau) override {
    const Step step(services_, "geqrf");
    withWorkspace([&](T* work, int size) {
      return pick<T>(LAPACKE_dgeqrf_work, LAPACKE_sgeqrf_work)(LAPACK_COL_MAJOR, narrow(rows), narrow(cols),
                                                               static_cast<T*>(a), narrow(rows), static_cast<T*>(tau),
                                                               work, size);
    });
  }

  void solveQr(const void* qr, Index rows, Index cols, const void* tau, void* b, Index count) override {
    const Step step(services_, "ormqr and trsm");
    const T* factors = static_cast<const T*>(qr);
    withWorkspace([&](T* work, int size) {
      return pick<T>(LAPACKE_dormqr_work, LAPACKE_sormqr_work)(
          LAPACK_COL_MAJOR, 'L', 'T', narrow(rows), narrow(count), narrow(cols), factors, narrow(rows),
          static_cast<const T*>(tau), static_cast<T*>(b), narrow(rows), work, size);
    });
    pick<T>(cblas_dtrsm, cblas_strsm)(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, narrow(cols),
                                      narrow(count), 1, factors, narrow(rows), static_cast<T*>(b), narrow(rows));
  }

 private:
  static T* cells(const DenseView& view) { return static_cast<T*>(view.data); }

  /// A positive status reports singular input, which the caller looks for in the factors.
  static void check(int status) {
    if (status < 0) throw DeviceError("LAPACK refused its argument " + std::to_string(-status));
  }

  /// Asks a LAPACK routine how much workspace it wants, then calls it with that.
  template <class Routine>
  void withWorkspace(Routine routine) {
    T wanted = 0;
    check(routine(&wanted, -1));
    const auto size = static_cast<Index>(double(wanted) * 1.001) + 1;  // A float may have rounded it down.
    const Buffer work = services_.allocate(size * sizeof(T));
    check(routine(work.as<T>(), narrow(size)));
  }

  void gemm(T alpha, Factor a, Factor b, T beta, DenseView out) {
    const Step step(services_, "gemm");
    pick<T>(cblas_dgemm, cblas_sgemm)(CblasRowMajor, operation(a.transposed), operation(b.transposed), narrow(out.rows),
                                      narrow(out.cols), narrow(a.cols()), alpha, cells(a.stored), narrow(a.stored.cols),
                                      cells(b.stored), narrow(b.stored.cols), beta, cells(out), narrow(out.cols));
  }

  void multiplyVector(Factor a, const T* x, T* y) {
    const Step step(services_, "gemv");
    // Some OpenBLAS releases apply a beta of 0 by multiplying, which would keep a NaN of the uninitialised result.
    std::fill_n(y, a.rows(), T(0));
    pick<T>(cblas_dgemv, cblas_sgemv)(CblasRowMajor, operation(a.transposed), narrow(a.stored.rows),
                                      narrow(a.stored.cols), 1, cells(a.stored), narrow(a.stored.cols), x, 1, 1, y, 1);
  }

  BackendServices& services_;
};

}  // namespace

std::unique_ptr<DenseLibrary> makeDenseLibrary(BackendServices& services, NumberType type) {
  if (type == NumberType::Float64) return std::make_unique<BlasLibrary<double>>(services);
  return std::make_unique<BlasLibrary<float>>(services);
}

}  // namespace degree::core::cpu
