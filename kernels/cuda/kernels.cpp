#include "kernels/cuda/kernels.h"

#include "kernels/bin_terms.h"
#include "kernels/digit_counts.h"

namespace degree::core::cuda {
namespace {

const Kernel& reduceKernel(Launcher& launcher, const char* family, Reduction reduction) {
  const char* name = visitReduction(reduction, [](auto reducer) { return decltype(reducer)::kName; });
  return launcher.builtin(Module::Reduce, family, name, launcher.target.cellType);
}

/// Cuts lines of `length` cells into parts, a multiple of `grain` long, until `blocks` blocks a part give each
/// multiprocessor `share` of them.
Partials cutLines(const Launcher& launcher, Index lines, Index length, Index blocks, Index grain, Index share) {
  const Index wanted = ceilDiv(launcher.target.multiprocessors * share, blocks);
  const Index partLength = ceilDiv(ceilDiv(length, wanted), grain) * grain;
  return {nullptr, ceilDiv(length, partLength), lines, partLength};
}

template <class... Extra>
void reduceInParts(Launcher& launcher, const char* family, Reduction reduction, const ReduceArgs& args,
                   Partials partials, Index blocksPerPart, Extra... extra) {
  Buffer totals;
  if (partials.parts > 1) totals = launcher.services.allocate(partials.parts * partials.lines * sizeof(double));
  partials.totals = totals.as<double>();
  launcher.launch(reduceKernel(launcher, family, reduction), blocksPerPart * partials.parts, kBlockThreads, 0, args,
                  partials, extra...);
  if (partials.parts > 1) finishLines(launcher, reduction, args, partials);
}

constexpr Index kWidestChain = Index{kChainCells} * kBlockThreads;

int chainLanes(DenseView x) {
  return std::max(powerOfTwoFor(ceilDiv(x.cols, kChainCells), kBlockThreads), powerOfTwoFor(x.cols / 2, 4));
}

Index chainBlocks(const Launcher& launcher, DenseView x) {
  return std::min<Index>(ceilDiv(x.rows, 2 * kBlockThreads / chainLanes(x)),
                         Index{2} * launcher.target.multiprocessors);
}

void launchChain(Launcher& launcher, const char* variant, const ChainArgs& args, void* out) {
  launcher.launch(launcher.builtin(Module::Dense, "mmchain", variant, launcher.target.cellType),
                  chainBlocks(launcher, args.x), kBlockThreads, 0, args.x, args.v, args.weights, args.targets, out,
                  chainLanes(args.x));
}

size_t bytesOfBins(Index bins, bool areCounts) { return bins * (areCounts ? sizeof(unsigned) : sizeof(double)); }

template <class Terms>
void launchBins(Launcher& launcher, const char* name, const Terms& terms, double* sums) {
  const int copies = copiesOfBins(launcher.target, terms.bins(), terms.areOnes());
  // Each block ends by adding all of its bins to the common ones, so there are few.
  const Index blocks = std::min(ceilDiv(terms.count, std::max(Index{kBinTerms} * kBinThreads, 2 * terms.bins())),
                                std::max<Index>(launcher.target.multiprocessors, ceilDiv(terms.count, Index{1} << 30)));
  launcher.launch(launcher.builtin(Module::Bins, "sumBins", name, launcher.target.cellType), blocks, kBinThreads,
                  copies * bytesOfBins(terms.bins(), terms.areOnes()), terms, copies, sums);
}

}  // namespace

void cellwise(Launcher& launcher, CellOp op, const CellArgs& args, NumberType type) {
  if (args.out.cells() == 0) return;
  const char* name = visitCellOp(op, [](auto cell) { return decltype(cell)::kName; });
  const auto cols = uint64_t(args.out.cols);
  // A row vector too long for the cache is read once if all rows pass it together.
  const bool longRow = cols > uint64_t{1} << 20 && std::any_of(args.in, args.in + 3, [](const CellOperand& in) {
                         return in.broadcast == Broadcast::Row;
                       });
  const Index strands = longRow ? args.out.rows : 1;
  const Index blocks = ceilDiv(args.out.cells(), Index(kBlockThreads * kCellwiseBytes / sizeOf(type)));
  launcher.launch(launcher.builtin(Module::Cellwise, "cellwise", name, type), ceilDiv(blocks, strands) * strands,
                  kBlockThreads, 0, args, Divisor{cols, UINT64_MAX / cols}, unsigned(strands));
}

void finishLines(Launcher& launcher, Reduction reduction, const ReduceArgs& args, const Partials& partials) {
  // Narrower blocks spread very many parts over more multiprocessors.
  const Index narrowest = partials.parts > kFinishThreads ? 4 : 8;
  const int width =
      powerOfTwoFor(std::min(partials.lines, std::max(narrowest, kFinishThreads / partials.parts)), kBlockThreads);
  const int threads = std::max(32, width * powerOfTwoFor(partials.parts / 2, kFinishThreads / width));
  launcher.launch(reduceKernel(launcher, "finish", reduction), ceilDiv(partials.lines, width), threads, 0, args,
                  partials, width);
}

void reduce(Launcher& launcher, Reduction reduction, Along along, const ReduceArgs& args) {
  const Index rows = args.in.rows;
  const Index cols = args.in.cols;
  if (along == Along::Column) {
    // A small matrix is done in one launch, by narrower tiles.
    const bool small = rows <= 512 && rows * cols <= Index{1} << 18;
    const int width = int(std::min<Index>(cols, small ? 16 : kBlockThreads));
    const Index tiles = ceilDiv(cols, width);
    const Index grain = small ? rows : Index{kBlockThreads / width} * 32;
    // Each part leaves a whole row of totals, so columns get fewer parts than rows do.
    return reduceInParts(launcher, "columns", reduction, args, cutLines(launcher, cols, rows, tiles, grain, 16), tiles,
                         width);
  }
  if (cols > 2048 || (cols > 128 && rows < 512)) {
    return reduceInParts(launcher, "longRows", reduction, args,
                         cutLines(launcher, rows, cols, rows, 32 * kBlockThreads, 32), rows);
  }
  const int lanes = powerOfTwoFor(ceilDiv(cols, kShortRowCells), 32);
  launcher.launch(reduceKernel(launcher, "shortRows", reduction), ceilDiv(rows, 2 * kBlockThreads / lanes),
                  kBlockThreads, 0, args, lanes);
}

void transpose(Launcher& launcher, DenseView in, void* out) {
  constexpr int kCells = 1 << kTileShift;
  constexpr int kSide = 1 << (kTileShift / 2);
  const int width =
      in.cols < kSide ? powerOfTwoFor(std::max<Index>(in.cols, 2), kSide) : kCells / powerOfTwoFor(in.rows, kSide);
  const int height = kCells / width;
  // Tiles that share a row's cache lines run together, where they are few enough to keep the writes close too.
  const Index across = ceilDiv(in.cols, width);
  const auto band = unsigned(across <= 16 ? across : 1);
  launcher.launch(launcher.builtin(Module::Dense, "transpose", "", launcher.target.cellType),
                  ceilDiv(in.rows, height) * across, kTransposeThreads,
                  (kCells + height) * sizeOf(launcher.target.cellType), in, out, std::countr_zero(unsigned(width)),
                  band);
}

void countDigits(Launcher& launcher, const DigitCounts& pass) {
  // Each block ends by adding all of its bins to the common ones, so there are few.
  const Index blocks = std::min(ceilDiv(pass.count, Index{kSelectCells} * kSelectThreads),
                                std::max<Index>(launcher.target.multiprocessors, ceilDiv(pass.count, Index{1} << 20)));
  launcher.launch(launcher.builtin(Module::Select, "countDigits", "", launcher.target.cellType), blocks, kSelectThreads,
                  0, pass);
}

int copiesOfBins(const Target& target, Index bins, bool areCounts) {
  const size_t bytes = bytesOfBins(bins, areCounts);
  if (bytes > target.sharedBytes) return 0;
  return int(std::bit_floor(std::clamp<size_t>(target.sharedBytes / 4 / bytes, 1, 32)));
}

void addToBins(Launcher& launcher, const TableTerms& terms, double* sums) {
  launchBins(launcher, "TableTerms", terms, sums);
}

void addToBins(Launcher& launcher, const GroupTerms& terms, double* sums) {
  launchBins(launcher, "GroupTerms", terms, sums);
}

void runPortable(Launcher& launcher, const PortableKernel& kernel, const void* args, Index count, Index cost,
                 bool inTeams) {
  int teamSize = inTeams ? powerOfTwoFor(ceilDiv(cost, 4), 32) : 1;
  // Few items are spread over more multiprocessors by small blocks.
  const int threads = count * teamSize < Index{launcher.target.multiprocessors} * kBlockThreads ? 32 : kBlockThreads;
  const Index blocks = std::min<Index>(ceilDiv(count, threads / teamSize), Index{1} << 24);
  std::array<void*, 3> arguments = {const_cast<void*>(args), &count, &teamSize};
  launcher.launch(launcher.builtin(Module::Portable, "portable", kernel.name, launcher.target.cellType),
                  Launcher::configure(blocks, threads, 0), arguments.data());
}

bool multiplyChainInOnePass(Launcher& launcher, const ChainArgs& args) {
  if (args.x.cols > kWidestChain) return false;
  const Index blocks = chainBlocks(launcher, args.x);
  const Buffer totals = launcher.services.allocate(blocks * args.x.cols * sizeof(double));
  launchChain(launcher, args.v != nullptr ? "" : "Second", args, totals.data());
  ReduceArgs result{};
  result.out = args.out;
  finishLines(launcher, Reduction::Sum, result, {totals.as<double>(), blocks, args.x.cols, 0});
  return true;
}

bool multiplyTallByVector(Launcher& launcher, Factor a, const void* vector, void* out) {
  const DenseView x = a.stored;
  if (x.cols > kWidestChain || x.cols < 16 || x.rows < x.cols) return false;
  if (a.transposed) return multiplyChainInOnePass(launcher, {x, nullptr, vector, nullptr, out});
  launchChain(launcher, "First", {x, vector, nullptr, nullptr, nullptr}, out);
  return true;
}

}  // namespace degree::core::cuda
