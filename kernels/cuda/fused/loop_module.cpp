#include "kernels/cuda/fused/loop_layout.h"

// In the generated code `w` holds the loop's arguments, and `v` a step's as one block sees them.

namespace degree::core::cuda {
namespace {

using fused::Kind;
using fused::Node;
using Is = fused::LoopItem::Is;
using Sharing = LoopLayout::Sharing;
using Step = LoopLayout::Step;

const char* typeOf(const Node& node) { return node.isScalar ? "double" : "T"; }

class LoopGenerator {
 public:
  explicit LoopGenerator(const LoopLayout& layout) : layout_(layout) {}

  std::string generate(const Target& target) {
    for (const auto& [value, copy] : layout_.wholeCopies) {
      if (value >= 0) carryVariable(copy);
    }
    for (const auto& entry : layout_.bandCopies) loadBand(entry.second);
    for (const Step& step : layout_.steps) addStep(step);
    return fmt::format(R"(#include "kernels/cuda/fused/grid.cuh"
{}{}extern "C" __global__ void __launch_bounds__({}, 1) loop(const __grid_constant__ Words<{}> words) {{
const Word* w = words.at;
if (*static_cast<double*>(w[{}].pointer) == 0) return;
GridBarrier barrier;
unsigned round = 0;
{}barrier.sync();
for (Index trips = w[0].index;;) {{
{}}}
if (blockIdx.x > 0) return;
{}}}
)",
                       modulePreamble(target), functions_.text, layout_.threads, layout_.words,
                       layout_.steps.back().word, before_.text, trip_.text, after_.text);
  }

 private:
  void carryVariable(const LoopLayout::Copy& copy) {
    const Node& node = *copy.node;
    before_.line("copyCells<{}>(memory + {}, w[{}].pointer, {});", typeOf(node), copy.offset, copy.word, node.cells());
    after_.line("copyCells<{}>(w[{}].pointer, memory + {}, {});", typeOf(node), copy.word, copy.offset, node.cells());
  }

  void loadBand(const LoopLayout::Copy& copy) {
    before_.line("{{ const Band band(w[{}].index);", copy.rowsWord);
    before_.line("copyCells<T>(memory + {0}, static_cast<T*>(w[{1}].pointer) + band.top * {2}, band.rows * {2}); }}",
                 copy.offset, copy.word, copy.node->cols);
  }

  std::string condition(const Step& step) const {
    const auto copy = layout_.wholeCopies.find(step.item->values[0]);
    return copy != layout_.wholeCopies.end() ? fmt::format("memory[{}] != 0", copy->second.offset)
                                             : fmt::format("*static_cast<double*>(w[{}].pointer) != 0", step.word);
  }

  void addStep(const Step& step) {
    if (step.needsBarrier) trip_.line("barrier.sync();");
    if (step.item->is == Is::If) trip_.line("if ({}) {{", condition(step));
    if (step.item->is == Is::Else) trip_.line("}} else {{");
    if (step.item->is == Is::EndIf) trip_.line("}}");
    if (step.item->is == Is::Repeat) trip_.line("if (--trips <= 0 || !({})) break;", condition(step));
    if (step.item->is != Is::Kernel) return;
    functions_.line("namespace stage{} {{\n{}}}", step.word, step.code.source);
    trip_.line("{{");
    adjustWords(step);
    if (step.sharing == Sharing::Grid) {
      runOnGrid(step);
    } else {
      trip_.line("stage{}::run(v.at, 0, memory);\n__syncthreads();", step.word);
      if (!step.code.sinks.empty()) exchangeSinks(step);
    }
    trip_.line("}}");
  }

  /// Points the step at the block's copies, and makes its band look like the whole of a launch.
  void adjustWords(const Step& step) {
    const std::vector<Node>& nodes = step.item->kernel->nodes;
    const std::vector<int> words = wordsOf(*step.item->kernel);
    const bool banded = step.sharing == Sharing::Bands;
    trip_.line("auto v = copyWords<{}>(w + {});", words.back(), step.word);
    if (banded) {
      trip_.line("const Band band(v.at[{0}].index);\nv.at[{0}].index = band.rows;", int(kRowsWord));
      trip_.line("v.at[{}].index = 1;\nv.at[{}].pointer = memory + {};", int(kPartsWord), int(kPartialsWord),
                 layout_.partialsOffset);
    }
    for (size_t at = 0; at < nodes.size(); ++at) {
      const Node& node = nodes[at];
      const int value = step.item->values[at];
      if (!node.isInput() && !node.stored) continue;
      const bool byRows = banded && (node.kind == Kind::Rows || (node.stored && !node.isSink()));
      const bool hasBand = byRows && layout_.bandCopies.contains(value);
      const auto& copies = hasBand ? layout_.bandCopies : layout_.wholeCopies;
      if (copies.contains(value)) trip_.line("v.at[{}].pointer = memory + {};", words[at], copies.at(value).offset);
      if (byRows && !hasBand) trip_.line("skip<T>(v.at[{}], band.top * {});", words[at], node.cols);
      if (banded && node.kind == Kind::Source)
        trip_.line("skip<T>(v.at[{}], band.top * Index({}));", words[at], node.rowLength);
      if (banded && node.kind == Kind::SparseRows)
        trip_.line("skip<{}>(v.at[{}], band.top);", node.wideIndexes ? "long" : "int", words[at] + 1);
    }
  }

  void runOnGrid(const Step& step) {
    trip_.line("for (unsigned block = blockIdx.x; block < v.at[{}].index * {}; block += gridDim.x) {{", int(kPartsWord),
               step.code.tiles);
    trip_.line("stage{}::run(v.at, block, memory);\n__syncthreads();\n}}", step.word);
    if (step.code.partialsPerPart > 0) trip_.line("barrier.sync();\nstage{}::finish(v.at);", step.word);
  }

  void exchangeSinks(const Step& step) {
    const fused::Kernel& kernel = *step.item->kernel;
    const std::string exchange =
        fmt::format("Exchange<{}>{{static_cast<Letter*>(w[{}].pointer), memory + {}", step.code.partialsPerPart,
                    step.word + kPartialsWord, layout_.partialsOffset);
    before_.line("{}}}.clear();", exchange);
    trip_.line("const auto exchange = {}, ++round}};\nexchange.post();", exchange);
    for (const auto& [id, first] : step.code.sinks)
      trip_.line("exchange.fold<{}, {}, {}>();", reducerOf(kernel.nodes[id]), first, kernel.nodes[id].cells());
    for (const auto& [id, first] : step.code.sinks) {
      trip_.line("exchange.collect<{}, {}, {}>(v.at[{}].pointer);", typeOf(kernel.nodes[id]), first,
                 kernel.nodes[id].cells(), wordsOf(kernel)[id]);
    }
    trip_.line("__syncthreads();");
  }

  const LoopLayout& layout_;
  Source functions_;
  Source before_;
  Source trip_;
  Source after_;
};

}  // namespace

std::string loopModule(const LoopLayout& layout, const Target& target) {
  return LoopGenerator(layout).generate(target);
}

}  // namespace degree::core::cuda
