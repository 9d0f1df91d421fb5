#include <algorithm>
#include <bit>
#include <set>

#include "kernels/cuda/fused/generator.h"

// One block keeps every matrix in shared memory and every scalar in registers.

namespace degree::core::cuda {
namespace {

using fused::Kind;
using fused::Node;
using fused::Ref;

class SmallGenerator {
 public:
  SmallGenerator(const fused::Kernel& kernel, const Target& target, int threads)
      : kernel_(kernel), target_(target), words_(wordsOf(kernel)) {
    Index largest = 1;
    for (const Node& node : kernel.nodes) largest = std::max(largest, node.isPlacement() ? 1 : node.cells());
    code_.threads = threads > 0 ? threads : int(std::clamp<uint64_t>(std::bit_ceil(uint64_t(largest)), 32, 512));
  }

  StageCode generate() {
    out_.line("__device__ __forceinline__ void run(const Word* w, unsigned block, double* shared) {{");
    for (int id = 0; id < int(kernel_.nodes.size()); ++id) declare(id, kernel_.nodes[id]);
    // From here on a result may overwrite an input.
    out_.line("__syncthreads();");
    for (int id = 0; id < int(kernel_.nodes.size()); ++id) {
      const Node& node = kernel_.nodes[id];
      if (node.kind == Kind::Window) {
        readWindow(id, node);
      } else if (node.kind == Kind::Update) {
        update(id, node);
      } else if (node.kind == Kind::Join) {
        join(id, node);
      } else if (!node.isInput()) {
        node.kind == Kind::Cell ? computeCells(id, node) : computeFold(id, node);
      }
    }
    out_.line("}}");
    code_.source = out_.text;
    return code_;
  }

 private:
  std::string eachCell(const Node& node) const {
    return fmt::format("for (int at = threadIdx.x; at < {}; at += {})", node.cells(), code_.threads);
  }

  void declare(int id, const Node& node) {
    if (node.kind == Kind::Scalar) return out_.line("const double n{} = scalarAt(w + {});", id, words_[id]);
    if (node.kind == Kind::Source || node.isPlacement() || (node.isScalar && node.kind == Kind::Cell)) return;
    out_.line("{0}* m{1} = reinterpret_cast<{0}*>(shared + {2});", node.isScalar ? "double" : "T", id,
              code_.sharedBytes / sizeof(double));
    code_.sharedBytes += ceilDiv(node.cells() * Index(sizeOf(target_.cellType)), 8) * sizeof(double);
    if (!node.isInput()) return;
    // Unrolled, so that the loads of all inputs are in flight together.
    out_.line(
        "DEGREE_EACH(k, {0}) if (const int at = threadIdx.x + k * {1}; at < {2}) m{3}[at] = "
        "static_cast<T*>(w[{4}].pointer)[at];",
        ceilDiv(node.cells(), code_.threads), code_.threads, node.cells(), id, words_[id]);
  }

  std::string cell(Ref ref, std::string row, std::string col) const {
    const Node& node = kernel_[ref];
    if (node.isScalar) return fmt::format("n{}", ref.node);
    if (ref.transposed) std::swap(row, col);
    return fmt::format("m{}[{} * {} + {}]", ref.node, node.rows == 1 ? "0" : row, node.cols,
                       node.cols == 1 ? "0" : col);
  }

  /// Waits, unless the thread reads only cells that it wrote itself since the last barrier.
  void awaitOperands(const Node& node) {
    const bool needsBarrier = std::any_of(node.args.begin(), node.args.end(), [&](Ref arg) {
      const Node& operand = kernel_[arg];
      const bool sameCells = node.kind == Kind::Cell && operand.kind == Kind::Cell && !node.isScalar &&
                             !arg.transposed && operand.rows == node.rows && operand.cols == node.cols;
      return fresh_.contains(arg.node) && !sameCells;
    });
    if (needsBarrier) barrier();
  }

  void barrier() {
    out_.line("__syncthreads();");
    fresh_.clear();
  }

  std::string store(int id, const Node& node, const std::string& value) const {
    const std::string result =
        fmt::format("static_cast<{}*>(w[{}].pointer)[at] = ", node.isScalar ? "double" : "T", words_[id]);
    return fmt::format("{}m{}[at] = {};", node.stored ? result : "", id, value);
  }

  void readWindow(int id, const Node& node) {
    const Ref source = node.args[0];
    const std::string value =
        fmt::format("static_cast<T*>(w[{0}].pointer)[Index(n{1}) + Index(at / {2}) * {3} + at % {2}]",
                    words_[source.node], node.args[1].node, node.cols, kernel_[source].rowLength);
    out_.line("#pragma unroll 4\n{} {}", eachCell(node), store(id, node, value));
    // A later result may overwrite the source.
    barrier();
  }

  void update(int id, const Node& node) {
    awaitOperands(node);
    const Ref block = node.args[1];
    const Index cols = kernel_.colsOf(block);
    out_.line("{0} static_cast<T*>(w[{1}].pointer)[Index(n{2}) + Index(at / {3}) * {4} + at % {3}] = {5};",
              eachCell(kernel_[block]), words_[id], node.args[2].node, cols, node.cols,
              cell(block, fmt::format("(at / {})", cols), fmt::format("(at % {})", cols)));
    // A later node may read or write the same cells.
    barrier();
  }

  void join(int id, const Node& node) {
    awaitOperands(node);
    const bool sideBySide = kernel_.colsOf(node.args[0]) < node.cols;
    const std::string row = fmt::format("(at / {})", node.cols);
    const std::string col = fmt::format("(at % {})", node.cols);
    std::string value;
    Index offset = 0;
    for (const Ref part : node.args) {
      const std::string within = fmt::format("({} - {})", sideBySide ? col : row, offset);
      offset += sideBySide ? kernel_.colsOf(part) : kernel_.rowsOf(part);
      value += fmt::format("{} < {} ? {} : ", sideBySide ? col : row, offset,
                           sideBySide ? cell(part, row, within) : cell(part, within, col));
    }
    fresh_.insert(id);
    out_.line("{} {}", eachCell(node), store(id, node, value + "T(0)"));
  }

  void computeCells(int id, const Node& node) {
    awaitOperands(node);
    std::vector<std::string> operands;
    operands.reserve(node.args.size());
    for (const Ref arg : node.args)
      operands.push_back(cell(arg, fmt::format("(at / {})", node.cols), fmt::format("(at % {})", node.cols)));
    if (!node.isScalar) {
      fresh_.insert(id);
      return out_.line("{} {}", eachCell(node), store(id, node, cellExpression(node, operands)));
    }
    out_.line("const double n{} = {};", id, cellExpression(node, operands));
    if (node.stored) out_.line("if (threadIdx.x == 0) *static_cast<double*>(w[{}].pointer) = n{};", words_[id], id);
  }

  void computeFold(int id, const Node& node) {
    awaitOperands(node);
    const Ref a = node.args[0];
    Index length = kernel_.colsOf(a);
    std::string term = cell(a, "line", "at");
    if (node.kind == Kind::Product) {
      term = fmt::format("{} * {}", cell(a, fmt::format("(line / {})", node.cols), "at"),
                         cell(node.args[1], "at", fmt::format("(line % {})", node.cols)));
    } else if (node.kind == Kind::ColumnReduce) {
      length = kernel_.rowsOf(a);
      term = cell(a, "at", "line");
    } else if (node.kind == Kind::FullReduce) {
      length = kernel_[a].cells();
      term = fmt::format("m{}[at]", a.node);
    }
    // A team of several warps pays for two barriers, so it needs many terms.
    const auto spare = Index(std::bit_floor(uint64_t(std::max<Index>(1, code_.threads / node.cells()))));
    const Index lanes = std::min({spare, Index(std::bit_floor(uint64_t(length))), Index{length > 512 ? 1024 : 32}});
    out_.line(
        "foldLines<{0}, {1}, {2}, {3}, {4}>([&](int line, int at) {{ return {0}::term({5}, 0, 0); }}, [&](int at, "
        "double total) {{ {6} }});",
        reducerOf(node), node.cells(), length, lanes, code_.threads, term, store(id, node, "total"));
    fresh_.insert(id);
    if (!node.isScalar) return;
    barrier();
    out_.line("const double n{0} = m{0}[0];", id);
  }

  const fused::Kernel& kernel_;
  const Target& target_;
  std::vector<int> words_;
  /// The matrices written since the last barrier.
  std::set<int> fresh_;
  StageCode code_;
  Source out_;
};

}  // namespace

StageCode generateSmall(const fused::Kernel& kernel, const Target& target, int threads) {
  return SmallGenerator(kernel, target, threads).generate();
}

}  // namespace degree::core::cuda
