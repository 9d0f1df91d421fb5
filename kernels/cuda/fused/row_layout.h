#pragma once

#include "kernels/cuda/fused/generator.h"

namespace degree::core::cuda {

/// How a block's threads share the rows of a kernel. A team of `lanes` threads holds `groups` rows in registers.
struct RowLayout {
  enum class Style {
    /// Nothing crosses a row, so a thread keeps one column, and wide rows are cut into tiles.
    Columns,
    /// A power of two of lanes folds each row.
    Teams,
    /// Four lanes to a row, as the tensor cores want it, with the operands of products in shared memory. If a matrix is
    /// too wide for one warp, a crew of them multiplies a slab of its columns each, and deals out the rows for the
    /// rest.
    Tensor,
  };

  /// With 0 `threads` it chooses.
  RowLayout(const fused::Kernel& kernel, const Target& target, bool repeatable, int threads);

  /// How many cells of a row of this width a lane holds. Every lane holds a row of one cell.
  int cellsOf(Index width) const;
  bool usesTensorCores(const fused::Node& node) const;
  /// Whether it is a product of matrices that a team does by itself, as suits a few rows.
  bool multipliesInLanes(const fused::Node& node) const;
  /// Whether it is a sparse matrix times a small one, which the block keeps in shared memory.
  bool multipliesSparseRows(const fused::Node& node) const;
  /// Whether it is an aggregate of a row, beside a thin product, that stays in single precision.
  bool foldsInFloat(const fused::Node& node) const;

  bool scans() const;
  /// Whether the warps each hold a slab of this row value, and how many of its columns a warp's tile has.
  bool isInSlabs(const fused::Node& node) const;
  Index tileWidth(const fused::Node& node) const;
  Index tileCells(const fused::Node& node) const;
  /// Whether it is a vector that is read from the cache at each use, since there are too many for the registers.
  bool rereads(const fused::Node& node) const;

  const fused::Kernel& kernel;
  bool isSingle;
  const char* objection = nullptr;
  Style style = Style::Columns;
  bool rereadsVectors = false;
  int threads = 256;
  int lanes = 1;
  int groups = 1;
  Index tiles = 1;
  /// Of a sparse row, in a lane's registers.
  int heldEntries = 2;
  /// The warps of a crew, and how many of them have columns.
  int slabs = 1;
  int usedSlabs = 1;
  int blocksPerMultiprocessor = 1;
  std::vector<bool> inRegisters;
  /// -1 for none. A node's tile within a warp's is in cells, as `warpCells` is. The rest is in doubles, such as a
  /// product's fragments or sparse sums.
  std::vector<Index> tileOffsets;
  std::vector<Index> blockOffsets;
  /// The tiles that a crew shares, which follow its warps', and where it sums their products.
  Index crewCells = 0;
  Index exchangeCells = 0;
  Index exchangeOffset = 0;
  Index blockCells = 0;
  Index warpCells = 0;
  Index sharedCells = 0;

 private:
  void chooseStyle(const Target& target);
  void planTensorCores(const Target& target);
  void planSlabs(const Target& target);
  struct Registers {
    Index sums = 0;
    Index widestRow = 1;
  };
  /// Places the tiles and fragments for the present `slabs` and `groups`.
  Registers placeOperands();
  const char* objectionTo(Registers registers, Index widestThinSide) const;
  Index crewDoubles() const;
  Index fittingCrews(const Target& target) const;
  void planRegisters(const Target& target, bool repeatable, bool mayChooseThreads);
  /// Gives each normal matrix the shared memory that drawNormal takes.
  void planNormalDraws();
};

}  // namespace degree::core::cuda
