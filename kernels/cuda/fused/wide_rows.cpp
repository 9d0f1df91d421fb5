#include <algorithm>

#include "kernels/cuda/fused/generator.h"

// A block takes one long row at a time, and sweeps along it once for each aggregate that waits for another. What a
// later sweep needs again stays in shared memory if that has room, and else is computed again.
// In the generated code a wide node i is the array ni[k], of the cells that a thread holds in one step of a sweep.

namespace degree::core::cuda {
namespace {

using fused::Kind;
using fused::Node;
using fused::Ref;

bool foldsRow(const Node& node) { return node.kind == Kind::RowReduce || node.kind == Kind::Product; }
bool isWide(const Node& node) {
  return node.kind == Kind::Side ? node.cells() > 1 : node.isRowValue() && node.cols > 1;
}

/// Which nodes each sweep works on.
struct Sweeps {
  Sweeps(const fused::Kernel& kernel, bool keeps) : level(kernel.nodes.size()), slots(kernel.nodes.size(), -1) {
    int count = 0;
    for (size_t id = 0; id < kernel.nodes.size(); ++id) {
      const Node& node = kernel.nodes[id];
      for (const Ref arg : node.args) level[id] = std::max(level[id], level[arg.node]);
      if (foldsRow(node) && isWide(kernel[node.args[0]])) ++level[id];
      count = std::max(count, level[id] + 1);
    }
    ends.resize(count);
    for (int id = 0; id < int(kernel.nodes.size()); ++id) {
      const Node& node = kernel.nodes[id];
      // A copy may overwrite an input, which all other sweeps must have read by then.
      if (node.stored && isWide(node)) ends[node.op == CellOp::Copy ? count - 1 : level[id]].push_back(id);
      if ((foldsRow(node) || node.isSink()) && isWide(kernel[node.args[0]]))
        ends[level[id] - int(foldsRow(node))].push_back(id);
    }
    findWork(kernel, keeps);
    assignSlots();
  }

  enum class Work { None, Compute, Reload };

  /// How many sweeps must end before a node is known.
  std::vector<int> level;
  /// For each sweep, the nodes that it stores or folds.
  std::vector<std::vector<int>> ends;
  /// For each sweep, and each wide node.
  std::vector<std::vector<Work>> work;
  /// Where a node is kept in shared memory, in rows; or -1.
  std::vector<int> slots;
  int slotCount = 0;

 private:
  void findWork(const fused::Kernel& kernel, bool keeps) {
    std::vector<bool> isKnown(kernel.nodes.size());
    for (const std::vector<int>& own : ends) {
      std::vector<bool> isNeeded(kernel.nodes.size());
      for (const int id : own) isNeeded[id] = true;
      std::vector<Work>& tasks = work.emplace_back(kernel.nodes.size());
      for (size_t id = kernel.nodes.size(); id-- > 0;) {
        const Node& node = kernel.nodes[id];
        if (!isNeeded[id]) continue;
        if (isWide(node)) tasks[id] = isKnown[id] ? Work::Reload : Work::Compute;
        if (isKnown[id]) continue;
        isKnown[id] = keeps && isWide(node) && node.kind != Kind::Side;
        for (const Ref arg : node.args) isNeeded[arg.node] = isNeeded[arg.node] || isWide(kernel[arg]);
      }
    }
  }

  /// A step reloads before it computes, so a slot is free in the sweep that last reloads it.
  void assignSlots() {
    std::vector<size_t> busyUntil;
    for (size_t sweep = 0; sweep < work.size(); ++sweep) {
      for (size_t id = 0; id < slots.size(); ++id) {
        size_t last = work.size() - 1;
        while (last > sweep && work[last][id] != Work::Reload) --last;
        if (work[sweep][id] != Work::Compute || last == sweep) continue;
        slots[id] = int(std::ranges::find_if(busyUntil, [&](size_t end) { return end <= sweep; }) - busyUntil.begin());
        busyUntil.resize(std::max<size_t>(busyUntil.size(), slots[id] + 1));
        busyUntil[slots[id]] = last;
      }
    }
    slotCount = int(busyUntil.size());
  }
};

class WideRowsGenerator {
 public:
  WideRowsGenerator(const fused::Kernel& kernel, const Target& target)
      : kernel_(kernel), words_(wordsOf(kernel)), width_(widestRow(kernel)), sweeps_(kernel, true) {
    code_.sharedBytes = sweeps_.slotCount * width_ * sizeOf(target.cellType);
    // Two blocks should share a multiprocessor, so that one computes while the other loads.
    if (code_.sharedBytes > target.sharedBytes / 2) {
      sweeps_ = Sweeps(kernel, false);
      code_.sharedBytes = 0;
    }
    if (code_.sharedBytes > target.sharedBytes / 4) code_.threads = 512;
    code_.blocksPerMultiprocessor = code_.threads == 512 ? 2 : 3;
    code_.joinsLoops = false;
  }

  StageCode generate() {
    out_.line("__device__ __forceinline__ void run(const Word* w, unsigned block, double* shared) {{");
    out_.line("constexpr int K = 4, kThreads = {}, kWidth = {};", code_.threads, width_);
    out_.line("const Index rows = w[{}].index, parts = w[{}].index;", int(kRowsWord), int(kPartsWord));
    out_.line("double* partials = static_cast<double*>(w[{}].pointer);", int(kPartialsWord));
    out_.line("T* kept = reinterpret_cast<T*>(shared);");
    for (int id = 0; id < count(); ++id) declare(id, kernel_.nodes[id]);
    out_.line("for (Index row = block; row < rows; row += parts) {{");
    for (int sweep = 0; sweep < int(sweeps_.ends.size()); ++sweep) {
      for (int id = 0; id < count(); ++id) {
        if (sweeps_.level[id] == sweep) computeNarrow(id, kernel_.nodes[id]);
      }
      if (!sweeps_.ends[sweep].empty()) addSweep(sweeps_.work[sweep], sweeps_.ends[sweep]);
    }
    out_.line("}}");
    Source finish;
    for (int id = 0; id < count(); ++id) {
      if (!kernel_.nodes[id].isSink()) continue;
      out_.line("t{0} = foldTeam<{1}, kThreads>(t{0});\nif (threadIdx.x == 0) *{2} = t{0};", id,
                reducerOf(kernel_.nodes[id]), addPartials(kernel_, id, code_, finish));
    }
    out_.line("}}\n__device__ __forceinline__ void finish(const Word* w) {{\n{}}}", finish.text);
    code_.source = out_.text;
    return code_;
  }

 private:
  int count() const { return int(kernel_.nodes.size()); }
  std::string pointer(int id) const { return fmt::format("static_cast<T*>(w[{}].pointer)", words_[id]); }

  std::vector<std::string> operandsOf(const Node& node) const {
    std::vector<std::string> operands;
    operands.reserve(node.args.size());
    for (const Ref arg : node.args)
      operands.push_back(fmt::format("n{}{}", arg.node, isWide(kernel_[arg]) ? "[k]" : ""));
    return operands;
  }

  std::string folded(int id, const Node& node) const {
    return foldExpression(reducerOf(node), fmt::format("t{}", id), operandsOf(node));
  }

  /// Where the row starts, of a node that is read or stored.
  std::string rowOf(int id, const Node& node) const {
    return node.kind == Kind::Side ? pointer(id) : fmt::format("({} + row * {})", pointer(id), node.cols);
  }
  std::string sourceOf(int id, const Node& node) const {
    if (node.kind != Kind::Window) return rowOf(id, node);
    return fmt::format("({} + Index(scalarAt(w + {})) + row * {})", pointer(node.args[0].node),
                       words_[node.args[1].node], kernel_[node.args[0]].rowLength);
  }

  void startTotal(int id, const Node& node) { out_.line("double t{} = {}::identity();", id, reducerOf(node)); }

  void declare(int id, const Node& node) {
    if (node.kind == Kind::Scalar) out_.line("const T n{} = scalarAt(w + {});", id, words_[id]);
    if (node.kind == Kind::Side && !isWide(node)) out_.line("const T n{} = *{};", id, pointer(id));
    if (node.isSink()) startTotal(id, node);
  }

  /// Every thread has each value of one cell.
  void computeNarrow(int id, const Node& node) {
    if (node.isSink() && !isWide(kernel_[node.args[0]]))
      out_.line("if (threadIdx.x == 0) t{} = {};", id, folded(id, node));
    if (!node.isRowValue() || isWide(node)) return;
    std::string value;
    if (node.kind == Kind::Cell) {
      value = cellExpression(node, operandsOf(node));
    } else if (!foldsRow(node)) {
      value = "*" + sourceOf(id, node);
    } else if (isWide(kernel_[node.args[0]])) {
      value = fmt::format("foldTeam<{}, kThreads>(t{})", reducerOf(node), id);
    } else {
      startTotal(id, node);
      value = folded(id, node);
    }
    out_.line("const T n{} = {};", id, value);
    // A copy may overwrite an input that other threads have yet to read.
    if (node.stored && node.op == CellOp::Copy) out_.line("__syncthreads();");
    if (node.stored) out_.line("if (threadIdx.x == 0) *{} = n{};", rowOf(id, node), id);
  }

  /// A cell past the row's end is 1, on which no function takes its slow path.
  void load(int id, const std::string& row) {
    out_.line("T n{0}[K]; DEGREE_EACH(k, K) n{0}[k] = col(k) < kWidth ? {1}[col(k)] : T(1);", id, row);
  }

  void addSweep(const std::vector<Sweeps::Work>& work, const std::vector<int>& ends) {
    using enum Sweeps::Work;
    constexpr const char* kEachCell = "DEGREE_EACH(k, K) if (col(k) < kWidth)";
    const auto slot = [&](int id) { return fmt::format("(kept + {} * kWidth)", sweeps_.slots[id]); };
    for (const int id : ends) {
      if (foldsRow(kernel_.nodes[id])) startTotal(id, kernel_.nodes[id]);
    }
    out_.line("_Pragma(\"unroll 1\") for (int first = threadIdx.x; first < kWidth; first += K * kThreads) {{");
    out_.line("const auto col = [&](int k) {{ return first + k * kThreads; }};");
    for (int id = 0; id < count(); ++id) {
      if (work[id] == Reload) load(id, slot(id));
      if (work[id] == Compute && kernel_.nodes[id].kind != Kind::Cell) load(id, sourceOf(id, kernel_.nodes[id]));
    }
    for (int id = 0; id < count(); ++id) {
      const Node& node = kernel_.nodes[id];
      if (work[id] == Compute && node.kind == Kind::Cell)
        out_.line("T n{0}[K]; DEGREE_EACH(k, K) n{0}[k] = {1};", id, cellExpression(node, operandsOf(node)));
      if (work[id] == Compute && sweeps_.slots[id] >= 0) out_.line("{} {}[col(k)] = n{}[k];", kEachCell, slot(id), id);
      if (std::ranges::count(ends, id) == 0) continue;
      if (isWide(node)) {
        out_.line("{} {}[col(k)] = n{}[k];", kEachCell, rowOf(id, node), id);
      } else {
        out_.line("{} t{} = {};", kEachCell, id, folded(id, node));
      }
    }
    out_.line("}}");
  }

  const fused::Kernel& kernel_;
  std::vector<int> words_;
  Index width_;
  Sweeps sweeps_;
  StageCode code_;
  Source out_;
};

}  // namespace

bool foldsWideRows(const fused::Kernel& kernel) {
  return kernel.space == fused::Space::Rows && widestRow(kernel) > fused::kWidestInRegisters &&
         std::ranges::any_of(kernel.nodes, foldsRow);
}

const char* objectionToWideRows(const fused::Kernel& kernel, const Target& target) {
  const Index width = widestRow(kernel);
  if (kernel.rows < Index{2} * target.multiprocessors || width > Index{1} << 30)
    return "its rows are too few for their length";
  for (const Node& node : kernel.nodes) {
    if (node.kind == Kind::SparseRows) return "a sparse product does not fuse with long rows";
    if (node.kind == Kind::LookUp || node.kind == Kind::Scan || node.isPlacement())
      return "it does not fuse with long rows";
    if (node.isSink() && node.cells() > 1) return "the totals of its columns would not fit in registers";
    if (node.isRowValue() && node.cols != 1 && node.cols != width) return "it has another number of columns";
  }
  return nullptr;
}

StageCode generateWideRows(const fused::Kernel& kernel, const Target& target) {
  return WideRowsGenerator(kernel, target).generate();
}

}  // namespace degree::core::cuda
