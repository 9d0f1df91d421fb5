#pragma once

#include "kernels/reductions.h"

// How the host cuts up the work of the hand-written kernels. This header compiles for both sides.

namespace degree::core::cuda {

constexpr int kBlockThreads = 256;
/// Each thread of a cell-wise kernel has this many bytes of every operand in flight.
constexpr int kCellwiseBytes = 32;
/// A lane keeps this many cells of each of two rows in flight.
constexpr int kShortRowCells = 4;
constexpr int kChainCells = 8;
constexpr int kTransposeThreads = 512;
constexpr int kTileShift = 12;
constexpr int kFinishThreads = 1024;
constexpr int kStageThreads = 512;
constexpr int kSelectThreads = 1024;
constexpr int kSelectCells = 4;
constexpr int kBinThreads = 1024;
constexpr int kBinTerms = 4;

/// The Gram kernel keeps several stages of rows of two tiles' columns in shared memory. The pitch avoids bank
/// conflicts.
constexpr int kGramTile = 128;
constexpr int kGramRows = 16;
constexpr int kGramStages = 4;
constexpr int kGramPitch = kGramTile + 4;
/// A matrix of one tile is cut into square patches, and its stages have the rows of both sides.
constexpr int kGramPatch = 16;

struct GramArgs {
  DenseView x;
  const double* weights;  ///< One for each row, or null.
  double* partials;       ///< A tile for each block.
  int tiles;
  Index partLength;
  bool isAligned;  ///< Whether every row starts at a multiple of 16 bytes.
};

/// The general product keeps several stages of a panel of each factor in shared memory.
constexpr int kProductTile = 64;
constexpr int kProductDepth = 16;
constexpr int kProductStages = 3;
constexpr int kProductPanel = kProductTile * (kProductDepth + 4);
constexpr int kProductThreads = 128;
constexpr int kProductBlocks = 3;

struct ProductArgs {
  DenseView left;  ///< Both as they are stored.
  DenseView right;
  DenseView out;
  double* partials;  ///< A whole result for each part, if there are several.
  Index parts;
  Index partLength;
  double scale;  ///< Of a product that `accumulates` into the result.
  bool accumulates;
};

constexpr int kFactorThreads = 1024;
constexpr int kLargestSmallFactor = 128;
/// An odd pitch lets a warp read a row of a square in shared memory without bank conflicts.
constexpr int factorPitch(int n) { return n | 1; }

/// Divides by multiplying, since a 64-bit division would cost more than the loads that it serves.
struct Divisor {
  uint64_t divisor;
  uint64_t reciprocal;  ///< floor((2^64 - 1) / divisor), which gives the quotient or one less.
};

/// The totals of the parts of each line, as [part][line]. With one part, results are stored directly.
struct Partials {
  double* totals;
  Index parts;
  Index lines;
  Index partLength;
};

}  // namespace degree::core::cuda
