#include "instructions/primitives/scatter.h"

#include <algorithm>

#include "kernels/portable/scatter.h"

namespace degree::core {

bool prefersScatter(const Device& device, Index count, Index keyCount, bool areWhole) {
  // Fewer rows are sorted in no time, and then repeat bit for bit.
  constexpr Index kFewestRows = 4096;
  return count >= kFewestRows && keyCount > 0 && keyCount < count &&
         (areWhole || !device.isDiscrete() || !device.isDeterministic());
}

template <class Terms>
Matrix scatterSums(Device& device, const Terms& terms) {
  Matrix sums = GPUObject::allocateDense(device, terms.bins() / terms.cols, terms.cols);
  const bool staysOnChip = device.backend().holdsBinsOnChip(terms.bins(), terms.areOnes());
  // The copies should stay in the cache, and cost far less than the terms. Their number does not follow the threads',
  // so that the CPU's sums do not either.
  constexpr Index kCachedCells = Index{1} << 21;
  const bool onCpu = device.backend().sharesHostMemory();
  const Index copies = std::clamp<Index>(std::min(terms.count / 8, kCachedCells) / terms.bins(), 1,
                                         staysOnChip ? 1 : (onCpu ? 64 : 4096));
  const Buffer memory = device.allocate(copies * terms.bins(), NumberType::Float64);
  const Bins bins{memory.as<double>(), terms.bins(), copies};
  device.forEach(ClearBins{bins}, copies * bins.cells);
  if (staysOnChip) {
    device.backend().addToBinsOnChip(terms, bins.sums);
  } else {
    const Index length = onCpu ? ceilDiv(terms.count, copies) : 256;
    device.forEachInTeams(AddToBins<Terms>{terms, length, bins}, ceilDiv(terms.count, length), length);
  }
  device.forEachInTeams(SumBins{bins, sums->acquireDenseWrite().data}, bins.cells, copies);
  return sums;
}

template Matrix scatterSums(Device& device, const TableTerms& terms);
template Matrix scatterSums(Device& device, const GroupTerms& terms);

}  // namespace degree::core
