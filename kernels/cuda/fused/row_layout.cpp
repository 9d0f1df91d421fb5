#include "kernels/cuda/fused/row_layout.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/cuda/fused/generator.h"

namespace degree::core::cuda {
namespace {

using fused::Kind;
using fused::Node;

/// Fewer rows than this leave tensor cores idle, since a warp takes eight.
constexpr Index kManyRows = 4096;
constexpr Index kWidestInLanes = 16;
/// Beside the tensor cores, a wider row value can only be an operand of products.
constexpr Index kWidestBesideTensorCores = 64;

constexpr const char* kTooManyRegisters = "its rows would not fit in registers";
constexpr const char* kWideProduct = "the library multiplies wide matrices faster";

bool isProduct(const Node& node) { return node.kind == Kind::Product || node.kind == Kind::CrossProduct; }
/// A product in which neither side is a vector, or an outer product.
bool isMatrixProduct(const Node& node) {
  return isProduct(node) && node.cols > 1 && (node.kind == Kind::Product || node.rows > 1);
}
int powerOfTwo(Index count) { return int(std::bit_ceil(uint64_t(std::clamp<Index>(count, 1, 1 << 20)))); }
Index roundUp(Index count, Index grain) { return ceilDiv(count, grain) * grain; }

}  // namespace

RowLayout::RowLayout(const fused::Kernel& kernel, const Target& target, bool repeatable, int threads)
    : kernel(kernel),
      isSingle(target.cellType == NumberType::Float32),
      threads(threads > 0 ? threads : 256),
      inRegisters(kernel.nodes.size()),
      tileOffsets(kernel.nodes.size(), -1),
      blockOffsets(kernel.nodes.size(), -1) {
  chooseStyle(target);
  // A thread then walks down a whole column, so the columns alone must fill the GPU.
  if (scans() && (tiles == 1 || tiles * lanes < Index{128} * target.multiprocessors))
    objection = "a scan fuses only with very many columns";
  if (objection != nullptr) return;
  for (size_t id = 0; id < kernel.nodes.size(); ++id) {
    const Node& node = kernel.nodes[id];
    inRegisters[id] = !node.isInput() && node.isRowValue();
    const bool sparse = isProduct(node) && kernel[node.args[0]].kind == Kind::SparseRows;
    for (const fused::Ref arg : node.args) {
      if (!usesTensorCores(node) && !kernel[arg].isPlacement() &&
          !(sparse && kernel[arg].isInput() && kernel[arg].kind != Kind::Rows))
        inRegisters[arg.node] = true;
    }
  }
  style == Style::Tensor ? planTensorCores(target) : planRegisters(target, repeatable, threads == 0);
  planNormalDraws();
  for (const Node& node : kernel.nodes) {
    if (!node.isSink() || node.cells() == 1 || kernel[node.args[0]].kind == Kind::SparseRows) continue;
    const Index slots = lanes < 32 && std::has_single_bit(unsigned(lanes)) ? this->threads / 32 : this->threads / lanes;
    const Index teamTotals = usesTensorCores(node) ? 0 : slots * lanes * cellsOf(std::max(node.rows, node.cols));
    sharedCells =
        std::max(sharedCells, teamTotals + (usesTensorCores(node) || multipliesInLanes(node) ? node.cells() : 0));
  }
  if (objection == nullptr && sharedCells * sizeof(double) > target.sharedBytes) objection = "shared memory is full";
}

int RowLayout::cellsOf(Index width) const {
  if (width == 1 || style == Style::Columns) return 1;
  return int(style == Style::Tensor && slabs == 1 ? 2 * ceilDiv(width, 8) : ceilDiv(width, lanes));
}

bool RowLayout::usesTensorCores(const Node& node) const {
  return style == Style::Tensor && isProduct(node) && (node.cols > 1 || kernel[node.args[0]].cols > 1);
}

bool RowLayout::multipliesInLanes(const Node& node) const {
  return style == Style::Teams && isMatrixProduct(node) && !multipliesSparseRows(node);
}

bool RowLayout::multipliesSparseRows(const Node& node) const {
  return isProduct(node) && node.cols > 1 && kernel[node.args[0]].kind == Kind::SparseRows;
}

bool RowLayout::foldsInFloat(const Node& node) const {
  if (style != Style::Tensor || !isSingle || node.kind != Kind::RowReduce) return false;
  return node.reduction == Reduction::Sum || node.reduction == Reduction::Min || node.reduction == Reduction::Max;
}

bool RowLayout::scans() const { return std::ranges::count(kernel.nodes, Kind::Scan, &Node::kind) > 0; }

bool RowLayout::rereads(const Node& node) const {
  return rereadsVectors && node.kind == Kind::Side && node.cells() > 1;
}

bool RowLayout::isInSlabs(const Node& node) const { return slabs > 1 && node.cols > kWidestBesideTensorCores; }

Index RowLayout::tileWidth(const Node& node) const {
  return isInSlabs(node) ? roundUp(ceilDiv(node.cols, slabs), 16) : node.cols;
}

Index RowLayout::tileCells(const Node& node) const { return Index{8} * groups * (roundUp(tileWidth(node), 16) + 4); }

void RowLayout::chooseStyle(const Target& target) {
  const Index widest = widestRow(kernel);
  Index sparseLength = 0;
  Index thinSide = 0;
  Index sparseWidth = 0;
  int columns = 0;
  int wideNodes = 0;
  for (const Node& node : kernel.nodes) {
    if (node.isRowValue() || node.cells() > 1) ++(node.isRowValue() && node.cols == 1 ? columns : wideNodes);
    if (node.kind == Kind::SparseRows) sparseLength = std::max(sparseLength, node.rowLength);
    if (node.kind == Kind::RowReduce || node.kind == Kind::Product || node.kind == Kind::SparseRows)
      style = std::max(style, Style::Teams);
    if (!isProduct(node)) continue;
    if (multipliesSparseRows(node)) {
      sparseWidth = std::max(sparseWidth, node.cols);
      if (node.kind == Kind::CrossProduct) objection = "a transposed sparse product fuses only with a vector";
      if (node.cols > 32 || kernel[node.args[1]].cells() > fused::kSmallCells)
        objection = "a sparse product fuses only with a vector or a small matrix";
    } else if (isMatrixProduct(node)) {
      style = kernel.rows >= kManyRows ? Style::Tensor : Style::Teams;
      thinSide = std::max(thinSide, std::min(kernel[node.args[0]].cols, node.cols));
    }
  }
  // Every thread of a row repeats the steps on its single cells, and a team has fewer threads than the row has columns.
  if (style == Style::Columns && columns >= 4 && wideNodes <= 3 && widest >= 64 &&
      widest <= fused::kWidestInRegisters && !scans())
    style = Style::Teams;
  if (objection != nullptr) return;
  if (style == Style::Tensor) {
    lanes = 4;
    if (!target.hasFastDoubleTensorCores())
      objection = "a product of matrices fuses only on a card with fast double-precision tensor cores";
    if (sparseLength > 0) objection = "a sparse product does not fuse with a thin one";
    if (std::ranges::count(kernel.nodes, Kind::Generated, &Node::kind) > 0)
      objection = "cells are not generated beside the tensor cores";
    if (widest > fused::kWidestInRegisters) objection = kWideProduct;
  } else if (style == Style::Teams) {
    // A thin product shares each entry with the whole team.
    if (sparseWidth > 0) heldEntries = 4;
    const int forEntries = std::min(32, powerOfTwo(ceilDiv(sparseLength * 5 / 4, heldEntries)));
    // A few rows need more lanes each to fill the GPU.
    const Index perLane = kernel.rows < 2048 ? 2 : 8;
    lanes = std::max({std::min(256, powerOfTwo(ceilDiv(widest, perLane))), std::min(4, powerOfTwo(widest / 2)),
                      forEntries, powerOfTwo(thinSide), powerOfTwo(ceilDiv(sparseWidth, 2))});
    if (sparseWidth > 0 && lanes > 32) objection = kTooManyRegisters;
    if (thinSide > kWidestInLanes) objection = kWideProduct;

    if (widest > Index{8} * lanes) objection = kTooManyRegisters;
  } else {
    tiles = ceilDiv(widest, 256);
    lanes = int(tiles == 1 ? widest : roundUp(ceilDiv(widest, tiles), 32));
    const auto differs = [&](const Node& node) { return node.isRowValue() && node.cols != 1 && node.cols != widest; };
    if (tiles > 1 && std::any_of(kernel.nodes.begin(), kernel.nodes.end(), differs))
      objection = "it has another number of columns";
  }
}

void RowLayout::planRegisters(const Target& target, bool repeatable, bool mayChooseThreads) {
  int loaded = 0;
  int kept = 0;
  int ofVectors = 0;
  int work = 0;
  int mostSparseGroups = 0;
  for (size_t id = 0; id < kernel.nodes.size(); ++id) {
    const Node& node = kernel.nodes[id];
    if (node.kind == Kind::Rows || node.kind == Kind::Generated || node.kind == Kind::Window ||
        node.kind == Kind::LookUp)
      loaded += cellsOf(node.cols);
    if (node.kind == Kind::SparseRows) {
      loaded += 2 * heldEntries - 1;
      if (mostSparseGroups == 0) mostSparseGroups = 4;
    }
    if (node.isRowValue()) work += cellsOf(node.cols);
    if (multipliesInLanes(node)) work += 256;
    if (node.kind == Kind::CrossProduct && kernel[node.args[0]].kind == Kind::SparseRows) {
      mostSparseGroups = 2;
      if (repeatable) objection = "a transposed sparse product would need atomics";
      blockOffsets[id] = std::exchange(blockCells, blockCells + roundUp(node.cells(), 4));
    } else if (multipliesSparseRows(node)) {
      blockOffsets[id] = std::exchange(blockCells, blockCells + kernel[node.args[0]].cols * lanes * cellsOf(node.cols));
      mostSparseGroups = 2;
    } else if (node.kind == Kind::Scan) {
      ++kept;
    } else if (node.kind == Kind::Side && inRegisters[id] && node.cells() > 1) {
      ofVectors += cellsOf(node.cells());
    } else if (node.isSink() || (node.kind == Kind::Side && inRegisters[id])) {
      kept += multipliesInLanes(node) ? cellsOf(std::max(node.rows, node.cols)) * int(std::min(node.rows, node.cols))
                                      : cellsOf(node.cells());
    }
  }
  rereadsVectors = style == Style::Teams && ofVectors > 32;
  if (!rereadsVectors) kept += ofVectors;
  if (loaded + kept > 64) objection = kTooManyRegisters;
  // Enough loads in flight to cover the memory's latency, in code that is not too long.
  const int inFlight = (style == Style::Teams ? 18 : 12) * int(8 / sizeOf(target.cellType));
  groups = std::clamp(std::min(inFlight / std::max(loaded, 1), 256 / std::max(work, 1)), 1, 16);
  groups = std::min(groups, powerOfTwo(kernel.rows * lanes * tiles / 262144));
  if (!mayChooseThreads) {
    // In a loop's kernel a block has a multiprocessor to itself, and takes its rows at once if the registers allow.
    constexpr int kSpareDoubles = 44;
    const Index wanted = ceilDiv(kernel.rows * tiles, Index{threads} / lanes * target.multiprocessors);
    const int fitting = std::min((kSpareDoubles - kept) / std::max(loaded, 1), 256 / std::max(work, 1));
    groups = int(std::clamp<Index>(std::min<Index>(wanted, fitting), 1, 8));
  }
  if (mostSparseGroups > 0) groups = std::min(groups, mostSparseGroups);
  sharedCells = blockCells;
  if (!mayChooseThreads) return;
  // Sums that fill shared memory leave room for one block, which then has to be large.
  if (blockCells > 4096) threads = loaded + kept <= 12 ? 1024 : 512;
  // The compiler would otherwise keep the vectors after all.
  if (rereadsVectors && threads == 256 && loaded + kept <= 32) blocksPerMultiprocessor = 2;
  if (style != Style::Columns) return;
  threads = int(roundUp(Index{threads} / lanes * lanes, 32));
  // Left to itself the compiler takes so many registers that too few blocks run: 13.3 against 7.9 ms on one workload.
  const int registers = 44 + groups * loaded * int(sizeOf(target.cellType) / 4) + 2 * kept;
  blocksPerMultiprocessor = std::clamp(65536 / (256 * registers), 1, 4);
}

void RowLayout::planNormalDraws() {
  // The 17 pairs that 32 neighbouring cells touch, seven times over, nearly fill four rounds of a warp.
  constexpr int kCellsAtOnce = 7;
  const auto isNormal = [](const Node& node) {
    return node.kind == Kind::Generated && node.generation.of == Generation::Of::Normal;
  };
  for (const Node& node : kernel.nodes) {
    if (isNormal(node)) groups = std::clamp(kCellsAtOnce / cellsOf(node.cols), 1, groups);
  }
  for (size_t id = 0; id < kernel.nodes.size(); ++id) {
    if (!isNormal(kernel.nodes[id])) continue;
    blockOffsets[id] =
        std::exchange(sharedCells, sharedCells + Index{2} * threads * groups * cellsOf(kernel.nodes[id].cols));
  }
}

RowLayout::Registers RowLayout::placeOperands() {
  Registers registers;
  blockCells = warpCells = crewCells = exchangeCells = 0;
  std::ranges::fill(tileOffsets, -1);
  for (size_t id = 0; id < kernel.nodes.size(); ++id) {
    const Node& node = kernel.nodes[id];
    if (inRegisters[id])
      registers.widestRow = std::max(registers.widestRow, node.kind == Kind::Side ? node.cells() : node.cols);
    if (node.isSink() && !usesTensorCores(node)) registers.sums += cellsOf(node.cells());
    if (!usesTensorCores(node)) continue;
    const Node& left = kernel[node.args[0]];
    if (node.kind == Kind::Product) {
      const Index inner = isInSlabs(left) ? usedSlabs * tileWidth(left) : roundUp(left.cols, 4);
      if (slabs > 1) exchangeCells = std::max(exchangeCells, Index{8} * usedSlabs * groups * roundUp(node.cols, 8));
      blockOffsets[id] = std::exchange(blockCells, blockCells + inner * roundUp(node.cols, 8));
    } else {
      const Node& right = kernel[node.args[1]];
      registers.sums += roundUp(tileWidth(left.cols < right.cols ? right : left), 16) *
                        roundUp(std::min(left.cols, right.cols), 8) / 32;
    }
    for (const fused::Ref arg : node.args) {
      if (kernel[arg].kind == Kind::Side || tileOffsets[arg.node] >= 0) continue;
      Index& cells = slabs > 1 && !isInSlabs(kernel[arg]) ? crewCells : warpCells;
      tileOffsets[arg.node] = std::exchange(cells, cells + tileCells(kernel[arg]));
    }
  }
  return registers;
}

const char* RowLayout::objectionTo(Registers registers, Index widestThinSide) const {
  if (registers.widestRow > kWidestBesideTensorCores || registers.sums + 2 * cellsOf(registers.widestRow) > 88)
    return kTooManyRegisters;
  const auto isWide = [&](const Node& node) {
    return usesTensorCores(node) && std::min(kernel[node.args[0]].cols, node.cols) > widestThinSide;
  };
  return std::ranges::any_of(kernel.nodes, isWide) ? kWideProduct : nullptr;
}

Index RowLayout::crewDoubles() const { return (usedSlabs * warpCells + crewCells) / (isSingle ? 2 : 1); }

Index RowLayout::fittingCrews(const Target& target) const {
  return (Index(target.sharedBytes / sizeof(double)) - blockCells) / (crewDoubles() + exchangeCells);
}

void RowLayout::planTensorCores(const Target& target) {
  const Index cellsPerDouble = isSingle ? 2 : 1;
  const Registers registers = placeOperands();
  if (warpCells <= 1280 * cellsPerDouble && registers.widestRow <= 32) {
    groups = 2;
    placeOperands();
  }
  const Index fitting = fittingCrews(target);
  objection = fitting < 5 ? "shared memory is full" : objectionTo(registers, 32);
  if (objection != nullptr) return planSlabs(target);
  threads = 32 * int(std::clamp<Index>(fitting, 1, registers.sums <= 64 && fitting < 16 ? 12 : 8));
  sharedCells = blockCells + threads / 32 * crewDoubles();
  blocksPerMultiprocessor =
      registers.sums <= 40 && 2 * (sharedCells * sizeof(double) + 2048) <= target.sharedBytes ? 2 : 1;
}

/// Takes the fewest slabs that leave a block enough warps, and lifts the objection if there are such.
void RowLayout::planSlabs(const Target& target) {
  const auto wide = std::ranges::find_if(
      kernel.nodes, [](const Node& node) { return node.kind == Kind::Rows && node.cols > kWidestBesideTensorCores; });
  // A block first lays out its fragments, which only many rows pay for.
  if (wide == kernel.nodes.end() || kernel.rows < Index{256} * target.multiprocessors) return;
  const auto suitsSlabs = [&](const Node& node) {
    if (node.kind == Kind::Product) return kernel[node.args[0]].cols == wide->cols;
    return !node.isRowValue() || node.cols <= kWidestBesideTensorCores || node.cols == wide->cols;
  };
  if (!std::ranges::all_of(kernel.nodes, suitsSlabs)) return;
  for (slabs = 2; slabs <= 8; slabs *= 2) {
    lanes = 4 * slabs;
    usedSlabs = int(ceilDiv(wide->cols, tileWidth(*wide)));
    for (groups = 2; groups >= 1; --groups) {
      const Registers registers = placeOperands();
      const Index doubles = registers.sums + Index{2} * groups * cellsOf(registers.widestRow);
      // A row's cell-wise steps follow each other, so a lane that has many of its cells holds up its crew.
      if (objectionTo(registers, 48) != nullptr || doubles > 84 || groups * cellsOf(registers.widestRow) > 6) continue;
      const Index crews =
          std::min<Index>(fittingCrews(target), (doubles <= 24 ? 16 : (doubles <= 72 ? 12 : 8)) / slabs);
      if (crews * slabs < 8) continue;
      threads = 32 * slabs * int(crews);
      exchangeOffset = std::exchange(blockCells, blockCells + crews * exchangeCells);
      sharedCells = blockCells + crews * crewDoubles();
      objection = nullptr;
      return;
    }
  }
}

}  // namespace degree::core::cuda
