#include "kernels/cuda/kernels.h"

namespace degree::core::cuda {
namespace {

constexpr Index kTileCells = Index{kGramTile} * kGramTile;
constexpr size_t kStageBytes = size_t{2} * kGramStages * kGramRows * kGramPitch * sizeof(double);

Index tilesOfTriangle(Index cols) { return ceilDiv(cols, kGramTile) * (ceilDiv(cols, kGramTile) + 1) / 2; }

Index mostPartsFor(const Target& target, Index rows, Index tiles) {
  constexpr Index kShortestPart = 1024;
  return std::min(rows / kShortestPart, Index{12} * target.multiprocessors / tiles);
}

/// One block runs on a multiprocessor at a time, so the last wave of blocks should be nearly full.
Index bestPartsFor(const Target& target, Index rows, Index tiles) {
  const auto cost = [&](Index count) {
    return double(ceilDiv(count * tiles, target.multiprocessors)) * (double(rows) / double(count) + 128);
  };
  Index parts = 1;
  for (Index count = 2; count <= mostPartsFor(target, rows, tiles); ++count)
    parts = cost(count) < cost(parts) ? count : parts;
  return parts;
}

const char* variantFor(DenseView x, bool isWeighted, bool isAligned) {
  constexpr std::array kByPatches = {"Narrow3", "Narrow4", "Narrow5", "Narrow6", "Narrow7", "Narrow8"};
  if (x.cols <= kGramTile) return kByPatches.at(ceilDiv(x.cols, kGramPatch) - 3);
  if (isWeighted) return isAligned ? "AlignedWeighted" : "UnalignedWeighted";
  return isAligned ? "Aligned" : "Unaligned";
}

}  // namespace

bool prefersTallSelf(const Target& target, Index rows, Index cols, bool isWeighted) {
  if (target.cellType != NumberType::Float64 || !target.hasFastDoubleTensorCores() || cols <= 2 * kGramPatch ||
      target.sharedBytes < kStageBytes)
    return false;
  const Index tiles = tilesOfTriangle(cols);
  // gemm does twice the triangle's work, but wastes less on padding and on the diagonal.
  const auto gemmCells = double(ceilDiv(cols, 64) * ceilDiv(cols, 64) * 64 * 64);
  const bool savesWork = tiles == 1 ? cols > 64 : double(tiles * kTileCells) < 0.85 * gemmCells;
  return (savesWork || isWeighted) && mostPartsFor(target, rows, tiles) * tiles >= target.multiprocessors;
}

void multiplyTallSelf(Launcher& launcher, DenseView x, const void* weights, DenseView out) {
  const Index tiles = tilesOfTriangle(x.cols);
  const Index partLength =
      ceilDiv(ceilDiv(x.rows, bestPartsFor(launcher.target, x.rows, tiles)), kGramRows) * kGramRows;
  const Index parts = ceilDiv(x.rows, partLength);
  const Buffer partials = launcher.services.allocate(parts * tiles * kTileCells * sizeof(double));
  const bool isAligned = x.cols % 2 == 0 && reinterpret_cast<uintptr_t>(x.data) % 16 == 0;
  const GramArgs args{x, static_cast<const double*>(weights), partials.as<double>(), int(tiles), partLength, isAligned};
  launcher.launch(
      launcher.builtin(Module::Gram, "gram", variantFor(x, weights != nullptr, isAligned), NumberType::Float64),
      parts * tiles, kBlockThreads, kStageBytes, args);
  launcher.launch(launcher.builtin(Module::Gram, "gram", "Sum", NumberType::Float64),
                  tiles * kTileCells / kBlockThreads, kBlockThreads, 0, partials.as<double>(), int(tiles), int(parts),
                  out);
}

}  // namespace degree::core::cuda
