#pragma once

#include <memory>
#include <optional>
#include <string>

#include "context/matrix/csr_pointer.h"
#include "context/memory/host_copy.h"

namespace degree::core {

class EditableRows;
class GPUObject;
struct Split;

/// Matrices are shared and immutable; see GPUObject::isExclusive for the one exception.
using Matrix = std::shared_ptr<GPUObject>;

constexpr Index kMaxDimension = Index{1} << 40;
constexpr Index kMaxCells = Index{1} << 62;

/// `7x5`.
std::string formatShape(Index rows, Index cols);

/// Throws RunError for a negative size or one past the limits above.
void checkShape(Index rows, Index cols);

/// One matrix's state on its device, which may be the CPU. Its cells are dense (row-major) or sparse, and live on the
/// device, on the host, in blocks of rows that are matrices of their own, split by rows over the ranks, or only as the
/// transpose of another matrix.
///
/// Acquiring locks it, which keeps it from eviction and its pointers valid. The hook after each instruction releases
/// all locks. A new matrix on the device starts locked.
class GPUObject final : public Resident {
  struct Key {};

 public:
  /// The cells are not initialised.
  static Matrix allocateDense(Device& device, Index rows, Index cols);
  static Matrix allocateFilled(Device& device, Index rows, Index cols, const CellOperand& value);
  /// Sparse if it is large.
  static Matrix allocateZeros(Device& device, Index rows, Index cols);
  static Matrix fromDense(Device& device, Index rows, Index cols, SharedBuffer cells);
  /// Becomes dense if sparse storage would not pay.
  static Matrix fromCsr(Device& device, CSRPointer csr);
  /// The cells move to the device when they are first needed.
  static Matrix fromHost(Device& device, HostMatrix host);
  static Matrix fromHost(Device& device, std::shared_ptr<const HostMatrix> host);
  /// Likewise, one block at a time. Waits.
  static Matrix fromHostInBlocks(Device& device, const HostCopy& cells);
  /// The blocks, of which none is a view or has blocks, one below the other. Acquiring the whole joins them.
  static Matrix fromBlocks(std::vector<Matrix> blocks);
  /// See context/ranks/split.h. Acquiring it gathers the whole, which all ranks must then do.
  static Matrix fromSplit(Split split);
  /// A copy on the host that takes writes cheaply, until anything acquires it. Waits.
  static Matrix editableCopy(GPUObject& sparse);
  /// A view. Nothing moves until something needs the cells in row-major order.
  static Matrix transpose(const Matrix& matrix);

  static bool prefersSparse(Index rows, Index cols, double nnz);
  static bool keepsZerosDense(Index rows, Index cols);
  /// Whether nothing else holds the matrix or its cells, so that it may be overwritten.
  static bool isExclusive(const Matrix& matrix);

  GPUObject(Key key, Device& device, Index rows, Index cols, bool sparse);

  Device& device() const { return device_; }
  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index cells() const { return rows_ * cols_; }
  std::string shape() const { return formatShape(rows_, cols_); }
  bool isSparse() const { return isSparse_; }
  bool isVector() const { return rows_ == 1 || cols_ == 1; }
  /// The cells that are stored, which for a dense matrix is all of them.
  Index storedCells() const;
  /// Whether its indexes have 64 bits on the device, or likely will.
  bool hasWideIndexes() const;
  /// What it takes on the device, once it is there.
  double storedBytes() const;
  size_t deviceBytes() const override;
  bool isDirty() const override { return !host_ && !copy_; }
  /// The host's copy, if it has one at hand.
  const HostMatrix* hostCells() const { return host_.get(); }
  /// The matrix that this is the transpose of, while it is only a view; else null.
  const Matrix& viewSource() const { return source_; }
  /// The cells of an editable copy that has not been acquired yet; else null.
  EditableRows* edits() const { return edits_.get(); }
  const std::vector<Matrix>& blocks() const { return blocks_; }
  /// Null unless it is split over the ranks.
  Split* split() const { return split_.get(); }
  /// Whether it, or the matrix that it is a view of, has blocks or is split.
  bool isInBlocks() const { return source_ ? source_->isInBlocks() : !blocks_.empty() || split_; }
  bool isBlock() const override { return isBlock_; }
  /// Calls `visit` with this and each other matrix that holds its cells.
  void visitParts(const std::function<void(const GPUObject&)>& visit) const;

  /// Acquires it in the form that it has, a view as a view.
  void hold();
  /// Makes a view a matrix of its own.
  void materialise();
  /// Locks an evicted matrix and starts its upload aside. It must not be used before Backend::joinAside.
  void prefetch();
  /// Moves it to the host as blocks, unless it is locked, borrowed, a block or a view. Waits.
  void splitIntoBlocks();

  /// Both work on any matrix. A conversion lasts until the lock is released.
  DenseView acquireDenseRead();
  const CSRPointer& acquireSparseRead();
  /// Like acquireDenseRead, but it leaves a view as it is.
  Factor acquireFactorRead() {
    return source_ ? Factor{source_->acquireDenseRead(), true} : Factor{acquireDenseRead()};
  }
  /// For a new or exclusive matrix, which takes that form and keeps its cells.
  DenseView acquireDenseWrite();
  const CSRPointer& acquireSparseWrite();
  /// Waits, unless the host has the cells.
  std::shared_ptr<const HostMatrix> acquireHostRead();
  /// Like acquireDenseRead, for a holder that may outlive the lock.
  SharedBuffer shareDenseCells();

  Matrix clone();
  /// See derived.h.
  struct Derived {
    std::optional<Index> nonZeros;
    std::optional<Index> longestRow;
    Matrix transpose;
    bool wantedTransposed = false;
    Matrix columns;
    Index columnReads = 0;
    /// How many writes, each of which built a sparse matrix anew, led to this one.
    int rebuilds = 0;
  };
  Derived derived;

 private:
  void evict() override;
  void dropConversions() noexcept override;
  static std::vector<Matrix> cutIntoBlocks(Device& device, const HostCopy& cells);

  bool isResident() const { return isSparse_ ? sparse_.has_value() : dense_ != nullptr; }
  void finishEdits();
  void joinBlocks();
  void stopBeingSplit();
  void appendTo(HostMatrix& host);
  void uploadCopy(bool aside);
  void bringToDevice();
  void materialiseView();
  void becomeWritable(bool sparse);

  Device& device_;
  Index rows_;
  Index cols_;
  bool isSparse_;
  SharedBuffer dense_;
  std::optional<CSRPointer> sparse_;
  std::shared_ptr<const HostMatrix> host_;
  std::optional<HostCopy> copy_;  ///< What eviction made, in the form that `isSparse_` says.
  std::shared_ptr<EditableRows> edits_;
  std::vector<Matrix> blocks_;
  std::shared_ptr<Split> split_;
  Matrix source_;
  bool isBlock_ = false;
};

}  // namespace degree::core
