#include "src/run/region_runner.h"

#include "instructions/primitives/host_cells.h"

namespace degree::core::ir {

Index weightOf(const GPUObject& matrix) {
  const Index stored = matrix.storedCells();
  return std::max(stored, std::min(matrix.isVector() ? 16 * stored : matrix.cells() / 256, kLargeCells));
}

RegionRunner::RegionRunner(const Graph& graph, std::span<const int> rest, std::function<bool(int)> isInvariant)
    : isInvariant_(std::move(isInvariant)) {
  // Planning takes time that grows faster than a region does.
  constexpr size_t kLongestRegion = 250;
  std::set<int> made;
  std::map<int, bool> isOnlyForCells;
  size_t length = 0;
  for (; length < std::min(rest.size(), kLongestRegion) && graph[rest[length]].formula; ++length) {
    const Node& node = graph[rest[length]];
    for (const Ref& arg : node.args) {
      if (graph[arg].op == Op::Constant || made.contains(arg.node)) continue;
      const bool mayBeForCell = node.formula->mayTouchCell() && &arg == node.args.data();
      isOnlyForCells.try_emplace(arg.node, true).first->second &= mayBeForCell;
    }
    made.insert(node.results.begin(), node.results.end());
  }
  reads_.assign(isOnlyForCells.begin(), isOnlyForCells.end());
  run_ = rest.first(length);
}

std::shared_ptr<RegionVariant> RegionRunner::specialise(const Visit& visit) const {
  const Situation situation{visit.ec.device(), visit.graph, visit.values, isInvariant_};
  return std::make_shared<RegionVariant>(visit, specialiseRegion(situation, run_, unstable_),
                                         isInvariant_ ? Within::HostLoop : Within::NoLoop);
}

std::shared_ptr<RegionVariant> RegionRunner::variantFor(const Visit& visit, Index largest) {
  // A last batch that is shorter, say, is still worth a variant.
  constexpr int kMostFailures = 2;
  const Specialised::Guard* failing = nullptr;
  std::shared_ptr<RegionVariant> variant = variants_.find(visit, failing);
  if (variant || !(variants_.mayAdd() || largest >= 16 * kLargeCells || visit.ec.device().fusesEagerly()))
    return variant;
  if (failing != nullptr && ++failures_[failing->origin] > kMostFailures) unstable_.insert(failing->origin);
  variants_.add(variant = specialise(visit));
  return variant;
}

RegionRunner::Outcome RegionRunner::run(const Visit& visit, HoistedValues* hoisted) {
  const Device& device = visit.ec.device();
  // Ranks must plan alike, whatever each has seen in its own work.
  Index largest = makesLarge_ && !device.isRank() ? kLargeCells : -1;
  bool streams = false;
  for (const auto& [read, isOnlyForCells] : reads_) {
    const Value& value = visit.values[read];
    if (isOnlyForCells && hasCellsOnHost(value) && !device.fusesEagerly()) continue;
    if (const Matrix* matrix = std::get_if<Matrix>(&value)) largest = std::max(largest, weightOf(**matrix));
    if (pendingScalar(value) != nullptr) largest = std::max<Index>(largest, 1);
    streams = streams || isInBlocks(value);
  }
  const Outcome notPlanned{Outcome::Is::NotPlanned, run_.size()};
  if (largest < 0) return notPlanned;
  // Planning small steps saves a GPU launches, and the CPU only the instructions' overhead.
  const bool isFrequent = ++runs_ > (device.isDiscrete() ? 1 : 64);
  // That is less than it costs to look for variants in vain.
  const bool keepsChanging = !device.isDiscrete() && misses_ > 200 + runs_ / 4;
  if (largest < kLargeCells && (!isFrequent || keepsChanging) && !device.fusesEagerly()) {
    misses_ += keepsChanging ? 1 : 0;
    return notPlanned;
  }
  const std::shared_ptr<RegionVariant> variant = variantFor(visit, largest);
  if (!variant) {
    makesLarge_ = false;
    ++misses_;
    return notPlanned;
  }
  if (!variant->canRun(visit, streams)) return {Outcome::Is::LeftToRunAlone, std::max<size_t>(variant->code.length, 1)};
  Values unkept;
  variant->run(visit, hoisted != nullptr && !variant->steps.hoisted.empty() ? (*hoisted)[variant] : unkept);
  return {Outcome::Is::Done, variant->code.length};
}

}  // namespace degree::core::ir
