#include <algorithm>

#include "src/passes/builder.h"

// Finds low-rank products, and cell-wise steps that fill a sparse matrix's zeros, that are needed only at the stored
// cells of a sparse matrix.

namespace degree::core::ir {
namespace {

using fused::Kind;

/// The operands of a Sampled node, and the first nodes of its kernel. One without a product has no factors.
enum Position : int { kSparse, kLeft, kRight };

/// Rebuilds an expression over a sparse matrix's shape as a kernel over its stored cells.
class Sampler {
 public:
  /// It looks either for a dense product, or for a Map that fills zeros.
  Sampler(const Graph& graph, Ref driver, bool seeksProduct)
      : graph_(graph), seeksProduct_(seeksProduct), inputs_(seeksProduct ? 3 : 1) {
    inputs_[kSparse] = driver;
  }

  /// Whether that lies under the value, through cell-wise operations only.
  bool holdsDenseWork(Ref value, int depth = 0) const {
    constexpr int kDeepest = 6;
    const Node& node = graph_[value];
    // The driver is read as it is stored, whatever it came from.
    if (value == inputs_[kSparse]) return false;
    if (node.type.form != Form::Dense && node.type.form != Form::MaybeSparse) return false;
    if (graph_.rowsOf(value) != graph_.rowsOf(inputs_[kSparse]) ||
        graph_.colsOf(value) != graph_.colsOf(inputs_[kSparse]))
      return false;
    if (!seeksProduct_ && fillsZeros(graph_, node)) return true;
    if (seeksProduct_ && node.is(FusionClass::Is::Product))
      return graph_[node.args[0]].type.form == Form::Dense && graph_[node.args[1]].type.form == Form::Dense;
    return node.is(FusionClass::Is::Map) && depth < kDeepest &&
           std::any_of(node.args.begin(), node.args.end(),
                       [&](Ref arg) { return holdsDenseWork(under(value, arg), depth + 1); });
  }

  /// Returns the operands and the kernel of `root`, which is a Map.
  std::pair<std::vector<Ref>, fused::Kernel> build(const Node& root) {
    addCell(root, {});
    fused::Kernel kernel{fused::Space::Entries, graph_.rowsOf(inputs_[kSparse]), {}};
    for (int at = 0; at < int(inputs_.size()); ++at) {
      const bool isFactor = seeksProduct_ && (at == kLeft || at == kRight);
      const Kind kind = at == kSparse || isFactor
                            ? std::array{Kind::SparseRows, Kind::Rows, Kind::Side}[at]
                            : (graph_[inputs_[at]].type.isScalar() ? Kind::Scalar : Kind::Entries);
      kernel.nodes.push_back({kind, 1, isFactor ? graph_.colsOf(inputs_[at]) : 1, kind == Kind::Scalar});
    }
    // Computed nodes were numbered from -1 downwards while the number of inputs was open.
    for (fused::Node& node : computed_) {
      for (Ref& arg : node.args) arg.node = arg.node >= 0 ? arg.node : int(inputs_.size()) - 1 - arg.node;
      kernel.nodes.push_back(node);
    }
    kernel.nodes.back().stored = true;
    return {inputs_, kernel};
  }

 private:
  Ref under(Ref parent, Ref arg) const {
    return parent.transposed && graph_[arg].type.isMatrix() ? graph_.flip(arg) : arg;
  }

  Ref addComputed(fused::Node node) {
    computed_.push_back(std::move(node));
    return {-int(computed_.size())};
  }

  Ref addCell(const Node& node, Ref self) {
    fused::Node cell{Kind::Cell};
    cell.op = node.fusion.op;
    for (const Ref arg : node.args) cell.args.push_back(addValue(under(self, arg)));
    return addComputed(std::move(cell));
  }

  Ref addValue(Ref value) {
    if (value == inputs_[kSparse]) return {kSparse};
    if (const auto found = added_.find(value); found != added_.end()) return found->second;
    const Node& node = graph_[value];
    if (holdsDenseWork(value) && node.is(FusionClass::Is::Map)) return added_[value] = addCell(node, value);
    if (holdsDenseWork(value) && inputs_[kLeft].node < 0) {
      inputs_[value.transposed ? kRight : kLeft] = node.args[0];
      inputs_[value.transposed ? kLeft : kRight] = graph_.flip(node.args[1]);
      fused::Node product{Kind::SampledProduct};
      product.args = {{kLeft}, {kRight}};
      return added_[value] = addComputed(std::move(product));
    }
    inputs_.push_back(value);
    return added_[value] = {int(inputs_.size()) - 1};
  }

  const Graph& graph_;
  bool seeksProduct_;
  std::vector<Ref> inputs_;
  std::vector<fused::Node> computed_;
  std::map<Ref, Ref> added_;
};

}  // namespace

bool isLikelySparse(const Graph& graph, const Node& node, int depth) {
  constexpr int kDeepest = 6;
  if (node.type.form != Form::MaybeSparse) return false;
  if (!node.is(FusionClass::Is::Map) || node.fusion.op == CellOp::Multiply) return true;
  return depth < kDeepest && std::ranges::all_of(node.args, [&](Ref arg) {
           return graph[arg].op == Op::Constant || isLikelySparse(graph, graph[arg], depth + 1);
         });
}

bool fillsZeros(const Graph& graph, const Node& node) {
  if (!node.is(FusionClass::Is::Map) || !node.type.isMatrix() || node.fusion.op == CellOp::Multiply) return false;
  std::array<double, 3> atZeros{};
  for (size_t k = 0; k < node.args.size(); ++k) {
    const Node& operand = graph[node.args[k]];
    if (operand.op == Op::Constant && isNumber(operand.constant)) {
      atZeros[k] = toDouble(operand.constant);
    } else if (operand.type.form != Form::MaybeSparse || operand.type.cells() != node.type.cells()) {
      return false;
    }
  }
  return applyCellOp(node.fusion.op, atZeros[0], atZeros[1], atZeros[2]) != 0;
}

std::optional<Node> asSampled(const Graph& graph, const fused::Fuser& fuser, const Node& map) {
  if (map.type.form != Form::MaybeSparse || map.type.rows == 1 || map.type.cols == 1) return std::nullopt;
  const CellOp op = map.fusion.op;
  const auto* otherwise = op == CellOp::IfElse ? std::get_if<double>(&graph[map.args[2]].constant) : nullptr;
  const bool followsFirst = op == CellOp::Multiply || op == CellOp::MultiplyNonZero || op == CellOp::Divide ||
                            op == CellOp::DivideNonZero || (otherwise != nullptr && *otherwise == 0);
  for (size_t side = 0; followsFirst && side < (op == CellOp::Multiply ? 2 : 1); ++side) {
    const Ref driver = map.args[side];
    if (graph[driver].type.form != Form::MaybeSparse || graph.typeOf(driver).shape() != map.type.shape()) continue;
    // A zero that is divided by anything but a product must give NaN where that is zero too.
    const bool seeksProduct = op == CellOp::Divide || Sampler(graph, driver, true).holdsDenseWork(map.args[1 - side]);
    if (!seeksProduct && !isLikelySparse(graph, graph[driver])) continue;
    Sampler sampler(graph, driver, seeksProduct);
    if (!sampler.holdsDenseWork(map.args[1 - side])) continue;
    auto [args, kernel] = sampler.build(map);
    if (fuser.objection(kernel, false) != nullptr) continue;
    return Node{.op = Op::Sampled,
                .args = std::move(args),
                .type = map.type,
                .kernel = std::make_shared<fused::Kernel>(std::move(kernel))};
  }
  return std::nullopt;
}

std::optional<Node> asSampledProduct(const Graph& graph, Ref a, Ref b) {
  const Node& cells = graph[a];
  const auto hasFactors = [&] { return cells.kernel->nodes[kLeft].kind == Kind::Rows; };
  if (cells.op != Op::Sampled || cells.type.form != Form::MaybeSparse || !hasFactors() ||
      b != cells.args[a.transposed ? kLeft : kRight])
    return std::nullopt;
  // The transpose of a matrix in blocks cannot be cut into rows.
  if (const Ref sparse = cells.args[kSparse]; a.transposed && !sparse.transposed && graph[sparse].type.isInBlocks)
    return std::nullopt;
  Node node{.op = Op::Sampled, .args = cells.args, .type = Type::dense({graph.rowsOf(a), graph.colsOf(b)})};
  if (a.transposed) {
    for (int at = 0; at < int(node.args.size()); ++at) {
      if (at != kLeft && at != kRight) node.args[at] = graph.flip(node.args[at]);
    }
    std::swap(node.args[kLeft], node.args[kRight]);
  }
  fused::Kernel kernel = *cells.kernel;
  kernel.rows = node.type.rows;
  kernel.nodes.back().stored = false;
  fused::Node product{Kind::Product, node.type.rows, node.type.cols};
  product.args = {{int(kernel.nodes.size()) - 1}, {kRight}};
  product.stored = true;
  kernel.nodes.push_back(product);
  node.kernel = std::make_shared<fused::Kernel>(std::move(kernel));
  return node;
}

std::optional<Node> asThinSparseProduct(const Graph& graph, Ref a, Ref b) {
  const Type sparse = graph.typeOf(a);
  const Type dense = graph.typeOf(b);
  // A warp takes a row, which must be long enough to keep it busy.
  if (a.transposed || sparse.rowLength < 16 || sparse.rows < 4096 || sparse.isInBlocks || !dense.isAddressable() ||
      dense.cols < 2 || dense.cols > 128)
    return std::nullopt;
  fused::Node product{Kind::Product, sparse.rows, dense.cols};
  product.args = {{0}, {1}};
  product.stored = true;
  const fused::Kernel kernel{
      fused::Space::Entries, sparse.rows, {{Kind::SparseRows}, {Kind::Side, 1, dense.cols}, product}};
  return Node{.op = Op::Sampled,
              .args = {a, b},
              .type = Type::dense({sparse.rows, dense.cols}),
              .kernel = std::make_shared<fused::Kernel>(kernel)};
}

}  // namespace degree::core::ir
