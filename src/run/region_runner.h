#pragma once

#include "src/run/region_variant.h"

namespace degree::core::ir {

/// From this many cells, planning costs less than one pass over them on the CPU, and little on a GPU.
constexpr Index kLargeCells = Index{1} << 16;

/// Its stored cells, or more if a step could make far more of it: a vector's outer sum, or a sparse matrix's zeros.
Index weightOf(const GPUObject& matrix);

/// What the running loop has hoisted, for each variant in it.
using HoistedValues = std::map<std::shared_ptr<const RegionVariant>, Values>;

/// Runs the region that starts at one formula.
class RegionRunner {
 public:
  /// What became of the first `nodes` nodes.
  struct Outcome {
    enum class Is {
      Done,
      LeftToRunAlone,
      /// Likewise, but a large result among them is a reason to try again.
      NotPlanned,
    } is;
    size_t nodes;
  };

  /// `rest` holds the block's nodes from that formula on. `isInvariant` is empty outside loops.
  RegionRunner(const Graph& graph, std::span<const int> rest, std::function<bool(int)> isInvariant);

  /// `hoisted` is null outside loops.
  Outcome run(const Visit& visit, HoistedValues* hoisted);

  /// Tells that a run which was not planned has made a large matrix, so that the next is.
  void noteLargeResult() { makesLarge_ = true; }

  std::span<const int> nodes() const { return run_; }
  const Variants<RegionVariant>& variants() const { return variants_; }
  bool sawMatrices() const { return runs_ > 0; }

 private:
  std::shared_ptr<RegionVariant> variantFor(const Visit& visit, Index largest);
  std::shared_ptr<RegionVariant> specialise(const Visit& visit) const;

  std::span<const int> run_;
  std::function<bool(int)> isInvariant_;
  /// The values from before it that the run reads, and whether it may only touch single cells of each.
  std::vector<std::pair<int, bool>> reads_;
  Variants<RegionVariant> variants_;
  /// How often each instruction's guards have called for a new variant, and those that have done so too often.
  std::map<const Instruction*, int> failures_;
  std::set<const Instruction*> unstable_;
  bool makesLarge_ = false;
  int64_t runs_ = 0;
  /// Those for which it had no variant, though it was due one.
  int64_t misses_ = 0;
};

}  // namespace degree::core::ir
