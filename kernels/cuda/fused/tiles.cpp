#include <algorithm>

#include "kernels/cuda/fused/generator.h"

// Very wide rows that come from a product or go into one, as in attention or between all pairs of two sets. A block
// takes 64 rows and one band of the columns, tile by tile, so a row's aggregates are complete only after the kernel.
// In the generated code a wide node i is the array ni[r][k] of tiles.cuh, and a narrow one ni[r].

namespace degree::core::cuda {
namespace {

using fused::Kind;
using fused::Node;
using fused::Ref;

constexpr int kThreads = 128;
constexpr Index kBlockRows = kThreads / 2;
constexpr Index kTileCols = 32;
/// Of the thin sides of all products together, which a warp keeps in registers.
constexpr Index kMostDepth = 128;

bool spansTiles(const Node& node) {
  return node.kind == Kind::Side ? node.cells() > 1 : node.cols > fused::kWidestInRegisters;
}
bool givesTiles(const Node& node) { return node.kind == Kind::Product && spansTiles(node); }
bool takesTiles(const Node& node) { return node.kind == Kind::Product && !spansTiles(node) && node.cols > 1; }
bool foldsTiles(const Node& node) {
  return node.kind == Kind::RowReduce || (node.kind == Kind::Product && !spansTiles(node));
}

/// The thin side of a product on the tensor cores; else 0.
Index depthOf(const fused::Kernel& kernel, const Node& node) {
  return givesTiles(node) ? kernel[node.args[0]].cols : (takesTiles(node) ? node.cols : 0);
}

Index totalDepth(const fused::Kernel& kernel) {
  Index depth = 0;
  for (const Node& node : kernel.nodes) depth += ceilDiv(depthOf(kernel, node), 8) * 8;
  return depth;
}

/// Of both buffers of a RightFactor.
Index sharedCellsFor(Index depth) { return depth > 0 ? 2 * kTileCols * (ceilDiv(depth, 16) * 16 + 4) : 0; }

class TilesGenerator {
 public:
  TilesGenerator(const fused::Kernel& kernel, const Target& target)
      : kernel_(kernel), words_(wordsOf(kernel)), width_(widestRow(kernel)), isCellOperand_(kernel.nodes.size()) {
    code_.threads = kThreads;
    code_.blocksPerMultiprocessor = totalDepth(kernel) <= 64 ? 3 : 2;
    code_.rowsPerStep = kBlockRows;
    code_.joinsLoops = false;
    chooseBands(Index{code_.blocksPerMultiprocessor} * target.multiprocessors);
    for (const Node& node : kernel.nodes) {
      const size_t count = givesTiles(node) ? 0 : (takesTiles(node) ? 1 : node.args.size());
      for (size_t k = 0; k < count; ++k) isCellOperand_[node.args[k].node] = true;
    }
  }

  StageCode generate() {
    out_.line("__device__ __forceinline__ void run(const Word* w, unsigned block, double* shared) {{");
    out_.line("constexpr int K = kTileCols / 4, kThreads = {}, kWidth = {};", kThreads, width_);
    out_.line("const Index rows = w[{}].index, parts = w[{}].index;", int(kRowsWord), int(kPartsWord));
    out_.line("double* partials = static_cast<double*>(w[{}].pointer);", int(kPartialsWord));
    const Index steps = ceilDiv(width_, kTileCols);
    out_.line("const int band = block % {0}, first = band * {1}L / {0}, end = (band + 1) * {1}L / {0};", code_.tiles,
              steps);
    forEachNode(&TilesGenerator::declare);
    out_.line("for (Index top = block / {0} * Index({1}); top < rows; top += parts * {1}) {{", code_.tiles, kBlockRows);
    out_.line("const auto row = [&](int r) {{ return top + threadIdx.x / 32 * 16 + 8 * r + threadIdx.x % 32 / 4; }};");
    forEachNode(&TilesGenerator::beginRows);
    out_.line("__syncthreads();");
    startFactors("first");
    out_.line("_Pragma(\"unroll 1\") for (int step = first; step < end; ++step) {{");
    out_.line("const auto col = [&](int k) {{ return step * kTileCols + 4 * k + int(threadIdx.x % 4); }};");
    forEachNode(&TilesGenerator::load);
    out_.line("awaitCopies<0>(); __syncthreads();\nif (step + 1 < end) {{");
    startFactors("step + 1");
    out_.line("}}");
    forEachNode(&TilesGenerator::compute);
    out_.line("}}");
    forEachNode(&TilesGenerator::endRows);
    out_.line("}}");
    forEachNode(&TilesGenerator::storeSink);
    out_.line("}}\n__device__ __forceinline__ void finish(const Word* w) {{\n{}}}", finish_.text);
    code_.headers = "#include \"kernels/cuda/fused/tiles.cuh\"\n";
    code_.source = out_.text;
    return code_;
  }

 private:
  /// As few bands as keep the blocks that run at once evenly busy.
  void chooseBands(Index blocks) {
    const auto cost = [&](Index bands) {
      constexpr Index kStepsToBegin = 3;
      return ceilDiv(ceilDiv(kernel_.rows, kBlockRows), blocks / bands) *
             (ceilDiv(width_, kTileCols * bands) + kStepsToBegin);
    };
    for (Index bands = 2; bands <= std::min<Index>(blocks, 64); ++bands) {
      if (double(cost(bands)) < 0.95 * double(cost(code_.tiles))) code_.tiles = bands;
    }
  }

  void forEachNode(void (TilesGenerator::*write)(int, const Node&)) {
    for (int id = 0; id < int(kernel_.nodes.size()); ++id) (this->*write)(id, kernel_.nodes[id]);
  }

  std::string pointer(int id) const { return fmt::format("static_cast<T*>(w[{}].pointer)", words_[id]); }

  std::vector<std::string> operandsOf(const Node& node) const {
    std::vector<std::string> operands;
    for (const Ref arg : node.args) {
      const Node& operand = kernel_[arg];
      operands.push_back(
          fmt::format("n{}{}{}", arg.node, operand.isRowValue() ? "[r]" : "", spansTiles(operand) ? "[k]" : ""));
    }
    return operands;
  }

  void declare(int id, const Node& node) {
    if (node.kind == Kind::Scalar) out_.line("const T n{} = scalarAt(w + {});", id, words_[id]);
    if (node.kind == Kind::Side && !spansTiles(node)) out_.line("const T n{} = *{};", id, pointer(id));
    if (node.isSink()) {
      out_.line("double t{} = {}::identity();", id, reducerOf(node));
      sinkPartials_[id] = addPartials(kernel_, id, code_, finish_);
    }
    const Index depth = depthOf(kernel_, node);
    if (depth == 0) return;
    out_.line("const RightFactor<{}, kWidth, {}> right{}{{shared + {}, {}}};", depth,
              node.args[1].transposed == givesTiles(node), id, code_.sharedBytes / sizeof(double),
              pointer(node.args[1].node));
    code_.sharedBytes += sharedCellsFor(depth) * sizeof(double);
  }

  void startFactors(const char* step) {
    for (size_t id = 0; id < kernel_.nodes.size(); ++id) {
      if (depthOf(kernel_, kernel_.nodes[id]) > 0)
        out_.line("right{}.start<kThreads, {}>({});", id, givesTiles(kernel_.nodes[id]), step);
    }
    out_.line("commitCopies();");
  }

  void beginRows(int id, const Node& node) {
    if (givesTiles(node)) {
      out_.line("const LeftFactor<{}> left{}({}, row(0), rows);", depthOf(kernel_, node), id,
                pointer(node.args[0].node));
    } else if (takesTiles(node)) {
      out_.line("double t{}[2][{}] = {{}};", id, 2 * ceilDiv(node.cols, 8));
    } else if (foldsTiles(node)) {
      out_.line("double t{0}[2] = {{{1}::identity(), {1}::identity()}};", id, reducerOf(node));
    } else if (node.isRowValue() && node.cols == 1) {
      out_.line("T n{0}[2]; DEGREE_EACH(r, 2) n{0}[r] = {1};", id,
                node.isInput() ? fmt::format("row(r) < rows ? {}[row(r)] : T(1)", pointer(id))
                               : cellExpression(node, operandsOf(node)));
      if (node.stored)
        out_.line("DEGREE_EACH(r, 2) if (band == 0 && {}) {}[row(r)] = n{}[r];", kLeads, pointer(id), id);
    }
  }

  /// A cell that is not there is 1, on which no function takes its slow path.
  void load(int id, const Node& node) {
    if (!node.isInput() || !spansTiles(node) || !isCellOperand_[id]) return;
    if (node.kind == Kind::Side)
      return out_.line("T n{0}[K]; DEGREE_EACH(k, K) n{0}[k] = col(k) < kWidth ? {1}[col(k)] : T(1);", id, pointer(id));
    out_.line("TileCells n{0}; loadTile<kWidth>(n{0}, {1}, row(0), rows, step);", id, pointer(id));
    out_.line("if (step + 1 < end) prefetchTile<kWidth>({}, row(0), rows, step + 1);", pointer(id));
  }

  void compute(int id, const Node& node) {
    if (node.isInput()) return;
    if (takesTiles(node)) return out_.line("right{0}.take(step, n{1}, t{0});", id, node.args[0].node);
    if (foldsTiles(node) || node.isSink()) {
      const std::string total = fmt::format("t{}{}", id, node.isSink() ? "" : "[r]");
      return out_.line("{} if ({}) {} = {};", kEachCell, kIsThere, total,
                       foldExpression(reducerOf(node), total, operandsOf(node)));
    }
    if (!spansTiles(node)) return;
    out_.line("TileCells n{};", id);
    if (givesTiles(node)) {
      out_.line("right{0}.give(step, left{0}, n{0});", id);
    } else if (dividesRows(kernel_, node)) {
      out_.line("DEGREE_EACH(r, 2) divideAll(n{}[r], n{}[r], {});", id, node.args[0].node, operandsOf(node)[1]);
    } else {
      out_.line("{} n{}[r][k] = {};", kEachCell, id, cellExpression(node, operandsOf(node)));
    }
    if (node.stored) out_.line("storeTile<kWidth>(n{}, {}, row(0), rows, step);", id, pointer(id));
  }

  /// Where this band's totals of a fold of the rows go.
  std::string addBandTotals(int id, const Node& node) {
    if (code_.tiles == 1) return pointer(id);
    const std::string partials =
        fmt::format("static_cast<double*>(w[{}].pointer) + w[{}].index * {} + w[{}].index * {}", int(kPartialsWord),
                    int(kPartsWord), code_.partialsPerPart, int(kRowsWord), code_.partialsPerRow);
    code_.partialsPerRow += code_.tiles * node.cols;
    code_.finishThreads += node.cells();
    finish_.line("finishBands<{}, {}>({}, w[{}].index * {}, w[{}].pointer);", reducerOf(node), code_.tiles, partials,
                 int(kRowsWord), node.cols, words_[id]);
    return fmt::format("({} + band * rows * {})", partials, node.cols);
  }

  void endRows(int id, const Node& node) {
    if (!foldsTiles(node) || !node.stored) return;
    if (takesTiles(node)) {
      out_.line("DEGREE_EACH(r, 2) DEGREE_EACH(k, {}) {{", 2 * ceilDiv(node.cols, 8));
      out_.line("const int at = k / 2 * 8 + threadIdx.x % 4 * 2 + k % 2;");
      return out_.line("if (row(r) < rows && at < {0}) {1}[row(r) * {0} + at] = t{2}[r][k];\n}}", node.cols,
                       addBandTotals(id, node), id);
    }
    out_.line("DEGREE_EACH(r, 2) t{0}[r] = foldInWarp<{1}, 1, 4>(t{0}[r]);", id, reducerOf(node));
    out_.line("DEGREE_EACH(r, 2) if ({}) {}[row(r)] = t{}[r];", kLeads, addBandTotals(id, node), id);
  }

  void storeSink(int id, const Node& node) {
    if (!node.isSink()) return;
    out_.line("t{0} = foldTeam<{1}, kThreads>(t{0});\nif (threadIdx.x == 0) *{2} = t{0};", id, reducerOf(node),
              sinkPartials_.at(id));
  }

  static constexpr const char* kEachCell = "DEGREE_EACH(r, 2) DEGREE_EACH(k, K)";
  static constexpr const char* kIsThere = "row(r) < rows && col(k) < kWidth";
  static constexpr const char* kLeads = "threadIdx.x % 4 == 0 && row(r) < rows";

  const fused::Kernel& kernel_;
  std::vector<int> words_;
  Index width_;
  /// Whether a node is read cell by cell, and not only as a factor on the tensor cores.
  std::vector<bool> isCellOperand_;
  std::map<int, std::string> sinkPartials_;
  StageCode code_;
  Source out_;
  Source finish_;
};

const char* objectionToNode(const fused::Kernel& kernel, const Node& node, Index width) {
  if (node.isInput() && node.kind != Kind::SparseRows && node.kind != Kind::Source) return nullptr;
  if (node.kind != Kind::Cell && node.kind != Kind::FullReduce && node.kind != Kind::Product && !foldsTiles(node))
    return "it does not fuse with a product in tiles";
  if (std::ranges::any_of(node.args, [&](Ref arg) { return foldsTiles(kernel[arg]); }))
    return "it needs a result that is complete only after the pass";
  const Node& first = kernel[node.args[0]];
  if (node.cols != width && (node.kind == Kind::Cell ? node.cols != 1 : first.cols != width))
    return "it has another number of columns";
  // A cell-wise step may overwrite a column that the other bands have yet to read.
  if (node.kind == Kind::Cell && node.op == CellOp::Copy) return "it does not fuse with a product in tiles";
  return givesTiles(node) && first.kind != Kind::Rows ? "its left factor is not stored" : nullptr;
}

}  // namespace

bool multipliesWideRows(const fused::Kernel& kernel) {
  return kernel.space == fused::Space::Rows && widestRow(kernel) > fused::kWidestInRegisters &&
         std::ranges::any_of(kernel.nodes,
                             [](const Node& node) { return node.kind == Kind::Product && node.cols > 1; });
}

const char* objectionToTiles(const fused::Kernel& kernel, const Target& target) {
  const Index width = widestRow(kernel);
  Index sharedCells = 0;
  for (const Node& node : kernel.nodes) {
    if (const char* objection = objectionToNode(kernel, node, width)) return objection;
    sharedCells += sharedCellsFor(depthOf(kernel, node));
  }
  const bool pays = target.cellType == NumberType::Float64 && target.hasFastDoubleTensorCores() &&
                    totalDepth(kernel) <= kMostDepth && kernel.rows >= 8 * kBlockRows && width <= Index{1} << 30 &&
                    2 * sharedCells * sizeof(double) <= target.sharedBytes;
  return pays ? nullptr : "the library multiplies wide matrices faster";
}

StageCode generateTiles(const fused::Kernel& kernel, const Target& target) {
  return TilesGenerator(kernel, target).generate();
}

}  // namespace degree::core::cuda
