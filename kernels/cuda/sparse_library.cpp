#include "kernels/cuda/kernels.h"
#include "kernels/cuda/postponement.h"
#include "kernels/narrow.h"
#include "kernels/precision.h"

namespace degree::core::cuda {
namespace {

using SparseMatrix = std::unique_ptr<cusparseSpMatDescr, Destroyer<cusparseDestroySpMat>>;
using DenseMatrix = std::unique_ptr<cusparseDnMatDescr, Destroyer<cusparseDestroyDnMat>>;
using DenseVector = std::unique_ptr<cusparseDnVecDescr, Destroyer<cusparseDestroyDnVec>>;

constexpr cusparseOperation_t kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;

/// cuSPARSE loads 16 bytes at a time, but an array that is borrowed from the host program may start at any cell. This
/// gives aligned copies of such operands, which live as long as it does.
class AlignedOperands {
 public:
  explicit AlignedOperands(Launcher& launcher) : launcher_(launcher), cellBytes_(sizeOf(launcher.target.cellType)) {}

  DenseView operator()(DenseView view) {
    align(view.data, view.cells() * cellBytes_);
    return view;
  }

  CsrView operator()(CsrView view) {
    align(view.values, view.nnz * cellBytes_);
    align(view.rowPointers.data, (view.rows + 1) * sizeOf(view.rowPointers.type()));
    align(view.columns.data, view.nnz * sizeOf(view.columns.type()));
    return view;
  }

 private:
  void align(void*& data, size_t bytes) {
    if (reinterpret_cast<uintptr_t>(data) % 16 == 0) return;
    void* copy = copies_.emplace_back(launcher_.services.allocate(bytes)).data();
    DEGREE_CUDA_CHECK(cudaMemcpyAsync(copy, data, bytes, cudaMemcpyDeviceToDevice, launcher_.stream()));
    data = copy;
  }

  Launcher& launcher_;
  size_t cellBytes_;
  std::vector<Buffer> copies_;
};

template <class T>
class CusparseLibrary final : public SparseLibrary {
 public:
  CusparseLibrary(Launcher& launcher, const Speeds& speeds)
      : launcher_(launcher),
        services_(launcher.services),
        cellSeconds_(sizeof(T) / speeds.bytesPerSecond),
        products_(launcher, speeds, kSecondsToLoadRoutine),
        transposes_(launcher, speeds, kSecondsToLoadRoutine),
        expansions_(launcher, speeds, kSecondsToLoadRoutine) {}

  bool multiplyDense(const CsrView& a, bool transposed, DenseView b, DenseView out) override {
    if (b.cols > 1 && products_.accepts(cellSeconds_ * (double(a.nnz) * double(b.cols + 8) / 2 + double(out.cells()))))
      return false;
    AlignedOperands aligned(launcher_);
    const SparseMatrix left = describe(aligned(a));
    const cusparseOperation_t op = transposed ? CUSPARSE_OPERATION_TRANSPOSE : kPlain;
    if (b.cols == 1) {
      const Step step(services_, "SpMV");
      const DenseVector x = describeVector(aligned(b));
      const DenseVector y = describeVector(out);
      callWithBuffer(cusparseSpMV_bufferSize, cusparseSpMV, op, &kOne, left.get(), x.get(), &kZero, y.get(), kType,
                     CUSPARSE_SPMV_CSR_ALG1);
      return true;
    }
    const Step step(services_, "SpMM");
    const DenseMatrix right = describe(aligned(b));
    const DenseMatrix product = describe(out);
    callWithBuffer(cusparseSpMM_bufferSize, cusparseSpMM, op, kPlain, &kOne, left.get(), right.get(), &kZero,
                   product.get(), kType, CUSPARSE_SPMM_CSR_ALG2);
    return true;
  }

  bool isRepeatable() const override { return false; }

  bool multiply(const CsrView& a, const CsrView& b, const CsrAllocator& allocate) override {
    if (a.columns.wide || b.columns.wide) return false;
    const Step step(services_, "SpGEMM");
    cusparseSpGEMMDescr_t handle = nullptr;
    DEGREE_CUDA_CHECK(cusparseSpGEMM_createDescr(&handle));
    const std::unique_ptr<cusparseSpGEMMDescr, Destroyer<cusparseSpGEMM_destroyDescr>> plan(handle);
    const Buffer starts = services_.allocate((a.rows + 1) * sizeof(int));
    AlignedOperands aligned(launcher_);
    const SparseMatrix left = describe(aligned(a));
    const SparseMatrix right = describe(aligned(b));
    const SparseMatrix product = describe({nullptr, {starts.data(), false}, {nullptr, false}, a.rows, b.cols, 0});
    const auto call = [&](auto routine, auto... buffer) {
      return routine(launcher_.sparse(), kPlain, kPlain, &kOne, left.get(), right.get(), &kZero, product.get(), kType,
                     CUSPARSE_SPGEMM_DEFAULT, handle, buffer...);
    };
    std::vector<Buffer> buffers;
    for (const auto phase : {cusparseSpGEMM_workEstimation, cusparseSpGEMM_compute}) {
      size_t bytes = 0;
      cusparseStatus_t cusparseSpGEMM = call(phase, &bytes, nullptr);
      if (cusparseSpGEMM == CUSPARSE_STATUS_SUCCESS) {
        cusparseSpGEMM = call(phase, &bytes, buffers.emplace_back(services_.allocate(bytes)).data());
      }
      if (cusparseSpGEMM == CUSPARSE_STATUS_INSUFFICIENT_RESOURCES) return false;
      DEGREE_CUDA_CHECK(cusparseSpGEMM);
    }
    const CsrView out = allocate(storedCells(product));
    DEGREE_CUDA_CHECK(cusparseCsrSetPointers(product.get(), starts.data(), out.columns.data, out.values));
    DEGREE_CUDA_CHECK(call(cusparseSpGEMM_copy));
    copyRowPointers(starts, out);
    return true;
  }

  bool add(const CsrView& left, double beta, const CsrView& right, const CsrAllocator& allocate) override {
    if (left.columns.wide || right.columns.wide || left.nnz + right.nnz >= kMaxInt) return false;
    const Step step(services_, "csrgeam");
    AlignedOperands aligned(launcher_);
    const CsrView a = aligned(left);
    const CsrView b = aligned(right);
    cusparseMatDescr_t general = nullptr;
    DEGREE_CUDA_CHECK(cusparseCreateMatDescr(&general));
    const std::unique_ptr<cusparseMatDescr, Destroyer<cusparseDestroyMatDescr>> owner(general);
    const auto scale = static_cast<T>(beta);
    const Buffer starts = services_.allocate((a.rows + 1) * sizeof(int));
    const auto call = [&](auto routine, T* sums, int* columns, auto buffer) {
      return routine(launcher_.sparse(), narrow(a.rows), narrow(a.cols), &kOne, general, narrow(a.nnz), values(a),
                     ints(a.rowPointers), ints(a.columns), &scale, general, narrow(b.nnz), values(b),
                     ints(b.rowPointers), ints(b.columns), general, sums, starts.as<int>(), columns, buffer);
    };
    size_t bytes = 0;
    DEGREE_CUDA_CHECK(
        call(pick<T>(cusparseDcsrgeam2_bufferSizeExt, cusparseScsrgeam2_bufferSizeExt), nullptr, nullptr, &bytes));
    const Buffer buffer = services_.allocate(bytes);
    int nnz = 0;
    services_.noteWait();
    DEGREE_CUDA_CHECK(cusparseXcsrgeam2Nnz(launcher_.sparse(), narrow(a.rows), narrow(a.cols), general, narrow(a.nnz),
                                           ints(a.rowPointers), ints(a.columns), general, narrow(b.nnz),
                                           ints(b.rowPointers), ints(b.columns), general, starts.as<int>(), &nnz,
                                           buffer.data()));
    const CsrView out = allocate(nnz);
    DEGREE_CUDA_CHECK(
        call(pick<T>(cusparseDcsrgeam2, cusparseScsrgeam2), values(out), ints(out.columns), buffer.data()));
    copyRowPointers(starts, out);
    return true;
  }

  bool transpose(const CsrView& in, const CsrView& out) override {
    // The general route sorts, which goes over the cells that often, and needs more memory.
    constexpr double kPassesToSort = 50;
    if (in.columns.wide ||
        (services_.memoryCap == 0 && transposes_.accepts(cellSeconds_ * kPassesToSort * double(in.nnz))))
      return false;
    const Step step(services_, "csr2csc");
    AlignedOperands aligned(launcher_);
    const CsrView a = aligned(in);
    callWithBuffer(cusparseCsr2cscEx2_bufferSize, cusparseCsr2cscEx2, narrow(a.rows), narrow(a.cols), narrow(a.nnz),
                   a.values, ints(a.rowPointers), ints(a.columns), out.values, ints(out.rowPointers), ints(out.columns),
                   kType, CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1);
    return true;
  }

  bool expand(const CsrView& a, DenseView out) override {
    if (expansions_.accepts(cellSeconds_ * 8 * double(a.nnz))) return false;
    const Step step(services_, "sparse to dense");
    AlignedOperands aligned(launcher_);
    const SparseMatrix from = describe(aligned(a));
    const DenseMatrix to = describe(out);
    callWithBuffer(cusparseSparseToDense_bufferSize, cusparseSparseToDense, from.get(), to.get(),
                   CUSPARSE_SPARSETODENSE_ALG_DEFAULT);
    return true;
  }

  void compress(DenseView a, bool wide, const CsrAllocator& allocate) override {
    const Step step(services_, "dense to sparse");
    constexpr cusparseDenseToSparseAlg_t kAlgorithm = CUSPARSE_DENSETOSPARSE_ALG_DEFAULT;
    const Buffer starts = services_.allocate((a.rows + 1) * (wide ? 8 : 4));
    AlignedOperands aligned(launcher_);
    const DenseMatrix from = describe(aligned(a));
    const SparseMatrix to = describe({nullptr, {starts.data(), wide}, {nullptr, wide}, a.rows, a.cols, 0});
    size_t bytes = 0;
    DEGREE_CUDA_CHECK(cusparseDenseToSparse_bufferSize(launcher_.sparse(), from.get(), to.get(), kAlgorithm, &bytes));
    const Buffer buffer = services_.allocate(bytes);
    DEGREE_CUDA_CHECK(
        cusparseDenseToSparse_analysis(launcher_.sparse(), from.get(), to.get(), kAlgorithm, buffer.data()));
    const CsrView out = allocate(storedCells(to));
    if (out.nnz > 0) {
      DEGREE_CUDA_CHECK(cusparseCsrSetPointers(to.get(), starts.data(), out.columns.data, out.values));
      DEGREE_CUDA_CHECK(
          cusparseDenseToSparse_convert(launcher_.sparse(), from.get(), to.get(), kAlgorithm, buffer.data()));
    }
    copyRowPointers(starts, out);
  }

 private:
  static constexpr double kSecondsToLoadRoutine = 0.025;
  static constexpr T kZero = 0;
  static constexpr T kOne = 1;
  static constexpr cudaDataType kType = pick<T>(CUDA_R_64F, CUDA_R_32F);

  static T* values(const CsrView& view) { return static_cast<T*>(view.values); }
  static int* ints(const IndexArray& array) { return static_cast<int*>(array.data); }

  static SparseMatrix describe(const CsrView& view) {
    const cusparseIndexType_t index = view.columns.wide ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
    cusparseSpMatDescr_t handle = nullptr;
    DEGREE_CUDA_CHECK(cusparseCreateCsr(&handle, view.rows, view.cols, view.nnz, view.rowPointers.data,
                                        view.columns.data, view.values, index, index, CUSPARSE_INDEX_BASE_ZERO, kType));
    return SparseMatrix(handle);
  }

  static DenseMatrix describe(DenseView view) {
    cusparseDnMatDescr_t handle = nullptr;
    DEGREE_CUDA_CHECK(
        cusparseCreateDnMat(&handle, view.rows, view.cols, view.cols, view.data, kType, CUSPARSE_ORDER_ROW));
    return DenseMatrix(handle);
  }

  static DenseVector describeVector(DenseView view) {
    cusparseDnVecDescr_t handle = nullptr;
    DEGREE_CUDA_CHECK(cusparseCreateDnVec(&handle, view.cells(), view.data, kType));
    return DenseVector(handle);
  }

  /// Asks how large a buffer a routine wants, and calls it with one.
  template <class Measure, class Routine, class... Arguments>
  void callWithBuffer(Measure cusparseBufferSize, Routine cusparseRoutine, Arguments... arguments) {
    size_t bytes = 0;
    DEGREE_CUDA_CHECK(cusparseBufferSize(launcher_.sparse(), arguments..., &bytes));
    const Buffer buffer = services_.allocate(bytes);
    DEGREE_CUDA_CHECK(cusparseRoutine(launcher_.sparse(), arguments..., buffer.data()));
  }

  /// The count for which the routine that filled in the matrix has waited.
  Index storedCells(const SparseMatrix& matrix) {
    services_.noteWait();
    int64_t rows = 0;
    int64_t cols = 0;
    int64_t nnz = 0;
    DEGREE_CUDA_CHECK(cusparseSpMatGetSize(matrix.get(), &rows, &cols, &nnz));
    return nnz;
  }

  void copyRowPointers(const Buffer& starts, const CsrView& out) {
    DEGREE_CUDA_CHECK(cudaMemcpyAsync(out.rowPointers.data, starts.data(),
                                      (out.rows + 1) * sizeOf(out.rowPointers.type()), cudaMemcpyDeviceToDevice,
                                      launcher_.stream()));
  }

  Launcher& launcher_;
  BackendServices& services_;
  /// To read or write one.
  double cellSeconds_;
  Postponement products_;
  Postponement transposes_;
  Postponement expansions_;
};

}  // namespace

std::unique_ptr<SparseLibrary> makeSparseLibrary(Launcher& launcher, const Speeds& speeds) {
  if (launcher.target.cellType == NumberType::Float64)
    return std::make_unique<CusparseLibrary<double>>(launcher, speeds);
  return std::make_unique<CusparseLibrary<float>>(launcher, speeds);
}

}  // namespace degree::core::cuda
