#include "kernels/cuda/fused/generator.h"

#include <algorithm>
#include <utility>

namespace degree::core::cuda {
namespace {

using fused::Kind;

int wordCountOf(const fused::Node& node) {
  switch (node.kind) {
    case Kind::SparseRows: return 4;
    case Kind::Generated: return 3;
    case Kind::Scalar: return 2;
    default: return node.isInput() || node.stored ? 1 : 0;
  }
}

}  // namespace

std::vector<int> wordsOf(const fused::Kernel& kernel) {
  std::vector<int> words = {kFixedWords};
  for (const fused::Node& node : kernel.nodes) words.push_back(words.back() + wordCountOf(node));
  return words;
}

Index widestRow(const fused::Kernel& kernel) {
  Index widest = 1;
  for (const fused::Node& node : kernel.nodes) widest = std::max(widest, node.isRowValue() ? node.cols : 1);
  return widest;
}

std::string cellExpression(const fused::Node& node, const std::vector<std::string>& operands) {
  const auto operand = [&](size_t k) { return k < operands.size() ? operands[k] : "0"; };
  if (node.op == CellOp::Divide && !node.isScalar) return fmt::format("divide<T>({}, {})", operand(0), operand(1));
  return fmt::format("Cell<CellOp::{}>::apply<{}>({}, {}, {})",
                     visitCellOp(node.op, [](auto cell) { return decltype(cell)::kName; }),
                     node.isScalar ? "double" : "T", operand(0), operand(1), operand(2));
}

bool dividesRows(const fused::Kernel& kernel, const fused::Node& node) {
  if (node.kind != Kind::Cell || node.op != CellOp::Divide || node.cols == 1) return false;
  const fused::Node& divisor = kernel[node.args[1]];
  return kernel[node.args[0]].isRowValue() && (divisor.isRowValue() ? divisor.cols : divisor.cells()) == 1;
}

std::string reducerOf(const fused::Node& node) {
  return fmt::format("Reducer<Reduction::{}>",
                     visitReduction(node.reduction, [](auto reducer) { return decltype(reducer)::kName; }));
}

std::string foldExpression(const std::string& fold, const std::string& total,
                           const std::vector<std::string>& operands) {
  if (operands.size() == 2) return fmt::format("fma(double({}), double({}), {})", operands[0], operands[1], total);
  return fmt::format("{0}::combine({1}, {0}::term({2}, 0, 0))", fold, total, operands[0]);
}

std::string addPartials(const fused::Kernel& kernel, int id, StageCode& code, Source& finish) {
  const fused::Node& node = kernel.nodes[id];
  // A single total has a part for each tile as well.
  const Index perPart = node.cells() == 1 ? code.tiles : node.cells();
  const Index offset = std::exchange(code.partialsPerPart, code.partialsPerPart + perPart);
  code.sinks[id] = offset;
  const int lanes = node.cells() > 16384 ? 1 : (node.cells() > 1024 ? 4 : 32);
  finish.line(
      "finishSink<{0}, {1}, {2}, {9}>(static_cast<double*>(w[{3}].pointer) + {4} * w[{5}].index, {6} * w[{5}].index, "
      "w[{7}].pointer, {8});",
      reducerOf(node), node.isScalar ? "double" : "T", node.cells(), int(kPartialsWord), offset, int(kPartsWord),
      perPart / node.cells(), wordsOf(kernel)[id], code.finishThreads / 32 % 65536, lanes);
  code.finishThreads += node.cells() * lanes;
  return fmt::format("(partials + {} * parts + {})", offset,
                     node.cells() == 1 ? "block" : fmt::format("part * {}", node.cells()));
}

const char* objectionTo(const fused::Kernel& kernel, const Target& target, bool repeatable) {
  // Their words then fit in the 4 kB of a kernel's arguments.
  constexpr size_t kMostNodes = 160;
  if (kernel.nodes.size() > kMostNodes) return "the kernel is long enough";
  if ((multipliesWideRows(kernel) || foldsWideRows(kernel)) &&
      std::ranges::count(kernel.nodes, Kind::Generated, &fused::Node::kind) > 0)
    return "long rows are not generated in a pass";
  if (multipliesWideRows(kernel)) return objectionToTiles(kernel, target);
  if (foldsWideRows(kernel)) return objectionToWideRows(kernel, target);
  if (kernel.space == fused::Space::Rows) return objectionToRows(kernel, target, repeatable);
  if (kernel.space == fused::Space::Entries)
    return kernel.nodes[1].cols > 256 ? "the factors are too wide for registers" : nullptr;
  size_t bytes = 0;
  for (const fused::Node& node : kernel.nodes) bytes += node.isPlacement() ? 0 : node.cells() * sizeof(double);
  return bytes > std::min<size_t>(target.sharedBytes, size_t{160} << 10) ? "shared memory is full" : nullptr;
}

StageCode generateStage(const fused::Kernel& kernel, const Target& target, int threads) {
  if (multipliesWideRows(kernel)) return generateTiles(kernel, target);
  if (foldsWideRows(kernel)) return generateWideRows(kernel, target);
  if (kernel.space == fused::Space::Rows) return generateRows(kernel, target, threads);
  return kernel.space == fused::Space::Entries ? generateEntries(kernel) : generateSmall(kernel, target, threads);
}

Index partsFor(const fused::Kernel& kernel, const StageCode& code, Index blocks) {
  if (kernel.space == fused::Space::Small || code.isSequential) return 1;
  return std::clamp<Index>(blocks / code.tiles, 1, ceilDiv(kernel.rows, code.rowsPerStep));
}

std::string modulePreamble(const Target& target) {
  return fmt::format(
      "#include \"kernels/cuda/fused/device.cuh\"\nusing namespace degree::core;\nusing namespace degree::core::cuda;\n"
      "using T = {};\nextern __shared__ __align__(16) double memory[];\n",
      target.cellType == NumberType::Float64 ? "double" : "float");
}

std::string stageModule(const fused::Kernel& kernel, const StageCode& code, const Target& target) {
  Source source{code.headers + modulePreamble(target)};
  const std::string parameter = fmt::format("const __grid_constant__ Words<{}> w", wordsOf(kernel).back());
  source.line("namespace stage {{\n{}}}", code.source);
  source.line(
      "extern \"C\" __global__ void __launch_bounds__({}, {}) run({}) {{ stage::run(w.at, blockIdx.x, memory); }}",
      code.threads, code.blocksPerMultiprocessor, parameter);
  if (code.needsFinish()) source.line("extern \"C\" __global__ void finish({}) {{ stage::finish(w.at); }}", parameter);
  return source.text;
}

}  // namespace degree::core::cuda
