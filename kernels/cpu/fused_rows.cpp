#include "kernels/cpu/blocks.h"
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/parallel.h"
#include "kernels/portable/dense.h"
#include "kernels/portable/random.h"
#include "kernels/portable/tables.h"
#include "kernels/precision.h"

// Runs a kernel over rows in blocks that stay in the second-level cache, each node by the plain kernels.

namespace degree::core::cpu {
namespace {

using fused::Kind;
using fused::Node;
using fused::Ref;

constexpr Index kBlockCells = 24576;

bool isInScratch(const Node& node) { return node.kind == Kind::Generated || (!node.isInput() && !node.stored); }

/// One thread's blocks, and its share of the sinks.
template <class T>
class RowWorker {
 public:
  RowWorker(const fused::Kernel& kernel, const fused::Bindings& bindings, Index blockRows)
      : kernel_(kernel), bindings_(bindings), scratch_(kernel.nodes.size()), totals_(kernel.nodes.size()) {
    for (size_t id = 0; id < kernel.nodes.size(); ++id) {
      const Node& node = kernel.nodes[id];
      if (node.isSink()) {
        totals_[id].assign(node.cells(), visitReduction(node.reduction, [](auto fold) { return fold.identity(); }));
        if (node.kind == Kind::CrossProduct) scratch_[id].reset(new T[node.cells()]);
        blockTotals_.resize(std::max<size_t>(blockTotals_.size(), node.cells()));
      } else if (isInScratch(node)) {
        scratch_[id].reset(new T[blockRows * node.cols]);
      }
    }
  }

  void runBlock(Index top, Index rows) {
    top_ = top;
    rows_ = rows;
    for (int id = 0; id < int(kernel_.nodes.size()); ++id) {
      switch (kernel_.nodes[id].kind) {
        case Kind::Generated: generate(id); break;
        case Kind::Cell: computeCells(id); break;
        case Kind::Window: readWindow(id); break;
        case Kind::LookUp: lookUp(id); break;
        case Kind::Update: update(id); break;
        case Kind::Excerpt: keepExcerpt(id); break;
        case Kind::RowReduce:
        case Kind::ColumnReduce:
        case Kind::FullReduce: computeReduction(id); break;
        case Kind::Product: multiply(id); break;
        case Kind::CrossProduct: multiplyAcross(id); break;
        default: break;
      }
    }
  }

  const std::vector<double>& totals(size_t id) const { return totals_[id]; }

 private:
  static constexpr NumberType kType = pick<T>(NumberType::Float64, NumberType::Float32);

  T* block(int id) {
    const Node& node = kernel_.nodes[id];
    return isInScratch(node) ? scratch_[id].get() : static_cast<T*>(bindings_[id].data) + top_ * node.cols;
  }

  CellOperand operand(Ref ref, Index cols) {
    const Node& node = kernel_[ref];
    const fused::Binding& binding = bindings_[ref.node];
    if (node.kind == Kind::Scalar) return scalarOperand(binding);
    if (node.kind == Kind::Side) return {node.cells() == 1 ? Broadcast::Cell : Broadcast::Row, binding.data};
    return {node.cols == cols ? Broadcast::Full : Broadcast::Column, block(ref.node)};
  }

  void generate(int id) {
    const Node& node = kernel_.nodes[id];
    if (node.generation.of != Generation::Of::Sequence) return draw(id, node);
    const FillSequence kernel{block(id), node.generation.offset, node.generation.scale, top_};
    for (Index row = 0; row < rows_; ++row) kernel.run<T>(row, HostTeam{});
  }

  void draw(int id, const Node& node) {
    FillRandom kernel{RandomBlocks::of(node.generation, node.rows, node.cols), nullptr};
    kernel.blocks.seeds = static_cast<const BlockSeeds*>(bindings_[id].data);
    const Index side = kernel.blocks.blockSize;
    const Index across = kernel.blocks.across();
    for (Index row = top_; row < top_ + rows_;) {
      const Index rows = across == 1 ? std::min(top_ + rows_ - row, side - row % side) : 1;
      for (Index left = 0; left < node.cols; left += side) {
        const Index width = std::min(side, node.cols - left);
        kernel.fillRun(row / side * across + left / side, row % side * width, rows * width,
                       block(id) + (row - top_) * node.cols + left, HostTeam{});
      }
      row += rows;
    }
  }

  void computeCells(int id) {
    const Node& node = kernel_.nodes[id];
    CellArgs args{{}, {block(id), rows_, node.cols}};
    for (size_t k = 0; k < node.args.size(); ++k) args.in[k] = operand(node.args[k], node.cols);
    cellwise(node.op, args, kType);
  }

  Index startOf(const Node& node) const {
    const fused::Binding& start = bindings_[node.args.back().node];
    return Index(start.data != nullptr ? *static_cast<const double*>(start.data) : start.value);
  }

  void readWindow(int id) {
    const Node& node = kernel_.nodes[id];
    const Index pitch = kernel_[node.args[0]].rowLength;
    const T* first = static_cast<const T*>(bindings_[node.args[0].node].data) + startOf(node);
    copyRows(rows_, node.cols, first + top_ * pitch, pitch, block(id), node.cols);
  }

  void lookUp(int id) {
    const Node& node = kernel_.nodes[id];
    const LookUpRows kernel{block(node.args[1].node), {bindings_[node.args[0].node].data, 0, node.cols}, block(id)};
    for (Index row = 0; row < rows_; ++row) kernel.run<T>(row, HostTeam{});
  }

  void update(int id) {
    const Node& node = kernel_.nodes[id];
    const Index cols = kernel_[node.args[1]].cols;
    T* first = static_cast<T*>(bindings_[id].data) + startOf(node);
    copyRows(rows_, cols, block(node.args[1].node), cols, first + top_ * node.cols, node.cols);
  }

  void keepExcerpt(int id) {
    const Node& node = kernel_.nodes[id];
    const Index pitch = kernel_[node.args[0]].cols;
    const Index above = startOf(node) / pitch;
    const Index top = std::max(top_, above);
    const Index rows = std::min(top_ + rows_, above + node.rows) - top;
    if (rows <= 0) return;
    copyRows(rows, node.cols, block(node.args[0].node) + (top - top_) * pitch + startOf(node) % pitch, pitch,
             static_cast<T*>(bindings_[id].data) + (top - above) * node.cols, node.cols);
  }

  void computeReduction(int id) {
    const Node& node = kernel_.nodes[id];
    const Index cols = kernel_[node.args[0]].cols;
    const bool asOneRow = node.isSink() && node.cells() == 1;
    ReduceArgs args{{block(node.args[0].node), asOneRow ? 1 : rows_, asOneRow ? rows_ * cols : cols}};
    args.outIsDouble = node.isSink();
    args.out = node.isSink() ? static_cast<void*>(blockTotals_.data()) : block(id);
    reduce(node.reduction, node.isSink() && !asOneRow ? Along::Column : Along::Row, args, kType);
    visitReduction(node.reduction, [&](auto fold) {
      for (size_t at = 0; at < totals_[id].size(); ++at)
        totals_[id][at] = fold.combine(totals_[id][at], blockTotals_[at]);
    });
  }

  Factor blockFactor(Ref ref, bool transposed) { return {{block(ref.node), rows_, kernel_[ref].cols}, transposed}; }

  void multiplySparse(const CsrView& a, const T* b, bool bTransposed, Index bCols, T* out) const {
    std::fill_n(out, rows_ * bCols, T(0));
    for (Index row = top_; row < top_ + rows_; ++row, out += bCols) {
      for (Index at = a.rowPointers[row], end = a.rowPointers[row + 1]; at < end; ++at) {
        const T value = static_cast<const T*>(a.values)[at];
        const T* line = b + a.columns[at] * (bTransposed ? 1 : bCols);
        for (Index col = 0; col < bCols; ++col) out[col] += value * line[bTransposed ? col * a.cols : col];
      }
    }
  }

  void multiply(int id) {
    const Node& node = kernel_.nodes[id];
    const Ref left = node.args[0];
    const Ref right = node.args[1];
    T* side = static_cast<T*>(bindings_[right.node].data);
    T* out = block(id);
    if (kernel_[left].kind != Kind::SparseRows) {
      return multiplyBlocks(blockFactor(left, false),
                            {{side, kernel_[right].rows, kernel_[right].cols}, right.transposed}, out);
    }
    const CsrView sparse = bindings_[left.node].sparse;
    if (node.cols > 1) return multiplySparse(sparse, side, right.transposed, node.cols, out);
    visitReduction(node.reduction, [&](auto fold) {
      for (Index row = 0; row < rows_; ++row) {
        const Index begin = sparse.rowPointers[top_ + row];
        const Index end = sparse.rowPointers[top_ + row + 1];
        double total = end - begin < sparse.cols ? fold.combine(fold.identity(), fold.term(0, 0, 0)) : fold.identity();
        for (Index at = begin; at < end; ++at)
          total =
              fold.combine(total, fold.term(static_cast<const T*>(sparse.values)[at] * side[sparse.columns[at]], 0, 0));
        out[row] = T(total);
      }
    });
  }

  void multiplyAcross(int id) {
    const Node& node = kernel_.nodes[id];
    const Ref left = node.args[0];
    const T* right = block(node.args[1].node);
    double* totals = totals_[id].data();
    if (kernel_[left].kind != Kind::SparseRows) {
      multiplyBlocks(blockFactor(left, true), blockFactor(node.args[1], false), scratch_[id].get());
      for (Index at = 0; at < node.cells(); ++at) totals[at] += scratch_[id][at];
      return;
    }
    const CsrView sparse = bindings_[left.node].sparse;
    for (Index row = 0; row < rows_; ++row) {
      for (Index at = sparse.rowPointers[top_ + row], end = sparse.rowPointers[top_ + row + 1]; at < end; ++at) {
        totals[sparse.columns[at]] += static_cast<const T*>(sparse.values)[at] * right[row];
      }
    }
  }

  const fused::Kernel& kernel_;
  const fused::Bindings& bindings_;
  std::vector<std::unique_ptr<T[]>> scratch_;
  std::vector<std::vector<double>> totals_;
  std::vector<double> blockTotals_;
  Index top_ = 0;
  Index rows_ = 0;
};

template <class T>
void runRows(const fused::Kernel& kernel, const fused::Bindings& bindings) {
  Index rowCells = 0;
  for (const Node& node : kernel.nodes) {
    if (node.kind == Kind::SparseRows) rowCells += 2 * node.rowLength;
    if (node.isRowValue()) rowCells += node.cols;
  }
  const Index blockRows = std::clamp<Index>(kBlockCells / rowCells, 1, kernel.rows);
  const int parts = threadsFor(kernel.rows, rowCells);
  std::vector<RowWorker<T>> workers;
  workers.reserve(parts);
  for (int part = 0; part < parts; ++part) workers.emplace_back(kernel, bindings, blockRows);
  forEachPart(parts, kernel.rows, [&](int part, Index begin, Index end) {
    for (Index top = begin; top < end; top += blockRows) workers[part].runBlock(top, std::min(blockRows, end - top));
  });
  for (size_t id = 0; id < kernel.nodes.size(); ++id) {
    const Node& node = kernel.nodes[id];
    if (!node.isSink()) continue;
    visitReduction(node.reduction, [&](auto fold) {
      for (Index at = 0; at < node.cells(); ++at) {
        double total = fold.identity();
        for (const RowWorker<T>& worker : workers) total = fold.combine(total, worker.totals(id)[at]);
        node.isScalar ? void(*static_cast<double*>(bindings[id].data) = total)
                      : void(static_cast<T*>(bindings[id].data)[at] = T(total));
      }
    });
  }
}

}  // namespace

void runFusedRows(const fused::Kernel& kernel, const fused::Bindings& bindings, NumberType type) {
  type == NumberType::Float64 ? runRows<double>(kernel, bindings) : runRows<float>(kernel, bindings);
}

}  // namespace degree::core::cpu
