#pragma once

#include "context/matrix/csr_pointer.h"
#include "kernels/portable/entries.h"

namespace degree::core {

/// Folds the rows of each ascending key into the first of them, in parallel and in a fixed order. Spoils the others.
void foldEqualKeys(Device& device, ScanOp op, const uint64_t* keys, DenseView values);

/// A list of cells on the device, in any order, each under the key row · cols + col. It is the general way to build
/// a sparse matrix.
class Entries {
 public:
  /// Gives the cell (row, col) the key base + row · rowStride + col · colStride.
  struct Placement {
    Index base;
    Index rowStride;
    Index colStride;
  };

  /// The entries are not initialised.
  Entries(Device& device, Index count);

  Index count() const { return count_; }
  uint64_t* keys(Index from = 0) const { return keys_.as<uint64_t>() + from; }
  void* values(Index from = 0) const { return values_.as<char>() + from * device_.cellBytes(); }

  /// Fills the entries from `at` on with the stored cells of a matrix. Those in `cleared` become zeros.
  void list(Index at, const CsrView& matrix, Placement placement, Window cleared = {});

  /// Sums the entries of each key, and drops zeros and the key rows · cols. Uses up the list, and waits.
  CSRPointer toCsr(Index rows, Index cols);
  /// Stores entries of distinct keys, zeros too, in a matrix that has room for just those. Uses up the list.
  void storeAll(const CsrView& out);

 private:
  void sort(Index rows, Index cols);
  void store(const Index* places, const CsrView& out);

  Device& device_;
  Index count_;
  Buffer keys_;
  Buffer values_;
};

}  // namespace degree::core
