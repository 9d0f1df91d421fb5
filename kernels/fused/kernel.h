#pragma once

#include <array>
#include <vector>

#include "kernels/generation.h"
#include "kernels/reductions.h"

// Several operations that a back end runs in one pass, described for any back end.

namespace degree::core::fused {

/// What a kernel iterates over.
enum class Space {
  /// The rows of tall operands. Each computed node is a row value, with a row for each of them, or a sink.
  Rows,
  /// The stored cells of one sparse matrix. Each computed node has a value for each, except a last Product.
  Entries,
  /// Nothing: whole matrices of at most kSmallCells, and scalars, one after the other.
  Small,
};

constexpr Index kSmallCells = 4096;
/// The most cells of a row that a GPU keeps in registers. It takes longer ones in tiles, or folds them as they come.
constexpr Index kWidestInRegisters = 2048;

enum class Kind {
  // Inputs.
  Scalar,
  Side,        ///< A dense matrix that is read whole, or a vector that is the same for every row.
  Rows,        ///< A dense row value.
  Generated,   ///< A row value that the kernel makes by `generation`. The memory of a random one holds BlockSeeds.
  SparseRows,  ///< In Space::Entries it also stands for the stored values.
  Entries,     ///< A value for each stored cell.
  Source,      ///< A dense matrix of any size, for one Window, LookUp or Update. It counts as 1x1.

  Cell,
  /// Part of a Source, from the cell whose position is the second operand, a scalar.
  Window,
  /// The row of a Source that the second operand, a column, names from 1; zeros for Infinity.
  LookUp,
  /// In Space::Small, its operands side by side, or else one below the other.
  Join,
  /// The running `reduction` down each column.
  Scan,
  RowReduce,
  /// A row value or SparseRows times a Side; in Space::Entries, the matrix of an entry value times the Side.
  /// SparseRows times a vector may take its terms by another `reduction` than their sum.
  Product,
  /// Rows · t(Side), at the stored cells.
  SampledProduct,

  // Placements of a row value, the last operand but one. The last is the position of a block's first cell.
  /// Writes it as that block of its own memory, which holds the rest of the first operand already. That is a Source, or
  /// an Update of other cells in the same memory. In Space::Small it writes any matrix, after all earlier nodes.
  Update,
  /// Keeps only that block of it.
  Excerpt,

  // Sinks, whose results are complete only when the kernel ends.
  ColumnReduce,  ///< A column, with a cell for each of its operand's columns.
  FullReduce,
  CrossProduct,  ///< t(a) · b.
};

struct Ref {
  int node = -1;
  bool transposed = false;

  auto operator<=>(const Ref&) const = default;  // NOLINT(modernize-use-nullptr): the 0 is the compiler's own
};

struct Node {
  Kind kind;
  Index rows = 1;
  Index cols = 1;
  /// A double in both precisions, where matrices have the back end's.
  bool isScalar = false;
  CellOp op = CellOp::Copy;
  Reduction reduction = Reduction::Sum;
  /// Earlier nodes. Only a Side, or any node in Space::Small, may be transposed.
  std::vector<Ref> args;
  bool stored = false;
  /// SparseRows: about how many cells a row stores, and whether its indexes have 64 bits.
  /// Source: how far apart its window's rows are.
  Index rowLength = 0;
  bool wideIndexes = false;
  Generation generation;

  bool isInput() const { return kind < Kind::Cell; }
  bool isSink() const { return kind >= Kind::ColumnReduce; }
  bool isPlacement() const { return kind == Kind::Update || kind == Kind::Excerpt; }
  bool isRowValue() const {
    return kind == Kind::Rows || kind == Kind::Generated || (!isInput() && kind < Kind::Update);
  }
  /// Whether it depends on where a row is, so that its kernel cannot go through in blocks of rows.
  bool needsAllRows() const {
    return kind == Kind::Generated || kind == Kind::Window || kind == Kind::Scan || isPlacement();
  }
  Index cells() const { return rows * cols; }
};

struct Kernel {
  Space space;
  Index rows = 0;
  std::vector<Node> nodes;

  const Node& operator[](Ref ref) const { return nodes[ref.node]; }
  Index rowsOf(Ref ref) const { return ref.transposed ? (*this)[ref].cols : (*this)[ref].rows; }
  Index colsOf(Ref ref) const { return ref.transposed ? (*this)[ref].rows : (*this)[ref].cols; }
};

/// The memory of an input or a stored node. In Space::Small a result may overwrite an input. In Space::Rows one of the
/// last nodes may overwrite a Rows input, unless that is a column and other row values are not.
struct Binding {
  void* data = nullptr;
  double value = 0;  ///< A Scalar without data.
  CsrView sparse{};
};

/// One for each node.
using Bindings = std::vector<Binding>;

}  // namespace degree::core::fused
