#include <cstring>

#include "kernels/cpu/blocks.h"
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/threads.h"

// Runs a kernel of small matrices node by node in one piece of scratch memory, which spares each result its matrix.

namespace degree::core::cpu {
namespace {

using fused::Kind;
using fused::Node;
using fused::Ref;

template <class T>
class SmallRun {
 public:
  SmallRun(const fused::Kernel& kernel, const fused::Bindings& bindings)
      : kernel_(kernel), bindings_(bindings), cells_(kernel.nodes.size()) {
    Index cells = 0;
    for (const Node& node : kernel.nodes) {
      updates_ = updates_ || node.kind == Kind::Update;
      cells += node.kind == Kind::Update ? 0 : node.cells();
      for (const Ref arg : node.args) cells += arg.transposed ? kernel[arg].cells() : 0;
    }
    scratch_.reset(new double[cells]);
    free_ = scratch_.get();
  }

  void run() {
    for (size_t id = 0; id < cells_.size(); ++id) {
      const Node& node = kernel_.nodes[id];
      if (node.kind == Kind::Update) {
        update(node, static_cast<T*>(bindings_[id].data));
      } else if (node.isInput()) {
        cells_[id] = read(node, bindings_[id]);
      } else {
        compute(node, cells_[id] = take(node.cells()));
      }
    }
    // A result may overwrite an input, so all are stored last.
    for (size_t id = 0; id < cells_.size(); ++id) {
      const Node& node = kernel_.nodes[id];
      if (node.stored && !node.isPlacement()) std::memcpy(bindings_[id].data, cells_[id], bytesOf(node));
    }
  }

 private:
  static constexpr NumberType kType = pick<T>(NumberType::Float64, NumberType::Float32);

  static size_t bytesOf(const Node& node) { return node.isScalar ? sizeof(double) : node.cells() * sizeof(T); }

  void* take(Index cells) { return std::exchange(free_, free_ + cells); }

  void* read(const Node& node, const fused::Binding& binding) {
    // An Update may overwrite what later nodes still read.
    if (node.kind == Kind::Source || (!updates_ && binding.data != nullptr)) return binding.data;
    return std::memcpy(take(node.cells()), binding.data != nullptr ? binding.data : &binding.value, bytesOf(node));
  }

  double number(Ref ref) const {
    return kernel_[ref].isScalar ? *static_cast<const double*>(cells_[ref.node])
                                 : *static_cast<const T*>(cells_[ref.node]);
  }

  Factor factor(Ref ref) const { return {{cells_[ref.node], kernel_[ref].rows, kernel_[ref].cols}, ref.transposed}; }

  DenseView rowMajor(Ref ref) {
    const Factor in = factor(ref);
    if (!in.transposed || in.rows() == 1 || in.cols() == 1) return {in.stored.data, in.rows(), in.cols()};
    const DenseView copy{take(in.stored.cells()), in.rows(), in.cols()};
    transpose(in.stored, copy.data, kType);
    return copy;
  }

  void place(Ref block, T* first, Index pitch) {
    if (kernel_[block].isScalar) return void(*first = T(number(block)));
    const DenseView in = rowMajor(block);
    copyRows(in.rows, in.cols, static_cast<const T*>(in.data), in.cols, first, pitch);
  }

  void update(const Node& node, T* cells) { place(node.args[1], cells + Index(number(node.args[2])), node.cols); }

  void compute(const Node& node, void* out) {
    T* cells = static_cast<T*>(out);
    switch (node.kind) {
      case Kind::Cell: return computeCells(node, out);
      case Kind::Join: return join(node, cells);
      case Kind::Product: return multiplyBlocks(factor(node.args[0]), factor(node.args[1]), cells);
      case Kind::Window:
        return copyRows(node.rows, node.cols,
                        static_cast<const T*>(cells_[node.args[0].node]) + Index(number(node.args[1])),
                        kernel_[node.args[0]].rowLength, cells, node.cols);
      default: return computeReduction(node, out);
    }
  }

  CellOperand operand(Ref ref, const Node& user) {
    if (kernel_[ref].cells() == 1) return {Broadcast::Constant, nullptr, number(ref)};
    const DenseView in = rowMajor(ref);
    if (in.cells() == user.cells()) return {Broadcast::Full, in.data};
    return {in.rows == 1 ? Broadcast::Row : Broadcast::Column, in.data};
  }

  void computeCells(const Node& node, void* out) {
    CellArgs args{{}, {out, node.rows, node.cols}};
    for (size_t k = 0; k < node.args.size(); ++k) args.in[k] = operand(node.args[k], node);
    if (!node.isScalar) return cellwise(node.op, args, kType);
    *static_cast<double*>(out) = applyCellOp(node.op, args.in[0].constant, args.in[1].constant, args.in[2].constant);
  }

  void join(const Node& node, T* first) {
    for (const Ref part : node.args) {
      place(part, first, node.cols);
      first += kernel_.colsOf(part) < node.cols ? kernel_.colsOf(part) : kernel_[part].cells();
    }
  }

  void computeReduction(const Node& node, void* out) {
    const Ref in = node.args[0];
    ReduceArgs args{node.kind == Kind::FullReduce ? DenseView{cells_[in.node], 1, kernel_[in].cells()} : rowMajor(in)};
    args.out = out;
    args.outIsDouble = node.isScalar;
    reduce(node.reduction, node.kind == Kind::ColumnReduce ? Along::Column : Along::Row, args, kType);
  }

  const fused::Kernel& kernel_;
  const fused::Bindings& bindings_;
  /// By node: a double for a scalar, and else cells of T.
  std::vector<void*> cells_;
  std::unique_ptr<double[]> scratch_;
  double* free_ = nullptr;
  bool updates_ = false;
};

}  // namespace

void runFusedSmall(const fused::Kernel& kernel, const fused::Bindings& bindings, NumberType type) {
  const BlasThreads one(1);
  type == NumberType::Float64 ? SmallRun<double>(kernel, bindings).run() : SmallRun<float>(kernel, bindings).run();
}

}  // namespace degree::core::cpu
