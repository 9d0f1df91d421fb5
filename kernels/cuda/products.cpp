#include "kernels/cuda/kernels.h"

namespace degree::core::cuda {
namespace {

constexpr size_t kPanelBytes = size_t{2} * kProductStages * kProductPanel * sizeof(double);

Index tilesOf(Factor a, Factor b) { return ceilDiv(a.rows(), kProductTile) * ceilDiv(b.cols(), kProductTile); }

}  // namespace

bool canMultiplyInTiles(const Target& target) {
  return target.cellType == NumberType::Float64 && target.hasFastDoubleTensorCores() &&
         target.sharedBytes >= kPanelBytes;
}

double paddedMultiplications(Factor a, Factor b) {
  return double(tilesOf(a, b)) * kProductTile * kProductTile * double(ceilDiv(a.cols(), kProductDepth) * kProductDepth);
}

void multiplyInTiles(Launcher& launcher, Factor a, Factor b, DenseView out, std::optional<double> scaleToAdd) {
  constexpr Index kShortestPart = 128;
  const Index tiles = tilesOf(a, b);
  const Index wanted = std::max<Index>(1, Index{kProductBlocks} * launcher.target.multiprocessors / tiles);
  const Index partLength = std::max(kShortestPart, ceilDiv(ceilDiv(a.cols(), wanted), kProductDepth) * kProductDepth);
  const Index parts = ceilDiv(a.cols(), partLength);
  const Buffer partials = parts > 1 ? launcher.services.allocate(parts * out.cells() * sizeof(double)) : Buffer();
  const ProductArgs args{a.stored,
                         b.stored,
                         out,
                         partials.as<double>(),
                         parts,
                         partLength,
                         scaleToAdd.value_or(1),
                         scaleToAdd.has_value()};
  const auto kernel = [&](const char* variant) -> const Kernel& {
    return launcher.builtin(Module::Products, "product", variant, NumberType::Float64);
  };
  constexpr std::array kVariants = {"NN", "NT", "TN", "TT"};
  launcher.launch(kernel(kVariants[2 * a.transposed + b.transposed]), tiles * parts, kProductThreads, kPanelBytes,
                  args);
  if (parts > 1) launcher.launch(kernel("Sum"), ceilDiv(out.cells(), kProductThreads), kProductThreads, 0, args);
}

}  // namespace degree::core::cuda
