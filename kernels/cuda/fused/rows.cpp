#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/cuda/fused/row_layout.h"

// In the generated code, node i is the array ni[r][k]: the kth cell that a lane holds of its rth row.

namespace degree::core::cuda {
namespace {

using fused::Kind;
using fused::Node;
using fused::Ref;
using Style = RowLayout::Style;

class RowsGenerator {
 public:
  explicit RowsGenerator(const RowLayout& layout) : layout_(layout), kernel_(layout.kernel), words_(wordsOf(kernel_)) {}

  StageCode generate() {
    const int teams = layout_.threads / layout_.lanes;
    code_.threads = layout_.threads;
    code_.blocksPerMultiprocessor = layout_.blocksPerMultiprocessor;
    code_.sharedBytes = layout_.sharedCells * sizeof(double);
    code_.tiles = layout_.tiles;
    code_.rowsPerStep = Index{teams} * layout_.groups;
    code_.isSequential = layout_.scans();
    const auto goesAnywhere = [](const Node& node) { return node.kind == Kind::LookUp || node.isPlacement(); };
    code_.joinsLoops = layout_.style != Style::Tensor && layout_.blockCells == 0 && !code_.isSequential &&
                       std::ranges::none_of(kernel_.nodes, goesAnywhere);
    open(teams);
    forEachNode(&RowsGenerator::declare);
    if (layout_.sharedCells > 0) out_.line("__syncthreads();");
    out_.line("for (Index top = part * {0}; top < rows; top += parts * {0}) {{", code_.rowsPerStep);
    out_.line("const auto row = [&](int r) {{ return top + {}; }};",
              layout_.style == Style::Tensor ? "(crew * R + r) * 8 + team % 8" : "r * kTeams + team");
    out_.line("const auto live = [&](int r) {{ return team < kTeams && row(r) < rows; }};");
    if (layout_.style == Style::Tensor) startTiles();
    forEachNode(&RowsGenerator::load);
    if (layout_.style == Style::Tensor) awaitTiles();
    forEachNode(&RowsGenerator::compute);
    if (layout_.style == Style::Tensor) out_.line("{}", syncCrew());
    out_.line("}}");
    // Sparse sums leave shared memory before the other sinks use it.
    forEachNode(&RowsGenerator::storeSparseSums);
    forEachNode(&RowsGenerator::storeSink);
    out_.line("}}\n __device__ __forceinline__ void finish(const Word* w) {{\n{}}}", finish_.text);
    code_.source = out_.text;
    return code_;
  }

 private:
  void forEachNode(void (RowsGenerator::*write)(int, const Node&)) {
    for (int id = 0; id < int(kernel_.nodes.size()); ++id) (this->*write)(id, kernel_.nodes[id]);
  }

  void open(int teams) {
    out_.line("__device__ __forceinline__ void run(const Word* w, unsigned block, double* shared) {{");
    out_.line("constexpr int R = {}, kLanes = {}, kTeams = {}, kThreads = {};", layout_.groups, layout_.lanes, teams,
              layout_.threads);
    out_.line("const Index rows = w[{}].index, parts = w[{}].index, part = block / {};", int(kRowsWord),
              int(kPartsWord), layout_.tiles);
    out_.line("double* partials = static_cast<double*>(w[{}].pointer);", int(kPartialsWord));
    out_.line("const int lane = threadIdx.x % kLanes, team = threadIdx.x / kLanes;");
    out_.line("const Index origin = Index(block % {}) * kLanes;", layout_.tiles);
    out_.line("const auto local = [&](int k) {{ return {}; }};", layout_.style == Style::Tensor && layout_.slabs == 1
                                                                     ? "k / 2 * 8 + 2 * lane + k % 2"
                                                                     : "lane + k * kLanes");
    out_.line("const auto col = [&](int k) {{ return origin + local(k); }};");
    out_.line("const bool leads = lane == 0 && origin == 0;");
    if (layout_.style != Style::Tensor) return;
    out_.line("const int slab = threadIdx.x / 32 % {0}, crew = threadIdx.x / 32 / {0};", layout_.slabs);
    const Index ofWarps = layout_.usedSlabs * layout_.warpCells;
    out_.line("T* first = reinterpret_cast<T*>(shared + {}) + crew * {};", layout_.blockCells,
              ofWarps + layout_.crewCells);
    out_.line("T *tiles = first + slab * {}, *crewTiles = first + {};", layout_.warpCells, ofWarps);
    out_.line("for (int at = threadIdx.x % {0}; at < {1}; at += {0}) first[at] = 0;", 32 * layout_.slabs,
              ofWarps + layout_.crewCells);
  }

  std::string pointer(int id) const { return fmt::format("static_cast<T*>(w[{}].pointer)", words_[id]); }
  std::string tile(int id) const {
    return fmt::format("{} + {}", layout_.slabs > 1 && !layout_.isInSlabs(kernel_.nodes[id]) ? "crewTiles" : "tiles",
                       layout_.tileOffsets[id]);
  }
  std::string syncCrew() const { return fmt::format("syncCrew<{}>();", layout_.slabs); }
  /// Lets only the warps that hold a part of the row value go on.
  std::string ifHolds(const Node& node) const { return fmt::format("if (slab < {}) ", slabsOf(node)); }
  int slabsOf(const Node& node) const { return layout_.isInSlabs(node) ? layout_.usedSlabs : 1; }
  static Ref widerFactor(const Node& cross) { return cross.args[cross.rows < cross.cols ? 1 : 0]; }
  static Ref thinnerFactor(const Node& cross) { return cross.args[cross.rows < cross.cols ? 0 : 1]; }
  bool isSparse(const Node& node) const { return kernel_[node.args[0]].kind == Kind::SparseRows; }

  std::string eachCell(Index width) const {
    return fmt::format("DEGREE_EACH(r, R) DEGREE_EACH(k, {})", layout_.cellsOf(width));
  }
  /// Whether the lane holds a real cell, and whether it is the one that answers for it.
  static std::string holds(Index width) { return width == 1 ? "true" : fmt::format("col(k) < {}", width); }
  static std::string owns(Index width) { return width == 1 ? "live(r) && leads" : "live(r) && " + holds(width); }
  static const char* column(Index width) { return width == 1 ? "0" : "col(k)"; }
  static std::string position(Index width) {
    return width == 1 ? "row(r)" : fmt::format("row(r) * {} + col(k)", width);
  }

  std::string value(Ref ref) const {
    const Node& node = kernel_[ref];
    if (node.kind == Kind::Scalar) return fmt::format("n{}", ref.node);
    if (layout_.rereads(node)) return fmt::format("({} ? {}[col(k)] : T(1))", holds(node.cells()), pointer(ref.node));
    if (node.kind == Kind::Side) return fmt::format("n{}[{}]", ref.node, node.cells() == 1 ? "0" : "k");
    return fmt::format("n{}[r][{}]", ref.node, node.cols == 1 ? "0" : "k");
  }

  std::vector<std::string> operandsOf(const Node& node) const {
    std::vector<std::string> operands;
    operands.reserve(node.args.size());
    for (const Ref arg : node.args) operands.push_back(value(arg));
    return operands;
  }

  std::string folded(const Node& node, const std::string& total) const {
    return foldExpression(foldOf(node), total, operandsOf(node));
  }

  std::string foldOf(const Node& node) const {
    return layout_.foldsInFloat(node) ? fmt::format("FloatReducer<{}::kFold>", reducerOf(node)) : reducerOf(node);
  }

  Index termWidth(const Node& node) const {
    return std::max(kernel_[node.args[0]].cols, node.kind == Kind::CrossProduct ? node.cols : 1);
  }

  void declare(int id, const Node& node) {
    if (node.kind == Kind::Scalar) out_.line("const T n{} = scalarAt(w + {});", id, words_[id]);
    if (node.kind == Kind::Side && layout_.inRegisters[id] && !layout_.rereads(node)) {
      out_.line("T n{0}[{1}]; DEGREE_EACH(k, {1}) n{0}[k] = {2} ? {3}[{4}] : T(1);", id, layout_.cellsOf(node.cells()),
                holds(node.cells()), pointer(id), column(node.cells()));
    }
    if (node.kind == Kind::Product && layout_.usesTensorCores(node)) {
      const Node& left = kernel_[node.args[0]];
      out_.line("loadFragments<{}, {}, {}, {}>(shared + {}, {});", left.cols, node.cols, node.args[1].transposed,
                slabsOf(left) * layout_.tileWidth(left), layout_.blockOffsets[id], pointer(node.args[1].node));
    }
    if (layout_.multipliesSparseRows(node)) {
      out_.line("loadSide<{}, {}, {}, kLanes, {}>(shared + {}, {});", kernel_[node.args[0]].cols, node.cols,
                node.args[1].transposed, layout_.cellsOf(node.cols), layout_.blockOffsets[id],
                pointer(node.args[1].node));
    }
    if (node.kind == Kind::Scan) out_.line("double s{} = {}::identity();", id, reducerOf(node));
    if (node.isPlacement()) out_.line("const Index start{} = scalarAt(w + {});", id, words_[node.args.back().node]);
    if (!node.isSink()) return;
    if (layout_.usesTensorCores(node)) {
      out_.line("CrossSums<{}, {}> s{};", layout_.tileWidth(kernel_[widerFactor(node)]), std::min(node.rows, node.cols),
                id);
    } else if (layout_.multipliesInLanes(node)) {
      out_.line("double s{}[{}][{}] = {{}};", id, std::min(node.rows, node.cols),
                layout_.cellsOf(std::max(node.rows, node.cols)));
    } else if (isSparse(node)) {
      out_.line("for (int at = threadIdx.x; at < {}; at += kThreads) shared[{} + at] = 0;", node.cells(),
                layout_.blockOffsets[id]);
    } else {
      out_.line("double s{0}[{1}]; DEGREE_EACH(k, {1}) s{0}[k] = {2}::identity();", id, layout_.cellsOf(node.cells()),
                reducerOf(node));
    }
  }

  void startTiles() {
    for (int id = 0; id < int(kernel_.nodes.size()); ++id) {
      const Node& node = kernel_.nodes[id];
      if (node.kind != Kind::Rows || layout_.tileOffsets[id] < 0) continue;
      out_.line("{}", ifHolds(node));
      if (layout_.isInSlabs(node)) {
        out_.line("startSlab<{0}, {1}, 8 * R>({2}, {3}, slab * {1}, top + crew * 8 * R, rows);", node.cols,
                  layout_.tileWidth(node), tile(id), pointer(id));
      } else {
        out_.line("startTile<{}, 8 * R>({}, {}, top + crew * 8 * R, rows);", node.cols, tile(id), pointer(id));
      }
    }
    out_.line("commitCopies();");
  }

  void awaitTiles() { out_.line("awaitCopies<0>(); {}", layout_.crewCells > 0 ? syncCrew() : "__syncwarp();"); }

  /// A cell that is not there is 1, on which no function takes its slow path.
  void load(int id, const Node& node) {
    if (node.kind == Kind::SparseRows) {
      out_.line("SparseRow<T, {}, kLanes, {}> n{}[R];", node.wideIndexes ? "long" : "int", layout_.heldEntries, id);
      out_.line("DEGREE_EACH(r, R) n{0}[r].locate(w + {1}, row(r), live(r));\nDEGREE_EACH(r, R) n{0}[r].load();", id,
                words_[id]);
    }
    if (node.kind == Kind::Generated) generateCells(id, node);
    if (node.kind != Kind::Rows || !layout_.inRegisters[id]) return;
    out_.line("T n{0}[R][{1}]; {2} n{0}[r][k] = live(r) && {3} ? {4}[{5}] : T(1);", id, layout_.cellsOf(node.cols),
              eachCell(node.cols), holds(node.cols), pointer(id), position(node.cols));
  }

  void generateCells(int id, const Node& node) {
    using enum Generation::Of;
    out_.line("T n{}[R][{}];", id, layout_.cellsOf(node.cols));
    if (node.generation.of == Sequence)
      return out_.line("DEGREE_EACH(r, R) n{}[r][0] = generatedCell<T>(w + {}, double(row(r)));", id, words_[id]);
    code_.headers = "#include \"kernels/cuda/fused/draws.cuh\"\n";
    // A cell that is not there repeats the last that is.
    const std::string cellAt = fmt::format(
        "[&](int r, int k) {{ return RandomCell::at<{}, {}>(min(unsigned(row(r)), unsigned(rows) - 1), "
        "min(unsigned({}), "
        "{}U)); }}",
        node.cols, node.generation.blockSize, column(node.cols), node.cols - 1);
    if (node.generation.of == Uniform) return out_.line("drawUniform(n{}, w + {}, {});", id, words_[id], cellAt);
    out_.line("drawNormal(n{}, w + {}, shared + {}, {});", id, words_[id], layout_.blockOffsets[id], cellAt);
  }

  void compute(int id, const Node& node) {
    if (node.isInput()) return;
    if (node.isSink()) return accumulate(id, node);
    if (node.isPlacement()) return place(id, node);
    out_.line("T n{}[R][{}];", id, layout_.cellsOf(node.cols));
    if (dividesRows(kernel_, node) && !layout_.isSingle && layout_.cellsOf(node.cols) > 1) {
      out_.line("DEGREE_EACH(r, R) divideAll(n{}[r], n{}[r], {});", id, node.args[0].node, value(node.args[1]));
    } else if (node.kind == Kind::Cell) {
      out_.line("{} n{}[r][k] = {};", eachCell(node.cols), id, cellExpression(node, operandsOf(node)));
    } else if (node.kind == Kind::Window) {
      readWindow(id, node);
    } else if (node.kind == Kind::LookUp) {
      out_.line("{1} n{0}[r][k] = live(r) && {2} && !std::isinf({3}) ? {4}[(Index({3}) - 1) * {5} + {6}] : T(0);", id,
                eachCell(node.cols), holds(node.cols), value(node.args[1]), pointer(node.args[0].node), node.cols,
                column(node.cols));
    } else if (node.kind == Kind::Scan) {
      out_.line("{1} n{0}[r][k] = s{0} = {2};", id, eachCell(node.cols), folded(node, fmt::format("s{}", id)));
    } else if (layout_.usesTensorCores(node)) {
      multiplyTile(id, node);
    } else if (layout_.multipliesInLanes(node)) {
      multiplyInLanes(id, node);
    } else if (layout_.multipliesSparseRows(node)) {
      out_.line("DEGREE_EACH(r, R) n{}[r].times(shared + {}, n{}[r]);", node.args[0].node, layout_.blockOffsets[id],
                id);
    } else {
      foldRows(id, node);
    }
    if (node.stored)
      out_.line("{} if ({}) {}[{}] = n{}[r][k];", eachCell(node.cols), owns(node.cols), pointer(id),
                position(node.cols), id);
    if (layout_.tileOffsets[id] < 0) return;
    out_.line("{} if ({}) ({})[(8 * r + team % 8) * pitchOf({}) + local(k)] = live(r) ? n{}[r][k] : 0;\n{}",
              eachCell(node.cols), node.cols == 1 ? "leads" : holds(node.cols), tile(id), node.cols, id, syncCrew());
  }

  void readWindow(int id, const Node& node) {
    const Ref source = node.args[0];
    out_.line("const T* window{} = {} + Index(scalarAt(w + {}));", id, pointer(source.node), words_[node.args[1].node]);
    out_.line("{1} n{0}[r][k] = live(r) && {2} ? window{0}[row(r) * {3} + {4}] : T(1);", id, eachCell(node.cols),
              holds(node.cols), kernel_[source].rowLength, column(node.cols));
  }

  void place(int id, const Node& node) {
    const Ref block = node.args[node.args.size() - 2];
    const Index width = kernel_[block].cols;
    out_.line("{} if ({}) {{", eachCell(width), owns(width));
    if (node.kind == Kind::Update) {
      out_.line("{}[start{} + row(r) * {} + {}] = {};\n}}", pointer(id), id, node.cols, column(width), value(block));
      return;
    }
    out_.line("const size_t i = row(r) - start{0} / {1}, j = {2} - start{0} % {1};", id, width, column(width));
    out_.line("if (i < {} && j < {}) {}[i * {} + j] = {};\n}}", node.rows, node.cols, pointer(id), node.cols,
              value(block));
  }

  void multiplyTile(int id, const Node& node) {
    const Node& left = kernel_[node.args[0]];
    const Index inner = layout_.tileWidth(left);
    const std::string call = fmt::format("multiplyTile<{}, {}>({}, shared + {}", inner, node.cols,
                                         tile(node.args[0].node), layout_.blockOffsets[id]);
    if (!layout_.isInSlabs(left)) return out_.line("{}, n{});", call, id);
    const Index padded = ceilDiv(node.cols, 8) * 8;
    out_.line("double p{0}[R][{1}] = {{}};\n{2}{3} + slab * {4}, p{0});", id, padded / 4, ifHolds(left), call,
              inner * padded);
    // The crew may still be reading an earlier product's sums.
    if (std::exchange(hasExchanged_, true)) out_.line("{}", syncCrew());
    out_.line("sumSlabs<{1}, {2}, {3}>(p{0}, shared + {4}, n{0});", id, layout_.slabs, layout_.usedSlabs, node.cols,
              layout_.exchangeOffset);
  }

  /// Declares `thin`, the whole of a thin row, in every lane.
  void shareRow(Ref row) { out_.line("T thin[{0}]; shareRow<kLanes>(n{1}[r][0], thin);", kernel_[row].cols, row.node); }

  void multiplyInLanes(int id, const Node& node) {
    const Ref left = node.args[0];
    const Index inner = kernel_[left].cols;
    const auto side = [&](const char* row, const char* col) {
      const bool transposed = node.args[1].transposed;
      return fmt::format("{}[{} * {} + {}]", pointer(node.args[1].node), transposed ? col : row,
                         transposed ? inner : node.cols, transposed ? row : col);
    };
    out_.line("DEGREE_EACH(r, R) {{");
    if (inner <= node.cols) {
      shareRow(left);
      out_.line(
          "DEGREE_EACH(k, {0}) {{ n{1}[r][k] = 0; DEGREE_EACH(j, {2}) if ({3}) n{1}[r][k] = fma(thin[j], {4}, "
          "n{1}[r][k]); }}",
          layout_.cellsOf(node.cols), id, inner, holds(node.cols), side("j", "col(k)"));
    } else {
      out_.line(
          "double t[{5}] = {{}}; DEGREE_EACH(k, {1}) DEGREE_EACH(j, {0}) if ({2}) t[j] = fma(double({3}), double({4}), "
          "t[j]);",
          node.cols, layout_.cellsOf(inner), holds(inner), value(left), side("col(k)", "j"),
          std::bit_ceil(uint64_t(node.cols)));
      out_.line("const double total = sumTeam<kLanes>(t); n{}[r][0] = lane < {} ? total : 1;", id, node.cols);
    }
    out_.line("}}");
  }

  void foldRows(int id, const Node& node) {
    const Index width = termWidth(node);
    out_.line("Total<{}> t{}[R];", foldOf(node), id);
    if (isSparse(node)) {
      out_.line("DEGREE_EACH(r, R) t{}[r] = n{}[r].fold<{}>({}, {});", id, node.args[0].node, reducerOf(node),
                pointer(node.args[1].node), width);
    } else {
      const std::string total = fmt::format("t{}[r]", id);
      out_.line("DEGREE_EACH(r, R) {} = {}::identity();", total, foldOf(node));
      out_.line("{} if ({}) {} = {};", eachCell(width), holds(width), total, folded(node, total));
    }
    out_.line("DEGREE_EACH(r, R) n{0}[r][0] = foldTeam<{1}, {2}>(t{0}[r]);", id, foldOf(node),
              width == 1 && !isSparse(node) ? "1" : "kLanes");
  }

  void accumulate(int id, const Node& node) {
    if (layout_.usesTensorCores(node)) {
      out_.line("{}s{}.add<R>({}, {});", ifHolds(kernel_[widerFactor(node)]), id, tile(widerFactor(node).node),
                tile(thinnerFactor(node).node));
    } else if (layout_.multipliesInLanes(node)) {
      const Ref wide = widerFactor(node);
      const Ref thin = thinnerFactor(node);
      out_.line("DEGREE_EACH(r, R) {{");
      shareRow(thin);
      out_.line(
          "DEGREE_EACH(k, {0}) DEGREE_EACH(j, {1}) if (live(r)) s{2}[j][k] = fma(double({3}), double(thin[j]), "
          "s{2}[j][k]);\n}}",
          layout_.cellsOf(kernel_[wide].cols), kernel_[thin].cols, id, value(wide));
    } else if (isSparse(node)) {
      out_.line("DEGREE_EACH(r, R) n{}[r].scatter({}, shared + {});", node.args[0].node, value(node.args[1]),
                layout_.blockOffsets[id]);
    } else {
      const std::string total = fmt::format("s{}[{}]", id, node.cells() == 1 ? "0" : "k");
      out_.line("{} if ({}) {} = {};", eachCell(termWidth(node)), owns(termWidth(node)), total, folded(node, total));
    }
  }

  void storeSparseSums(int id, const Node& node) {
    if (!node.isSink() || !isSparse(node)) return;
    out_.line("__syncthreads();\nfor (int at = threadIdx.x; at < {}; at += kThreads) {}[at] = shared[{} + at];",
              node.cells(), addPartials(kernel_, id, code_, finish_), layout_.blockOffsets[id]);
  }

  void storeSink(int id, const Node& node) {
    if (!node.isSink() || isSparse(node)) return;
    const std::string partials = addPartials(kernel_, id, code_, finish_);
    if (layout_.usesTensorCores(node)) {
      const Node& wide = kernel_[widerFactor(node)];
      out_.line("s{}.store<{}, {}, {}>(shared, {});", id, node.rows < node.cols, wide.cols, layout_.slabs, partials);
    } else if (layout_.multipliesInLanes(node)) {
      const bool flipped = node.rows < node.cols;
      // A lane's totals lie apart, so they are gathered in shared memory first.
      out_.line("__syncthreads();\nDEGREE_EACH(j, {})", std::min(node.rows, node.cols));
      out_.line("storeColumnTotals<{}, kLanes, kThreads>(s{}[j], local, shared + {}, shared + j * {}, {}, {});",
                reducerOf(node), id, node.cells(), flipped ? node.cols : 1, std::max(node.rows, node.cols),
                flipped ? 1 : node.cols);
      out_.line("__syncthreads();\ncopyCells<double>({}, shared, {});", partials, node.cells());
    } else if (node.cells() == 1) {
      out_.line("s{0}[0] = foldTeam<{1}, kThreads>(s{0}[0]);\nif (threadIdx.x == 0) *{2} = s{0}[0];", id,
                reducerOf(node), partials);
    } else {
      out_.line("storeColumnTotals<{}, kLanes, kThreads>(s{}, local, shared, {} + origin, {} - origin);",
                reducerOf(node), id, partials, node.cells());
    }
  }

  const RowLayout& layout_;
  const fused::Kernel& kernel_;
  std::vector<int> words_;
  StageCode code_;
  Source out_;
  Source finish_;
  bool hasExchanged_ = false;
};

}  // namespace

const char* objectionToRows(const fused::Kernel& kernel, const Target& target, bool repeatable) {
  return RowLayout(kernel, target, repeatable, 0).objection;
}

StageCode generateRows(const fused::Kernel& kernel, const Target& target, int threads) {
  const RowLayout layout(kernel, target, false, threads);
  return RowsGenerator(layout).generate();
}

}  // namespace degree::core::cuda
