#include "kernels/cuda/fused/loop_layout.h"

#include <algorithm>
#include <climits>
#include <set>
#include <utility>

namespace degree::core::cuda {
namespace {

using fused::Kind;
using fused::Node;
using Copy = LoopLayout::Copy;
using Is = fused::LoopItem::Is;
using Sharing = LoopLayout::Sharing;
using Step = LoopLayout::Step;

constexpr int kMostWords = 500;
/// Larger passes are faster with a grid and registers of their own.
constexpr Index kMostCells = Index{1} << 22;

bool isShort(const fused::Kernel& kernel, const Target& target) {
  Index cells = 0;
  for (const Node& node : kernel.nodes) {
    if (node.isPlacement()) continue;
    if (node.isInput() || node.stored || node.kind == Kind::Window)
      cells += node.kind == Kind::SparseRows ? node.rows * node.rowLength : node.cells();
  }
  return cells <= kMostCells && generateStage(kernel, target).joinsLoops;
}

/// Every warp repeats the steps on scalars, so a loop of small values takes no more of them than it needs.
int threadsFor(const Target& target, const std::vector<fused::LoopItem>& body) {
  constexpr int kMostThreads = 512;
  int threads = 32;
  for (const fused::LoopItem& item : body) {
    if (item.is != Is::Kernel) continue;
    if (item.kernel->space != fused::Space::Small) return kMostThreads;
    threads = std::max(threads, generateStage(*item.kernel, target).threads);
  }
  return threads;
}

/// Calls visit(step, node, value, word) for everything that a kernel reads or stores.
template <class Visit>
void forEachOperand(const LoopLayout& layout, Visit visit) {
  for (const Step& step : layout.steps) {
    if (step.item->is != Is::Kernel) continue;
    const std::vector<Node>& nodes = step.item->kernel->nodes;
    const std::vector<int> words = wordsOf(*step.item->kernel);
    for (size_t at = 0; at < nodes.size(); ++at) {
      if (nodes[at].isInput() || nodes[at].stored) visit(step, nodes[at], step.item->values[at], step.word + words[at]);
    }
  }
}

Index doublesFor(Index cells, const Target& target) { return ceilDiv(cells * Index(sizeOf(target.cellType)), 8); }
bool fits(Index doubles, const Target& target) { return doubles * sizeof(double) <= target.sharedBytes; }

/// Lets the blocks repeat the small steps, so that nobody waits for them. False if the copies do not fit, or if a pass
/// writes one of the values too.
bool copySmallValues(LoopLayout& layout, const Target& target) {
  layout.partialsOffset = layout.sharedCells;
  for (Step& step : layout.steps) {
    if (step.item->is != Is::Kernel) continue;
    if (step.item->kernel->space == fused::Space::Small) {
      step.sharing = Sharing::Repeated;
    } else if (step.code.tiles == 1 && step.code.partialsPerPart <= layout.threads) {
      step.sharing = Sharing::Bands;
      layout.sharedCells = std::max(layout.sharedCells, layout.partialsOffset + step.code.partialsPerPart);
    }
  }
  std::set<int> common;
  forEachOperand(layout, [&](const Step& step, const Node& node, int value, int word) {
    if (!node.stored) return;
    if (step.sharing != Sharing::Repeated && !(step.sharing == Sharing::Bands && node.isSink())) {
      common.insert(value);
    } else if (layout.wholeCopies.try_emplace(value, Copy{&node, word, 0, layout.sharedCells}).second) {
      layout.sharedCells += doublesFor(node.cells(), target);
    }
  });
  return fits(layout.sharedCells, target) &&
         std::none_of(common.begin(), common.end(), [&](int value) { return layout.wholeCopies.contains(value); });
}

void copyUnchangedRows(LoopLayout& layout, const Target& target) {
  std::set<int> written;
  forEachOperand(layout, [&](const Step&, const Node& node, int value, int) {
    if (node.stored) written.insert(value);
  });
  forEachOperand(layout, [&](const Step& step, const Node& node, int value, int word) {
    if (step.sharing != Sharing::Bands || node.kind != Kind::Rows || written.contains(value)) return;
    // Rounded, so that similar sizes share their compiled code.
    const Index height = ceilDiv(ceilDiv(node.rows, layout.blocks), 8) * 8;
    const Index end = layout.sharedCells + doublesFor(height * node.cols, target);
    if (fits(end, target) &&
        layout.bandCopies.try_emplace(value, Copy{&node, word, step.word + kRowsWord, layout.sharedCells}).second)
      layout.sharedCells = end;
  });
}

/// A use of device memory.
struct Access {
  int value;
  bool writes;
  /// Whether each block keeps to its band.
  bool banded;

  auto operator<=>(const Access&) const = default;  // NOLINT(modernize-use-nullptr): the 0 is the compiler's own
  bool races(const Access& other) const {
    return value == other.value && (writes || other.writes) && !(banded && other.banded);
  }
};
using Accesses = std::set<Access>;

bool finishesOnGrid(const Step& step) { return step.sharing == Sharing::Grid && step.code.partialsPerPart > 0; }

/// What the step's pass touches or, `inFinish`, what the folding of its partial totals does.
Accesses accessesOf(const LoopLayout& layout, const Step& step, bool inFinish) {
  Accesses accesses;
  if (finishesOnGrid(step)) accesses.insert({INT_MIN + step.word, !inFinish, false});
  for (size_t at = 0; at < step.item->values.size(); ++at) {
    const int value = step.item->values[at];
    if (layout.wholeCopies.contains(value)) continue;
    if (step.item->is != Is::Kernel) return {{value, false, false}};
    const Node& node = step.item->kernel->nodes[at];
    const bool banded = step.sharing == Sharing::Bands && (node.kind == Kind::Rows || node.stored);
    const bool isLate = node.isSink() && step.item->kernel->space != fused::Space::Small;
    if ((node.isInput() || node.stored) && isLate == inFinish) accesses.insert({value, node.stored, banded});
  }
  return accesses;
}

/// Goes through one trip, given what may have been touched since the last barrier, and returns the same for its end.
Accesses placeBarriers(LoopLayout& layout, Accesses open) {
  std::vector<Accesses> branches;
  for (Step& step : layout.steps) {
    Accesses accesses = accessesOf(layout, step, false);
    step.needsBarrier = std::any_of(accesses.begin(), accesses.end(), [&](const Access& access) {
      return std::any_of(open.begin(), open.end(), [&](const Access& earlier) { return access.races(earlier); });
    });
    if (step.needsBarrier) open.clear();
    open.merge(accesses);
    if (finishesOnGrid(step)) open = accessesOf(layout, step, true);
    if (step.item->is == Is::If) branches.push_back(open);
    if (step.item->is == Is::Else) std::swap(open, branches.back());
    if (step.item->is == Is::EndIf) {
      open.merge(branches.back());
      branches.pop_back();
    }
  }
  return open;
}

void placeBarriers(LoopLayout& layout) {
  Accesses atStart;
  for (size_t before = SIZE_MAX; std::exchange(before, atStart.size()) != atStart.size();)
    atStart.merge(placeBarriers(layout, atStart));
}

}  // namespace

std::optional<LoopLayout> layOutLoop(const Target& target, const std::vector<fused::LoopItem>& body) {
  LoopLayout layout{.threads = threadsFor(target, body), .words = 1};
  for (const fused::LoopItem& item : body) {
    if (item.is == Is::OtherWork || (item.is == Is::Kernel && !isShort(*item.kernel, target))) return {};
    Step& step = layout.steps.emplace_back(Step{&item, layout.words});
    layout.words += item.is == Is::Kernel ? wordsOf(*item.kernel).back() : int(item.values.size());
    if (item.is != Is::Kernel) continue;
    step.code = generateStage(*item.kernel, target, layout.threads);
    layout.sharedCells = std::max(layout.sharedCells, Index(step.code.sharedBytes / sizeof(double)));
    const Index blocks = partsFor(*item.kernel, step.code, target.multiprocessors) * step.code.tiles;
    layout.blocks = std::clamp<Index>(blocks, layout.blocks, target.multiprocessors);
  }
  if (layout.words > kMostWords || !fits(layout.sharedCells, target)) return {};
  if (LoopLayout copying = layout; copySmallValues(copying, target)) layout = std::move(copying);
  copyUnchangedRows(layout, target);
  placeBarriers(layout);
  return layout;
}

}  // namespace degree::core::cuda
