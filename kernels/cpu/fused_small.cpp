#include "kernels/cpu/kernels.h"

// Runs a kernel of small matrices in the plainest way. It saves a GPU its launches; here it lets tests follow the
// optimiser down the same paths.

namespace degree::core::cpu {
namespace {

using fused::Kind;
using fused::Node;
using fused::Ref;

template <class T>
class SmallRun {
 public:
  SmallRun(const fused::Kernel& kernel, const fused::Bindings& bindings)
      : kernel_(kernel), values_(kernel.nodes.size()) {
    for (size_t id = 0; id < values_.size(); ++id) {
      const Node& node = kernel.nodes[id];
      const void* data = bindings[id].data;
      if (node.kind == Kind::Update) {
        update(node, static_cast<T*>(bindings[id].data));
        continue;
      }
      for (Index at = 0; at < node.cells(); ++at) {
        double value = bindings[id].value;
        if (node.kind == Kind::Window) {
          const T* first = static_cast<const T*>(bindings[node.args[0].node].data) + Index(cell(node.args[1], 0, 0));
          value = first[at / node.cols * kernel[node.args[0]].rowLength + at % node.cols];
        } else if (!node.isInput()) {
          value = compute(node, at / node.cols, at % node.cols);
        } else if (data != nullptr) {
          value = node.isScalar ? *static_cast<const double*>(data) : static_cast<const T*>(data)[at];
        }
        values_[id].push_back(node.isScalar ? value : T(value));
      }
    }
  }

  void store(const fused::Bindings& bindings) const {
    for (size_t id = 0; id < values_.size(); ++id) {
      if (!kernel_.nodes[id].stored || kernel_.nodes[id].isPlacement()) continue;
      if (kernel_.nodes[id].isScalar) {
        *static_cast<double*>(bindings[id].data) = values_[id][0];
      } else {
        std::copy(values_[id].begin(), values_[id].end(), static_cast<T*>(bindings[id].data));
      }
    }
  }

 private:
  double cell(Ref ref, Index row, Index col) const {
    const Node& node = kernel_[ref];
    if (ref.transposed) std::swap(row, col);
    return values_[ref.node][(node.rows == 1 ? 0 : row) * node.cols + (node.cols == 1 ? 0 : col)];
  }

  void update(const Node& node, T* cells) const {
    const Ref block = node.args[1];
    for (Index row = 0; row < kernel_.rowsOf(block); ++row) {
      for (Index col = 0; col < kernel_.colsOf(block); ++col)
        cells[Index(cell(node.args[2], 0, 0)) + row * node.cols + col] = T(cell(block, row, col));
    }
  }

  double joinedCell(const Node& node, Index row, Index col) const {
    auto part = node.args.begin();
    for (; row >= kernel_.rowsOf(*part) || col >= kernel_.colsOf(*part); ++part)
      col >= kernel_.colsOf(*part) ? col -= kernel_.colsOf(*part) : row -= kernel_.rowsOf(*part);
    return cell(*part, row, col);
  }

  double compute(const Node& node, Index row, Index col) const {
    if (node.kind == Kind::Join) return joinedCell(node, row, col);
    if (node.kind == Kind::Cell) {
      std::array<double, 3> in{};
      for (size_t k = 0; k < node.args.size(); ++k) in[k] = cell(node.args[k], row, col);
      return node.isScalar ? applyCellOp(node.op, in[0], in[1], in[2])
                           : applyCellOp(node.op, T(in[0]), T(in[1]), T(in[2]));
    }
    const Ref a = node.args[0];
    const Index cols = kernel_.colsOf(a);
    const Index length = node.kind == Kind::FullReduce ? kernel_[a].cells()
                                                       : (node.kind == Kind::ColumnReduce ? kernel_.rowsOf(a) : cols);
    const auto term = [&](Index at) {
      if (node.kind == Kind::Product) return cell(a, row, at) * cell(node.args[1], at, col);
      if (node.kind == Kind::FullReduce) return cell(a, at / cols, at % cols);
      return node.kind == Kind::RowReduce ? cell(a, row, at) : cell(a, at, row);
    };
    return visitReduction(node.reduction, [&](auto reducer) {
      double total = reducer.identity();
      for (Index at = 0; at < length; ++at) total = reducer.combine(total, reducer.term(term(at), 0, at));
      return total;
    });
  }

  const fused::Kernel& kernel_;
  std::vector<std::vector<double>> values_;
};

}  // namespace

void runFusedSmall(const fused::Kernel& kernel, const fused::Bindings& bindings, NumberType type) {
  type == NumberType::Float64 ? SmallRun<double>(kernel, bindings).store(bindings)
                              : SmallRun<float>(kernel, bindings).store(bindings);
}

}  // namespace degree::core::cpu
